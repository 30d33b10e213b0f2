//! One 32-bit value for each of a batch of fragments, with its definedness.

/// The fragments of a batch. Each four are a quad: top left, top right, bottom left, bottom right.
pub const LANES: usize = 128;

/// A bit for each lane.
pub type Mask = u128;

/// Where an undefined value came from. Only the caller knows what the number means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(pub u64);

/// Its bits are aligned for the widest vectors.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Values {
    pub bits: [u32; LANES],
    undefined: Mask,
    /// One for each lane, once any has been undefined.
    origins: Vec<Origin>,
}

impl Default for Values {
    #[inline]
    fn default() -> Self {
        Self {
            bits: [0; LANES],
            undefined: 0,
            origins: Vec::new(),
        }
    }
}

impl Values {
    pub fn all_undefined(origin: Origin) -> Self {
        Self {
            bits: [0; LANES],
            undefined: Mask::MAX,
            origins: vec![origin; LANES],
        }
    }

    #[inline]
    pub fn undefined(&self) -> Mask {
        self.undefined
    }

    /// `None` if the lane is defined.
    #[inline]
    pub fn origin(&self, lane: usize) -> Option<Origin> {
        (self.undefined >> lane & 1 != 0).then(|| self.origins[lane])
    }

    #[inline]
    pub fn define_all(&mut self) {
        self.undefined = 0;
    }

    pub fn spoil(&mut self, lane: usize, origin: Origin) {
        self.origins.resize(LANES, origin);
        self.origins[lane] = origin;
        self.undefined |= 1 << lane;
    }

    /// Makes those of `lanes` undefined in which `other` is.
    #[inline]
    pub(crate) fn spoil_like(&mut self, other: &Self, lanes: Mask) {
        for lane in lanes_of(other.undefined & lanes & !self.undefined) {
            self.spoil(lane, other.origins[lane]);
        }
    }

    #[inline]
    pub(crate) fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.bits[lane])
    }
}

#[inline]
pub fn lanes_of(mask: Mask) -> impl Iterator<Item = usize> {
    let (mut word, mut high, mut base) = (mask as u64, (mask >> 64) as u64, 0);
    std::iter::from_fn(move || {
        if word == 0 {
            (word, high, base) = (high, 0, 64);
        }
        (word != 0).then(|| {
            let lane = base + word.trailing_zeros() as usize;
            word &= word - 1;
            lane % LANES
        })
    })
}

/// The lanes that pass a test.
#[inline(always)]
pub(crate) fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    let (mut passes, mut bytes) = ([0; LANES], [0; LANES / 8]);
    for (lane, passes) in passes.iter_mut().enumerate() {
        *passes = u8::from(test(lane));
    }
    for (byte, &passes) in bytes.iter_mut().zip(passes.as_chunks().0) {
        // The product gathers the lowest bit of each of eight bytes in its highest byte.
        *byte = (u64::from_le_bytes(passes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    }
    Mask::from_le_bytes(bytes)
}
