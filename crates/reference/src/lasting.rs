//! Keeps the variables that last as long as their module: OpenCL's, at program scope.

use pipeline::job::{ModuleId, ResourceId};
use rustc_hash::FxHashMap;

use crate::ir::{Launch, Storage};
use crate::machine::Memory;

/// The memory of each variable, by its module, its object and its size.
#[derive(Default)]
pub(crate) struct Lasting(FxHashMap<(ModuleId, usize, u32), ResourceId>);

impl Lasting {
    /// Makes the program's lasting variables resources of the job, after the job's own.
    pub(crate) fn bind(
        &mut self,
        module: ModuleId,
        launch: &mut Launch,
        memories: &mut Vec<Memory>,
    ) {
        for (index, object) in launch.objects.iter_mut().enumerate() {
            if let (true, Storage::Global(initial)) = (object.lasts, &object.storage) {
                let resource = *self
                    .0
                    .entry((module, index, object.size))
                    .or_insert_with(|| {
                        memories.push(Memory::initialized(object.size, initial));
                        ResourceId(memories.len() - 1)
                    });
                object.storage = Storage::Resource { resource, start: 0 };
            }
        }
    }
}
