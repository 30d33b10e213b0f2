//! The record of a folder: its faults, and how far each hunt in it has come.
//!
//! Each shard writes a file of its own and reads those of the others, so shards may share a folder,
//! and their folders may be copied into one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use evaluate::Backend;
use serde::{Deserialize, Serialize};

use crate::{Error, Fault, Seeds};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    /// For each first seed and set of backends, the first seed that is not done.
    next_seeds: BTreeMap<String, u64>,
    faults: Vec<Fault>,
}

pub(crate) struct Ledger {
    path: PathBuf,
    key: String,
    own: Record,
    /// Those of other shards, and those that rules know. A rule may be gone by the next run.
    unsaved: Vec<Fault>,
}

impl Ledger {
    pub(crate) fn open(folder: &Path, seeds: Seeds, backends: &[&Backend]) -> Result<Self, Error> {
        let name = match seeds.shard {
            (_, count) if count.get() == 1 => "hunt.json".into(),
            (index, count) => format!("hunt-{index}-of-{count}.json"),
        };
        let names = Vec::from_iter(backends.iter().map(|it| it.name.to_string()));
        let mut ledger = Self {
            path: folder.join(name),
            key: format!("from {} on {}", seeds.first, names.join(" ")),
            own: Record::default(),
            unsaved: Vec::new(),
        };
        let unreadable = |path: &Path, source| Error::File {
            verb: "read",
            path: path.into(),
            source,
        };
        let entries = fs::read_dir(folder).map_err(|it| unreadable(folder, it))?;
        let mut paths = Vec::from_iter(
            entries
                .flatten()
                .map(|it| it.path())
                .filter(|it| is_record(it)),
        );
        paths.sort();
        for path in paths {
            let bytes = fs::read(&path).map_err(|it| unreadable(&path, it))?;
            let mut record: Record =
                serde_json::from_slice(&bytes).map_err(|source| Error::Ledger {
                    path: path.clone(),
                    source,
                })?;
            // Deleting a test forgets its fault.
            (record.faults)
                .retain(|it| it.test.as_ref().is_some_and(|it| folder.join(it).exists()));
            match path == ledger.path {
                true => ledger.own = record,
                false => ledger.unsaved.extend(record.faults),
            }
        }
        ledger
            .own
            .next_seeds
            .entry(ledger.key.clone())
            .or_insert(seeds.first);
        Ok(ledger)
    }

    pub(crate) fn next_seed(&self) -> u64 {
        self.own.next_seeds[&self.key]
    }

    pub(crate) fn advance(&mut self, next_seed: u64) {
        self.own.next_seeds.insert(self.key.clone(), next_seed);
    }

    pub(crate) fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.own.faults.iter().chain(&self.unsaved)
    }

    /// If the fault is known already, adds its features to the known one.
    pub(crate) fn recognise(&mut self, new: &Fault, backend: &Backend) -> bool {
        let mut all = self.own.faults.iter_mut().chain(&mut self.unsaved);
        let known =
            all.find(|it| it.is_same(new, backend) && it.test.is_some() >= new.test.is_some());
        known.map(|it| it.patterns.extend(&new.patterns)).is_some()
    }

    pub(crate) fn add(&mut self, fault: Fault) {
        match fault.test {
            Some(_) => self.own.faults.push(fault),
            None => self.unsaved.push(fault),
        }
    }

    pub(crate) fn set_tokens(&mut self, of: &Fault) {
        let same = self.own.faults.iter_mut().filter(|it| it.test == of.test);
        same.for_each(|it| it.tokens = of.tokens);
    }

    pub(crate) fn save(&self) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(&self.own).expect("its keys are strings");
        crate::write(&self.path, &(text + "\n"))
    }
}

/// Whether a hunt keeps a record under this name.
pub fn is_record(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let shard = name
        .strip_prefix("hunt")
        .and_then(|it| it.strip_suffix(".json"));
    shard.is_some_and(|it| it.is_empty() || it.starts_with('-') && it.contains("-of-"))
}
