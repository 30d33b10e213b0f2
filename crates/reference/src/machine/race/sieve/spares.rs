//! Keeps the stamps of one dispatch for the next. Clearing them is much quicker than the faults of
//! new pages.

use std::sync::{Arc, Mutex, PoisonError};

use crate::machine::pages::dense_zeros;

/// The bytes of the arrays that are kept at one time.
const MOST_BYTES: usize = 64 << 20;

/// Arrays that no sieve of a job is using.
#[derive(Default)]
pub(crate) struct Spares(Mutex<Vec<Vec<u32>>>);

/// Where a sieve gets its stamps.
#[derive(Clone)]
pub(in crate::machine) enum Supply {
    /// From the system, for a sieve that may leave most of its pages alone.
    Sparse,
    Dense,
    /// The same, but a spare array serves for up to so many cells.
    Reused(Arc<Spares>, usize),
}

impl Supply {
    pub(super) fn zeros(&self, cells: usize) -> Vec<u32> {
        match self {
            Self::Sparse => vec![0; cells],
            Self::Reused(spares, most) if cells <= *most => {
                spares.take(cells).unwrap_or_else(|| dense_zeros(cells))
            }
            Self::Dense | Self::Reused(..) => dense_zeros(cells),
        }
    }

    pub(super) fn give_back(&self, stamps: Vec<u32>) {
        if let Self::Reused(spares, most) = self
            && (1..=*most).contains(&stamps.len())
        {
            let mut arrays = spares.0.lock().unwrap_or_else(PoisonError::into_inner);
            let kept: usize = arrays.iter().map(Vec::len).sum();
            if size_of::<u32>() * (kept + stamps.len()) <= MOST_BYTES {
                arrays.push(stamps);
            }
        }
    }
}

impl Spares {
    fn take(&self, cells: usize) -> Option<Vec<u32>> {
        let mut arrays = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let place = arrays.iter().position(|it| it.len() == cells)?;
        let mut stamps = arrays.swap_remove(place);
        drop(arrays);
        stamps.fill(0);
        Some(stamps)
    }
}
