//! A DXIL module, with a number for each of its instructions.

use std::sync::OnceLock;

use dxil::{FunctionId, Module};
use pipeline::device::DeviceError;
use pipeline::finding::SourceLine;

use crate::ir::Site;

pub(crate) struct Source {
    pub(super) module: Module,
    /// For each function, the site of its first instruction, and its listing.
    starts: Vec<u32>,
    listings: Vec<OnceLock<Vec<String>>>,
}

impl Source {
    pub(in crate::lower) fn parse(bytes: &[u8]) -> Result<Self, DeviceError> {
        let module = Module::read(bytes).map_err(|error| match error {
            dxil::Error::Invalid(_) => DeviceError::InvalidModule(error.to_string()),
            dxil::Error::Unsupported(_) => DeviceError::Unresolved(error.to_string()),
        })?;
        let lengths = module
            .functions
            .iter()
            .map(|function| function.instructions.len() as u32);
        let starts: Vec<_> = lengths
            .scan(0, |next, length| {
                Some(std::mem::replace(next, *next + length))
            })
            .collect();
        Ok(Self {
            listings: vec![OnceLock::new(); starts.len()],
            starts,
            module,
        })
    }

    pub(super) fn site(&self, function: FunctionId, index: usize) -> Site {
        Site(self.starts[function.0 as usize] + index as u32)
    }

    fn instruction(&self, site: Site) -> Option<(FunctionId, usize)> {
        let function = self
            .starts
            .partition_point(|&start| start <= site.0)
            .checked_sub(1)?;
        let index = (site.0 - self.starts[function]) as usize;
        (index < self.module.functions[function].instructions.len())
            .then_some((FunctionId(function as u32), index))
    }

    pub(in crate::lower) fn describe(&self, site: Site) -> String {
        let listed = |(function, index): (FunctionId, usize)| {
            self.listings[function.0 as usize]
                .get_or_init(|| self.module.describe_all(function))
                .get(index)
                .cloned()
        };
        self.instruction(site).and_then(listed).unwrap_or_default()
    }

    pub(in crate::lower) fn source_lines(&self, site: Site) -> impl Iterator<Item = SourceLine> {
        let place = self.instruction(site).into_iter();
        let lines = place.flat_map(|(function, index)| self.module.source(function, index));
        lines.map(|(file, line, column)| SourceLine {
            file: file.into(),
            line,
            column,
        })
    }
}
