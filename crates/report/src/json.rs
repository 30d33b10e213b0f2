//! `--json`: a line for each result. A file with no `summary` is of a run that did not finish.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use events::{Shard, Summary, TestResult};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::file::Format;

/// The number in a file's `format`.
const FORMAT: u32 = 1;

#[derive(Default)]
pub(crate) struct Json {
    separator: &'static str,
}

impl Format for Json {
    fn start(&mut self, planned: usize, shard: Option<&Shard>) -> io::Result<String> {
        let mut head = format!(r#"{{"format": {FORMAT}, "planned": {planned}, "#);
        if let Some(shard) = shard {
            head += &format!(r#""shard": {}, "#, serde_json::to_string(shard)?);
        }
        Ok(head + r#""results": ["#)
    }

    fn result(&mut self, result: &TestResult) -> io::Result<String> {
        let separator = std::mem::replace(&mut self.separator, ",");
        Ok(format!("{separator}\n{}", crate::text::json(result)?))
    }

    fn unfinished(&self) -> &str {
        "\n]}\n"
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<String> {
        let summary = crate::text::json(summary)?;
        Ok(format!("\n], \"summary\": {summary}}}\n"))
    }
}

/// What a file of results holds.
#[derive(Debug, Default)]
pub struct Results {
    pub path: PathBuf,
    /// How many results the run set out to get.
    pub planned: Option<usize>,
    pub shard: Option<Shard>,
    pub results: Vec<TestResult>,
    pub summary: Option<Summary>,
    /// The text stops short, as when a disk fills up. The results before that point are here.
    is_cut_off: bool,
    format: Option<u32>,
    has_results: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}:{line}: not a file of results, as `--json` writes: {why}", path.display())]
    Malformed {
        path: PathBuf,
        line: usize,
        why: String,
    },
}

impl Results {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let text = fs::read(path).map_err(|error| ReadError::Io(path.into(), error))?;
        Self::parse(path, &text)
    }

    /// `path` names the text in messages.
    pub fn parse(path: &Path, text: &[u8]) -> Result<Self, ReadError> {
        let malformed = |line: usize, why: &str| ReadError::Malformed {
            path: path.into(),
            line: line.max(1),
            why: why.into(),
        };
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut file = Self {
            path: path.into(),
            ..Self::default()
        };
        let mut reader = serde_json::Deserializer::from_slice(text);
        let parsed = de::Deserializer::deserialize_map(&mut reader, Document(&mut file));
        match parsed.and_then(|()| reader.end()) {
            Ok(()) if file.format.is_none() => Err(malformed(1, "it has no `format`")),
            Ok(()) if !file.has_results => Err(malformed(1, "it has no `results`")),
            Ok(()) => Ok(file),
            Err(error) if error.is_eof() && file.format.is_some() && file.has_results => {
                file.is_cut_off = true;
                Ok(file)
            }
            Err(error) => {
                let why = error.to_string();
                let why = why.rsplit_once(" at line ").map_or(&*why, |(why, _)| why);
                Err(malformed(error.line(), why))
            }
        }
    }

    /// Whether the run got as far as its summary. A file that states no plan is taken to be whole.
    pub fn is_finished(&self) -> bool {
        !self.is_cut_off && (self.summary.is_some() || self.planned.is_none())
    }
}

/// Fills in a [`Results`] while it reads, so that a text which stops short loses nothing before.
struct Document<'a>(&'a mut Results);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object with `format` and `results`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let file = self.0;
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "format" => match map.next_value()? {
                    FORMAT => file.format = Some(FORMAT),
                    other => {
                        let why = format!("its format is {other}, and this version reads {FORMAT}");
                        return Err(de::Error::custom(why));
                    }
                },
                "planned" => file.planned = map.next_value()?,
                "shard" => file.shard = map.next_value()?,
                "summary" => file.summary = map.next_value()?,
                "results" => {
                    file.has_results = true;
                    map.next_value_seed(List(&mut file.results))?;
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

struct List<'a>(&'a mut Vec<TestResult>);

impl<'de> DeserializeSeed<'de> for List<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(mut result) = list.next_element::<TestResult>()? {
            if result.id.is_empty() {
                result.id.clone_from(&result.test);
            }
            self.0.push(result);
        }
        Ok(())
    }
}
