//! The features of SPIR-V that a run's modules had. Those of shards add up to those of the whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use spirv::coverage::{Coverage, Usage};
use spirv::{Module, ModuleKind};

/// Shaders count towards what Vulkan allows, and kernels towards what OpenCL does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Client {
    Vulkan,
    OpenCL,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Covered(BTreeMap<Client, Names>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Names {
    covered: BTreeSet<String>,
    executed: BTreeSet<String>,
}

/// Every feature that an API allows, in order of version.
#[derive(Debug, Serialize)]
pub struct Checklist {
    api: Client,
    features: Vec<Feature>,
}

#[derive(Debug, Serialize)]
struct Feature {
    name: String,
    group: &'static str,
    version: String,
    reach: Reach,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Reach {
    Absent,
    Covered,
    Executed,
}

impl Client {
    fn checklist(self) -> Coverage {
        let name = match self {
            Self::Vulkan => "vulkan",
            Self::OpenCL => "opencl",
        };
        Coverage::new(name.parse().ok(), None)
    }
}

impl Covered {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, other: &Self) {
        for (client, names) in &other.0 {
            let own = self.0.entry(*client).or_default();
            own.covered.extend(names.covered.iter().cloned());
            own.executed.extend(names.executed.iter().cloned());
        }
    }

    pub fn checklists(&self) -> Vec<Checklist> {
        let checklist = |(&api, names): (&Client, &Names)| {
            let all = api.checklist();
            let features = all.rows().iter().map(|row| Feature {
                name: row.name.clone(),
                group: row.group,
                version: row.version.to_string(),
                reach: match &row.name {
                    name if names.executed.contains(name) => Reach::Executed,
                    name if names.covered.contains(name) => Reach::Covered,
                    _ => Reach::Absent,
                },
            });
            let features = features.collect();
            Checklist { api, features }
        };
        self.0.iter().map(checklist).collect()
    }
}

/// Gathers [`Covered`] from the threads of a run. It keeps no test's name, so it does not grow.
#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<Client, Coverage>>);

impl Tally {
    /// `executed` has the indices of the instructions that a passing test ran.
    pub fn record(&self, module: &[u8], executed: &[u32]) {
        let Ok(module) = Module::parse(module) else {
            return;
        };
        let client = match module.kind() {
            ModuleKind::Shader => Client::Vulkan,
            ModuleKind::Kernel => Client::OpenCL,
        };
        let usage = Usage::of(&module, executed);
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (all.entry(client).or_insert_with(|| client.checklist())).record("", &usage);
    }

    pub fn covered(&self) -> Covered {
        let mut covered = Covered::default();
        for (client, coverage) in &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            let names = covered.0.entry(*client).or_default();
            for row in coverage.rows().iter().filter(|row| row.is_covered()) {
                names.covered.insert(row.name.clone());
                (names.executed).extend(row.is_executed().then(|| row.name.clone()));
            }
        }
        covered
    }
}
