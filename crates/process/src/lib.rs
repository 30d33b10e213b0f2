//! Spawns programs, times them out, kills their groups and caps their output.
//!
//! Every program gets a process group of its own. When [`Command::run`] returns, for whatever
//! reason, that group is dead. On Unix no thread is started; on Windows the group is a job object.
//!
//! ```
//! use std::time::Duration;
//! use crosslit_process::{Command, Exit, Input, Limits};
//!
//! let mut command = Command::new("tr").args(["a-z", "A-Z"]);
//! command.stdin = Input::Bytes(b"quiet");
//! let output = command.run(&Limits::timeout(Duration::from_secs(60)))?;
//! assert_eq!(output.exit, Exit::Code(0));
//! assert_eq!(output.stdout, b"QUIET");
//! assert_eq!(command.to_string(), "tr a-z A-Z");
//! # Ok::<(), crosslit_process::SpawnError>(())
//! ```
//!
//! | Need | Use |
//! |---|---|
//! | Run one program, or several joined by pipes | [`Command::run`], [`run_pipeline`] |
//! | A deadline, a cancel flag, an output cap | [`Limits`] |
//! | Find a program on `PATH` | [`which`], [`Command::locate`] |
//! | Show a command so that it can be pasted | [`Command`]'s `Display`, [`quote`], [`quote_all`] |
//! | Skip the loading of a program that runs often | [`ForkServers`] |
//! | End the daemons that commands leave | [`Orphans`] |
//! | End every descendant, even if we are killed | [`Warden`] |
//! | Tell a missing library or a full disk from a program's own failure | [`Obstacle`] |
//! | Keep crash-prone code in a reusable process | [`Pool`] in the parent, [`serve`] in the worker |

mod capture;
mod command;
mod environment;
mod exit;
mod fork_servers;
mod frame;
mod limits;
mod obstacle;
mod orphans;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
mod pool;
mod quote;
mod streams;
mod warden;

pub use capture::with_stdout_in_file;
pub use command::{Command, Input, Sink, SpawnError, run_pipeline, which};
pub use environment::{Environment, TEMPORARY_VARIABLES};
pub use exit::{Exit, Output};
pub use fork_servers::ForkServers;
pub use limits::Limits;
pub use obstacle::Obstacle;
pub use orphans::Orphans;
pub use pool::{Age, Pool, Reply, Worker, WorkerError, serve};
pub use quote::{quote, quote_all};
pub use warden::Warden;
