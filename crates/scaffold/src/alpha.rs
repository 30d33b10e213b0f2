//! HLSL's images, and targets, of three channels. Devices have no such format, so they get a fourth
//! channel, which a store leaves undefined. A test expects nothing of it.

use pipeline::device::Execution;
use pipeline::{Pipeline, Yaml};

use crate::shader::pattern;

pub(crate) struct ThreeChannels {
    pub(crate) names: Vec<String>,
}

impl ThreeChannels {
    pub(crate) fn in_source(code: &str) -> Self {
        let declaration = pattern(r"\bRW(?:Texture\w+|Buffer)\s*<[\w\s]*[a-z]3\s*>\s*(\w+)");
        let names = declaration.captures_iter(code).map(|it| it[1].to_owned());
        Self {
            names: names.collect(),
        }
    }

    /// The same results with each fourth channel as it was at the start.
    pub(crate) fn cleared(&self, execution: &Execution, pipeline: &Pipeline) -> Execution {
        let mut execution = execution.clone();
        for it in pipeline.expectations() {
            let (name, size) = (&pipeline.resource(it.actual.resource).name, it.scalar.size);
            let read = it.actual.read.filter(|_| self.names.contains(name));
            if let Some(read) = read.and_then(|index| execution.reads.get_mut(index)) {
                let first = &pipeline.resource(it.actual.resource).bytes;
                let is_fourth = |at: &usize| at / size % 4 == 3;
                (0..first.len().min(read.bytes.len()))
                    .filter(is_fourth)
                    .for_each(|at| read.bytes[at] = first[at]);
                read.undefined
                    .retain(|run| !run.bytes.clone().all(|at| is_fourth(&at)));
            }
        }
        execution
    }

    /// Puts `_` for each fourth channel.
    pub(crate) fn leave_open(&self, document: &mut Yaml) {
        let buffers = document
            .get_mut("Buffers")
            .into_iter()
            .flat_map(Yaml::items_mut);
        let own = buffers.filter(|it| {
            self.names
                .iter()
                .any(|name| it.get("Name") == Some(&Yaml::scalar(name)))
        });
        for list in own
            .filter(|it| it.get("ArraySize").is_none())
            .filter_map(|it| it.get_mut("Expect"))
        {
            list.items_mut()
                .iter_mut()
                .skip(3)
                .step_by(4)
                .for_each(|it| *it = Yaml::scalar("_"));
        }
    }
}
