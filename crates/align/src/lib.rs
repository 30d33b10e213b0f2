//! Ways to line up two sequences of keys. Each gives pairs of positions.

mod common;
mod unified;

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub use common::common;
pub use unified::{Hunk, gaps, hunks, unified};

pub type Pairs = Vec<(usize, usize)>;

/// Asked now and then whether time is up.
pub type Stop<'a> = &'a dyn Fn() -> bool;

/// The keys that occur once on each side, in `old`'s order.
pub fn unique<K: Hash + Eq>(old: &[K], new: &[K]) -> Pairs {
    let mut found = FxHashMap::<&K, (usize, usize, usize)>::default();
    found.reserve(old.len());
    old.iter()
        .for_each(|key| found.entry(key).or_default().0 += 1);
    for (position, key) in new.iter().enumerate() {
        if let Some((_, count, last)) = found.get_mut(key) {
            (*count, *last) = (*count + 1, position);
        }
    }
    let partner = |(position, key)| match found[key] {
        (1, 1, partner) => Some((position, partner)),
        _ => None,
    };
    old.iter().enumerate().filter_map(partner).collect()
}

/// Each key's first occurrence on one side with its first on the other, and so on.
pub fn in_turn<K: Hash + Eq>(old: &[K], new: &[K]) -> Pairs {
    let mut waiting = FxHashMap::<&K, Vec<usize>>::default();
    new.iter()
        .enumerate()
        .rev()
        .for_each(|(position, key)| waiting.entry(key).or_default().push(position));
    let partner = |(position, key)| Some((position, waiting.get_mut(key)?.pop()?));
    old.iter().enumerate().filter_map(partner).collect()
}

/// The longest run of `pairs` that is in order on both sides.
pub fn longest_ordered(pairs: &[(usize, usize)]) -> Pairs {
    let mut tails: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = tails.partition_point(|&tail| pairs[tail].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = index,
            None => tails.push(index),
        }
    }
    let chain = std::iter::successors(tails.last().copied(), |&index| previous[index]);
    let mut ordered: Pairs = chain.map(|index| pairs[index]).collect();
    ordered.reverse();
    ordered
}
