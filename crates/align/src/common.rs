//! A long common subsequence.
//!
//! Myers' algorithm is quadratic at worst, so it only ever gets a window of each sequence. A long
//! stretch is first cut at the keys that occur once on each side.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::FxHashMap;

use crate::{Pairs, Stop, longest_ordered, unique};

/// The most keys of each side that Myers' algorithm gets.
const WINDOW: usize = 2000;
/// Up to this many keys in all, a shortest edit is worth its time.
const LONGEST_EXACT: usize = 2000;

/// A long common subsequence. Once `stop` holds it is still common, but no longer long.
pub fn common<K: Hash + Eq>(old: &[K], new: &[K], stop: Stop<'_>) -> Pairs {
    let mut aligner = Aligner {
        old,
        new,
        stop,
        pairs: Vec::new(),
    };
    aligner.within_equal_ends(0..old.len(), 0..new.len(), Aligner::by_anchors);
    aligner.pairs
}

struct Aligner<'a, K> {
    old: &'a [K],
    new: &'a [K],
    stop: Stop<'a>,
    pairs: Pairs,
}

type Span = Range<usize>;

impl<K: Hash + Eq> Aligner<'_, K> {
    fn within_equal_ends(&mut self, old: Span, new: Span, middle: fn(&mut Self, Span, Span)) {
        let is_equal = |&(a, b): &(usize, usize)| self.old[a] == self.new[b];
        let prefix = old.clone().zip(new.clone()).take_while(is_equal).count();
        let (old_rest, new_rest) = (old.start + prefix..old.end, new.start + prefix..new.end);
        let backward = old_rest.clone().rev().zip(new_rest.clone().rev());
        let suffix = backward.take_while(is_equal).count();
        let (old_end, new_end) = (old.end - suffix, new.end - suffix);
        self.pairs.extend((old.start..old_rest.start).zip(new));
        if old_rest.start < old_end && new_rest.start < new_end {
            middle(self, old_rest.start..old_end, new_rest.start..new_end);
        }
        self.pairs.extend((old_end..old.end).zip(new_end..));
    }

    fn by_anchors(&mut self, old: Span, new: Span) {
        let (mut old_next, mut new_next) = (old.start, new.start);
        if old.len().max(new.len()) > WINDOW {
            for (a, b) in longest_ordered(&unique(&self.old[old.clone()], &self.new[new.clone()])) {
                let (a, b) = (old.start + a, new.start + b);
                self.within_equal_ends(old_next..a, new_next..b, Self::by_windows);
                self.pairs.push((a, b));
                (old_next, new_next) = (a + 1, b + 1);
            }
        }
        self.within_equal_ends(old_next..old.end, new_next..new.end, Self::by_windows);
    }

    /// Only the first half of a window is trusted, since the rest may match what lies beyond it.
    fn by_windows(&mut self, mut old: Span, mut new: Span) {
        while !old.is_empty() && !new.is_empty() && !(self.stop)() {
            let [before, after] = [(self.old, &old), (self.new, &new)]
                .map(|(keys, span)| &keys[span.start..span.end.min(span.start + WINDOW)]);
            let is_last = (before.len(), after.len()) == (old.len(), new.len());
            let mut pairs = myers(before, after);
            if !is_last {
                let trusted = pairs.partition_point(|&(a, b)| a.max(b) < WINDOW / 2);
                pairs.truncate(trusted + 1);
            }
            let shifted = pairs.iter().map(|(a, b)| (old.start + a, new.start + b));
            self.pairs.extend(shifted);
            if is_last {
                return;
            }
            let (a, b) = pairs.last().map_or((0, 0), |(a, b)| (a + 1, b + 1));
            (old.start, new.start) = (old.start + a, new.start + b);
            // Each round must get well ahead, and the longer side is the likelier to have extra keys.
            if a.max(b) < WINDOW / 2 {
                let longer = if old.len() > new.len() {
                    &mut old
                } else {
                    &mut new
                };
                longer.start = longer.end.min(longer.start + WINDOW / 2);
            }
        }
    }
}

fn myers<K: Hash + Eq>(old: &[K], new: &[K]) -> Pairs {
    let mut tokens = FxHashMap::default();
    let [before, after] = [old, new].map(|keys| {
        let token = |key| {
            let next = Token(tokens.len() as u32);
            *tokens.entry(key).or_insert(next)
        };
        keys.iter().map(token).collect::<Vec<_>>()
    });
    let algorithm = match before.len() + after.len() {
        ..=LONGEST_EXACT => Algorithm::MyersMinimal,
        _ => Algorithm::Myers,
    };
    let mut edit = Diff::default();
    edit.compute_with(algorithm, &before, &after, tokens.len() as u32);
    let kept = (0..old.len()).filter(|&at| !edit.is_removed(at as u32));
    kept.zip((0..new.len()).filter(|&at| !edit.is_added(at as u32)))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_work_grows_with_the_length_and_stops_when_told() {
        let old = vec![0; 20_000];
        let new = Vec::from_iter((0..old.len()).map(|at| u8::from(at % 3 == 0)));
        let windows = Cell::new(0);
        let pairs = common(&old, &new, &|| windows.replace(windows.get() + 1) > 40);
        // Each window moves one side on by half its length.
        assert!(windows.get() <= 40);
        assert!(pairs.len() > old.len() / 2, "{}", pairs.len());
        assert!(common(&old, &new, &|| true).len() <= 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_pairs_are_equal_and_in_order(
            length in 0..7000_usize,
            alphabet in 1..9000_usize,
            cuts in prop::collection::vec((0..7000_usize, 0..300_usize), 0..6),
        ) {
            let old = Vec::from_iter((0..length).map(|at| at * at % 10_007 % alphabet));
            let is_cut = |at| cuts.iter().any(|&(start, count)| (start..start + count).contains(&at));
            let new = Vec::from_iter((0..length).filter(|&at| !is_cut(at)).map(|at| old[at]));
            for (old, new) in [(&old, &new), (&new, &old)] {
                let pairs = common(old, new, &|| false);
                prop_assert!(pairs.iter().all(|&(a, b)| old[a] == new[b]));
                prop_assert!(pairs.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1));
                prop_assert!(pairs.len() >= old.len().min(new.len()) / 2);
            }
        }
    }
}
