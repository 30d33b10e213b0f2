//! Names the first pass of an optimiser after which the test fails.

use evaluate::Backend;

use crate::Case;
use crate::bench::{Parsed, observation};

/// No optimiser runs more passes than this on a test that has been reduced.
const MOST_PASSES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuiltyPass {
    /// The link that runs it.
    pub link: String,
    pub name: String,
    /// Its place among the passes that the link runs, from 1.
    pub number: usize,
}

/// What the test does with the first few of a link's passes.
enum Prefix {
    Fails,
    /// It does not fail in the same way. This is the first pass that was left out.
    Sound(String),
    Unknown,
}

impl Case<'_> {
    /// There is none if the test fails with every pass that can be switched off left out. A
    /// driver's fault has none, though a pass may well be what brings it out.
    pub fn guilty_pass(&self) -> Option<GuiltyPass> {
        let subject = &self.panel.subject;
        if self.stage().is_of_execution() && !subject.is_reference() {
            return None;
        }
        let test = self.bench.parse(self.text.clone()).ok()?;
        // An earlier link may only have written what a later one gets wrong.
        let mut links = subject.compiler.as_ref()?.links().iter().enumerate().rev();
        links.find_map(|(index, link)| {
            let (name, number) = first_failing(|limit| self.prefix(&test, subject, index, limit))?;
            let link = link.definition.name.clone();
            Some(GuiltyPass { link, name, number })
        })
    }

    fn prefix(&self, test: &Parsed, subject: &Backend, link: usize, limit: usize) -> Prefix {
        let Some(compiler) = subject
            .compiler
            .as_ref()
            .and_then(|it| it.with_pass_limit(link, limit))
        else {
            return Prefix::Unknown;
        };
        let backend = subject.with_compiler(compiler.into());
        let evaluation = self.bench.try_on(test, &backend);
        match observation(&evaluation) {
            Some(seen) if self.panel.symptom.among(seen).is_some() => Prefix::Fails,
            Some(seen) => {
                let mut outputs = seen.intermediates.iter().chain(&seen.modules);
                let next = outputs
                    .find(|it| it.link() == link)
                    .and_then(|it| it.next_pass.clone());
                next.map_or(Prefix::Unknown, Prefix::Sound)
            }
            None => Prefix::Unknown,
        }
    }
}

/// Doubles the limit until the test fails, and then halves the gap.
fn first_failing(prefix: impl Fn(usize) -> Prefix) -> Option<(String, usize)> {
    let Prefix::Sound(mut next) = prefix(0) else {
        return None;
    };
    let (mut sound, mut failing) = (0, None);
    while failing != Some(sound + 1) && sound < MOST_PASSES {
        let limit = failing.map_or(2 * sound + 1, |it: usize| it.midpoint(sound));
        match prefix(limit) {
            Prefix::Sound(name) => (sound, next) = (limit, name),
            Prefix::Fails => failing = Some(limit),
            Prefix::Unknown => return None,
        }
    }
    Some((next, failing?))
}
