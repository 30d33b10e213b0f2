//! Float arithmetic, under the module's denormal and rounding modes and the job's variation.

use numerics::float::Rounding;
use pipeline::device::Api;
use pipeline::variation::Variation;

use crate::arithmetic::{Conversion, FloatOp, Function, Inexact, MathOp, Number, Operation, Width};
use crate::ir::{Action, QuadDifference, QuadLine, Scalar};
use crate::lower::{Builder, Denormals, Latitude};

/// A comparison. Those of the first six are false if an operand is a NaN.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Predicate {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Unordered,
}

macro_rules! binary {
    ($($name:ident => $op:ident,)*) => {
        $(pub(in crate::lower) fn $name(&self, a: Scalar, b: Scalar) -> Scalar {
            self.arithmetic(FloatOp::$op, &[a, b])
        })*
    };
}

impl Builder {
    binary! {
        fadd => Add, fsub => Subtract, fmul => Multiply, fdiv => Divide, fmin => Min, fmax => Max,
        feq => Equal, flt => Less, fle => LessEqual,
    }

    /// A constant as wide as `model`.
    pub(in crate::lower) fn float(&self, model: Scalar, value: f64) -> Scalar {
        self.constant(model.width, model.width.float_bits(value))
    }

    /// Lowers steps that are the device's own way to a result, and that no API lets stray.
    pub(in crate::lower) fn unvaried<T>(&self, lower: impl FnOnce() -> T) -> T {
        self.floats.within(Latitude::None, lower)
    }

    fn flush(&self, x: Scalar) -> Scalar {
        match self.floats.mode(x.width).denormals {
            _ if x.width == Width::BOOL => x,
            Denormals::Kept => x,
            Denormals::Open if !self.floats.varies(Variation::FlushDenormals) => x,
            Denormals::Open | Denormals::Flushed => self.compute(FloatOp::Flush, &[x]),
        }
    }

    /// Vulkan's DenormFlushToZero requires only that results are flushed.
    fn operands(&self, operands: &[Scalar]) -> Vec<Scalar> {
        let is_kept = self.floats.api == Api::Vulkan
            && self.floats.mode(operands[0].width).denormals == Denormals::Flushed
            && self.floats.varies(Variation::KeepDenormals);
        let each = |&x: &Scalar| if is_kept { x } else { self.flush(x) };
        operands.iter().map(each).collect()
    }

    /// No API says which NaN an operation gives.
    fn result(&self, x: Scalar) -> Scalar {
        let x = self.flush(x);
        if x.width != Width::BOOL && self.floats.varies(Variation::OtherNans) {
            return self.select(self.is_nan(x), self.like(x, -1), x);
        }
        x
    }

    /// The operation for a function at the end of its error, if that is being varied.
    pub(super) fn inexact(&self, function: Function, width: Width) -> Option<Operation> {
        let accuracy = self.floats.accuracy();
        let end = (accuracy.leaves_open(function, width)).then(|| self.floats.end());
        Some(Operation::Inexact(Inexact {
            function,
            accuracy,
            end: end??,
        }))
    }

    pub(in crate::lower) fn arithmetic(&self, op: FloatOp, operands: &[Scalar]) -> Scalar {
        let (operands, width) = (self.operands(operands), operands[0].width);
        let rounded = match self.floats.rounding(width) {
            Rounding::NearestEven => Operation::Float(op),
            rounding => Operation::Directed(op, rounding),
        };
        let inexact = match (op, &operands[..]) {
            (FloatOp::Add | FloatOp::Subtract | FloatOp::Multiply, &[a, b])
                if self.floats.fuses() =>
            {
                return self.result(self.contractible(rounded, a, b));
            }
            (FloatOp::Divide, _) => self.inexact(Function::Divide, width),
            (FloatOp::Sqrt, _) => self.inexact(Function::Sqrt, width),
            _ => None,
        };
        self.result(self.compute(inexact.unwrap_or(rounded), &operands))
    }

    /// The difference across a quad as one instruction, which exists for float32 rounded to nearest.
    pub(super) fn quad_difference(&self, x: Scalar, axis: u32, line: QuadLine) -> Option<Scalar> {
        if x.width != Width::WORD || self.floats.rounding(x.width) != Rounding::NearestEven {
            return None;
        }
        let (from, to) = (self.operands(&[x])[0].low, self.register());
        self.emit(Action::QuadDifference(QuadDifference {
            to,
            from,
            axis,
            line,
            origin: self.origin_in_missing_lane(),
        }));
        Some(self.result(to.word()))
    }

    fn library(&self, op: MathOp, operands: &[Scalar]) -> Scalar {
        let inexact = self.inexact(Function::Math(op), operands[0].width);
        self.result(self.compute(inexact.unwrap_or(op.into()), operands))
    }

    /// A function of floats alone.
    pub(in crate::lower) fn math(&self, op: MathOp, operands: &[Scalar]) -> Scalar {
        self.library(op, &self.operands(operands))
    }

