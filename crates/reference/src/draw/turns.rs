//! Has batches of fragments merged in an order that gives the same image as their own.
//!
//! Threads finish batches in any order. One that covers pixels of an earlier batch waits for its
//! turn, and the others are merged at once.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use raster::{Mask, Values};

pub(super) struct Turns {
    /// Whether each batch waits for all those before it. It ends with the last one that does.
    waits: Vec<bool>,
    queue: Mutex<Queue>,
}

struct Queue {
    /// The first batch that has not been merged.
    next: usize,
    is_merged: Vec<bool>,
    /// The lanes and the outputs of the batches that have ended before their turn.
    waiting: BTreeMap<usize, (Mask, Vec<Values>)>,
}

impl Turns {
    pub(super) fn new(mut waits: Vec<bool>) -> Self {
        waits.truncate(waits.iter().rposition(|&it| it).map_or(0, |last| last + 1));
        let queue = Queue {
            next: 0,
            is_merged: vec![false; waits.len()],
            waiting: BTreeMap::new(),
        };
        Self {
            waits,
            queue: Mutex::new(queue),
        }
    }

    /// Takes a batch that has been shaded, and calls `merge` for each whose turn has come.
    pub(super) fn finish(
        &self,
        (batch, kept, outputs): (usize, Mask, &[Values]),
        merge: impl Fn(usize, Mask, &[Values]),
    ) {
        let Some(&waits) = self.waits.get(batch) else {
            return merge(batch, kept, outputs);
        };
        if !waits {
            merge(batch, kept, outputs);
        }
        let queue = &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if waits && batch != queue.next {
            queue.waiting.insert(batch, (kept, outputs.to_vec()));
            return;
        } else if waits {
            merge(batch, kept, outputs);
        }
        queue.is_merged[batch] = true;
        loop {
            if let Some((kept, outputs)) = queue.waiting.remove(&queue.next) {
                merge(queue.next, kept, &outputs);
            } else if queue.is_merged.get(queue.next) != Some(&true) {
                return;
            }
            queue.next += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::Turns;

    #[test]
    fn a_batch_that_waits_is_merged_after_all_before_it() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let waits = Vec::from_iter((0..12).map(|_| random.u8(..3) == 0));
            let mut finished = Vec::from_iter(0..waits.len());
            random.shuffle(&mut finished);
            let (turns, merged) = (Turns::new(waits.clone()), RefCell::new(Vec::new()));
            for batch in finished {
                turns.finish((batch, 0, &[]), |batch, _, _| {
                    let mut merged = merged.borrow_mut();
                    assert!(!waits[batch] || (0..batch).all(|it| merged.contains(&it)));
                    merged.push(batch);
                });
            }
            let mut merged = merged.into_inner();
            merged.sort_unstable();
            assert_eq!(merged, Vec::from_iter(0..waits.len()), "seed {seed}");
        }
    }
}
