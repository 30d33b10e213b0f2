//! The patterns that name backends in `backends`, `--backend` and rules.

use std::fmt;
use std::sync::Arc;

use compilers::{Definition, names};
use evaluate::BackendName;
use globset::GlobSet;

use crate::document::{GlobError, has_wildcard, path_globs};
use crate::limits::{CHAINS, LINKS};

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("`{0}` is no backend; write COMPILER/DEVICE, such as `dxc-spirv/*`")]
    Shape(String),
    #[error("`{first}` writes {target} and `{next}` takes {language}, so they make no chain")]
    Misfit {
        first: String,
        target: String,
        next: String,
        language: String,
    },
    #[error("`{0}` has a `+` in braces; give each chain a pattern of its own")]
    ChainInBraces(String),
    #[error("a chain has at most {LINKS} links")]
    TooManyLinks,
    #[error("the patterns match more than {CHAINS} chains")]
    TooManyChains,
    #[error(transparent)]
    Glob(#[from] GlobError),
}

/// A device, or one link of a compiler.
#[derive(Clone, Debug)]
pub enum NamePattern {
    Name(String),
    Glob(Arc<GlobSet>),
}

impl NamePattern {
    pub(crate) fn parse(text: &str) -> Result<Self, GlobError> {
        Ok(if has_wildcard(text) {
            Self::Glob(path_globs(&[text.into()])?.into())
        } else {
            Self::Name(text.into())
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(own) => own == name,
            Self::Glob(glob) => glob.is_match(name),
        }
    }
}

/// The first half of a pattern. A glob is for one link, and never matches across a `+`.
#[derive(Clone, Debug)]
pub struct CompilerPattern(Vec<NamePattern>);

impl CompilerPattern {
    fn parse(text: &str) -> Result<Self, PatternError> {
        let is_open = |part: &str| part.matches('{').count() > part.matches('}').count();
        if text.contains('+') && text.contains('}') && names::parts(text).any(is_open) {
            return Err(PatternError::ChainInBraces(text.into()));
        }
        Ok(Self(
            names::parts(text)
                .map(NamePattern::parse)
                .collect::<Result<_, _>>()?,
        ))
    }

    pub fn matches(&self, name: &str) -> bool {
        names::matches(&self.0, name, NamePattern::matches)
    }

    /// Whether it matches the compiler at some level of `OPT`, or at none.
    pub(crate) fn may_match(&self, name: &str) -> bool {
        names::parts(name).count() == self.0.len()
            && (names::parts(name).enumerate()).all(|(index, part)| self.part_matches(index, part))
    }

    pub(crate) fn part_matches(&self, index: usize, name: &str) -> bool {
        names::at_each_level(name).any(|name| self.0[index].matches(&name))
    }

    pub(crate) fn parts(&self) -> &[NamePattern] {
        &self.0
    }

    /// The names that it spells out, without their levels.
    pub fn named_links(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            NamePattern::Name(name) => Some(names::without_level(name)),
            NamePattern::Glob(_) => None,
        })
    }

    /// The one compiler that it names, unless it has a glob.
    pub fn name(&self) -> Option<String> {
        let names = Vec::from_iter(self.named_links());
        (names.len() == self.0.len()).then(|| names.join("+"))
    }
}

#[derive(Clone, Debug)]
pub struct BackendPattern {
    text: String,
    /// `None` in a bare device name, which takes any compiler but covers no compile-only test.
    pub compiler: Option<CompilerPattern>,
    /// `None` in a bare compiler name, which takes any device.
    pub device: Option<NamePattern>,
}

impl BackendPattern {
    /// A bare word is a compiler if it starts with one of `compilers`, and otherwise a device.
    pub fn parse(text: &str, compilers: &[String]) -> Result<Self, PatternError> {
        let (compiler, device) = match text.split('/').collect::<Vec<_>>()[..] {
            [word] if !word.is_empty() => {
                let compiler = CompilerPattern::parse(word)?;
                let starts =
                    |name: &String| compiler.part_matches(0, name) || compiler.matches(name);
                if compilers.iter().any(starts) {
                    (Some(compiler), None)
                } else {
                    (None, Some(NamePattern::parse(word)?))
                }
            }
            [compiler, device] if !compiler.is_empty() && !device.is_empty() => (
                Some(CompilerPattern::parse(compiler)?),
                Some(NamePattern::parse(device)?),
            ),
            _ => return Err(PatternError::Shape(text.into())),
        };
        Ok(Self {
            text: text.into(),
            compiler,
            device,
        })
    }