    /// A function of a float and a signed integer.
    pub(in crate::lower) fn math_by_integer(&self, op: MathOp, x: Scalar, n: Scalar) -> Scalar {
        let n = self.convert(n, Number::Signed, Number::Signed, Width::WORD);
        self.library(op, &[self.operands(&[x])[0], n])
    }

    /// A function of floats that gives a signed 32-bit integer.
    pub(in crate::lower) fn math_to_integer(&self, op: MathOp, operands: &[Scalar]) -> Scalar {
        self.compute(op, &self.operands(operands))
    }

    pub(in crate::lower) fn fma(&self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        self.arithmetic(FloatOp::FusedMultiplyAdd, &[a, b, c])
    }

    /// Rounds to a whole number, where the direction of a tie is left to the device.
    pub(in crate::lower) fn round_either_way(&self, x: Scalar) -> Scalar {
        let even = self.arithmetic(FloatOp::RoundEven, &[x]);
        let Some(end) = self.floats.end() else {
            return even;
        };
        let is_tie = self.feq(self.fabs(self.fsub(x, even)), self.float(x, 0.5));
        let toward_end = self.arithmetic(end.pick([FloatOp::Floor, FloatOp::Ceil]), &[x]);
        self.select(is_tie, toward_end, even)
    }

    /// A 32-bit result of relaxed precision, which may have only ten bits of fraction.
    pub(in crate::lower) fn relaxed(&self, x: Scalar) -> Scalar {
        const DROPPED: i64 = (1 << 13) - 1;
        let Some(end) = self.floats.end() else {
            return x;
        };
        let (negative, larger) = (self.is_negative(x), self.add(x, self.like(x, DROPPED)));
        let [if_negative, if_positive] = end.pick([[larger, x], [x, larger]]);
        let moved = self.select(negative, if_negative, if_positive);
        let short = self.and(moved, self.like(x, !DROPPED));
        self.select(self.and(self.is_normal(x), self.is_finite(short)), short, x)
    }

    pub(in crate::lower) fn sqrt(&self, x: Scalar) -> Scalar {
        self.arithmetic(FloatOp::Sqrt, &[x])
    }

    pub(in crate::lower) fn floor(&self, x: Scalar) -> Scalar {
        self.arithmetic(FloatOp::Floor, &[x])
    }

    fn sign_bit(&self, x: Scalar) -> Scalar {
        self.constant(x.width, x.width.sign_bit())
    }

    pub(in crate::lower) fn fneg(&self, x: Scalar) -> Scalar {
        self.flush(self.xor(x, self.sign_bit(x)))
    }

    pub(in crate::lower) fn fabs(&self, x: Scalar) -> Scalar {
        self.flush(self.clear_sign(x))
    }

    pub(in crate::lower) fn clear_sign(&self, x: Scalar) -> Scalar {
        self.and(x, self.not(self.sign_bit(x)))
    }

    pub(in crate::lower) fn copy_sign(&self, x: Scalar, sign: Scalar) -> Scalar {
        self.or(self.fabs(x), self.and(sign, self.sign_bit(sign)))
    }

    pub(in crate::lower) fn fclamp(&self, x: Scalar, least: Scalar, most: Scalar) -> Scalar {
        self.fmin(self.fmax(x, least), most)
    }

    pub(in crate::lower) fn saturate(&self, x: Scalar) -> Scalar {
        self.fclamp(x, self.float(x, 0.0), self.float(x, 1.0))
    }

    /// 1, -1, or a zero for a zero or a NaN.
    pub(in crate::lower) fn fsign(&self, x: Scalar) -> Scalar {
        let zero = self.select(
            self.is_nan(x),
            self.float(x, 0.0),
            self.and(x, self.sign_bit(x)),
        );
        self.select(
            self.compare(Predicate::NotEqual, x, self.float(x, 0.0)),
            self.copy_sign(self.float(x, 1.0), x),
            zero,
        )
    }

    /// `x - floor(x)`, kept below one.
    pub(in crate::lower) fn fraction(&self, x: Scalar) -> Scalar {
        let (one, fraction) = (self.float(x, 1.0), self.fsub(x, self.floor(x)));
        self.select(
            self.feq(fraction, one),
            self.sub(one, self.like(x, 1)),
            fraction,
        )
    }

    /// The fractional and whole parts, each with the sign of `x`.
    pub(in crate::lower) fn modf(&self, x: Scalar) -> [Scalar; 2] {
        let whole = self.arithmetic(FloatOp::Trunc, &[x]);
        let fraction = self.select(self.is_infinite(x), self.float(x, 0.0), self.fsub(x, whole));
        [self.copy_sign(fraction, x), whole]
    }

    pub(in crate::lower) fn step(&self, edge: Scalar, x: Scalar) -> Scalar {
        self.select(self.flt(x, edge), self.float(x, 0.0), self.float(x, 1.0))
    }

    pub(in crate::lower) fn smooth_step(&self, low: Scalar, high: Scalar, x: Scalar) -> Scalar {
        let t = self.saturate(self.fdiv(self.fsub(x, low), self.fsub(high, low)));
        let curve = self.fmul(
            self.fmul(t, t),
            self.fsub(self.float(x, 3.0), self.fmul(self.float(x, 2.0), t)),
        );
        self.undefined_if(
            self.fle(high, low),
            curve,
            "the first edge of a smooth step is not below the second",
        )
    }

