//! Reading the TOML files of a suite, with errors that name the file and line.

use std::fmt;
use std::io::Read;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use crate::limits::{GLOB_BYTES, WILDCARD_GLOBS};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("{place}: {message}")]
    Invalid { place: String, message: String },
}

pub(crate) struct Document {
    path: PathBuf,
    /// Absolute. The paths in the document are relative to it.
    pub(crate) folder: PathBuf,
    text: String,
    line_ends: Vec<usize>,
}

impl Document {
    pub(crate) fn read(path: &Path, most_bytes: u64) -> Result<Self, FileError> {
        let unreadable = |cause| FileError::Read {
            path: path.into(),
            cause,
        };
        let mut text = String::new();
        let mut file = std::fs::File::open(path)
            .map_err(unreadable)?
            .take(most_bytes + 1);
        let read = file.read_to_string(&mut text);
        if file.limit() == 0 {
            let message = format!("such a file has at most {} MiB", most_bytes >> 20);
            return Err(unreadable(std::io::Error::other(message)));
        }
        read.map_err(unreadable)?;
        Ok(Self {
            path: shorten(path).into(),
            folder: folder_of(path).map_err(unreadable)?,
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
            text,
        })
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().unwrap_or(0..0), error.message()))
    }

    /// `FILE:LINE` of the start of a span.
    pub(crate) fn place(&self, span: Range<usize>) -> String {
        let line = self.line_ends.partition_point(|&end| end < span.start) + 1;
        format!("{}:{line}", self.path.display())
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl fmt::Display) -> FileError {
        FileError::Invalid {
            place: self.place(span),
            message: message.to_string(),
        }
    }
}

/// The real folder of a file, which may itself be a link.
pub fn folder_of(file: &Path) -> std::io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    dunce::canonicalize(file.parent().unwrap_or(&file))
}

/// A path as a message shows it: relative, if it is under the current folder.
pub fn shorten(path: &Path) -> &Path {
    static CURRENT: std::sync::LazyLock<Option<PathBuf>> =
        std::sync::LazyLock::new(|| std::env::current_dir().ok());
    let relative = CURRENT.as_ref().and_then(|at| path.strip_prefix(at).ok());
    relative.unwrap_or(path)
}

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("a glob has at most {GLOB_BYTES} bytes")]
    TooLong,
    #[error("at most {WILDCARD_GLOBS} globs may have wildcards")]
    TooMany,
    #[error(transparent)]
    Invalid(#[from] globset::Error),
}

/// A glob in which `*` stays within a folder and `**` does not.
pub(crate) fn glob(pattern: &str) -> Result<Glob, GlobError> {
    if pattern.len() > GLOB_BYTES {
        return Err(GlobError::TooLong);
    }
    let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
    Ok(GlobBuilder::new(pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .backslash_escape(true)
        .build()?)
}

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

/// The glob that matches only this path.
pub fn literal_glob(path: &str) -> String {
    globset::escape(path).replace('\\', "[\\]")
}

pub fn path_globs(patterns: &[String]) -> Result<GlobSet, GlobError> {
    if patterns.iter().filter(|it| has_wildcard(it)).count() > WILDCARD_GLOBS {
        return Err(GlobError::TooMany);
    }
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(glob(pattern)?);
    }
    Ok(set.build()?)
}

/// A value that may be written as one string or as a list.
#[derive(Clone, Debug)]
pub(crate) struct OneOrMany<T>(pub(crate) Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
            }
        }

        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}
