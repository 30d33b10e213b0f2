//! What a compiler is: a list of links, each from a language to a target. Most have one.

use testfile::{Language, VariantKind};

use crate::names::{check_prefix, with_level};
use crate::preset::{ALIASES, Family, PRESETS};
use crate::{LinkDefinition, Target};

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// That of its first link.
    pub language: Language,
    /// That of its last link.
    pub target: Target,
    /// A configuration has a table for it, so its absence is an error.
    pub configured: bool,
    /// If not, it runs only where `backends` or `--backend` asks for it.
    pub runs_unasked: bool,
    /// If not, its tests get no device, and their expected values do not apply to it.
    pub executes: bool,
    /// Never empty.
    pub(crate) links: Vec<LinkDefinition>,
    /// The names that `REQUIRES` and its kin see.
    pub features: Vec<String>,
    /// The other compilers whose rules apply to it: the preset that it adjusts, and each chain
    /// that it starts with.
    pub inherits: Vec<String>,
}

impl Definition {
    pub fn presets() -> impl Iterator<Item = Self> {
        let names = Self::preset_names().into_iter();
        names.filter_map(Self::preset)
    }

    pub fn preset_names() -> Vec<&'static str> {
        let mut names = Vec::from_iter(PRESETS.iter().map(|preset| preset.name));
        for alias in &ALIASES {
            let first = names.iter().position(|name| *name == alias.links[0]);
            names.insert(first.unwrap_or(names.len()), alias.name);
        }
        names
    }

    pub(crate) fn preset(name: &str) -> Option<Self> {
        if let Some(alias) = ALIASES.iter().find(|alias| alias.name == name) {
            let chain = (alias.links.iter().filter_map(|link| Self::preset(link)))
                .reduce(|chain, next| chain.then(&next))?;
            return Some(Self::named(name, None, chain.links));
        }
        let preset = PRESETS.iter().find(|preset| preset.name == name)?;
        let (method, language) = (preset.method.clone(), preset.method.language()?);
        let mut link = LinkDefinition::new(name, method, language, preset.target.clone());
        link.preset = Some(preset);
        let mut definition = Self::named(name, None, vec![link]);
        definition.runs_unasked = !(preset.target.is_text() || definition.takes_a_module());
        Some(definition)
    }

    /// One compiler of these links. It has `name` beside the names of the `preset` that it adjusts.
    pub(crate) fn named(name: &str, preset: Option<&Self>, mut links: Vec<LinkDefinition>) -> Self {
        let of_method = (links[0].preset).and_then(|it| it.method.feature());
        let names = Vec::from_iter([name].into_iter().chain(preset.map(|it| it.name.as_str())));
        let mut features = Vec::from_iter(names.iter().copied().chain(of_method).map(String::from));
        features.dedup();
        for link in &mut links {
            link.check_prefixes.clear();
        }
        let is_single = links.len() == 1;
        let last = links.last_mut().expect("a compiler has a link");
        last.check_prefixes = features.iter().filter_map(|it| check_prefix(it)).collect();
        last.chain_names.extend(names.into_iter().map(String::from));
        if is_single {
            last.name = name.into();
        }
        features.push(last.target.name().to_uppercase());
        Self::of_links(name.into(), links, features)
    }

    pub(crate) fn of_links(
        name: String,
        links: Vec<LinkDefinition>,
        features: Vec<String>,
    ) -> Self {
        let mut inherits = Vec::from_iter(links.iter().flat_map(|it| it.chain_names.clone()));
        inherits.retain(|other| *other != name);
        inherits.sort();
        inherits.dedup();
        Self {
            name,
            language: links[0].language.clone(),
            target: links[links.len() - 1].target.clone(),
            configured: false,
            runs_unasked: true,
            executes: true,
            links,
            features,
            inherits,
        }
    }

    /// Whether `next` takes what this writes.
    pub fn feeds(&self, next: &Self) -> bool {
        next.links[0].takes(&self.target.as_language())
    }

    /// The chain `SELF+NEXT`, if this [feeds](Self::feeds) `next`.
    pub fn then(&self, next: &Self) -> Self {
        let before = &self.links[self.links.len() - 1].chain_names;
        let mut features = self.features.clone();
        let mut added = next.links.clone();
        for link in &mut added {
            let joined = |own| before.iter().map(move |start| format!("{start}+{own}"));
            let mut names = Vec::from_iter(link.chain_names.iter().flat_map(joined));
            let aliases = (ALIASES.iter()).filter(|it| names.contains(&it.links.join("+")));
            names.extend(Vec::from_iter(aliases.map(|it| it.name.to_owned())));
            names.sort();
            names.dedup();
            link.chain_names = names;
        }
        // What a test says of DXC is about its own source, and not about a translation of it.
        if next.takes_a_module() {
            let target = next.target.name().to_uppercase();
            features.extend(next.features.iter().filter(|it| **it != target).cloned());
        } else {
            added.iter_mut().for_each(|it| it.check_prefixes.clear());
        }
        let links = [&self.links[..], &added].concat();
        let mut chain = Self::of_links(format!("{}+{}", self.name, next.name), links, features);
        if self.links.iter().all(|it| it.target.is_text()) {
            (chain.features).push(chain.first_module_target().name().to_uppercase());
        }
        chain.runs_unasked = false;
        chain.executes = next.executes;
        chain
    }

    /// The same compiler at a level of `OPT`, if one of its links has levels.
    pub(crate) fn at_level(&self, level: u8) -> Option<Self> {
        let index = self.links.iter().position(LinkDefinition::has_levels)?;
        let mut own = self.clone();
        own.name = with_level(&self.name, index, level);
        own.features.push(format!("O{level}"));
        own.inherits.push(self.name.clone());
        own.links[index].level = Some(level);
        for link in &mut own.links[index..] {
            let names = (link.chain_names.iter()).map(|it| with_level(it, index, level));
            let names = Vec::from_iter(names);
            own.inherits
                .extend(names.iter().filter(|it| **it != own.name).cloned());
            link.chain_names.extend(names);
        }
        Some(own)
    }

    pub fn links(&self) -> &[LinkDefinition] {
        &self.links
    }

    pub fn is_chain(&self) -> bool {
        self.links.len() > 1
    }

    /// Whether it starts from a binary module, and so from no section of a test.
    pub fn takes_a_module(&self) -> bool {
        self.language == Language::SPIRV
    }

    /// The target that the source is written for: the first that is no text, or else the last.
    pub fn first_module_target(&self) -> &Target {
        let mut targets = self.links.iter().map(|link| &link.target);
        targets.find(|it| !it.is_text()).unwrap_or(&self.target)
    }

    /// Which of a test's variants it takes: that for its target, or else that for any. Only a
    /// compiler of the user's own is thought to make DXIL of a kernel, and SPIRV-Cross takes none.
    pub fn choose(&self, variants: &[VariantKind]) -> Option<usize> {
        let own = self.first_module_target();
        let find = |language: &Language, target: Option<&str>| {
            let mut variants = variants.iter();
            variants.position(|it| it.language == *language && it.target.as_deref() == target)
        };
        let mut languages = self.links[0].languages();
        let index = languages.find_map(|it| find(it, Some(own.name())).or(find(it, None)))?;
        let is_pointless = variants[index].is_kernel
            && (*own == Target::Dxil && !self.configured
                || self.links.iter().any(LinkDefinition::is_spirv_cross));
        let is_no_module = self.takes_a_module() && !self.configured;
        (!is_pointless && !is_no_module).then_some(index)
    }

    /// Whether it takes DXC's arguments, as `%dxc_target` needs.
    pub fn is_dxc_like(&self) -> bool {
        self.links[0].is(Family::Dxc) || self.links[0].is(Family::ClangHlsl)
    }

    /// Whether specialisation constants get their values when it compiles, as WGSL's overrides do,
    /// and not when its module is executed. Each set of values then needs a module of its own.
    pub fn takes_constants(&self) -> bool {
        self.links.iter().any(LinkDefinition::takes_constants)
    }

    /// Whether it starts with the built-in assembler.
    pub fn is_assembler(&self) -> bool {
        self.links[0].is(Family::Assembler)
    }

    /// Whether each entry point of a source is compiled into a module of its own.
    pub fn takes_an_entry(&self, source: &Language) -> bool {
        let assembled = usize::from(*source == Language::SPIRV_ASSEMBLY);
        (self.links[assembled..].iter()).any(LinkDefinition::takes_an_entry)
    }

    /// Whether some link's output may not pass without spirv-val.
    pub fn needs_validator(&self) -> bool {
        self.links.iter().any(LinkDefinition::needs_validator)
    }

    /// The prefixes of the check lines that are matched against the output of one link. Those that
    /// name no compiler are for the last.
    pub fn check_prefixes(&self, link: usize) -> Vec<String> {
        let mut prefixes = Vec::new();
        if link + 1 == self.links.len() {
            prefixes = vec!["CHECK".into(), self.target.check_prefix()];
        }
        for own in &self.links[link].check_prefixes {
            if !prefixes.contains(own) {
                prefixes.push(own.clone());
            }
        }
        prefixes
    }

    /// Whether check lines with this prefix are matched against the output of some link.
    pub fn reads(&self, prefix: &str) -> bool {
        (0..self.links.len()).any(|link| self.check_prefixes(link).iter().any(|it| it == prefix))
    }
}