    pub(in crate::lower) fn compare(&self, predicate: Predicate, a: Scalar, b: Scalar) -> Scalar {
        match predicate {
            Predicate::Equal => self.feq(a, b),
            Predicate::NotEqual => self.or(self.flt(a, b), self.flt(b, a)),
            Predicate::Less => self.flt(a, b),
            Predicate::LessEqual => self.fle(a, b),
            Predicate::Greater => self.flt(b, a),
            Predicate::GreaterEqual => self.fle(b, a),
            Predicate::Unordered => self.compute(FloatOp::Unordered, &[a, b]),
        }
    }

    pub(in crate::lower) fn is_nan(&self, x: Scalar) -> Scalar {
        self.compare(Predicate::Unordered, x, x)
    }

    pub(in crate::lower) fn is_infinite(&self, x: Scalar) -> Scalar {
        self.feq(self.fabs(x), self.float(x, f64::INFINITY))
    }

    pub(in crate::lower) fn is_finite(&self, x: Scalar) -> Scalar {
        self.flt(self.fabs(x), self.float(x, f64::INFINITY))
    }

    pub(in crate::lower) fn is_normal(&self, x: Scalar) -> Scalar {
        self.and(
            self.is_finite(x),
            self.is_set(self.and(x, self.constant(x.width, x.width.format().infinity()))),
        )
    }

    /// Converts with the usual rounding: toward zero for an integer result.
    pub(in crate::lower) fn convert(
        &self,
        x: Scalar,
        from: Number,
        to: Number,
        width: Width,
    ) -> Scalar {
        self.convert_rounding(x, from, to, width, None)
    }

    pub(in crate::lower) fn convert_rounding(
        &self,
        x: Scalar,
        from: Number,
        to: Number,
        width: Width,
        rounding: Option<Rounding>,
    ) -> Scalar {
        if from == to && x.width == width {
            return x;
        }
        let rounding = rounding.unwrap_or(if to == Number::Float {
            self.floats.rounding(width)
        } else {
            Rounding::TowardZero
        });
        let conversion = Conversion {
            from,
            to,
            width,
            rounding,
        };
        let x = if from == Number::Float {
            self.flush(x)
        } else {
            x
        };
        let converted = self.compute(Operation::Convert(conversion), &[x]);
        match (from, to) {
            (Number::Float, Number::Float) => self.result(converted),
            (_, Number::Float) => self.flush(converted),
            _ => converted,
        }
    }

    /// A conversion to a float, for which the API allows either neighbour of the exact value.
    pub(in crate::lower) fn convert_either_way(
        &self,
        x: Scalar,
        from: Number,
        width: Width,
    ) -> Scalar {
        let convert = |rounding| self.convert_rounding(x, from, Number::Float, width, rounding);
        let is_exact = match from {
            Number::Float => x.width <= width,
            _ => x.width.0 <= width.format().fraction_bits,
        };
        let nearest = convert(None);
        match (!is_exact).then(|| self.floats.end()).flatten() {
            None => nearest,
            Some(end) => {
                let moved = convert(Some(end.outward()));
                let in_range = self.and(self.is_finite(nearest), self.is_finite(moved));
                self.select(in_range, moved, nearest)
            }
        }
    }

    /// A conversion to a narrower float, which may round to nearest or toward zero.
    pub(in crate::lower) fn narrow_or_truncate(&self, x: Scalar, width: Width) -> Scalar {
        let nearest = self.resize_float(x, width);
        let Some(end) = self.floats.end() else {
            return nearest;
        };
        let toward_zero = Some(Rounding::TowardZero);
        let cut = self.convert_rounding(x, Number::Float, Number::Float, width, toward_zero);
        let [if_negative, if_positive] = end.pick([[nearest, cut], [cut, nearest]]);
        self.select(self.is_negative(x), if_negative, if_positive)
    }

    pub(in crate::lower) fn resize_float(&self, x: Scalar, width: Width) -> Scalar {
        self.convert(x, Number::Float, Number::Float, width)
    }

    /// Whether a float, once rounded, is no value of an integer type.
    pub(in crate::lower) fn misses_integer(
        &self,
        x: Scalar,
        to: Number,
        width: Width,
        rounding: Option<Rounding>,
    ) -> Scalar {
        let round = match rounding.unwrap_or(Rounding::TowardZero) {
            Rounding::NearestEven => FloatOp::RoundEven,
            Rounding::TowardZero => FloatOp::Trunc,
            Rounding::Up => FloatOp::Ceil,
            Rounding::Down => FloatOp::Floor,
        };
        let whole = self.arithmetic(round, &[self.resize_float(x, x.width.max(Width::WORD))]);
        let half = width.sign_bit() as f64;
        let (least, end) = if to == Number::Signed {
            (-half, half)
        } else {
            (0.0, 2.0 * half)
        };
        self.not(self.and(
            self.fle(self.float(whole, least), whole),
            self.flt(whole, self.float(whole, end)),
        ))
    }
}
