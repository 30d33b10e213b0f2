//! Running a part of a plan. A result is the same in a part as in the whole.

use std::num::NonZeroUsize;
use std::str::FromStr;

use evaluate::{Backend, Trial};
use events::Shard;
use pipeline::device::Api;

use crate::plan::{Extent, Plan, Planned};

/// `I/N`: one of N shards, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShardChoice {
    index: NonZeroUsize,
    count: NonZeroUsize,
}

impl ShardChoice {
    /// I and N.
    pub fn parts(self) -> (NonZeroUsize, NonZeroUsize) {
        (self.index, self.count)
    }
}

impl FromStr for ShardChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/');
        let numbers = numbers.and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count)) if index <= count => Ok(Self { index, count }),
            _ => Err("write I/N, with I from 1 to N, as in 2/3"),
        }
    }
}

impl Plan {
    /// Deals the tests out in the order of their ids, so that the shards are of one size and each
    /// has some of every folder. A test's backends stay together: each is evidence about the others.
    pub fn keep_shard(&mut self, choice: ShardChoice) {
        let (index, count) = (choice.index.get(), choice.count.get());
        self.tests.sort_by(|a, b| a.found.id.cmp(&b.found.id));
        let backends = self.tests.iter().flat_map(Planned::selected);
        // Folders are left out, since an id may be absolute.
        let names = self.tests.iter().flat_map(|test| {
            let name = test.found.id.rsplit('/').next().unwrap_or_default();
            test.selected()
                .map(move |backend| format!("{name} {}", backend.name))
        });
        self.extent = Extent::Shard {
            shard: Shard::new(index, count, names),
            unserved: self.idle_backends(&backends.map(|backend| backend.name.clone()).collect()),
        };
        let mut turns = (1..=count).cycle();
        self.tests.retain(|_| turns.next() == Some(index));
    }

    /// Keeps the results that are `wanted`. `Expect: reference` still has the same compilers to vote.
    pub fn keep_results(&mut self, wanted: impl Fn(&Planned, &Backend) -> bool) {
        self.extent = Extent::Chosen;
        self.tests.retain_mut(|test| {
            let is_skipped =
                |at: &usize| test.skipped.contains(at) || !wanted(test, &test.backends[*at]);
            test.skipped = (0..test.backends.len()).filter(is_skipped).collect();
            test.skipped.len() < test.backends.len()
        });
    }

    /// Keeps the compilers of SPIR-V, on the reference device: no other tells what it executed.
    pub fn keep_spirv(&mut self) {
        self.tests.retain_mut(|test| {
            let compilers = (test.backends).chunk_by(|a, b| a.name.compiler == b.name.compiler);
            let is_spirv = |it: &&Backend| matches!(it.api, Some(Api::Vulkan | Api::OpenCl));
            let firsts = compilers.map(|backends| &backends[0]).filter(is_spirv);
            test.backends =
                (firsts.map(|it| it.on_reference(&test.suite.setup.reference))).collect();
            !test.backends.is_empty()
        });
    }
}

impl Planned {
    /// All its backends. Those that are not wanted may still give evidence.
    pub fn trials(&self) -> impl Iterator<Item = Trial<'_>> {
        self.backends.iter().enumerate().map(|(at, backend)| Trial {
            backend,
            is_wanted: !self.skipped.contains(&at),
        })
    }

    /// The backends that the test is to run on.
    pub fn selected(&self) -> impl Iterator<Item = &Backend> {
        self.trials().filter(|it| it.is_wanted).map(|it| it.backend)
    }
}
