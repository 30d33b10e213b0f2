//! What all the compilers of a run share: the worker processes, and the tools beside them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use process::{Command, Pool};

use crate::servers::Servers;

#[derive(Debug)]
pub struct Tools {
    pub(crate) workers: Pool,
    pub(crate) servers: Servers,
    spirv_val: OnceLock<Option<PathBuf>>,
    pub(crate) spirv_library: OnceLock<Option<PathBuf>>,
    dxv: OnceLock<Option<PathBuf>>,
    dxc: OnceLock<Option<PathBuf>>,
}

impl Tools {
    /// `worker` is a command that calls [`serve`](crate::serve). Nothing is looked for or started
    /// before it is needed.
    pub fn new(worker: Command<'static>) -> Self {
        Self {
            workers: Pool::new(worker),
            servers: Servers::default(),
            spirv_val: OnceLock::new(),
            spirv_library: OnceLock::new(),
            dxv: OnceLock::new(),
            dxc: OnceLock::new(),
        }
    }

    /// `warn` is told when a fork server differs from an ordinary start, and is dropped.
    pub fn warning_with(mut self, warn: fn(&str)) -> Self {
        self.servers.warn = warn;
        self
    }

    pub fn spirv_val(&self) -> Option<&Path> {
        find(&self.spirv_val, "spirv-val")
    }

    pub fn dxv(&self) -> Option<&Path> {
        find(&self.dxv, "dxv")
    }

    pub(crate) fn dxc(&self) -> Option<&Path> {
        find(&self.dxc, "dxc")
    }
}

fn find<'a>(found: &'a OnceLock<Option<PathBuf>>, name: &str) -> Option<&'a Path> {
    found.get_or_init(|| process::which(name)).as_deref()
}