    /// Whether the pattern covers the backend by its own names, as selection needs.
    pub fn selects(&self, backend: &BackendName) -> bool {
        self.covers(backend.compiler.as_deref(), backend.device.as_deref())
    }

    /// Whether the pattern covers the backend or a compiler whose rules it inherits, as a rule needs.
    pub fn applies_to(&self, backend: &BackendName) -> bool {
        let as_other = |name: &String| self.covers(Some(name), backend.device.as_deref());
        self.selects(backend) || backend.inherits.iter().any(as_other)
    }

    /// Whether the pattern makes a compiler take part in a run. A chain must be spelt out link by
    /// link, and a preset that writes text must be named without a glob.
    pub fn asks_for(&self, compiler: &Definition) -> bool {
        match &self.compiler {
            None => compiler.runs_unasked && !self.is_host(),
            Some(own) => {
                own.may_match(&compiler.name)
                    && (compiler.runs_unasked || compiler.is_chain() || own.name().is_some())
            }
        }
    }

    pub(crate) fn is_host(&self) -> bool {
        self.text == "host"
    }

    /// Whether work on `backend` shows that what the pattern names is in use.
    pub(crate) fn is_served_by(&self, backend: &BackendName) -> bool {
        let is_bare_compiler = self.device.is_none();
        self.selects(backend) && !(is_bare_compiler && backend.compiler.is_none())
    }

    pub fn has_glob(&self) -> bool {
        let mut parts = (self.compiler.iter().flat_map(|it| &it.0)).chain(&self.device);
        parts.any(|part| matches!(part, NamePattern::Glob(_)))
    }

    fn covers(&self, compiler: Option<&str>, device: Option<&str>) -> bool {
        match (compiler, device) {
            (None, None) => matches!(self.text.as_str(), "host" | "*" | "*/*"),
            (Some(_), None) if self.compiler.is_none() => false,
            _ => {
                (self.compiler.as_ref().zip(compiler)).is_none_or(|(own, name)| own.matches(name))
                    && (self.device.as_ref().zip(device))
                        .is_none_or(|(own, name)| own.matches(name))
            }
        }
    }
}

impl fmt::Display for BackendPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backend(compiler: &str, device: &str) -> BackendName {
        let name = |name: &str| (!name.is_empty()).then(|| name.into());
        BackendName {
            compiler: name(compiler),
            inherits: [].into(),
            device: name(device),
        }
    }

    fn pattern(text: &str) -> BackendPattern {
        BackendPattern::parse(text, &["c".into(), "other".into()]).unwrap()
    }

    #[test]
    fn a_pattern_covers_the_tests_that_use_only_one_of_its_halves() {
        let pairs = [("c", "d"), ("c", "e"), ("other", "d")];
        let halves = [("c", ""), ("", "d"), ("", "e"), ("", "")];
        let covered = |text| {
            let all = pairs.iter().chain(&halves).map(|(c, d)| backend(c, d));
            let covered = all.filter(|backend| pattern(text).selects(backend));
            covered.map(|b| b.to_string()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(covered("c/d"), "c/d c d");
        assert_eq!(covered("c"), "c/d c/e c d e");
        assert_eq!(covered("c/*"), covered("c"));
        assert_eq!(covered("*/d"), "c/d other/d c d");
        assert_eq!(covered("d"), "c/d other/d d");
        assert_eq!(covered("host"), "host");
    }

    #[test]
    fn a_presets_rules_apply_to_its_variant_but_its_name_does_not_select_it() {
        let variant = BackendName {
            inherits: ["c".into()].into(),
            ..backend("dev", "d")
        };
        assert!(pattern("c/*").applies_to(&variant));
        assert!(!pattern("c/*").selects(&variant));
    }
}
