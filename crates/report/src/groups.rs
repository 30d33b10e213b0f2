//! Sorts unexpected results into groups that look like one fault, so that each fault is explained once.

use std::collections::HashMap;

use events::TestResult;
use verdict::{Signature, Verdict};

use crate::wording::{gist, party};

/// The groups that are kept, and the members of each. A result past the last group stands alone.
pub(crate) const MOST: usize = 50;

/// `T` is what is kept of a result.
pub(crate) struct Groups<T> {
    groups: Vec<Group<T>>,
    places: HashMap<(Kind, Likeness), usize>,
}

pub(crate) struct Group<T> {
    pub first: T,
    /// The earliest of the other results.
    pub others: Vec<T>,
    /// All the other results.
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Novelty {
    New,
    Repeated,
}

/// What all the results of a group have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    verdict: Verdict,
    signatures: Vec<Option<Signature>>,
    party: Option<String>,
    reason: Option<String>,
}

/// What else makes two results of one kind alike. A signature that quotes no diagnostic says too
/// little by itself: every wrong value has the same one.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Diagnostic,
    Message(String),
    /// A file has several results on one backend only if it is a table.
    Table {
        file: String,
        backend: String,
        error: Option<String>,
    },
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self {
            groups: Vec::new(),
            places: HashMap::new(),
        }
    }
}

impl<T> Groups<T> {
    pub(crate) fn add(&mut self, result: &TestResult, kept: T) -> Novelty {
        let keys = keys(result);
        let Some(&place) = keys.iter().find_map(|key| self.places.get(key)) else {
            if self.groups.len() < MOST {
                let place = self.groups.len();
                self.places.extend(keys.into_iter().map(|key| (key, place)));
                self.groups.push(Group {
                    first: kept,
                    others: Vec::new(),
                    count: 0,
                });
            }
            return Novelty::New;
        };
        let group = &mut self.groups[place];
        group.count += 1;
        if group.others.len() < MOST {
            group.others.push(kept);
            // A table that fails on one backend as on another joins that group with all its tests.
            for key in keys {
                self.places.entry(key).or_insert(place);
            }
        }
        Novelty::Repeated
    }

    pub(crate) fn into_vec(self) -> Vec<Group<T>> {
        self.groups
    }
}

fn keys(result: &TestResult) -> Vec<(Kind, Likeness)> {
    let kind = Kind {
        verdict: result.verdict,
        signatures: Vec::from_iter(result.failures.iter().map(|it| it.signature.clone())),
        party: result.attribution.as_ref().map(party),
        reason: result.reason.clone(),
    };
    let quotes = |it: &Option<Signature>| it.as_ref().is_some_and(|it| it.diagnostic.is_some());
    // The error of an UNRESOLVED result is in no signature.
    let error = (result.verdict == Verdict::Unresolved).then(|| gist(result));
    if error.is_none() && !kind.signatures.is_empty() && kind.signatures.iter().all(quotes) {
        return vec![(kind, Likeness::Diagnostic)];
    }
    let table = result.file.clone().map(|file| Likeness::Table {
        file,
        backend: result.backend.clone(),
        error,
    });
    let all = table
        .into_iter()
        .chain([Likeness::Message(result.message.clone())]);
    all.map(|likeness| (kind.clone(), likeness)).collect()
}
