//! Halves, in formulas without branches, so that they make vector code.

const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7c00;
const NAN: u32 = 0x7e00;
/// The bits that the least normal half has as an `f32`.
const LEAST: u32 = (127 - 14) << 23;

#[inline(always)]
pub(super) fn decode(bits: u32) -> f32 {
    let (exponent, widened) = (bits & INFINITY, (bits & 0x7fff) << 13);
    let denormal = f32::from_bits(widened | LEAST) - f32::from_bits(LEAST);
    let magnitude = if exponent == 0 {
        denormal.to_bits()
    } else if exponent == INFINITY {
        widened | f32::INFINITY.to_bits()
    } else {
        widened + LEAST - (1 << 23)
    };
    f32::from_bits(magnitude | (bits & SIGN) << 16)
}

/// Rounds to nearest. Adding a number whose last place is that of the result makes the processor
/// round, and leaves the significand in the low bits.
#[inline(always)]
pub(super) fn encode(value: f32) -> u32 {
    let magnitude = value.abs().to_bits().min(65536.0_f32.to_bits());
    let exponent = magnitude.max(LEAST) & f32::INFINITY.to_bits();
    let aligner = exponent + (13 << 23);
    let significand = (f32::from_bits(magnitude) + f32::from_bits(aligner)).to_bits() - aligner;
    let bits = ((exponent - LEAST) >> 13) + significand;
    if value.is_nan() {
        NAN
    } else {
        bits | value.to_bits() >> 16 & SIGN
    }
}

/// The same for an `f64`.
#[inline(always)]
pub(super) fn encode_double(value: f64) -> u32 {
    let nearest = value as f32;
    let error = value - f64::from(nearest);
    encode(to_odd(nearest, error > 0.0, error < 0.0))
}

/// `a * b + c` of three halves, as a float that rounds to a half as the exact result does. Their
/// product is exact in an `f32`.
#[inline(always)]
pub(crate) fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let sum = product + c;
    let from_c = sum - product;
    let error = (product - (sum - from_c)) + (c - from_c);
    to_odd(sum, error > 0.0, error < 0.0)
}

/// Takes the odd one of the two floats around a value that is just above or below `nearest`. A
/// second rounding, to fewer bits, then gives what rounding the value itself would.
#[inline(always)]
fn to_odd(nearest: f32, is_above: bool, is_below: bool) -> f32 {
    let is_inward = if nearest.is_sign_negative() {
        is_above
    } else {
        is_below
    };
    let toward_zero = nearest.to_bits().wrapping_sub(u32::from(is_inward));
    f32::from_bits(toward_zero | u32::from(is_above | is_below))
}

#[cfg(test)]
mod tests {
    use numerics::float::{HALF, Rounding};

    use super::*;

    #[test]
    fn halves_convert_as_the_general_format_does() {
        for bits in 0..=u64::from(u16::MAX) {
            let value = HALF.decode(bits);
            let decoded = f64::from(decode(bits as u32));
            assert!(decoded.to_bits() == value.to_bits() || decoded.is_nan() && value.is_nan());
            if value.is_nan() {
                assert_eq!(encode_double(value), 0x7e00);
                continue;
            }
            let next = HALF.decode(bits + 1).abs().min(65536.0).copysign(value);
            let tie = value.midpoint(next);
            for near in [
                value,
                tie.next_down(),
                tie,
                tie.next_up(),
                value * 1e9,
                value * 1e99,
                value * 1e-300,
            ] {
                assert_eq!(
                    u64::from(encode_double(near)),
                    HALF.encode(near, Rounding::NearestEven),
                    "{near}"
                );
            }
        }
    }

    #[test]
    fn a_multiply_add_is_rounded_once() {
        use rustc_apfloat::Float;
        use rustc_apfloat::ieee::Half;
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..200_000 {
            // Short significands make ties, which is where a second rounding shows.
            let bits = [(); 3].map(|()| random.u32(..1 << 16) & !0 << random.u32(..10));
            let [a, b, c] = bits.map(|bits| Half::from_bits(bits.into()));
            let exact = a.mul_add(b, c).value;
            let wanted = if exact.is_nan() {
                NAN
            } else {
                exact.to_bits() as u32
            };
            let [a, b, c] = bits.map(decode);
            assert_eq!(encode(multiply_add(a, b, c)), wanted, "{bits:x?}");
        }
    }
}
