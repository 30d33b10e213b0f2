//! A resource as the fixed-function stages see it: a render target, or a vertex buffer.

use numerics::texel::{Layout, Numeric, TexelFormat};
use raster::{LANES, Mask, Values};

use super::codec::Codec;
use crate::arithmetic::End;
use crate::ir::Origin;
use crate::machine::Vectors;
use crate::machine::addresses::Addresses;
use crate::machine::indices::Indices;
use crate::machine::lanes::{CHUNK_LANES, Lanes, Plane, each_in_chunk, flat};
use crate::machine::memory::Memory;
use crate::machine::tracked::Tracked;

/// Texels that lie evenly spaced in a memory.
#[derive(Clone, Copy)]
pub(crate) struct Texels<'a> {
    memory: &'a Memory,
    format: TexelFormat,
    codec: Codec,
    start: u32,
    stride: u32,
    /// Which way a store rounds, where it does not round to nearest.
    pub end: Option<End>,
    pub takes_shortcuts: bool,
}

impl<'a> Texels<'a> {
    pub(crate) fn new(memory: &'a Memory, format: TexelFormat, start: u32, stride: u32) -> Self {
        Self {
            memory,
            format,
            codec: Codec::new(format),
            start,
            stride,
            end: None,
            takes_shortcuts: false,
        }
    }

    /// Has a fixed-point depth loaded and stored as its integer.
    pub(crate) fn for_testing(mut self) -> Self {
        if let (Layout::Depth { .. }, Numeric::UNorm) = (self.format.layout, self.format.numeric) {
            self.codec.numeric = Numeric::UInt;
        }
        self
    }

    /// Whether a store in this format may round either way.
    pub(crate) fn rounds(format: TexelFormat) -> bool {
        let codec = Codec::new(format);
        !codec.is_integer() && !codec.is_copied(0)
    }

    pub(crate) fn has(&self, texel: u32) -> bool {
        let start = u64::from(self.start) + u64::from(texel) * u64::from(self.stride);
        start + u64::from(self.codec.size) <= self.memory.size() as u64
    }

    /// Gives the first `count` texels one value.
    pub(crate) fn fill(&self, count: u32, channels: [u32; 4]) {
        let channels = channels.map(|bits| Tracked::defined(bits.into()));
        self.codec.write(self.memory, self.start, channels, None);
        self.memory.repeat(self.start, self.codec.size, count);
    }

    /// Makes the first `count` texels undefined.
    pub(crate) fn spoil(&self, count: u32, origin: Origin) {
        let channels = [Tracked::undefined(u32::MAX.into(), origin); 4];
        for texel in 0..count {
            (self.codec).write(
                self.memory,
                self.start + texel * self.stride,
                channels,
                None,
            );
        }
    }

    #[inline(always)]
    fn addresses(&self, texels: &[u32; LANES]) -> Plane {
        let mut addresses = [0; LANES];
        for (address, texel) in addresses.iter_mut().zip(texels) {
            *address = texel.wrapping_mul(self.stride).wrapping_add(self.start);
        }
        bytemuck::cast(addresses)
    }

    fn is_quick(&self) -> bool {
        self.takes_shortcuts && self.codec.is_aligned(self.start | self.stride)
    }

    #[inline(always)]
    fn load_lanes(&self, texels: &[u32; LANES], lanes: Mask, into: &mut [Values]) {
        into.iter_mut().for_each(Values::define_all);
        let addresses = self.addresses(texels);
        for chunk in Lanes(lanes).chunks() {
            let (first, addresses) = (chunk * CHUNK_LANES, &addresses[chunk]);
            let mut slow = Lanes(lanes).chunk(chunk);
            if self.is_quick() {
                let channels = self.codec.read_chunk(self.memory, addresses, slow);
                for (values, channel) in into.iter_mut().zip(&channels) {
                    values.bits[first..][..CHUNK_LANES].copy_from_slice(&channel.0);
                }
                slow = self.codec.undefined_among(self.memory, addresses, slow);
            }
            each_in_chunk(slow, |lane| {
                let channels = self.codec.read(self.memory, addresses.0[lane]);
                for (values, Tracked { value, origin }) in into.iter_mut().zip(channels) {
                    values.bits[first + lane] = value.bits as u32;
                    if value.undefined != 0 {
                        values.spoil(first + lane, raster::Origin(origin.0));
                    }
                }
            });
        }
    }

    #[inline(always)]
    fn store_lanes(&self, texels: &[u32; LANES], lanes: Mask, from: [&Values; 4]) {
        let present = (0..4).filter(|&channel| self.codec.has(channel));
        let undefined = Lanes(present.fold(0, |all, channel| all | from[channel].undefined()));
        let (each, mut slow) = (&self.addresses(texels), Lanes(lanes));
        let lanes = slow & !undefined;
        if self.is_quick() && self.end.is_none() && lanes.any() {
            let channels = from.map(|values| bytemuck::cast_ref(&values.bits));
            let places = (Addresses { each, lanes }, &mut Indices::default());
            if self
                .codec
                .write_lanes(self.memory, places, channels)
                .is_some()
            {
                slow &= undefined;
            }
        }
        slow.each(|lane| {
            let channels = from.map(|values| match values.origin(lane) {
                Some(origin) => Tracked::undefined(u32::MAX.into(), Origin(origin.0)),
                None => Tracked::defined(values.bits[lane].into()),
            });
            (self.codec).write(self.memory, flat(each)[lane], channels, self.end);
        });
    }
}

impl raster::Image for Texels<'_> {
    fn format(&self) -> TexelFormat {
        self.format
    }

    fn load(&self, texels: &[u32; LANES], lanes: Mask, into: &mut [Values]) {
        Vectors::under(self.takes_shortcuts).call(
            #[inline(always)]
            || self.load_lanes(texels, lanes, into),
        );
    }

    fn store(&self, texels: &[u32; LANES], lanes: Mask, from: [&Values; 4]) {
        Vectors::under(self.takes_shortcuts).call(
            #[inline(always)]
            || self.store_lanes(texels, lanes, from),
        );
    }
}
