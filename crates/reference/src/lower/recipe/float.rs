//! Float arithmetic, under the module's denormal and rounding modes.

use numerics::float::Rounding;

use crate::arithmetic::{Conversion, FloatOp, MathOp, Number, Operation, Width};
use crate::ir::{Builder, Scalar};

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

    fn flush(&self, x: Scalar) -> Scalar {
        let flushes = x.width != Width::BOOL && self.float_mode(x.width).flush_denormals;
        if flushes {
            self.compute(FloatOp::Flush, &[x])
        } else {
            x
        }
    }

    pub(in crate::lower) fn arithmetic(&self, op: FloatOp, operands: &[Scalar]) -> Scalar {
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| self.flush(operand))
            .collect();
        let operation = match self.rounding(operands[0].width) {
            Rounding::NearestEven => Operation::Float(op),
            rounding => Operation::Directed(op, rounding),
        };
        self.flush(self.compute(operation, &operands))
    }

    /// A function of floats alone.
    pub(in crate::lower) fn math(&self, op: MathOp, operands: &[Scalar]) -> Scalar {
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| self.flush(operand))
            .collect();
        self.flush(self.compute(op, &operands))
    }

    /// A function of a float and a signed integer.
    pub(in crate::lower) fn math_by_integer(&self, op: MathOp, x: Scalar, n: Scalar) -> Scalar {
        let n = self.convert(n, Number::Signed, Number::Signed, Width::WORD);
        self.flush(self.compute(op, &[self.flush(x), n]))
    }

    pub(in crate::lower) fn fma(&self, a: Scalar, b: Scalar, c: Scalar) -> Scalar {
        self.arithmetic(FloatOp::FusedMultiplyAdd, &[a, b, c])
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
            self.rounding(width)
        } else {
            Rounding::TowardZero
        });
        let flushed = |x, number| {
            if number == Number::Float {
                self.flush(x)
            } else {
                x
            }
        };
        flushed(
            self.compute(
                Operation::Convert(Conversion {
                    from,
                    to,
                    width,
                    rounding,
                }),
                &[flushed(x, from)],
            ),
            to,
        )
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
