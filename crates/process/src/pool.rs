//! Reusable worker processes, for code that is slow to start and may crash or hang.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::platform::{self, WorkerProcess};
use crate::{Command, Exit, Limits, SpawnError};

/// Workers that all run one command, whose program calls [`serve`]. They start on demand, so
/// there are as many as were ever in use at once, and die with the pool or with this process.
///
/// ```no_run
/// use crosslit_process::{Age, Command, Limits, Pool, WorkerError};
///
/// let pool = Pool::new(Command::new(std::env::current_exe()?).arg("worker"));
/// let (request, limits) = (b"job", Limits::default());
/// let reply = match pool.worker()?.request(request, &limits) {
///     // An earlier request may have done the damage.
///     Err(WorkerError { age: Age::Used, exit, .. }) if !exit.is_limit() => {
///         pool.fresh_worker()?.request(request, &limits)?
///     }
///     other => other?,
/// };
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Pool {
    command: Command<'static>,
    idle: Mutex<Vec<WorkerProcess>>,
}

/// One worker, lent to the caller. Dropping it gives it back, if it is still alive.
#[derive(Debug)]
pub struct Worker<'a> {
    pool: &'a Pool,
    process: Result<WorkerProcess, Exit>,
    age: Age,
}

/// Whether a worker had served a request before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Fresh,
    Used,
}

/// A worker's answer.
#[derive(Debug)]
pub struct Reply {
    pub bytes: Vec<u8>,
    /// The end of what the worker printed, to stdout and stderr, since its last reply.
    pub printed: String,
    pub age: Age,
    pub time: Duration,
}

/// A worker died, or was killed at a limit, before it answered.
#[derive(Debug, thiserror::Error)]
#[error("the worker {exit}{}{}", if printed.is_empty() { "" } else { ":\n" }, printed.trim_end())]
pub struct WorkerError {
    pub exit: Exit,
    /// The end of what the worker printed, to stdout and stderr, since its last reply.
    pub printed: String,
    pub age: Age,
}

impl Pool {
    /// The command's directory and environment are used; its streams are not.
    pub fn new(command: Command<'static>) -> Self {
        Self {
            command,
            idle: Mutex::default(),
        }
    }

    /// An idle worker, or else a new one.
    pub fn worker(&self) -> Result<Worker<'_>, SpawnError> {
        let idle = self.idle().pop();
        match idle {
            Some(process) => Ok(self.lend(process, Age::Used)),
            None => self.fresh_worker(),
        }
    }

    /// A worker that has served nothing. It takes the place of an idle one, if there is any.
    pub fn fresh_worker(&self) -> Result<Worker<'_>, SpawnError> {
        let replaced = self.idle().pop();
        drop(replaced);
        Ok(self.lend(WorkerProcess::start(&self.command)?, Age::Fresh))
    }

    fn lend(&self, process: WorkerProcess, age: Age) -> Worker<'_> {
        Worker {
            pool: self,
            process: Ok(process),
            age,
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<WorkerProcess>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Worker<'_> {
    /// Sends a request and waits for the reply. After an error the worker is dead.
    pub fn request(&mut self, request: &[u8], limits: &Limits) -> Result<Reply, WorkerError> {
        let start = Instant::now();
        let age = std::mem::replace(&mut self.age, Age::Used);
        let mut printed = Vec::new();
        let reply = match &mut self.process {
            Ok(process) => process.exchange(request, &mut printed, limits),
            Err(exit) => Err(*exit),
        };
        let printed = String::from_utf8_lossy(&printed).into_owned();
        match reply {
            Ok(bytes) => Ok(Reply {
                bytes,
                printed,
                age,
                time: start.elapsed(),
            }),
            Err(exit) => {
                self.process = Err(exit);
                Err(WorkerError { exit, printed, age })
            }
        }
    }

    /// Kills the worker instead of giving it back, as when its state can no longer be trusted.
    pub fn retire(mut self) {
        self.process = Err(Exit::Cancelled);
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let process = std::mem::replace(&mut self.process, Err(Exit::Cancelled));
        if let (Ok(process), Age::Used) = (process, self.age) {
            self.pool.idle().push(process);
        }
    }
}

/// The worker's side: answers each request with what `answer` returns. The worker may print
/// freely. Its whole group is killed as soon as the parent goes away, even inside `answer`.
pub fn serve(answer: impl FnMut(&[u8]) -> Vec<u8>) -> io::Result<()> {
    platform::serve(answer)
}
