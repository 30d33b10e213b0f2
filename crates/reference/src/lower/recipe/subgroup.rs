//! Operations across the active lanes of a subgroup.

use crate::arithmetic::{FloatOp, IntegerOp, Operation, Width};
use crate::ir::{Action, Origin, Register, Scalar, Scan, Shape, Span};
use crate::lower::Builder;

/// How a reduction combines two values.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Combine {
    Integer(IntegerOp),
    Float(FloatOp),
}

impl Combine {
    pub(in crate::lower) fn operation(self) -> Operation {
        match self {
            Self::Integer(op) => op.into(),
            Self::Float(op) => op.into(),
        }
    }

    pub(in crate::lower) fn identity(self, width: Width) -> u64 {
        match self {
            Self::Integer(IntegerOp::Multiply) => 1,
            Self::Integer(IntegerOp::And | IntegerOp::Min) => width.ones(),
            Self::Integer(IntegerOp::SignedMin) => width.sign_bit() - 1,
            Self::Integer(IntegerOp::SignedMax) => width.sign_bit(),
            Self::Float(FloatOp::Multiply) => width.float_bits(1.0),
            Self::Float(FloatOp::Min) => width.float_bits(f64::INFINITY),
            Self::Float(FloatOp::Max) => width.float_bits(f64::NEG_INFINITY),
            _ => 0,
        }
    }
}

impl Builder {
    pub(in crate::lower) fn scan(&self, combine: Combine, span: Span, value: Scalar) -> Scalar {
        self.scan_within(combine, span, value, u32::MAX, None)
    }

    /// `cluster` is a power of two, or the most that a `u32` holds.
    pub(in crate::lower) fn scan_within(
        &self,
        combine: Combine,
        span: Span,
        value: Scalar,
        cluster: u32,
        partition: Option<[Scalar; 4]>,
    ) -> Scalar {
        let (to, identity) = (self.scalar(value.width), combine.identity(value.width));
        let partition = partition.map(|words| words.map(|word| word.low));
        self.emit(Action::Scan(Box::new(Scan {
            to,
            value,
            operation: combine.operation(),
            identity,
            span,
            cluster,
            partition,
        })));
        to
    }

    /// That of a value from a lane which has none.
    pub(super) fn origin_in_missing_lane(&self) -> Origin {
        self.origin(
            "it is read from an invocation that is inactive, or outside the subgroup or the quad",
        )
    }

    /// The value that another lane of the subgroup has.
    pub(in crate::lower) fn shuffle(&self, value: Scalar, lane: Scalar) -> Scalar {
        let origin = self.origin_in_missing_lane();
        self.by_halves(value.width, |shift| {
            let (to, from) = (
                self.register(),
                if shift == 0 { value.low } else { value.high },
            );
            self.emit(Action::Shuffle {
                to,
                from,
                lane: lane.low,
                bits: (value.width.ones() >> shift) as u32,
                origin,
            });
            to
        })
    }

    pub(in crate::lower) fn first_lane(&self, shape: &Shape) -> Scalar {
        self.scan(
            Combine::Integer(IntegerOp::Min),
            Span::All,
            self.lane(shape),
        )
    }

    pub(in crate::lower) fn elect(&self, shape: &Shape) -> Scalar {
        self.eq(self.lane(shape), self.first_lane(shape))
    }

    pub(in crate::lower) fn all_lanes(&self, condition: Scalar) -> Scalar {
        self.scan(Combine::Integer(IntegerOp::And), Span::All, condition)
    }

    pub(in crate::lower) fn any_lane(&self, condition: Scalar) -> Scalar {
        self.scan(Combine::Integer(IntegerOp::Or), Span::All, condition)
    }

    /// Whether the lanes differ in the bits of a value.
    pub(in crate::lower) fn varies(&self, shape: &Shape, value: Scalar) -> Scalar {
        if self.known(value).is_some() {
            return self.boolean(false);
        }
        self.any_lane(self.ne(value, self.shuffle(value, self.first_lane(shape))))
    }

    /// Whether the active lanes of this lane's quad differ in an integer.
    pub(in crate::lower) fn varies_in_quad(&self, value: Scalar) -> Scalar {
        if self.known(value).is_some() {
            return self.boolean(false);
        }
        let [least, most] = [IntegerOp::Min, IntegerOp::Max]
            .map(|op| self.scan_within(Combine::Integer(op), Span::All, value, 4, None));
        self.ne(least, most)
    }

    pub(in crate::lower) fn all_equal(
        &self,
        shape: &Shape,
        value: Scalar,
        is_float: bool,
    ) -> Scalar {
        let first = self.shuffle(value, self.first_lane(shape));
        self.all_lanes(if is_float {
            self.feq(value, first)
        } else {
            self.eq(value, first)
        })
    }

    fn lanes_with(&self, value: Register, wanted: Register) -> [Scalar; 4] {
        let to = std::array::from_fn(|_| self.register());
        self.emit(Action::Match { to, value, wanted });
        to.map(Register::word)
    }

    pub(in crate::lower) fn ballot(&self, condition: Scalar) -> [Scalar; 4] {
        self.lanes_with(condition.low, self.boolean(true).low)
    }

    /// The lanes whose values have the same bits as this lane's.
    pub(in crate::lower) fn matching_lanes(&self, values: &[Scalar]) -> [Scalar; 4] {
        let masks = values
            .iter()
            .flat_map(|value| value.registers())
            .map(|register| self.lanes_with(register, register));
        masks.fold([self.word(u32::MAX); 4], |all, mask| {
            std::array::from_fn(|n| self.and(all[n], mask[n]))
        })
    }

    /// The lanes below `end`, as a ballot.
    pub(in crate::lower) fn lanes_below(&self, end: Scalar) -> [Scalar; 4] {
        std::array::from_fn(|n| {
            let start = self.word(32 * n as u32);
            self.low_bits(Width::WORD, self.sub(self.max(end, start), start))
        })
    }

    /// The value of lane `index` of this lane's quad. The whole quad must ask for the same lane.
    pub(in crate::lower) fn quad_read(
        &self,
        shape: &Shape,
        value: Scalar,
        index: Scalar,
    ) -> Scalar {
        let lane = self.or(self.and(self.lane(shape), self.word(!3)), index);
        let lane = self.select(
            self.lt(index, self.like(index, 4)),
            lane,
            self.word(u32::MAX),
        );
        let reason = "the invocations of a quad read from different lanes of it";
        self.undefined_if(
            self.varies_in_quad(index),
            self.shuffle(value, lane),
            reason,
        )
    }

    /// The value across the quad: in x, in y or diagonally, for a `direction` of 0, 1 or 2.
    pub(in crate::lower) fn quad_swap(
        &self,
        shape: &Shape,
        value: Scalar,
        direction: u32,
    ) -> Scalar {
        self.shuffle(
            value,
            self.xor(self.lane(shape), self.word(direction % 3 + 1)),
        )
    }
}
