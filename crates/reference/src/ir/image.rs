//! The operands of instructions on images.

use std::ops::Not;

use pipeline::device::Api;
use serde::{Deserialize, Serialize};

use super::{Coherence, Handle, Objects, Origin, Register, Role};
use crate::arithmetic::{End, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Dimension {
    One,
    Two,
    Three,
    Cube,
}

impl Dimension {
    /// The number of axes of one layer or face.
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::One => 1,
            Self::Two | Self::Cube => 2,
            Self::Three => 3,
        }
    }

    /// The number of coordinates of a sample, without its layer.
    pub(crate) fn coordinates(self) -> usize {
        if self == Self::Cube { 3 } else { self.axes() }
    }
}

/// Finds the offset of a texel. One that does not exist gets an offset outside the image.
#[derive(Clone, Debug)]
pub(crate) struct Locate {
    pub to: Register,
    pub image: Handle,
    pub texel: [Register; 3],
    pub layer: Register,
    pub level: Register,
    pub sample: Register,
    pub outside: Outside,
}

impl Locate {
    pub(crate) const OUTSIDE: u32 = u32::MAX;
    /// The offset of a texel in a tile that has no memory.
    pub(crate) const UNMAPPED: u32 = u32::MAX - 1;
}

/// Whether coordinates outside an image are a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outside {
    Finding,
    Allowed,
}

/// What a shader takes the channels of an image for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Channels {
    Floats,
    Signed,
    Unsigned,
    /// Integers of either sign, as a kernel's types have none.
    Integers,
}

impl Channels {
    pub(crate) fn number(self) -> Number {
        match self {
            Self::Floats => Number::Float,
            Self::Signed => Number::Signed,
            Self::Unsigned | Self::Integers => Number::Unsigned,
        }
    }
}

impl From<Number> for Channels {
    fn from(number: Number) -> Self {
        match number {
            Number::Float => Self::Floats,
            Number::Signed => Self::Signed,
            Number::Unsigned => Self::Unsigned,
        }
    }
}

/// Reads or writes the texel at an offset, converting its channels.
#[derive(Clone, Debug)]
pub(crate) struct Texel {
    /// Red, green, blue and alpha. A 64-bit channel takes two of them.
    pub channels: [Register; 4],
    pub taken_for: Channels,
    /// Which way a write rounds, where it does not round to nearest.
    pub end: Option<End>,
    pub image: Register,
    /// The objects that it may touch, where lowering can tell.
    pub candidates: Option<Objects>,
    pub offset: Register,
    pub coherence: Coherence,
}

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    pub to: [Register; 4],
    pub taken_for: Channels,
    pub image: Handle,
    pub sampler: Handle,
    pub dimension: Dimension,
    pub coordinates: [Register; 3],
    pub layer: Register,
    pub offset: [Register; 3],
    /// The level of detail, or with `gradients` a bias to it.
    pub lod: Register,
    pub gradients: Option<[[Register; 3]; 2]>,
    pub min_lod: Option<Register>,
    /// What each texel's depth is compared with.
    pub reference: Option<Register>,
    pub output: SampleOutput,
    /// Whose rules say which samplers fit the instruction, and what a border texel is.
    pub api: Api,
    pub form: SampleForm,
    /// Which way positions snap to 256ths of a texel. `None` keeps their full precision.
    pub end: Option<End>,
    /// The origin of a sample from outside the image, by a sampler that has no addressing mode.
    pub outside: Origin,
}

/// What some kinds of sampler rule out in an instruction, and its operands no longer show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SampleForm {
    #[serde(skip_serializing_if = "Not::not")]
    pub arrayed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub implicit_lod: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub projects: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub has_offset: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub integer_coordinates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SampleOutput {
    Filtered,
    /// This channel of each of the four texels that a linear filter would use.
    Gather(usize),
    /// The bits of each of those texels, from this word of it.
    GatherRaw(usize),
    /// The level that would be read, then the level of detail before clamping.
    Lod,
}

impl Sample {
    pub(crate) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        let inputs = [
            &mut self.image.register,
            &mut self.sampler.register,
            &mut self.layer,
            &mut self.lod,
        ]
        .into_iter()
        .chain(&mut self.coordinates)
        .chain(&mut self.offset)
        .chain(self.gradients.iter_mut().flatten().flatten())
        .chain(&mut self.min_lod)
        .chain(&mut self.reference);
        inputs.for_each(|register| visit(register, Role::Read));
        self.to
            .iter_mut()
            .for_each(|register| visit(register, Role::Written));
    }
}
