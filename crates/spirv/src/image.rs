//! What an `OpTypeImage` declares.

use crate::{AccessQualifier, Dim, ImageFormat, Instruction, Op};

/// The operands that decide how an image is made, viewed and accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// It is read and written without a sampler. An attachment is only read, so it is not this.
    pub storage: bool,
    pub format: ImageFormat,
    /// Only a kernel says.
    pub access: Option<AccessQualifier>,
}

impl ImageType {
    pub fn of(declaration: Instruction) -> Option<Self> {
        let (
            Op::TypeImage,
            &[
                _,
                dim,
                _,
                arrayed,
                multisampled,
                sampled,
                format,
                ref access @ ..,
            ],
        ) = (declaration.opcode, declaration.operands)
        else {
            return None;
        };
        Some(Self {
            dim: Dim(dim),
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
            storage: sampled == 2 && !is_attachment(Dim(dim)),
            format: ImageFormat(format),
            access: access.first().copied().map(AccessQualifier),
        })
    }

    /// Whether a fragment reads it at its own pixel.
    pub fn is_attachment(self) -> bool {
        is_attachment(self.dim)
    }
}

fn is_attachment(dim: Dim) -> bool {
    matches!(dim, Dim::SubpassData | Dim::TileImageDataEXT)
}
