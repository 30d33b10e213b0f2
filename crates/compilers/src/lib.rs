//! Compiler presets and custom compilers, and the validators of what they write.
//!
//! A [`Definition`] says what a compiler is. [`Definition::locate`] finds its program and gives a
//! [`Compiler`], which works in a [`Workspace`].

mod arguments;
mod compiler;
mod definition;
mod identity;
mod locate;
mod naga;
mod optimisation;
mod output;
mod preset;
mod servers;
mod shell;
mod spirv_tools;
mod template;
mod tools;
mod unread;
mod worker;
mod workspace;

pub use compiler::{Compiler, Needs, Request};
pub use definition::{Definition, DefinitionError, Link, Settings, Target};
pub use identity::Identity;
pub use locate::Missing;
pub use output::{Compiled, Validation, Validator};
pub use tools::Tools;
pub use unread::{refuse_unread, unread_parts};
pub use worker::serve;
pub use workspace::{ToolError, Workspace, describe_exit};
