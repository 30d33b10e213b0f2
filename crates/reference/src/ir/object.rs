//! Objects: whatever a pointer or a handle can refer to.
//!
//! A pointer is 64 bits. The low word is an offset, and the high word is an object's handle.
//! Handles are far apart, so that arithmetic on a pointer never reaches another object.

use std::ops::{Not, Range};

use numerics::texel::TexelFormat;
use pipeline::job::ResourceId;
use pipeline::resource::{ImageShape, Sampler};
use serde::{Deserialize, Serialize};

use super::{Class, Coherence, Sharing, Site};
use crate::arithmetic::Width;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Default,
)]
#[serde(transparent)]
pub(crate) struct ObjectId(pub u16);

impl ObjectId {
    /// What a null pointer refers to.
    pub(crate) const NULL: Self = Self(0);
    /// What an index past the end of an array of descriptors selects.
    pub(crate) const UNBOUND: Self = Self(1);
    /// The difference between the handles of consecutive objects.
    pub(crate) const SPACING: u32 = 1 << 16;

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn handle(self) -> u32 {
        u32::from(self.0) * Self::SPACING + Self::SPACING / 2
    }

    /// The object that a pointer with this high word was derived from.
    pub(crate) fn near(handle: u32) -> Self {
        Self((handle / Self::SPACING) as u16)
    }
}

/// Consecutive objects, such as the elements of an array of descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Default)]
pub(crate) struct Objects {
    pub first: ObjectId,
    pub count: u16,
}

impl Objects {
    pub(crate) fn one(first: ObjectId) -> Self {
        Self { first, count: 1 }
    }

    pub(crate) fn indices(self) -> Range<usize> {
        self.first.index()..self.first.index() + usize::from(self.count)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    pub name: String,
    pub storage: Storage,
    pub size: u32,
    /// An access outside it reads zero or is dropped, and is no finding.
    pub robust: bool,
    /// Being robust does not excuse an index outside one of the arrays of its type.
    pub checks_indices: bool,
    pub sharing: Sharing,
    /// It is a storage image in another format than the module declares.
    pub misdeclared: bool,
    /// Lowering made it for itself, and the race detector ignores it.
    pub internal: bool,
    /// It is a variable that keeps its contents from one dispatch of its module to the next.
    pub lasts: bool,
    /// For a reserved D3D resource, how many of its tiles have memory.
    pub mapped_tiles: Option<u32>,
    pub texture: Option<Texture>,
    pub sampler: Option<Sampler>,
    pub usage: Usage,
    /// The instruction that declares a private variable. It is the origin of the variable's
    /// unwritten parts, whether they end up in memory or in registers.
    pub declared_at: Option<Site>,
}

impl Object {
    pub(crate) const TILE_BYTES: u32 = 1 << 16;

    pub(crate) fn class(&self) -> Class {
        match (&self.storage, self.texture) {
            (Storage::Shared(_), _) => Class::Shared,
            (_, Some(_)) => Class::Image,
            (_, None) => Class::Buffer,
        }
    }

    /// The size, less any part of a buffer that has no memory.
    pub(crate) fn mapped_size(&self) -> u32 {
        match (self.mapped_tiles, self.texture) {
            (Some(tiles), None) => self.size.min(tiles.saturating_mul(Self::TILE_BYTES)),
            _ => self.size,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Storage {
    /// It has no memory.
    #[default]
    None,
    /// A part of one of the job's resources.
    Resource { resource: ResourceId, start: u32 },
    /// One for the dispatch.
    Global(Initial),
    /// One for each group.
    Shared(Initial),
    /// One for each invocation. [`super::Action::Reset`] gives it its initial contents.
    Private(Initial),
    /// A copy of a private object that was never made. Reads go to the original.
    Same(ObjectId),
}

/// The first contents of a variable. Words past the end of `words` are undefined.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Initial {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<u32>,
    /// The undefined bits of each of `words`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undefined: Vec<u32>,
}

impl Initial {
    pub(crate) fn zeros(size: u32) -> Self {
        let words = vec![0; size.div_ceil(4) as usize];
        Self {
            undefined: words.clone(),
            words,
        }
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte))
        };
        let missing = |bytes: &[u8]| u32::MAX.checked_shl(8 * bytes.len() as u32).unwrap_or(0);
        Self {
            words: bytes.chunks(4).map(word).collect(),
            undefined: bytes.chunks(4).map(missing).collect(),
        }
    }

    /// The bits of a word, and which of them are undefined.
    pub(crate) fn word(&self, index: usize) -> (u32, u32) {
        self.words
            .get(index)
            .map_or((0, u32::MAX), |&word| (word, self.undefined[index]))
    }

    /// The same for `size` bytes at `offset`, which must lie within one word.
    pub(crate) fn part(&self, offset: u32, size: u32) -> (u32, u32) {
        let (bits, undefined) = self.word(offset as usize / 4);
        let cut = |word: u32| word >> (8 * (offset % 4)) & Width(8 * size).ones() as u32;
        (cut(bits), cut(undefined))
    }
}

/// How an image or a texel buffer reads its memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Texture {
    pub format: TexelFormat,
    pub shape: ImageShape,
}

/// What the program may do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Usage {
    /// Some access that is not atomic reads it.
    #[serde(skip_serializing_if = "Not::not")]
    pub read: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub written: bool,
    /// Every access covers whole runs of this many bytes: 1, 2 or 4.
    pub granule: u32,
    #[serde(skip_serializing_if = "Not::not")]
    pub atomic: bool,
    /// The result of some atomic is used, so it may tell an invocation what another has done.
    #[serde(skip_serializing_if = "Not::not")]
    pub polled: bool,
    /// The least that any access has.
    pub coherence: Coherence,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            read: false,
            written: false,
            granule: 4,
            atomic: false,
            polled: false,
            coherence: Coherence::FULL,
        }
    }
}

impl Usage {
    pub(crate) fn include(&mut self, other: Self) {
        self.read |= other.read;
        self.written |= other.written;
        self.granule = self.granule.min(other.granule);
        self.atomic |= other.atomic;
        self.polled |= other.polled;
        if other.coherence.scope() < self.coherence.scope() {
            self.coherence = other.coherence;
        }
    }
}
