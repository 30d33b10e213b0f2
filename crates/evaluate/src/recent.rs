//! The modules that a run has compiled lately. Tests often share a source and differ in their
//! data, and starting a compiler costs more than all else that such a test does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use compilers::{Compiled, Link, Request};
use testfile::Section;

/// The bytes of sources and modules that one generation may hold.
const GENERATION_BYTES: usize = 4 << 20;

/// A link, and everything that it is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key(Arc<[u8]>);

impl Key {
    pub(crate) fn of(link: &Link, request: &Request<'_>, includes: &[Section]) -> Self {
        let includes = Vec::from_iter(includes.iter().map(|file| (&file.name, &file.text)));
        Self(
            [
                format!("{includes:?}").into_bytes(),
                link.fingerprint(request),
            ]
            .concat()
            .into(),
        )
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
