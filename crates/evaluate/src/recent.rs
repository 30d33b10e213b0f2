//! The modules that a run has compiled lately. Tests often share a source and differ in their
//! data, and starting a compiler costs more than all else that such a test does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use compilers::{Compiled, Compiler, Request};
use testfile::Section;

/// The bytes of sources and modules that one generation may hold.
const GENERATION_BYTES: usize = 4 << 20;

/// Everything that a compiler is given.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Key(String);

impl Key {
    /// There is none for a built-in compiler, which is quick, or for a user's command, which may
    /// do anything.
    pub(crate) fn of(
        compiler: &Compiler,
        request: &Request<'_>,
        includes: &[Section],
    ) -> Option<Self> {
        if compiler.program.is_none() || compiler.definition.is_command() {
            return None;
        }
        let Request {
            source,
            entry,
            flags,
            needs,
            constants,
        } = request;
        let includes = Vec::from_iter(includes.iter().map(|file| (&file.name, &file.text)));
        let name = &compiler.definition.name;
        let how = (
            name,
            &source.file_name,
            source.spirv_version,
            entry,
            flags,
            needs,
            constants,
            includes,
        );
        Some(Self(format!("{how:?}{}", source.text)))
    }
}

#[derive(Default)]
pub(crate) struct Recent(Mutex<Generations>);

/// When the young one is full, the old one is dropped.
#[derive(Default)]
struct Generations {
    young: HashMap<Key, Arc<Compiled>>,
    young_bytes: usize,
    old: HashMap<Key, Arc<Compiled>>,
}

impl Recent {
    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Arc<Compiled>> {
        let generations = self.lock();
        (generations.young.get(key).or(generations.old.get(key))).cloned()
    }

    pub(crate) fn insert(&self, key: Key, module: Arc<Compiled>) {
        let mut generations = self.lock();
        generations.young_bytes += key.0.len() + module.bytes.len();
        generations.young.insert(key, module);
        if generations.young_bytes > GENERATION_BYTES {
            generations.old = std::mem::take(&mut generations.young);
            generations.young_bytes = 0;
        }
    }
}
