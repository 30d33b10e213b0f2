//! The compilers that can take the place of a link, to show whether a failure is that link's.

use std::sync::Arc;

use compilers::{Definition, Link, LinkDefinition, Tools};

/// Each is looked for only when it is first wanted.
pub struct StandIns {
    links: Vec<LinkDefinition>,
    tools: Arc<Tools>,
}

impl StandIns {
    pub fn new(compilers: &[Definition], tools: Arc<Tools>) -> Self {
        let singles = compilers.iter().filter(|it| !it.is_chain());
        Self {
            links: singles.map(|it| it.links()[0].clone()).collect(),
            tools,
        }
    }

    /// The installed ones with the language and the target of `link`, presets first. They
    /// get none of the test's flags.
    pub(crate) fn of(&self, link: &LinkDefinition) -> impl Iterator<Item = Link> {
        let alike = self.links.iter().filter(|it| {
            it.name != link.name && it.takes(&link.language) && it.target == link.target
        });
        alike
            .filter_map(|it| it.locate(&self.tools).ok())
            .map(|mut it| {
                it.definition.chain_names.clear();
                it
            })
    }
}
