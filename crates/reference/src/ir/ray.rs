//! The state of a ray query. It is a private variable of plain words, so a query that was never
//! started is an undefined value like any other.

use super::{Register, Role};

/// The place of each word of a hit, from the start of the hit.
pub(crate) mod hit {
    /// 0 for none, or a [`rays::HitKind`].
    pub(crate) const KIND: usize = 0;
    pub(crate) const T: usize = 1;
    pub(crate) const INSTANCE: usize = 2;
    pub(crate) const GEOMETRY: usize = 3;
    pub(crate) const PRIMITIVE: usize = 4;
    pub(crate) const BARYCENTRICS: usize = 5;
    pub(crate) const IS_FRONT: usize = 7;
    pub(crate) const IS_OPAQUE: usize = 8;
    pub(crate) const WORDS: usize = 9;
}

/// The place of each word of a query. The words from `T_MAX` on change as it proceeds.
pub(crate) mod query {
    use super::hit;

    /// The handle of the acceleration structure.
    pub(crate) const SCENE: usize = 0;
    pub(crate) const FLAGS: usize = 1;
    pub(crate) const MASK: usize = 2;
    pub(crate) const ORIGIN: usize = 3;
    pub(crate) const T_MIN: usize = 6;
    pub(crate) const DIRECTION: usize = 7;
    /// That of the committed hit, once there is one.
    pub(crate) const T_MAX: usize = 10;
    /// A [`super::Phase`].
    pub(crate) const PHASE: usize = 11;
    pub(crate) const CANDIDATE: usize = 12;
    pub(crate) const COMMITTED: usize = CANDIDATE + hit::WORDS;
    pub(crate) const WORDS: usize = COMMITTED + hit::WORDS;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Started,
    AtCandidate,
    /// The shader has ended the search, and has not yet been told that it is over.
    Aborted,
    Finished,
}

/// Takes a query to its next candidate, or to its end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proceed {
    pub before: [Register; query::WORDS],
    /// The words from [`query::T_MAX`] on.
    pub after: [Register; query::WORDS - query::T_MAX],
    pub choices: rays::Choices,
}

impl Proceed {
    pub(super) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        self.before.iter_mut().for_each(|it| visit(it, Role::Read));
        self.after
            .iter_mut()
            .for_each(|it| visit(it, Role::Written));
    }
}
