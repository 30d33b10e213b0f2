//! Deals seeds to threads, and keeps the record of those that are done.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::bench::Bench;
use crate::ledger::Ledger;
use crate::{Error, Hunt, Progress, Seeds, Summary};

/// A kill loses no more than this much of the count of seeds, and no fault.
const SAVE_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Campaign<'a> {
    pub(crate) bench: Bench<'a>,
    pub(crate) progress: &'a dyn Progress,
    state: Mutex<State>,
    started: Instant,
    time: Option<Duration>,
}

pub(crate) struct State {
    pub(crate) ledger: Ledger,
    pub(crate) summary: Summary,
    waiting: Peekable<Box<dyn Iterator<Item = u64> + Send>>,
    /// The seeds that have been taken and are not done.
    open: BTreeSet<u64>,
    /// The seed after this run's last.
    end: u64,
    saved: Instant,
    error: Option<Error>,
}

impl Hunt<'_> {
    /// Goes on until the seeds or the time run out, or the hunt is interrupted.
    pub fn run(
        &self,
        seeds: Seeds,
        time: Option<Duration>,
        threads: NonZeroUsize,
        progress: &dyn Progress,
    ) -> Result<Summary, Error> {
        let (bench, ledger) = (
            Bench::new(self)?,
            Ledger::open(self.folder, seeds, &self.backends)?,
        );
        ledger.save()?;
        let (start, started) = (ledger.next_seed(), Instant::now());
        let waiting: Box<dyn Iterator<Item = u64> + Send> = Box::new(seeds.starting_at(start));
        let state = Mutex::new(State {
            ledger,
            summary: Summary::default(),
            waiting: waiting.peekable(),
            open: BTreeSet::new(),
            end: seeds.span(start).end,
            saved: started,
            error: None,
        });
        let campaign = Campaign {
            bench,
            progress,
            state,
            started,
            time,
        };
        std::thread::scope(|scope| {
            for _ in 1..threads.get() {
                // A system that refuses more threads still gets the work done.
                let thread = std::thread::Builder::new().stack_size(evaluate::STACK_SIZE);
                _ = thread.spawn_scoped(scope, || campaign.work());
            }
            campaign.work();
        });
        let mut state = campaign.state();
        campaign.update(&mut state);
        state.ledger.save()?;
        match state.error.take() {
            None | Some(Error::Cancelled) => Ok(std::mem::take(&mut state.summary)),
            Some(error) => Err(error),
        }
    }
}

impl Campaign<'_> {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        while let Some(seed) = self.take() {
            if let Err(error) = self
                .pursue(seed)
                .and_then(|has_run| self.finish(seed, has_run))
            {
                self.state().error.get_or_insert(error);
            }
        }
    }

    fn take(&self) -> Option<u64> {
        let mut state = self.state();
        let is_late = self.time.is_some_and(|it| self.started.elapsed() >= it);
        (!is_late && state.error.is_none() && self.bench.check_cancelled().is_ok()).then_some(())?;
        let seed = state.waiting.next()?;
        state.open.insert(seed);
        Some(seed)
    }

    fn finish(&self, seed: u64, has_run: bool) -> Result<(), Error> {
        let mut state = self.state();
        state.open.remove(&seed);
        state.summary.programs += u64::from(has_run);
        self.update(&mut state);
        self.progress.advanced(&state.summary);
        if state.saved.elapsed() >= SAVE_EVERY {
            state.saved = Instant::now();
            state.ledger.save()?;
        }
        Ok(())
    }

    fn update(&self, state: &mut State) {
        let next = state
            .open
            .first()
            .or(state.waiting.peek())
            .copied()
            .unwrap_or(state.end);
        state.ledger.advance(next);
        state.summary.next_seed = next;
        state.summary.seconds = self.started.elapsed().as_secs_f64();
        state.summary.tool_seconds = self.bench.tool_time().as_secs_f64();
    }
}
