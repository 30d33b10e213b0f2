//! Converts between the bits of a texel and the four 32-bit channels that a shader sees.

use std::sync::atomic::Ordering::Relaxed;

use numerics::float::{FloatFormat, Rounding};
use numerics::texel::{Layout, Numeric, TexelFormat};

use crate::arithmetic::{End, Partial, Width, low_word};
use crate::machine::addresses::Addresses;
use crate::machine::indices::Indices;
use crate::machine::lanes::{Chunk, Lanes, Plane, each_in_chunk_unrolled};
use crate::machine::memory::Memory;
use crate::machine::tracked::Tracked;

#[derive(Clone, Copy)]
pub(super) struct Codec {
    pub size: u32,
    pub numeric: Numeric,
    /// The first bit and the width of red, green, blue and alpha. A missing one has no width.
    fields: [(u32, u32); 4],
}

impl Codec {
    pub(super) fn new(format: TexelFormat) -> Self {
        let plain = |channels: u8, bits: u8| {
            std::array::from_fn(|n| {
                (
                    n as u32 * u32::from(bits),
                    if n < channels.into() { bits.into() } else { 0 },
                )
            })
        };
        let mut numeric = format.numeric;
        let fields = match format.layout {
            Layout::Rgba { channels, bits: 64 } => {
                numeric = Numeric::UInt;
                plain(channels.saturating_mul(2), 32)
            }
            Layout::Rgba { channels, bits } => plain(channels, bits),
            Layout::Depth { bits } => plain(1, bits),
            Layout::Bgr8 => [(16, 8), (8, 8), (0, 8), (0, 0)],
            Layout::Bgra8 => [(16, 8), (8, 8), (0, 8), (24, 8)],
            Layout::Rgb10A2 => [(0, 10), (10, 10), (20, 10), (30, 2)],
            Layout::Rg11B10 => [(0, 11), (11, 11), (22, 10), (0, 0)],
        };
        Self {
            size: format.size() as u32,
            numeric,
            fields,
        }
    }

    pub(super) fn is_integer(&self) -> bool {
        matches!(self.numeric, Numeric::UInt | Numeric::SInt)
    }

    pub(super) fn has(&self, channel: usize) -> bool {
        self.fields[channel].1 != 0
    }

    pub(super) fn one(&self) -> u32 {
        if self.is_integer() {
            1
        } else {
            1.0_f32.to_bits()
        }
    }

    fn field(&self, words: [u32; 4], channel: usize) -> u32 {
        match self.fields[channel] {
            (_, 0) => 0,
            (first, width) => {
                words[first as usize / 32 % 4] >> (first % 32) & Width(width).ones() as u32
            }
        }
    }

    #[inline(never)]
    pub(super) fn decode(&self, words: [u32; 4]) -> [u32; 4] {
        std::array::from_fn(|channel| match self.fields[channel].1 {
            0 if channel == 3 => self.one(),
            0 => 0,
            width => self.decode_channel(channel, Width(width), self.field(words, channel)),
        })
    }

    #[inline]
    fn decode_channel(&self, channel: usize, width: Width, bits: u32) -> u32 {
        let unit = || f64::from(bits) / width.ones() as f64;
        let value = match self.numeric {
            Numeric::UInt => return bits,
            Numeric::SInt => return width.signed(bits.into()) as u32,
            Numeric::Float if width == Width::WORD => return bits,
            Numeric::Float => small_float(width).decode(bits.into()),
            Numeric::Srgb if channel < 3 => match unit() {
                dark if dark <= 0.04045 => dark / 12.92,
                light => pxfm::f_pow((light + 0.055) / 1.055, 2.4),
            },
            Numeric::UNorm | Numeric::Srgb => unit(),
            Numeric::SNorm => {
                (width.signed(bits.into()) as f64 / (width.sign_bit() - 1) as f64).max(-1.0)
            }
        };
        (value as f32).to_bits()
    }

