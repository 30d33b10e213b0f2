//! A compiler whose programs have been found, and the other compilers that can be made of it.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::identity::Identity;
use crate::preset::{Family, Method};
use crate::{Definition, Link, Target};

#[derive(Clone, Debug)]
pub struct Compiler {
    pub definition: Definition,
    /// One for each link of the definition.
    pub(crate) links: Vec<Link>,
    pub(crate) identity: OnceLock<Identity>,
}

impl Compiler {
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    pub fn last_link(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    /// The files that its links start, and the scripts and programs that their commands name.
    pub fn files(&self) -> Vec<PathBuf> {
        let of_link = |link: &Link| match &link.definition.method {
            Method::Command(template) => {
                [template.programs(), Vec::from_iter(link.program.clone())].concat()
            }
            _ => Vec::from_iter(link.program.clone()),
        };
        self.links.iter().flat_map(of_link).collect()
    }

    /// The same compiler at a level of `OPT`, if one of its links has levels.
    pub fn at_level(&self, level: u8) -> Option<Self> {
        let mut own = self.clone();
        own.definition = self.definition.at_level(level)?;
        for (link, definition) in own.links.iter_mut().zip(&own.definition.links) {
            link.definition = definition.clone();
        }
        Some(own)
    }

    /// The links up to the first module, with their optimisers off whatever the flags say. There
    /// is none for a user's command. A RUN line's own flags come later, and may turn one on again.
    pub fn unoptimised(&self) -> Option<Self> {
        let module = (self.links.iter()).position(|it| !it.definition.target.is_text());
        let mut own = match module {
            Some(index) if index + 1 < self.links.len() => {
                self.with_links(self.links[..=index].into())
            }
            _ => self.clone(),
        };
        for link in &mut own.links {
            link.forbids_optimising = true;
        }
        (!own.links.iter().any(|it| it.definition.is_command())).then_some(own)
    }

    /// Whether [`Self::unoptimised`] made it.
    pub fn forbids_optimising(&self) -> bool {
        self.links[0].forbids_optimising
    }

    /// For a compiler that starts with naga: naga alone, writing SPIR-V with no bounds checks. WGSL
    /// allows several results of an access out of bounds, and only this module shows that one is made.
    pub fn without_bounds_checks(&self) -> Option<Self> {
        let mut link = (self.links.first())
            .filter(|it| it.definition.is(Family::Naga))?
            .clone();
        link.omits_bounds_checks = true;
        link.definition.target = Target::SpirV;
        link.definition.validators.clear();
        link.definition.name = "naga-spirv".into();
        Some(self.with_links(vec![link]))
    }

    /// A witness about this chain, which has other links. A test's directives and rules take it for
    /// this one. There must be a link, and each must take what the one before it writes.
    pub fn with_links(&self, links: Vec<Link>) -> Self {
        let definitions = Vec::from_iter(links.iter().map(|it| it.definition.clone()));
        let name = Vec::from_iter(definitions.iter().map(|it| it.name.as_str())).join("+");
        let own = &self.definition;
        let mut definition = Definition::of_links(name, definitions, own.features.clone());
        definition.inherits = own.inherits.iter().chain([&own.name]).cloned().collect();
        Self {
            definition,
            links,
            identity: OnceLock::new(),
        }
    }
}
