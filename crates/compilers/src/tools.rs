//! What all the compilers of a run share: the worker processes, and the tools beside them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use process::{Command, Pool};

use crate::servers::Servers;
use crate::{LinkDefinition, Missing};

type Search = Arc<OnceLock<Result<PathBuf, Missing>>>;

#[derive(Debug)]
pub struct Tools {
    pub(crate) workers: Pool,
    pub(crate) servers: Servers,
    spirv_val: OnceLock<Option<PathBuf>>,
    spirv_opt: OnceLock<Option<PathBuf>>,
    pub(crate) spirv_library: OnceLock<Option<PathBuf>>,
    dxv: OnceLock<Option<PathBuf>>,
    dxc: OnceLock<Option<PathBuf>>,
    /// One for each link, however many chains have it.
    searches: Mutex<HashMap<String, Search>>,
}

impl Tools {
    /// `worker` is a command that calls [`serve`](crate::serve). Nothing is looked for or started
    /// before it is needed.
    pub fn new(mut worker: Command<'static>) -> Self {
        // naga and the SPIRV-Tools library start no programs.
        worker.needs_warden = false;
        Self {
            workers: Pool::new(worker),
            servers: Servers::default(),
            spirv_val: OnceLock::new(),
            spirv_opt: OnceLock::new(),
            spirv_library: OnceLock::new(),
            dxv: OnceLock::new(),
            dxc: OnceLock::new(),
            searches: Mutex::default(),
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

    pub(crate) fn spirv_opt(&self) -> Option<&Path> {
        find(&self.spirv_opt, "spirv-opt")
    }

    pub fn dxv(&self) -> Option<&Path> {
        find(&self.dxv, "dxv")
    }

    /// What `search` gives, which is called once for links that are alike.
    pub(crate) fn search(
        &self,
        link: &LinkDefinition,
        search: impl FnOnce() -> Result<PathBuf, Missing>,
    ) -> Result<PathBuf, Missing> {
        let key = format!(
            "{:?}",
            (
                &link.name,
                &link.method,
                &link.target,
                &link.args,
                &link.folder
            )
        );
        let mut all = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
        let own = all.entry(key).or_default().clone();
        drop(all);
        own.get_or_init(search).clone()
    }

    pub(crate) fn dxc(&self) -> Option<&Path> {
        find(&self.dxc, "dxc")
    }
}

fn find<'a>(found: &'a OnceLock<Option<PathBuf>>, name: &str) -> Option<&'a Path> {
    found.get_or_init(|| process::which(name)).as_deref()
}
