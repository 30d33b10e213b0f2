//! Vulkan's "Blending", in single precision.

use numerics::texel::Numeric;
use pipeline::draw::{Blend, BlendFactor, BlendOp};

use crate::values::lanes_where;
use crate::{Mask, Values};

const ALPHA: usize = 3;

/// One channel of the result. The colours are the shader's first and second, and the target's.
pub(crate) fn blend(
    state: &Blend,
    numeric: Numeric,
    channel: usize,
    colours: [[&Values; 4]; 3],
) -> Values {
    let equation = if channel == ALPHA {
        state.alpha
    } else {
        state.colour
    };
    let inputs = Inputs {
        state,
        colours,
        range: match numeric {
            Numeric::UNorm | Numeric::Srgb => Some([0.0, 1.0]),
            Numeric::SNorm => Some([-1.0, 1.0]),
            _ => None,
        },
    };
    let (source, target) = (inputs.clamped(colours[0][channel]), colours[2][channel]);
    let terms = || {
        [(&source, equation.source), (target, equation.target)]
            .map(|(value, factor)| inputs.term(value, factor, channel))
    };
    match equation.op {
        BlendOp::Min => combine([&source, target], f32::min),
        BlendOp::Max => combine([&source, target], f32::max),
        BlendOp::Add => combine(terms().each_ref(), |a, b| a + b),
        BlendOp::Subtract => combine(terms().each_ref(), |a, b| a - b),
        BlendOp::ReverseSubtract => combine(terms().each_ref(), |a, b| b - a),
    }
}

struct Inputs<'a> {
    state: &'a Blend,
    colours: [[&'a Values; 4]; 3],
    /// What a fixed-point target holds.
    range: Option<[f32; 2]>,
}

impl Inputs<'_> {
    fn clamped(&self, values: &Values) -> Values {
        match self.range {
            // A NaN becomes zero.
            Some([least, most]) => map(values, |it| {
                if it.is_nan() {
                    0.0
                } else {
                    it.clamp(least, most)
                }
            }),
            None => values.clone(),
        }
    }

    /// A value times a factor. A factor that is zero hides an undefined value.
    fn term(&self, value: &Values, factor: BlendFactor, channel: usize) -> Values {
        let factor = match factor {
            BlendFactor::Zero => return Values::default(),
            BlendFactor::One => return value.clone(),
            BlendFactor::SrcAlphaSaturate if channel == ALPHA => return value.clone(),
            other => self.factor(other, channel),
        };
        let mut product = combine([value, &factor], |a, b| a * b);
        if value.undefined() != 0 {
            let hidden =
                value.undefined() & !factor.undefined() & lanes_where(|it| factor.float(it) == 0.0);
            product.define_all();
            product.spoil_like(value, !hidden);
            product.spoil_like(&factor, Mask::MAX);
            crate::lanes_of(hidden).for_each(|lane| product.bits[lane] = 0);
        }
        product
    }

    fn factor(&self, factor: BlendFactor, channel: usize) -> Values {
        use BlendFactor::*;
        let [source, second, target] = self.colours;
        let constant = |channel: usize| {
            self.clamped(&map(&Values::default(), |_| self.state.constant[channel]))
        };
        let rest = |factor| self.clamped(&map(&self.factor(factor, channel), |it| 1.0 - it));
        match factor {
            Zero => Values::default(),
            One => rest(Zero),
            SrcColor => self.clamped(source[channel]),
            SrcAlpha => self.clamped(source[ALPHA]),
            Src1Color => self.clamped(second[channel]),
            Src1Alpha => self.clamped(second[ALPHA]),
            DstColor => target[channel].clone(),
            DstAlpha => target[ALPHA].clone(),
            ConstantColor => constant(channel),
            ConstantAlpha => constant(ALPHA),
            SrcAlphaSaturate => {
                combine([&self.factor(SrcAlpha, channel), &rest(DstAlpha)], f32::min)
            }
            OneMinusSrcColor => rest(SrcColor),
            OneMinusSrcAlpha => rest(SrcAlpha),
            OneMinusSrc1Color => rest(Src1Color),
            OneMinusSrc1Alpha => rest(Src1Alpha),
            OneMinusDstColor => rest(DstColor),
            OneMinusDstAlpha => rest(DstAlpha),
            OneMinusConstantColor => rest(ConstantColor),
            OneMinusConstantAlpha => rest(ConstantAlpha),
        }
    }
}

#[inline(always)]
fn map(values: &Values, apply: impl Fn(f32) -> f32) -> Values {
    combine([values, values], |it, _| apply(it))
}

#[inline(always)]
fn combine([a, b]: [&Values; 2], apply: impl Fn(f32, f32) -> f32) -> Values {
    let mut result = Values::default();
    for (lane, bits) in result.bits.iter_mut().enumerate() {
        // The payload of a NaN would depend on the processor.
        let value = apply(a.float(lane), b.float(lane));
        *bits = if value.is_nan() {
            0x7fc0_0000
        } else {
            value.to_bits()
        };
    }
    result.spoil_like(a, Mask::MAX);
    result.spoil_like(b, Mask::MAX);
    result
}
