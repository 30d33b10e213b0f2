//! The other legal choices that a device could make where the reference device makes its own.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Variation {
    /// This subgroup size, where the module and the pipeline ask for none.
    SubgroupSize(u32),
    /// Groups, subgroups and the lanes of an atomic run from the last to the first.
    Backward,
    /// Groups and subgroups take turns at each atomic.
    Interleaved,
    /// A multiplication and an addition are rounded once, where contraction is allowed.
    Fused,
    /// A multiply-add is rounded twice, where the API allows that.
    Unfused,
    /// Denormals are flushed to zero, where the API allows either.
    FlushDenormals,
    /// Denormals are kept, where the API allows either and the reference device flushes them.
    KeepDenormals,
    /// A NaN that an operation makes has another payload and sign.
    OtherNans,
    /// An inexact operation gives a result at the low end of what the API allows.
    InexactLow,
    InexactHigh,
    /// A sample or a ray on an edge goes to the primitive on its other side, and lines are rectangles.
    OtherEdges,
    /// Vertices snap to sixteenths of a pixel, and not to 256ths. Between them, the four directions
    /// move each edge both ways.
    Snapping {
        right: bool,
        down: bool,
    },
    /// A derivative that may be fine or coarse is coarse, and a coarse one takes the quad's last row
    /// or column.
    OtherDerivatives,
    /// Helper invocations take part in subgroup operations, though no derivative needs them.
    BusyHelpers,
    /// A ray query's candidates come from the farthest to the nearest.
    FarHitsFirst,
    /// Other lanes hold the elements of a cooperative matrix, and its products are summed in another way.
    OtherMatrices,
}

impl Variation {
    pub const SUBGROUP_SIZES: [u32; 6] = [4, 8, 16, 32, 64, 128];

    const PLAIN: [Self; 14] = [
        Self::Backward,
        Self::Interleaved,
        Self::Fused,
        Self::Unfused,
        Self::FlushDenormals,
        Self::KeepDenormals,
        Self::OtherNans,
        Self::InexactLow,
        Self::InexactHigh,
        Self::OtherEdges,
        Self::OtherDerivatives,
        Self::BusyHelpers,
        Self::FarHitsFirst,
        Self::OtherMatrices,
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        let sizes = Self::SUBGROUP_SIZES.map(Self::SubgroupSize);
        sizes
            .into_iter()
            .chain(Self::PLAIN)
            .chain(Self::snappings())
    }

    pub fn snappings() -> impl Iterator<Item = Self> {
        (0..4).map(|index| Self::Snapping {
            right: index % 2 == 1,
            down: index >= 2,
        })
    }

    pub fn is_of_order(self) -> bool {
        matches!(self, Self::Backward | Self::Interleaved)
    }

    /// The choice, as words that can follow "with".
    pub fn describe(self) -> String {
        match self {
            Self::SubgroupSize(size) => return format!("subgroups of {size}"),
            Self::Backward => "groups and subgroups in reverse order",
            Self::Interleaved => "groups and subgroups taking turns at each atomic",
            Self::Fused => "multiplications and additions fused",
            Self::Unfused => "multiply-adds rounded twice",
            Self::FlushDenormals => "denormals flushed to zero",
            Self::KeepDenormals => "denormals kept",
            Self::OtherNans => "other bits in each NaN",
            Self::InexactLow => "inexact operations at the low end of their allowed error",
            Self::InexactHigh => "inexact operations at the high end of their allowed error",
            Self::OtherEdges => "another rule for a sample or a ray on the edge of a primitive",
            Self::Snapping { right, down } => {
                let [vertical, horizontal] = directions(right, down);
                return format!(
                    "vertices snapped {vertical} and {horizontal}, to sixteenths of a pixel"
                );
            }
            Self::OtherDerivatives => "derivatives taken from other pixels of the quad",
            Self::BusyHelpers => "helper invocations in subgroup operations",
            Self::FarHitsFirst => "the farthest of a ray's candidates first",
            Self::OtherMatrices => "cooperative matrices laid out and summed in another way",
        }
        .into()
    }
}

fn directions(right: bool, down: bool) -> [&'static str; 2] {
    [
        if down { "down" } else { "up" },
        if right { "right" } else { "left" },
    ]
}

/// The name that `--variation` takes.
impl fmt::Display for Variation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SubgroupSize(size) => return write!(f, "subgroup-size-{size}"),
            Self::Backward => "backward",
            Self::Interleaved => "interleaved",
            Self::Fused => "fused",
            Self::Unfused => "unfused",
            Self::FlushDenormals => "flush-denormals",
            Self::KeepDenormals => "keep-denormals",
            Self::OtherNans => "other-nans",
            Self::InexactLow => "inexact-low",
            Self::InexactHigh => "inexact-high",
            Self::OtherEdges => "other-edges",
            Self::Snapping { right, down } => {
                return write!(f, "snap-{}", directions(*right, *down).join("-"));
            }
            Self::OtherDerivatives => "other-derivatives",
            Self::BusyHelpers => "busy-helpers",
            Self::FarHitsFirst => "far-hits-first",
            Self::OtherMatrices => "other-matrices",
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "unknown variation `{0}`; the variations are {all}",
    all = Vec::from_iter(Variation::all().map(String::from)).join(", ")
)]
pub struct UnknownVariation(String);

impl FromStr for Variation {
    type Err = UnknownVariation;

    fn from_str(name: &str) -> Result<Self, UnknownVariation> {
        let known = Self::all().find(|variation| variation.to_string() == name);
        known.ok_or_else(|| UnknownVariation(name.into()))
    }
}

impl TryFrom<String> for Variation {
    type Error = UnknownVariation;

    fn try_from(name: String) -> Result<Self, UnknownVariation> {
        name.parse()
    }
}

impl From<Variation> for String {
    fn from(variation: Variation) -> Self {
        variation.to_string()
    }
}
