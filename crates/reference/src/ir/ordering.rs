//! The terms in which a program orders its accesses to memory. They are those of Vulkan's memory
//! model, and lowering says in them what the other APIs mean.

use std::ops::{Not, Range};

use serde::{Deserialize, Serialize};
/// The invocations that something applies to.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) enum Scope {
    Invocation,
    Subgroup,
    Group,
    #[default]
    Device,
}

/// A kind of memory that fences name separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Shared,
    Buffer,
    Image,
}

impl Class {
    pub(crate) const ALL: [Self; 3] = [Self::Shared, Self::Buffer, Self::Image];
}

/// The ordering that a fence, a barrier or an atomic gives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Fence {
    pub scope: Scope,
    pub acquire: bool,
    pub release: bool,
    /// Whether it applies to each of [`Class::ALL`].
    pub classes: [bool; 3],
    /// It makes earlier writes available as it releases, and others' visible as it acquires.
    pub available: bool,
    pub visible: bool,
    /// As a group's barrier, it also completes the fences before it, whichever classes they name:
    /// what one invocation has released, all have acquired and released. That is how
    /// `memoryBarrierBuffer(); barrier();` works outside Vulkan's memory model.
    pub relays: bool,
}

impl Fence {
    /// Acquires and releases `classes`, outside Vulkan's memory model.
    pub(crate) fn full(scope: Scope, classes: [bool; 3]) -> Self {
        Self {
            scope,
            acquire: true,
            release: true,
            classes,
            relays: true,
            ..Self::default()
        }
    }

    pub(crate) fn covered(self) -> impl Iterator<Item = Class> {
        Class::ALL
            .into_iter()
            .filter(move |&class| self.classes[class as usize])
    }

    pub(crate) fn acquires(self, class: Class) -> bool {
        self.acquire && self.classes[class as usize]
    }

    pub(crate) fn releases(self, class: Class) -> bool {
        self.release && self.classes[class as usize]
    }

    pub(crate) fn relays_to_group(self) -> bool {
        self.relays && self.scope >= Scope::Group
    }
}

/// How far a write reaches, or from how far a read sees, once the two are in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Coherence {
    /// It is for its own invocation alone.
    Private,
    /// Beyond this scope, a fence must make it available or visible.
    Within(Scope),
    /// Within its group, because its object is not declared coherent.
    Undeclared,
}

impl Coherence {
    pub(crate) const FULL: Self = Self::Within(Scope::Device);

    pub(crate) fn scope(self) -> Option<Scope> {
        match self {
            Self::Private => None,
            Self::Within(scope) => Some(scope),
            Self::Undeclared => Some(Scope::Group),
        }
    }

    pub(crate) fn reaches(self, distance: Scope) -> bool {
        self.scope() >= Some(distance)
    }
}

/// What an object's API and declaration say about sharing its memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sharing {
    /// The bytes at which plain accesses reach other groups, if not all do.
    pub coherent: Option<Vec<Range<u32>>>,
    /// That limits reads alone.
    #[serde(skip_serializing_if = "Not::not")]
    pub writes_are_coherent: bool,
    /// A plain load beside an atomic gives the value from before it or from after.
    #[serde(skip_serializing_if = "Not::not")]
    pub loads_are_indivisible: bool,
    /// A plain load that races gives an undefined value, and is no finding until that is used.
    #[serde(skip_serializing_if = "Not::not")]
    pub racing_loads_are_undefined: bool,
    /// An invocation sees its own writes only after a fence that names images.
    #[serde(skip_serializing_if = "Not::not")]
    pub needs_image_fence: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub read_only: bool,
    /// No other declaration may be used for the bytes that it is used for, if they are written.
    #[serde(skip_serializing_if = "Not::not")]
    pub restrict: bool,
    /// Tells the module's variables apart. The descriptors of an array have one.
    pub declaration: u32,
}

impl Sharing {
    pub(crate) fn is_coherent(&self, offset: u32, writes: bool) -> bool {
        let holds = |ranges: &Vec<Range<u32>>| ranges.iter().any(|range| range.contains(&offset));
        writes && self.writes_are_coherent || self.coherent.as_ref().is_none_or(holds)
    }

    /// Whether `restrict` forbids two objects to alias.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        (self.restrict || other.restrict) && self.declaration != other.declaration
    }
}
