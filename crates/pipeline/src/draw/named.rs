//! The words for the values of the fixed-function state.

use super::{BlendFactor, BlendOp, PolygonMode, StencilOp, Topology};
use crate::resource::Comparison;

/// A value of the fixed-function state that every format of test spells with the same words.
pub trait Named: Copy + std::fmt::Debug + 'static {
    const ALL: &[Self];

    /// Such as `OneMinusSrcAlpha`.
    fn name(self) -> String {
        format!("{self:?}")
    }
}

impl Named for StencilOp {
    const ALL: &[Self] = &[
        Self::Keep,
        Self::Zero,
        Self::Replace,
        Self::IncrementAndClamp,
        Self::DecrementAndClamp,
        Self::Invert,
        Self::IncrementAndWrap,
        Self::DecrementAndWrap,
    ];
}

impl Named for BlendFactor {
    const ALL: &[Self] = &[
        Self::Zero,
        Self::One,
        Self::SrcColor,
        Self::OneMinusSrcColor,
        Self::DstColor,
        Self::OneMinusDstColor,
        Self::SrcAlpha,
        Self::OneMinusSrcAlpha,
        Self::DstAlpha,
        Self::OneMinusDstAlpha,
        Self::ConstantColor,
        Self::OneMinusConstantColor,
        Self::ConstantAlpha,
        Self::OneMinusConstantAlpha,
        Self::SrcAlphaSaturate,
        Self::Src1Color,
        Self::OneMinusSrc1Color,
        Self::Src1Alpha,
        Self::OneMinusSrc1Alpha,
    ];
}

impl Named for BlendOp {
    const ALL: &[Self] = &[
        Self::Add,
        Self::Subtract,
        Self::ReverseSubtract,
        Self::Min,
        Self::Max,
    ];
}

impl Named for PolygonMode {
    const ALL: &[Self] = &[Self::Fill, Self::Line, Self::Point];
}

impl Named for Topology {
    const ALL: &[Self] = &[
        Self::PointList,
        Self::LineList,
        Self::LineStrip,
        Self::TriangleList,
        Self::TriangleStrip,
        Self::TriangleFan,
        Self::LineListWithAdjacency,
        Self::LineStripWithAdjacency,
        Self::TriangleListWithAdjacency,
        Self::TriangleStripWithAdjacency,
        Self::PatchList(3),
    ];

    fn name(self) -> String {
        match self {
            Self::PatchList(_) => "PatchList".into(),
            other => format!("{other:?}"),
        }
    }
}

impl Named for Comparison {
    const ALL: &[Self] = &[
        Self::Never,
        Self::Less,
        Self::Equal,
        Self::LessEqual,
        Self::Greater,
        Self::NotEqual,
        Self::GreaterEqual,
        Self::Always,
    ];
}
