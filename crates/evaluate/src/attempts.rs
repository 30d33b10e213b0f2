//! Runs one test on one backend until its outcome stands: time limits, retries and panics.

use std::borrow::BorrowMut;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pipeline::device::Stop;
use verdict::{End, Expect, Expected, Outcome, deserves_retry};

/// Parsers and the reference device recurse, within limits that assume a main thread's stack.
pub const STACK_SIZE: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Attempts<'a> {
    /// For each attempt.
    pub limit: Option<Duration>,
    /// How many more attempts a test that fails gets.
    pub retries: u32,
    pub cancelled: &'a Arc<AtomicBool>,
}

#[derive(Debug)]
pub struct Attempted<T> {
    /// What the last attempt came to.
    pub last: T,
    /// 0 for a test that is excluded.
    pub count: u32,
    pub time: Duration,
}

impl Attempts<'_> {
    /// `attempt` gets its limits, and the number of attempts before it. An interrupted test has no
    /// result.
    pub fn run<T: From<Outcome> + BorrowMut<Outcome>>(
        &self,
        expected: &Expected,
        mut attempt: impl FnMut(&Stop, u32) -> T,
    ) -> Option<Attempted<T>> {
        let started = Instant::now();
        let attempted = |last, count| {
            let time = started.elapsed();
            Some(Attempted { last, count, time })
        };
        if expected.verdict == Expect::Unsupported {
            let reason = expected.reason.clone().unwrap_or_default();
            return attempted(Outcome::from(End::Unsupported(reason)).into(), 0);
        }
        let mut count = 0;
        loop {
            let mut last = catch_unwind(AssertUnwindSafe(|| attempt(&self.start(), count)))
                .unwrap_or_else(|it| Outcome::from(End::Unresolved(describe_panic(&*it))).into());
            let outcome = last.borrow_mut();
            // The signal may have reached a tool too, whose death then proves nothing.
            if outcome.end == End::Cancelled || self.cancelled.load(Ordering::Relaxed) {
                return None;
            } else if count > 0 {
                outcome.retried.get_or_insert_default();
            }
            count += 1;
            if !deserves_retry(outcome, expected, count, self.retries) {
                return attempted(last, count);
            }
        }
    }

    /// The limits of an attempt that starts now.
    pub(crate) fn start(&self) -> Stop {
        Stop {
            deadline: (self.limit).and_then(|limit| Instant::now().checked_add(limit)),
            cancelled: self.cancelled.clone(),
        }
    }
}

fn describe_panic(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("crosslit panicked: {}", text.unwrap_or("no message"))
}
