//! Puts a pipeline together within the limits. Every test format goes through here.

use std::collections::{HashMap, HashSet};

use crate::Pipeline;
use crate::draw::{Clear, Draw};
use crate::expectation::{Expectation, Rule, Snapshot};
use crate::job::{Dispatch, ResourceId, RootArgument, Step};
use crate::limits;
use crate::resource::Resource;
use crate::shader::WantedEntry;

#[derive(Debug, thiserror::Error)]
#[error("this takes the pipeline past the limit of {limit} {unit}")]
pub struct PastLimit {
    limit: u64,
    unit: &'static str,
}

/// How much of a limit has been used.
#[derive(Default)]
struct Budget(u64);

impl Budget {
    fn spend(&mut self, amount: u64, limit: u64, unit: &'static str) -> Result<(), PastLimit> {
        self.0 = self.0.saturating_add(amount);
        if self.0 > limit {
            return Err(PastLimit { limit, unit });
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Builder {
    pipeline: Pipeline,
    bytes: Budget,
    resources: Budget,
    steps: Budget,
    descriptors: Budget,
    read_bytes: Budget,
    reads: usize,
    /// For each resource that a step may have written: the read that has its present contents, if any.
    written: HashMap<ResourceId, Option<usize>>,
}

impl Builder {
    /// Starts a pipeline whose messages name `file`.
    pub fn new(file: &str) -> Self {
        let mut builder = Self::default();
        builder.pipeline.file = file.to_owned();
        builder
    }

    /// Accounts for the contents of a resource. Call it before making them.
    pub fn reserve(&mut self, bytes: u64) -> Result<(), PastLimit> {
        self.bytes
            .spend(bytes, limits::RESOURCE_BYTES, "bytes of buffers")
    }

    pub fn add_resource(&mut self, resource: Resource) -> Result<ResourceId, PastLimit> {
        self.resources
            .spend(1, limits::RESOURCES as u64, "buffers")?;
        self.pipeline.resources.push(resource);
        Ok(ResourceId(self.pipeline.resources.len() - 1))
    }

    pub fn resource(&self, id: ResourceId) -> &Resource {
        &self.pipeline.resources[id.0]
    }

    pub fn resource_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.pipeline.resources[id.0]
    }

    pub fn dispatch(&mut self, dispatch: Dispatch) -> Result<(), PastLimit> {
        self.step(Step::Dispatch(Box::new(dispatch)))
    }

    /// The error says what is wrong with the draw.
    pub fn draw(&mut self, draw: Draw) -> Result<(), String> {
        draw.check(&self.pipeline.resources)?;
        (self.step(Step::Draw(Box::new(draw)))).map_err(|limit| limit.to_string())
    }

    /// The depth test of the last step is to be Vulkan's `LESS_OR_EQUAL` or Direct3D's `LESS`.
    pub(crate) fn leave_depth_test_to_api(&mut self) {
        let last = self.pipeline.steps.len() - 1;
        self.pipeline.depth_tests_of_api.push(last);
    }

    pub fn clear(&mut self, clear: Clear) -> Result<(), PastLimit> {
        self.step(Step::Clear(clear))
    }

    pub fn copy(
        &mut self,
        from: ResourceId,
        to: ResourceId,
        offset: usize,
    ) -> Result<(), PastLimit> {
        self.step(Step::Copy { from, to, offset })
    }

    fn step(&mut self, step: Step) -> Result<(), PastLimit> {
        if let Some((shaders, arguments)) = step.shading() {
            let constants: usize = shaders.iter().map(|it| it.specialization.len()).sum();
            self.descriptors.spend(
                (arguments.descriptors().count() + constants) as u64,
                limits::DESCRIPTORS as u64,
                "bound descriptors and constants",
            )?;
        }
        self.steps.spend(1, limits::STEPS as u64, "steps")?;
        (self.written).extend(step.writable().into_iter().map(|id| (id, None)));
        self.pipeline.steps.push(step);
        Ok(())
    }

    /// The resource as it is after the steps so far. It is read back only if it can have changed.
    pub fn snapshot(&mut self, resource: ResourceId) -> Result<Snapshot, PastLimit> {
        let Resource {
            bytes, poisoned, ..
        } = self.resource(resource);
        let size = bytes.len() as u64;
        if *poisoned {
            // Only the device can say that it is still undefined.
            self.written.entry(resource).or_default();
        }
        if let Some(read @ None) = self.written.get_mut(&resource) {
            self.read_bytes
                .spend(size, limits::READ_BYTES, "bytes read back")?;
            self.pipeline.steps.push(Step::Read(resource));
            *read = Some(self.reads);
            self.reads += 1;
        }
        let read = self.written.get(&resource).copied().flatten();
        Ok(Snapshot { resource, read })
    }

    pub fn expect(&mut self, expectation: Expectation) {
        self.pipeline.expectations.push(expectation);
    }

    /// The line of the first expectation that would hold or fail whatever the shaders did, and why.
    /// An expectation of a read-only buffer is useful: it says that the buffer stayed as it was.
    pub fn idle_expectation(&self) -> Option<(usize, String)> {
        let reached = HashSet::<_>::from_iter(self.pipeline.steps.iter().flat_map(reached_by));
        self.pipeline.expectations.iter().find_map(|expectation| {
            let actual = expectation.actual;
            let other = match expectation.rule {
                Rule::SameAs(other, _)
                | Rule::RootMeanSquare { other, .. }
                | Rule::Histogram { other, .. } => Some(other),
                Rule::Values { .. } | Rule::Rectangle(_) | Rule::Reference(_) => None,
            };
            let name = &self.resource(actual.resource).name;
            let mut compared = other.into_iter().chain([actual]);
            let why = if other == Some(actual) {
                format!("this compares {name} with itself, so it checks nothing")
            } else if !compared.any(|snapshot| reached.contains(&snapshot.resource)) {
                format!("no step binds {name} or copies to it, so this checks nothing")
            } else {
                return None;
            };
            Some((expectation.line, why))
        })
    }

    /// Asks the device for a feature or extension that no module shows the need of.
    pub fn enable(&mut self, feature: String) {
        self.pipeline.features.push(feature);
    }

    /// Ends the pipeline. `entries` has an item for each module that the steps name.
    pub fn finish(mut self, entries: Vec<WantedEntry>) -> Pipeline {
        self.pipeline.entries = entries;
        self.pipeline.poison();
        self.pipeline
    }
}

/// The resources that a step binds, draws to or copies to.
fn reached_by(step: &Step) -> Vec<ResourceId> {
    let mut reached = step.writable();
    if let Some((_, arguments)) = step.shading() {
        reached.extend(arguments.descriptors().filter_map(|it| it.resource));
        reached.extend(arguments.root_arguments.iter().filter_map(|it| match it {
            RootArgument::Constants(resource) => Some(*resource),
            _ => None,
        }));
    }
    match step {
        Step::Draw(draw) => reached.extend(draw.fetched()),
        Step::Dispatch(dispatch) => reached.extend(dispatch.indirect),
        Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => {}
    }
    reached
}
