//! The work that one test's chains have in common. `A`, `A+B` and `A+C` run `A` once between them,
//! even where they run side by side, and a failure is shared as an output is.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use compilers::{Compiled, ToolError, Workspace};
use process::Output;

use crate::recent::Key;

/// What a RUN line's compiler printed, and what it wrote to `-Fo`.
pub(crate) type Spawned = (Output, Option<Vec<u8>>);

pub(crate) struct Shared {
    /// If no compiler of the test is a chain, there is nothing to share.
    is_in_use: bool,
    compiles: Once<Key, Result<Arc<Compiled>, ToolError>>,
    spawns: Once<String, Spawned>,
}

/// A value that is `None` was of no use to anyone but the one who made it.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<Option<V>>>>>);

impl Shared {
    pub(crate) fn new(is_in_use: bool) -> Self {
        Self {
            is_in_use,
            compiles: Once(Mutex::default()),
            spawns: Once(Mutex::default()),
        }
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use
    }

    /// An output that names its scratch folder, as debug information does, is not shared.
    pub(crate) fn compile(
        &self,
        key: &Key,
        workspace: &mut Workspace,
        run: impl Fn(&mut Workspace) -> Result<Arc<Compiled>, ToolError>,
    ) -> Result<Arc<Compiled>, ToolError> {
        if !self.is_in_use {
            return run(workspace);
        }
        self.compiles.get(key, || {
            let result = run(workspace);
            let is_for_all = match &result {
                Ok(module) => !workspace.is_named_in(&module.bytes),
                // The chain that got here may have spent most of its time before.
                Err(error) => matches!(error, ToolError::Failed { .. }),
            };
            (result, is_for_all)
        })
    }

    /// `run` says whether others may have what it gives.
    pub(crate) fn spawn(&self, key: &String, mut run: impl FnMut() -> (Spawned, bool)) -> Spawned {
        match self.is_in_use {
            true => self.spawns.get(key, run),
            false => run().0,
        }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Once<K, V> {
    fn get(&self, key: &K, mut make: impl FnMut() -> (V, bool)) -> V {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = all.entry(key.clone()).or_default().clone();
        drop(all);
        let mut own = None;
        let shared = cell.get_or_init(|| {
            let (value, is_for_all) = make();
            is_for_all.then_some(&*own.insert(value)).cloned()
        });
        own.or_else(|| shared.clone()).unwrap_or_else(|| make().0)
    }
}
