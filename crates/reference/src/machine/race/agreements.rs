//! The invocations that have stored the same bytes to a granule with nothing to order them. Such a
//! store is no race, and nor is reading the bytes back.

use rustc_hash::FxHashMap;

use super::cells::Cells;
use super::order::Order;
use crate::machine::lanes::{BATCH_LANES, Lanes};

#[derive(Default)]
pub(super) struct Agreements {
    epoch: Option<[u32; 3]>,
    /// By granule and batch.
    writers: FxHashMap<(usize, u32), Lanes>,
}

impl Agreements {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.writers.is_empty()
    }

    pub(super) fn add(&mut self, order: &Order, cell: usize, positions: [u32; 2]) {
        if self.epoch != order.epoch() {
            *self = Self {
                epoch: order.epoch(),
                ..Self::default()
            };
        }
        for position in positions {
            let lane = position as usize % BATCH_LANES;
            *self
                .writers
                .entry((cell, position - lane as u32))
                .or_default() |= Lanes::only(lane);
        }
    }

    /// The lanes that read what they have agreed on.
    #[cold]
    pub(super) fn reading_back(&self, order: &Order, cells: &Cells) -> Lanes {
        let is_current = self.epoch.is_some() && self.epoch == order.epoch();
        let skipped = cells.base % BATCH_LANES as u32;
        let agreed = |&lane: &usize| {
            is_current
                && self
                    .writers
                    .get(&(cells.of(lane), cells.base - skipped))
                    .is_some_and(|writers| writers.has(skipped as usize + lane))
        };
        cells
            .touch
            .lanes
            .iter()
            .filter(agreed)
            .fold(Lanes::NONE, |all, lane| all | Lanes::only(lane))
    }
}
