//! One step of a compiler, from a language to a target.

use std::path::PathBuf;
use std::sync::Arc;

use template::Template;
use testfile::Language;

use crate::preset::{Family, Method, Preset, Translator};
use crate::{Target, Tools};

static SLANG: Language = Language::SLANG;

#[derive(Clone, Debug)]
pub struct LinkDefinition {
    pub name: String,
    pub language: Language,
    pub target: Target,
    /// The names of the chain that ends with this link, by which `FLAGS` lines reach it.
    pub chain_names: Vec<String>,
    /// Those that name it, such as `CHECK-DXC`.
    pub(crate) check_prefixes: Vec<String>,
    pub(crate) preset: Option<&'static Preset>,
    pub(crate) method: Method,
    pub(crate) program: Option<PathBuf>,
    pub(crate) args: Vec<String>,
    /// Where the program runs, so that paths in `args` start at the file that holds them.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) target_env: Option<String>,
    pub(crate) validators: Vec<(String, Template)>,
    /// The level of optimisation that replaces any among its flags.
    pub(crate) level: Option<u8>,
}

/// A link whose program has been found.
#[derive(Clone, Debug)]
pub struct Link {
    pub definition: LinkDefinition,
    /// `None` for a link that is built in.
    pub program: Option<PathBuf>,
    pub(crate) tools: Arc<Tools>,
    /// Whether it overrides every level of optimisation that it is given.
    pub(crate) forbids_optimising: bool,
    /// Which of its ways of writing debug information it takes, if any.
    pub(crate) debug_way: Option<usize>,
    /// Whether naga leaves out the checks that keep each access in bounds.
    pub(crate) omits_bounds_checks: bool,
    /// How many of its passes run, if not all.
    pub(crate) pass_limit: Option<usize>,
}

impl LinkDefinition {
    pub(crate) fn new(name: &str, method: Method, language: Language, target: Target) -> Self {
        Self {
            name: name.into(),
            language,
            target,
            chain_names: Vec::new(),
            check_prefixes: Vec::new(),
            preset: None,
            method,
            program: None,
            args: Vec::new(),
            folder: None,
            target_env: None,
            validators: Vec::new(),
            level: None,
        }
    }

    /// Those that it takes, best first.
    pub fn languages(&self) -> impl Iterator<Item = &Language> {
        let own = self.is(Family::Slang).then_some(&SLANG);
        own.into_iter().chain([&self.language])
    }

    pub fn takes(&self, language: &Language) -> bool {
        self.languages().any(|own| own == language)
    }

    /// Whether it is a `command` of the user's.
    pub fn is_command(&self) -> bool {
        matches!(self.method, Method::Command(_))
    }

    /// Whether it is part of crosslit, so that it needs no program.
    pub fn is_built_in(&self) -> bool {
        self.is(Family::Assembler) || self.is(Family::Naga)
    }

    /// The built-in compilers need none, so that a first run needs nothing but crosslit.
    pub fn needs_validator(&self) -> bool {
        self.target == Target::SpirV && !self.is_built_in()
    }

    /// Whether its own arguments are sure to leave its optimiser off.
    pub fn is_unoptimised(&self) -> bool {
        let is_off = |family: Family| match self.level {
            Some(level) => level == 0,
            None => family.is_unoptimised(&self.args),
        };
        self.method.family().is_some_and(is_off)
    }

    pub(crate) fn is(&self, family: Family) -> bool {
        matches!(self.method, Method::Family(own) if own == family)
    }

    /// Whether it is SPIRV-Cross, or a command that stands in for it.
    pub(crate) fn is_spirv_cross(&self) -> bool {
        let method = self.preset.map(|preset| &preset.method);
        matches!(method, Some(Method::Translator(Translator::SpirvCross)))
    }

    pub(crate) fn takes_constants(&self) -> bool {
        self.is(Family::Naga) || self.is_spirv_cross() && self.target == Target::HLSL
    }

    /// Whether one run compiles one entry point, and not the whole source.
    pub(crate) fn takes_an_entry(&self) -> bool {
        match &self.method {
            Method::Family(family) => family.takes_an_entry(),
            Method::Translator(translator) => *translator == Translator::SpirvCross,
            Method::Command(template) => {
                (["entry", "stage", "profile"].iter()).any(|it| template.uses(it))
            }
        }
    }

    pub(crate) fn has_levels(&self) -> bool {
        matches!(self.method, Method::Family(family) if family.level_flag(0).is_some())
    }
}
