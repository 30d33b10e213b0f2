//! The patterns that name backends in `backends`, `--backend` and rules.

use std::fmt;
use std::sync::Arc;

use evaluate::BackendName;
use globset::GlobSet;

use crate::document::{GlobError, has_wildcard, path_globs};

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("`{0}` is no backend; write COMPILER/DEVICE, such as `dxc-spirv/*`")]
    Shape(String),
    #[error(transparent)]
    Glob(#[from] GlobError),
}

/// One half of a pattern.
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

#[derive(Clone, Debug)]
pub struct BackendPattern {
    text: String,
    /// `None` in a bare device name, which takes any compiler but covers no compile-only test.
    pub compiler: Option<NamePattern>,
    /// `None` in a bare compiler name, which takes any device.
    pub device: Option<NamePattern>,
}

impl BackendPattern {
    /// A bare word is a compiler if it matches one of `compilers`, and otherwise a device.
    pub fn parse(text: &str, compilers: &[String]) -> Result<Self, PatternError> {
        let (compiler, device) = match text.split('/').collect::<Vec<_>>()[..] {
            [word] if !word.is_empty() => {
                let word = NamePattern::parse(word)?;
                if compilers.iter().any(|name| word.matches(name)) {
                    (Some(word), None)
                } else {
                    (None, Some(word))
                }
            }
            [compiler, device] if !compiler.is_empty() && !device.is_empty() => (
                Some(NamePattern::parse(compiler)?),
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

    /// Whether the pattern covers the backend or the preset that it adjusts, as a rule needs.
    pub fn applies_to(&self, backend: &BackendName) -> bool {
        let as_preset = |preset| self.covers(Some(preset), backend.device.as_deref());
        self.selects(backend) || backend.preset.as_deref().is_some_and(as_preset)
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
        let mut halves = self.compiler.iter().chain(&self.device);
        halves.any(|half| matches!(half, NamePattern::Glob(_)))
    }

    fn covers(&self, compiler: Option<&str>, device: Option<&str>) -> bool {
        let half = |pattern: &Option<NamePattern>, name: Option<&str>| match (pattern, name) {
            (Some(pattern), Some(name)) => pattern.matches(name),
            _ => true,
        };
        match (compiler, device) {
            (None, None) => matches!(self.text.as_str(), "host" | "*" | "*/*"),
            (Some(_), None) if self.compiler.is_none() => false,
            _ => half(&self.compiler, compiler) && half(&self.device, device),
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
            preset: None,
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
            preset: Some("c".into()),
            ..backend("dev", "d")
        };
        assert!(pattern("c/*").applies_to(&variant));
        assert!(!pattern("c/*").selects(&variant));
    }
}
