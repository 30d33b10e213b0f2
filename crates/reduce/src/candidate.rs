//! The parts of a test that shrink, and the order in which one test is smaller than another.

use pipeline::Yaml;
use testfile::{Language, ShaderStage};

use crate::{module, source};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub language: Language,
    /// The source that the passes work on.
    pub source: String,
    /// The stage that its section is named after. With `Compute`, it may hold any.
    pub stage: ShaderStage,
    /// The other sources of a draw, which each get their turn.
    pub others: Vec<(ShaderStage, String)>,
    /// The functions that are called from outside. With none, they are `main` and the kernels.
    pub entries: Vec<String>,
    pub directives: Vec<Directive>,
    /// The files that the source may include, by name. They do not shrink, but are written into it.
    pub includes: Vec<(String, String)>,
    pub pipeline: Option<Yaml>,
}

/// A line such as `FLAGS(dxc-*): -O3 -HV 2021`, of which any word may go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Directive {
    pub keyword: String,
    pub words: Vec<String>,
}

/// Each accepted edit makes this less, so the search ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Size {
    /// Tokens, or the instructions of functions.
    pub(crate) code: usize,
    /// Names, so that a number is less than a variable; or all instructions.
    pub(crate) names: usize,
    /// The bits of numbers, and all that is in the pipeline and the directives.
    pub(crate) data: usize,
    pub(crate) bytes: usize,
}

impl Candidate {
    pub fn new(language: Language, source: String) -> Self {
        Self {
            language,
            source,
            stage: ShaderStage::Compute,
            others: Vec::new(),
            entries: Vec::new(),
            directives: Vec::new(),
            includes: Vec::new(),
            pipeline: None,
        }
    }

    /// All its sources, in the order of their stages.
    pub fn sources(&self) -> Vec<(ShaderStage, &str)> {
        let others = self.others.iter().map(|(stage, it)| (*stage, it.as_str()));
        let mut all = Vec::from_iter(others.chain([(self.stage, self.source.as_str())]));
        all.sort_by_key(|(stage, _)| stage.execution_model());
        all
    }

    /// How long its sources are, and in what: `tokens`, or `instructions` of SPIR-V.
    pub fn length(&self) -> (usize, &'static str) {
        let texts = self.sources().into_iter().map(|(_, it)| it);
        match self.language == Language::SPIRV_ASSEMBLY {
            true => (texts.map(|it| module::size(it).names).sum(), "instructions"),
            false => (texts.map(|it| source::size(it).code).sum(), "tokens"),
        }
    }

    /// The same test, with the next of its sources as the one to work on.
    pub(crate) fn turned(mut self) -> Self {
        self.others.push((self.stage, self.source));
        (self.stage, self.source) = self.others.remove(0);
        self
    }

    pub(crate) fn size(&self) -> Size {
        let mut size = match self.language == Language::SPIRV_ASSEMBLY {
            true => module::size(&self.source),
            false => source::size(&self.source),
        };
        size.data += self.pipeline.as_ref().map_or(0, weight);
        size.data += (self.directives.iter().flat_map(|it| &it.words)).count();
        size
    }

    pub(crate) fn with_source(&self, source: String) -> Self {
        Self {
            source,
            ..self.clone()
        }
    }
}

fn weight(yaml: &Yaml) -> usize {
    match yaml {
        Yaml::Scalar(text) => 1 + number_weight(text),
        Yaml::List(items) => 1 + items.iter().map(weight).sum::<usize>(),
        Yaml::Map(entries) => entries.iter().map(|(_, it)| 1 + weight(it)).sum(),
    }
}

/// 0 for zero and for what is no number, 1 for one, and more for more bits or digits.
pub(crate) fn number_weight(text: &str) -> usize {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L', 'f', 'h', 'i']);
    match number.parse::<f64>().map(f64::abs) {
        Ok(value) if value.fract() == 0.0 => (u64::BITS - (value as u64).leading_zeros()) as usize,
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "-.".contains(c)) => 4 * text.len(),
        _ => 0,
    }
}
