//! Compiler presets and custom compilers, and the validators of what they write.
//!
//! A [`Definition`] says what a compiler is: one or more links, each from a language to a target.
//! [`Definition::locate`] finds their programs and gives a [`Compiler`]. The caller takes a module
//! through each [`Link`] in turn, in a [`Workspace`].

mod arguments;
mod bindings;
mod compile;
mod compiler;
mod debug;
mod definition;
mod hlsl;
mod identity;
mod input;
mod link;
mod locate;
mod naga;
pub mod names;
mod optimisation;
mod output;
mod passes;
mod preset;
mod servers;
mod settings;
mod spirv_tools;
mod target;
mod tools;
mod unread;
mod worker;
mod workspace;

pub use arguments::asked_of_dxc;
pub use compile::{Needs, Request};
pub use compiler::Compiler;
pub use definition::Definition;
pub use identity::Identity;
pub use link::{Link, LinkDefinition};
pub use locate::Missing;
pub use output::{Compiled, Validation, Validator};
pub use settings::{DefinitionError, Settings};
pub use target::Target;
pub use tools::Tools;
pub use unread::{refuse_unread, unread_parts, with_translators};
pub use worker::serve;
pub use workspace::{ToolError, Workspace, describe_exit};
