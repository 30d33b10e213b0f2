//! Shrinks a shader, its flags and its pipeline for as long as a [`Judge`] finds them interesting.
//!
//! A pass lists edits, and the search finds those that the judge accepts. No pass needs to keep a
//! program's meaning, or even its validity: a wrong guess costs one try. The result depends only on
//! the judge's answers, and not on the number of threads.

mod candidate;
mod module;
mod search;
mod setting;
mod source;

use std::num::NonZeroUsize;

use testfile::Language;

pub use candidate::{Candidate, Directive};
use search::{Pass, Search};

/// Several threads ask it at once.
pub trait Judge: Sync {
    /// What it has learnt of an interesting candidate.
    type Proof: Send;

    /// `None` if the candidate is not interesting. The answer must be the same each time.
    fn examine(&self, candidate: &Candidate) -> Option<Self::Proof>;

    /// Gets each candidate that becomes the best, in order.
    fn improved(&self, best: &Candidate, proof: Self::Proof);

    /// Whether the best so far is to be the result.
    fn should_stop(&self) -> bool {
        false
    }

    /// The values that one invocation computes, in order, if the judge can tell.
    fn trace(&self, _candidate: &Candidate) -> Vec<Traced> {
        Vec::new()
    }
}

/// A scalar that an invocation has computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traced {
    /// The line of the candidate's source, from 1.
    pub line: usize,
    /// Such as `7`, `-0.5` or `true`.
    pub value: String,
}

impl Traced {
    fn first_and_last<'a>(mut all: impl Iterator<Item = &'a Self>) -> Vec<&'a str> {
        let mut values = Vec::from_iter(
            all.next()
                .into_iter()
                .chain(all.last())
                .map(|it| it.value.as_str()),
        );
        values.dedup();
        values
    }
}

/// The smallest interesting candidate that can be found from `start`, which must be interesting.
pub fn reduce(start: Candidate, judge: &impl Judge, threads: NonZeroUsize) -> Candidate {
    if start.others.is_empty() {
        return reduce_one_source(start, judge, threads);
    }
    // A varying can go from one stage only after the other has ceased to use it.
    let (mut best, mut idle) = (start, 0);
    while idle <= best.others.len() && !judge.should_stop() {
        let before = best.length();
        best = reduce_one_source(best, judge, threads).turned();
        idle = if best.length() < before { 1 } else { idle + 1 };
    }
    best
}

fn reduce_one_source(start: Candidate, judge: &impl Judge, threads: NonZeroUsize) -> Candidate {
    let is_module = start.language == Language::SPIRV_ASSEMBLY;
    let mut search = Search::new(start, judge, threads);
    let (coarse, fine, last): (&[Pass], &[Pass], &[Pass]) = match is_module {
        true => (module::COARSE, module::FINE, &[]),
        false => (source::COARSE, source::FINE, source::LAST),
    };
    if !is_module {
        source::PREPARATIONS.iter().for_each(|it| search.offer(it));
    }
    // A pass that tries many small edits waits until the others have left it few.
    let rounds = [coarse, setting::PASSES, fine, last];
    loop {
        let progress = rounds.map(|passes| search.run_all(passes));
        if !progress[1..].contains(&true) || judge.should_stop() {
            break;
        }
    }
    if !is_module {
        search.offer(source::laid_out);
    }
    search.into_best()
}
