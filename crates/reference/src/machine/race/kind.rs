//! The kinds of access, and which pairs of them need ordering.

use crate::ir::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::machine) struct Kind {
    pub reads: bool,
    pub writes: bool,
    /// The invocations among which it is atomic.
    pub scope: Scope,
    /// It is an atomic of 64 bits.
    pub wide: bool,
}

impl Kind {
    pub(in crate::machine) const READ: Self = Self {
        reads: true,
        writes: false,
        scope: Scope::Invocation,
        wide: false,
    };
    pub(in crate::machine) const WRITE: Self = Self {
        reads: false,
        writes: true,
        ..Self::READ
    };

    pub(in crate::machine) fn is_atomic(self) -> bool {
        self.scope != Scope::Invocation
    }

    /// Accesses of two kinds need no ordering between invocations that share this scope.
    #[inline(always)]
    pub(super) fn safe_within(self, other: Self) -> Scope {
        if !self.writes && !other.writes {
            Scope::Device
        } else if self.wide == other.wide {
            self.scope.min(other.scope)
        } else {
            Scope::Invocation
        }
    }

    pub(in crate::machine) fn name(self) -> &'static str {
        match (self.is_atomic(), self.writes) {
            (false, false) => "a read",
            (false, true) => "a write",
            (true, false) => "an atomic read",
            (true, true) => "an atomic write",
        }
    }
}
