//! The least and the greatest result that an API allows an inexact operation to have.
//!
//! The figures are those of Vulkan's "Precision of Individual Operations", the Direct3D 11.3
//! functional specification (3.1.3 and 22.10), and OpenCL's "Relative Error as ULPs". Nothing here
//! is shared with `oracle::accuracy`, so the tests that are made from that module judge this one.

use numerics::float::{FloatFormat, Rounding};
use serde::{Deserialize, Serialize};

use super::{FloatOp, MathOp, Operation, Width};

/// One end of the range of legal results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum End {
    Low,
    High,
}

impl End {
    /// The rounding toward this end.
    pub(crate) fn outward(self) -> Rounding {
        self.pick([Rounding::Down, Rounding::Up])
    }

    pub(crate) fn pick<T>(self, [low, high]: [T; 2]) -> T {
        if self == Self::Low { low } else { high }
    }

    /// The whole number nearest this end, of those within 0.6 of `value`. Direct3D and OpenCL give
    /// conversions to fixed point that tolerance, and Vulkan gives more.
    #[inline(always)]
    pub(crate) fn fixed_point(self, value: f64) -> f64 {
        self.pick([(value - 0.6).ceil(), (value + 0.6).floor()])
    }
}

/// Whose error bounds apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Accuracy {
    Vulkan,
    /// Where Direct3D allows more than Vulkan, or states no bound, this is Vulkan's bound. WGSL
    /// compilers rely on Direct3D being that accurate.
    Direct3d,
    OpenCl,
    /// OpenCL's `half_`, `fast_` and `native_` functions.
    OpenClFast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Function {
    Divide,
    Sqrt,
    Math(MathOp),
    /// The operand of these two is the correctly rounded result.
    Length,
    Normalize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Inexact {
    pub function: Function,
    pub accuracy: Accuracy,
    pub end: End,
}

impl Function {
    fn nearest(self, width: Width, operands: [u64; 3]) -> u64 {
        match self {
            Self::Divide => Operation::Float(FloatOp::Divide).evaluate(width, operands),
            Self::Sqrt => Operation::Float(FloatOp::Sqrt).evaluate(width, operands),
            Self::Math(op) => op.evaluate(width, operands),
            Self::Length | Self::Normalize => operands[0],
        }
    }

    fn takes_integer(self) -> bool {
        matches!(self, Self::Math(MathOp::IntegerPower | MathOp::IntegerRoot))
    }

    fn is_binary(self) -> bool {
        use MathOp::{Atan2, Atan2Pi, Hypot, Pow};
        self.takes_integer()
            || matches!(
                self,
                Self::Divide | Self::Math(Atan2 | Atan2Pi | Hypot | Pow)
            )
    }

    fn exact(self, x: f64, y: f64) -> f64 {
        let second = match self.takes_integer() {
            true => u64::from(y as i32 as u32),
            false => y.to_bits(),
        };
        f64::from_bits(self.nearest(Width::LONG, [x.to_bits(), second, 0]))
    }
}

impl Accuracy {
    /// Whether any result of the function may differ from the correctly rounded one.
    pub(crate) fn leaves_open(self, function: Function, width: Width) -> bool {
        let model = Model {
            accuracy: self,
            width,
        };
        model.error(function, [2.5; 2], 3.0).is_some()
            || model.formula(function, [0.5; 2]).is_some()
    }
}

impl Inexact {
    pub(super) fn evaluate(self, width: Width, operands: [u64; 3]) -> u64 {
        let (function, accuracy) = (self.function, self.accuracy);
        let nearest = function.nearest(width, operands);
        let (x, result) = (width.float(operands[0]), width.float(nearest));
        let y = match function.takes_integer() {
            true => f64::from(operands[1] as i32),
            false => width.float(operands[1]),
        };
        let model = Model { accuracy, width };
        if model.is_prescribed(function, [x, y], result) {
            return nearest;
        }
        let ends = (model.formula(function, [x, y]))
            .unwrap_or_else(|| model.stated(function, [x; 2], [y; 2]));
        match self.end.pick(ends) {
            end if end.is_finite() && self.end.pick([end < result, end > result]) => {
                width.float_bits(end)
            }
            _ => nearest,
        }
    }
}

/// The least and the greatest value that a legal computation was found to give.
type Ends = [f64; 2];

#[derive(Clone, Copy)]
struct Model {
    accuracy: Accuracy,
    width: Width,
}

impl Model {
    fn format(self) -> FloatFormat {
        self.width.format()
    }

    fn is_normal(self, value: f64) -> bool {
        value.is_finite() && value.abs() >= self.format().smallest_normal()
    }

    /// The APIs prescribe the results at zeros and infinities, and the powers of one.
    fn is_prescribed(self, function: Function, [x, y]: [f64; 2], result: f64) -> bool {
        !self.is_normal(x)
            || !self.is_normal(result)
            || function.is_binary() && !self.is_normal(y)
            || function == Function::Math(MathOp::Pow) && x == 1.0
    }

    fn by_width<T>(self, half: T, single: T, double: T) -> T {
        match self.width {
            Width::HALF => half,
            Width::WORD => single,
            _ => double,
        }
    }

    /// At a power of two, the narrower spacing.
    fn ulp(self, value: f64) -> f64 {
        self.format().ulp(value.abs().next_down())
    }

    /// The absolute error that the API states for a function whose result is `exact`.
    fn error(self, function: Function, [x, y]: [f64; 2], exact: f64) -> Option<f64> {
        let ulp = self.ulp(exact);
        match (self.accuracy, function) {
            (Accuracy::Vulkan, _) => self.vulkan_error(function, x, exact),
            (Accuracy::Direct3d, _) if self.width != Width::WORD => None,
            (Accuracy::Direct3d, Function::Divide) if y == 1.0 => None,
            (Accuracy::Direct3d, Function::Divide | Function::Sqrt) => Some(ulp),
            // Compilers build `ldexp`, `exp`, `log` and `atan2` on these, which leaves less room.
            (Accuracy::Direct3d, Function::Math(MathOp::Exp2)) if x.fract() == 0.0 => None,
            (Accuracy::Direct3d, Function::Math(MathOp::Exp2)) => Some(3.0 * ulp),
            (Accuracy::Direct3d, Function::Math(MathOp::Log2)) if !(0.5..=2.0).contains(&x) => {
                Some(ulp)
            }
            (Accuracy::Direct3d, Function::Math(MathOp::Atan)) => Some(2048.0 * ulp),
            (Accuracy::Direct3d, _) => self.vulkan_error(function, x, exact),
            (Accuracy::OpenClFast, _) if self.width == Width::WORD => Some(8191.0 * ulp),
            (Accuracy::OpenCl | Accuracy::OpenClFast, _) => Some(self.opencl_ulps(function)? * ulp),
        }
    }

    fn vulkan_error(self, function: Function, x: f64, exact: f64) -> Option<f64> {
        use MathOp::*;
        // A double need be no more precise than a single.
        let ulp = self.ulp(exact) * self.by_width(1.0, 1.0, 2.0_f64.powi(29));
        let absolute = |half, single| 0.5_f64.powi(self.by_width(half, single, single));
        Some(match function {
            Function::Divide => 2.5 * ulp,
            Function::Length | Function::Math(InverseSqrt) => 2.0 * ulp,
            Function::Normalize => ulp,
            Function::Math(Exp | Exp2) => (self.by_width(1.0, 3.0, 3.0) + 2.0 * x.abs()) * ulp,
            Function::Math(Log | Log2) if (0.5..=2.0).contains(&x) => absolute(7, 21) * 0.999,
            Function::Math(Log | Log2) => 3.0 * ulp,
            Function::Math(Sin | Cos) => absolute(7, 11),
            Function::Math(Atan | Atan2) => self.by_width(5.0, 4096.0, 4096.0) * ulp,
            _ => return None,
        })
    }

    fn opencl_ulps(self, function: Function) -> Option<f64> {
        use MathOp::*;
        let (half, wider) = match function {
            Function::Divide => return self.by_width(Some(1.0), Some(2.5), None),
            Function::Sqrt => return self.by_width(Some(1.5), Some(3.0), None),
            Function::Length => return self.by_width(None, Some(2.0), Some(5.0)),
            Function::Normalize => (1.0, 2.0),
            Function::Math(op) => match op {
                InverseSqrt => (1.0, 2.0),
                Cbrt | Log1P | Degrees | Radians => (2.0, 2.0),
                Exp | Exp2 | Exp10 | ExpM1 | Log | Log2 | Log10 => (2.0, 3.0),
                Sin | Cos | Asin | Acos | Sinh | Cosh | Asinh | Acosh | SinPi | CosPi | Hypot => {
                    (2.0, 4.0)
                }
                Atan | Tanh | Atanh | AsinPi | AcosPi | AtanPi => (2.0, 5.0),
                Tan => (2.5, 5.0),
                Atan2 | Atan2Pi | TanPi => (2.0, 6.0),
                Pow | IntegerPower | IntegerRoot | Erf | Erfc | Gamma | LogGamma => (4.0, 16.0),
                _ => return None,
            },
        };
        // The value that stands for a double's exact result is itself rounded.
        Some(self.by_width(half, wider, wider - 1.0))
    }

    /// The ends of a function that has a stated error, over the ends of its operands.
    fn stated(self, function: Function, x: Ends, y: Ends) -> Ends {
        corners(x, y, |x, y| {
            let exact = function.exact(x, y);
            let nearest = self.format().rounded(exact, Rounding::NearestEven);
            if self.is_prescribed(function, [x, y], nearest) {
                return [nearest; 2];
            }
            let error = self.error(function, [x, y], exact).unwrap_or(0.0);
            let ends = [
                (self.format().rounded(exact - error, Rounding::Up)).min(nearest),
                (self.format().rounded(exact + error, Rounding::Down)).max(nearest),
            ];
            match function {
                // Direct3D's tables keep these within their range.
                Function::Math(MathOp::Sin | MathOp::Cos) => ends.map(|end| end.clamp(-1.0, 1.0)),
                _ => ends,
            }
        })
    }

    fn rounded(self, x: Ends, y: Ends, operation: fn(f64, f64) -> f64) -> Ends {
        corners(x, y, |x, y| {
            [self.format()
                .rounded(operation(x, y), Rounding::NearestEven); 2]
        })
    }

    /// The ends of a function whose accuracy Vulkan says is "inherited from" a formula. Each is
    /// what that formula gives when each of its operations takes one of its own ends.
    fn formula(self, function: Function, [x, y]: [f64; 2]) -> Option<Ends> {
        use MathOp::*;
        match (self.accuracy, function) {
            (Accuracy::Vulkan, _) => {}
            (Accuracy::Direct3d, Function::Math(_)) if self.width == Width::WORD => {}
            _ => return None,
        }
        let (minus_x, x, y, one, half) = ([-x; 2], [x; 2], [y; 2], [1.0; 2], [0.5; 2]);
        let add = |a, b| self.rounded(a, b, |a, b| a + b);
        let sub = |a, b| self.rounded(a, b, |a, b| a - b);
        let mul = |a, b| self.rounded(a, b, |a, b| a * b);
        let div = |a, b| self.stated(Function::Divide, a, b);
        let call = |op, a| self.stated(Function::Math(op), a, one);
        let sqrt = |a| div(one, call(InverseSqrt, a));
        let atan2 = |a, b| self.stated(Function::Math(Atan2), a, b);
        let sinh = || mul(sub(call(Exp, x), call(Exp, minus_x)), half);
        let cosh = || mul(add(call(Exp, x), call(Exp, minus_x)), half);
        Some(match function {
            Function::Sqrt => sqrt(x),
            Function::Math(Pow) => call(Exp2, mul(y, call(Log2, x))),
            Function::Math(Tan) => div(call(Sin, x), call(Cos, x)),
            Function::Math(Asin) => atan2(x, sqrt(sub(one, mul(x, x)))),
            Function::Math(Acos) => atan2(sqrt(sub(one, mul(x, x))), x),
            Function::Math(Sinh) => sinh(),
            Function::Math(Cosh) => cosh(),
            Function::Math(Tanh) => div(sinh(), cosh()),
            Function::Math(Asinh) => call(Log, add(x, sqrt(add(mul(x, x), one)))),
            Function::Math(Acosh) => call(Log, add(x, sqrt(sub(mul(x, x), one)))),
            Function::Math(Atanh) => mul(call(Log, div(add(one, x), sub(one, x))), half),
            _ => return None,
        })
    }
}

/// The outermost of the ends that each pair of the operands' ends gives. A NaN counts for nothing.
fn corners(x: Ends, y: Ends, ends: impl Fn(f64, f64) -> Ends) -> Ends {
    let distinct = |ends: Ends| ends.into_iter().take(1 + usize::from(ends[0] != ends[1]));
    let all = distinct(x).flat_map(|x| distinct(y).map(move |y| (x, y)));
    all.fold([f64::NAN; 2], |[least, most], (x, y)| {
        let [low, high] = ends(x, y);
        [least.min(low), most.max(high)]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many floats below and above the correctly rounded result the ends are.
    fn steps(accuracy: Accuracy, function: Function, x: f32, y: f32) -> [i64; 2] {
        let operands = [x.to_bits().into(), y.to_bits().into(), 0];
        [End::Low, End::High].map(|end| {
            let inexact = Inexact {
                function,
                accuracy,
                end,
            };
            inexact.evaluate(Width::WORD, operands) as i64
                - function.nearest(Width::WORD, operands) as i64
        })
    }

    #[test]
    fn an_end_is_the_last_float_within_the_bound() {
        let divide = |accuracy, x, y| steps(accuracy, Function::Divide, x, y);
        assert_eq!(divide(Accuracy::Vulkan, 3.0, 2.0), [-2, 2]);
        assert_eq!(divide(Accuracy::Direct3d, 3.0, 2.0), [-1, 1]);
        // Above a power of two, a step is two of its ULPs.
        assert_eq!(divide(Accuracy::OpenCl, 4.0, 2.0), [-2, 1]);
        let exp2 = Function::Math(MathOp::Exp2);
        assert_eq!(steps(Accuracy::Vulkan, exp2, 4.0, 0.0), [-11, 5]);
        assert_eq!(steps(Accuracy::Direct3d, exp2, 4.0, 0.0), [0, 0]);
        assert_eq!(steps(Accuracy::Direct3d, exp2, 0.5, 0.0), [-2, 3]);
    }

    #[test]
    fn prescribed_results_do_not_move() {
        for (accuracy, function, x, y) in [
            (Accuracy::Direct3d, Function::Divide, 3.0, 1.0),
            (Accuracy::Vulkan, Function::Divide, 0.0, 3.0),
            (Accuracy::Vulkan, Function::Divide, 3.0, 0.0),
            (Accuracy::Vulkan, Function::Sqrt, -1.0, 0.0),
            (Accuracy::Vulkan, Function::Math(MathOp::Acos), -1.0, 0.0),
            (Accuracy::OpenCl, Function::Math(MathOp::Cos), 0.0, 0.0),
            (Accuracy::OpenCl, Function::Math(MathOp::Pow), 1.0, 7.5),
            (Accuracy::OpenCl, Function::Math(MathOp::Pow), 7.5, 0.0),
        ] {
            assert_eq!(steps(accuracy, function, x, y), [0, 0], "{function:?}");
        }
    }
}