    fn encode_channel(&self, channel: usize, width: Width, bits: u32, end: Option<End>) -> u32 {
        let value = f64::from(f32::from_bits(bits));
        let most = (width.sign_bit() - 1) as i64;
        let whole = |value: f64| end.map_or(value.round_ties_even(), |end| end.fixed_point(value));
        let unit = |value: f64| whole(value.clamp(0.0, 1.0) * width.ones() as f64) as u64;
        // Every API lets a narrower float be cut toward zero.
        let is_cut = end.is_some_and(|end| end.pick([value > 0.0, value < 0.0]));
        let rounding = if is_cut {
            Rounding::TowardZero
        } else {
            Rounding::NearestEven
        };
        let encoded = match self.numeric {
            Numeric::UInt => u64::from(bits).min(width.ones()),
            Numeric::SInt => i64::from(bits as i32).clamp(-most - 1, most) as u64,
            Numeric::Float if width == Width::WORD => bits.into(),
            // The packed formats have no sign.
            Numeric::Float if width < Width::HALF && value <= 0.0 => 0,
            Numeric::Float => small_float(width).encode(value, rounding),
            Numeric::Srgb if channel < 3 && value > 0.003_130_8 => {
                unit(1.055 * pxfm::f_pow(value, 1.0 / 2.4) - 0.055)
            }
            Numeric::Srgb if channel < 3 => unit(12.92 * value),
            Numeric::UNorm | Numeric::Srgb => unit(value),
            Numeric::SNorm => whole(value.clamp(-1.0, 1.0) * most as f64) as i64 as u64,
        };
        width.wrap(encoded) as u32
    }

    /// The words of a texel, as offsets and sizes.
    fn words(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.size.min(16))
            .step_by(4)
            .map(|offset| (offset, (self.size - offset).min(4)))
    }

    pub(super) fn read_raw(&self, memory: &Memory, address: u32) -> [Tracked; 4] {
        let mut words = [Tracked::default(); 4];
        for (word, (offset, size)) in words.iter_mut().zip(self.words()) {
            *word = memory.read(address + offset, size);
        }
        words
    }

    /// Whether [`Self::read_chunk`] can read the texels that lie from `start` on.
    #[inline(always)]
    pub(super) fn reads_quickly(&self, memory: &Memory, start: u32) -> bool {
        memory.shadow().is_none() && self.is_aligned(start)
    }

    /// Whether each texel that lies from `start` on is whole words, or is within one.
    #[inline(always)]
    pub(super) fn is_aligned(&self, start: u32) -> bool {
        let alignment = if self.size <= 2 { self.size } else { 4 };
        (start | self.size) & (alignment - 1) == 0
    }

    /// The quick way, for aligned texels in memory that is all defined. What it gives the other
    /// lanes means nothing.
    #[inline(always)]
    pub(super) fn read_chunk(&self, memory: &Memory, addresses: &Chunk, lanes: u32) -> [Chunk; 4] {
        let mut words = [Chunk::ZERO; 4];
        match self.size.div_ceil(4) {
            1 => gather::<1>(memory, addresses, lanes, &mut words),
            2 => gather::<2>(memory, addresses, lanes, &mut words),
            3 => gather::<3>(memory, addresses, lanes, &mut words),
            _ => gather::<4>(memory, addresses, lanes, &mut words),
        }
        if self.is_copied(0) {
            if !self.has(3) {
                words[3] = Chunk::splat(self.one());
            }
            return words;
        }
        let mut channels = [
            Chunk::ZERO,
            Chunk::ZERO,
            Chunk::ZERO,
            Chunk::splat(self.one()),
        ];
        for (channel, values) in channels.iter_mut().enumerate() {
            let (first, width) = self.fields[channel];
            if width == 0 {
                continue;
            }
            let (word, width) = (&words[first as usize / 32 % 4], Width(width));
            let fields = Chunk::from_fn(|lane| {
                word.0[lane] >> ((first + 8 * (addresses.0[lane] % 4)) % 32) & width.ones() as u32
            });
            match (self.numeric, width) {
                // Both numbers are exact as floats, so the quotient is rounded once.
                (Numeric::UNorm, Width(..=24)) => {
                    let most = width.ones() as f32;
                    *values =
                        Chunk::from_fn(|lane| (fields.0[lane] as i32 as f32 / most).to_bits());
                }
                (Numeric::UInt, _) => *values = fields,
                (Numeric::Float, Width::HALF)
                    if lanes & fields.test(|it| it & 0x7fff > 0x7c00) == 0 =>
                {
                    let single = |half: u32| Width::HALF.float(half.into()) as f32;
                    *values = Chunk::from_fn(|lane| single(fields.0[lane]).to_bits());
                }
                _ => each_in_chunk_unrolled(lanes, |lane| {
                    values.0[lane] = self.decode_channel(channel, width, fields.0[lane]);
                }),
            }
        }
        channels
    }

    /// The quick way, for aligned texels that are defined and rounded to nearest. It writes nothing, and
    /// gives `None`, for the formats and values that it leaves to [`Self::write`].
    #[inline(always)]
    pub(super) fn write_lanes(
        &self,
        memory: &Memory,
        (addresses, indices): (Addresses, &mut Indices),
        channels: [&Plane; 4],
    ) -> Option<()> {
        match self.size.div_ceil(4) {
            1 => {
                let [word] = &self.encode_lanes(addresses.lanes, channels)?;
                addresses.store_atomically(memory, self.size, indices, word);
            }
            2 => {
                let words = self.encode_lanes::<2>(addresses.lanes, channels)?;
                addresses.store_several(memory, indices, words.each_ref());
            }
            3 => {
                let words = self.encode_lanes::<3>(addresses.lanes, channels)?;
                addresses.store_several(memory, indices, words.each_ref());
            }
            _ => {
                let words = self.encode_lanes::<4>(addresses.lanes, channels)?;
                addresses.store_several(memory, indices, words.each_ref());
            }
        }
        Some(())
    }

    /// The `N` words of each lane's texel.
    #[inline(always)]
    fn encode_lanes<const N: usize>(
        &self,
        lanes: Lanes,
        channels: [&Plane; 4],
    ) -> Option<[Plane; N]> {
        let mut words = [Plane::default(); N];
        for (channel, values) in channels.into_iter().enumerate() {
            let (first, width) = self.fields[channel];
            for chunk in lanes.chunks().filter(|_| width > 0) {
                let fields = self.encode_chunk(channel, &values[chunk], lanes.chunk(chunk))?;
                let word = &mut words[first as usize / 32 % N][chunk];
                *word = Chunk::from_fn(|lane| word.0[lane] | fields.0[lane] << (first % 32));
            }
        }
        Some(words)
    }

    #[inline(always)]
    fn encode_chunk(&self, channel: usize, values: &Chunk, lanes: u32) -> Option<Chunk> {
        let width = Width(self.fields[channel].1);
        let has_nan = || lanes & values.test(|bits| f32::from_bits(bits).is_nan()) != 0;
        let most = width.ones() as u32;
        Some(match (self.numeric, width) {
            (Numeric::UNorm, Width(..=16)) => Chunk::from_fn(
                #[inline(always)]
                |lane| short_unorm(values.float(lane), most as f32),
            ),
            _ if self.is_copied(channel) => *values,
            (Numeric::UInt, _) => Chunk::from_fn(|lane| values.0[lane].min(most)),
            (Numeric::UNorm, _) if !has_nan() => Chunk::from_fn(|lane| {
                low_word(f64::from(values.float(lane).clamp(0.0, 1.0)) * f64::from(most))
            }),
            (Numeric::Float, Width::HALF) if !has_nan() => Chunk::from_fn(|lane| {
                Width::HALF.short_float_bits(values.float(lane).into()) as u32
            }),
            _ => return None,
        })
    }

    /// Those of `lanes` whose aligned texels are in a word that has an undefined bit.
    pub(super) fn undefined_among(&self, memory: &Memory, addresses: &Chunk, lanes: u32) -> u32 {
        let (Some(shadow), mut undefined) = (memory.shadow(), 0) else {
            return 0;
        };
        each_in_chunk_unrolled(lanes, |lane| {
            let words = &shadow[addresses.0[lane] as usize / 4..][..self.size.div_ceil(4) as usize];
            undefined |= u32::from(words.iter().any(|it| it.load(Relaxed) != 0)) << lane;
        });
        undefined
    }

    /// The shader sees the bits of this channel as they are.
    #[inline(always)]
    pub(super) fn is_copied(&self, channel: usize) -> bool {
        self.fields[channel].1 == 32 && (self.is_integer() || self.numeric == Numeric::Float)
    }

    pub(super) fn read(&self, memory: &Memory, address: u32) -> [Tracked; 4] {
        let words = self.read_raw(memory, address);
        let channels = self.decode(words.map(|word| word.value.bits as u32));
        let shadow = words.map(|word| word.value.undefined as u32);
        std::array::from_fn(|channel| {
            let undefined = self.spread(channel, self.field(shadow, channel), Width::WORD);
            let origin = words[self.fields[channel].0 as usize / 32 % 4].origin;
            Tracked {
                value: Partial {
                    bits: channels[channel].into(),
                    undefined: undefined.into(),
                },
                origin,
            }
        })
    }

    /// Returns whether the texel changed.
    pub(super) fn write(
        &self,
        memory: &Memory,
        address: u32,
        channels: [Tracked; 4],
        end: Option<End>,
    ) -> bool {
        let mut words = [Tracked::default(); 4];
        for (channel, (&(first, width), from)) in self
            .fields
            .iter()
            .zip(channels)
            .enumerate()
            .filter(|(_, (field, _))| field.1 != 0)
        {
            let word = &mut words[first as usize / 32];
            let bits = self.encode_channel(channel, Width(width), from.value.bits as u32, end);
            let undefined = self.spread(channel, from.value.undefined as u32, Width(width));
            let value = Partial {
                bits: word.value.bits | u64::from(bits) << (first % 32),
                undefined: word.value.undefined | u64::from(undefined) << (first % 32),
            };
            *word = Tracked::derived(value, &[*word, from]);
        }
        let writes = words.into_iter().zip(self.words());
        writes.fold(false, |changed, (word, (offset, size))| {
            memory.write(address + offset, size, word) | changed
        })
    }

    /// The undefined bits of a channel after it is converted to `width`.
    fn spread(&self, channel: usize, undefined: u32, width: Width) -> u32 {
        if self.is_copied(channel) || undefined == 0 {
            undefined
        } else {
            width.ones() as u32
        }
    }
}

/// Reads `N` words from the address of each of `lanes`.
#[inline(always)]
fn gather<const N: usize>(memory: &Memory, addresses: &Chunk, lanes: u32, words: &mut [Chunk; 4]) {
    let stored = memory.words();
    each_in_chunk_unrolled(
        lanes,
        #[inline(always)]
        |lane| {
            let first = addresses.0[lane] as usize / 4;
            for (word, stored) in words.iter_mut().zip(&stored[first..first + N]) {
                word.0[lane] = stored.load(Relaxed);
            }
        },
    );
}

/// The whole number nearest to a share of `most`, which is below 2^16. A NaN gives zero.
#[inline(always)]
fn short_unorm(share: f32, most: f32) -> u32 {
    /// Its last place is one. So the exact product is rounded once, into the low bits of the sum.
    const UNITS: f32 = (1 << 23) as f32;
    let share = if share > 0.0 { share } else { 0.0 };
    let share = if share < 1.0 { share } else { 1.0 };
    share.mul_add(most, UNITS).to_bits() & 0xffff
}

/// A half, or one of the unsigned floats of 11 and 10 bits.
fn small_float(width: Width) -> FloatFormat {
    FloatFormat::new(5, width.0.clamp(6, 15) - 5)
}
