//! The YAML of a pipeline, as a tree that keeps each scalar's text and position.
//!
//! It is read here because pipelines are written for LLVM's parser, which accepts what others do
//! not: doubled commas, tabs and any indentation inside brackets.

mod document;
mod reader;

use std::borrow::Cow;

pub use document::Yaml;
pub(crate) use document::quoted;
pub(crate) use reader::read;

use crate::draw::Named;

/// A position in the text, counted from 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub line: u32,
    pub column: u32,
}

/// What is wrong at a position.
#[derive(Debug)]
pub(crate) struct Fault {
    pub mark: Mark,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Mark {
    pub(crate) fn fault(self, message: impl Into<String>) -> Fault {
        Fault {
            mark: self,
            message: message.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node<'a> {
    pub mark: Mark,
    pub value: Value<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Empty,
    Scalar(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Mapping(Vec<Entry<'a>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub mark: Mark,
    pub value: Node<'a>,
}

impl<'a> Node<'a> {
    pub(crate) fn fault(&self, message: impl Into<String>) -> Fault {
        self.mark.fault(message)
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let found = match &self.value {
            Value::Empty => "nothing".to_owned(),
            Value::Scalar(text) => quote(text),
            Value::List(_) => "a list".to_owned(),
            Value::Mapping(_) => "a mapping".to_owned(),
        };
        self.fault(format!("expected {wanted}, found {found}"))
    }

    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(&self) -> Result<&str> {
        self.scalar()
            .ok_or_else(|| self.unexpected("a single value"))
    }

    pub(crate) fn list(&self) -> Result<&[Node<'a>]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Empty => Ok(&[]),
            _ => Err(self.unexpected("a list")),
        }
    }

    pub(crate) fn entries(&self) -> Result<&[Entry<'a>]> {
        match &self.value {
            Value::Mapping(entries) => Ok(entries),
            Value::Empty => Ok(&[]),
            _ => Err(self.unexpected("`key: value` pairs")),
        }
    }

    /// The node as a mapping that has each of `keys` at most once, and no other key.
    pub(crate) fn fields(&self, keys: &[&str]) -> Result<Fields<'_>> {
        let entries = self.entries()?;
        for (index, Entry { key, mark, .. }) in entries.iter().enumerate() {
            if !keys.contains(&key.as_ref()) {
                let (key, keys) = (quote(key), keys.join(", "));
                return Err(mark.fault(format!("unknown key {key}; the keys here are {keys}")));
            }
            if entries[..index].iter().any(|earlier| earlier.key == *key) {
                return Err(mark.fault(format!("duplicate key `{key}`")));
            }
        }
        Ok(Fields {
            mark: self.mark,
            entries,
        })
    }

    /// The one of `choices` that the node names.
    pub(crate) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| *name == text);
        chosen.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.unexpected(&format!("one of {}", names.join(", ")))
        })
    }

    pub(crate) fn named<T: Named>(&self) -> Result<T> {
        let names = Vec::from_iter(T::ALL.iter().map(|it| it.name()));
        self.choice(&Vec::from_iter(
            names.iter().map(String::as_str).zip(T::ALL.iter().copied()),
        ))
    }

    pub(crate) fn flag(&self) -> Result<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Ok(true),
            "false" | "no" | "n" | "off" => Ok(false),
            _ => Err(self.unexpected("true or false")),
        }
    }

    pub(crate) fn count(&self) -> Result<u32> {
        let value = crate::scalar::parse_integer(self.text()?).and_then(|n| n.try_into().ok());
        value.ok_or_else(|| self.unexpected("a whole number from 0 to 4294967295"))
    }

    pub(crate) fn positive(&self) -> Result<u32> {
        match self.count()? {
            0 => Err(self.unexpected("a number above 0")),
            count => Ok(count),
        }
    }

    pub(crate) fn real(&self) -> Result<f64> {
        let bits = crate::scalar::Scalar::F64.parse(self.text()?).ok();
        let value = bits.map(f64::from_bits).filter(|value| !value.is_nan());
        value.ok_or_else(|| self.unexpected("a number"))
    }
}

/// A mapping whose keys have been checked.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fields<'a> {
    pub mark: Mark,
    entries: &'a [Entry<'a>],
}

impl<'a> Fields<'a> {
    /// It has no keys.
    pub(crate) fn at(mark: Mark) -> Self {
        Self { mark, entries: &[] }
    }

    pub(crate) fn get(self, key: &str) -> Option<&'a Node<'a>> {
        let entry = self.entries.iter().find(|entry| entry.key == key)?;
        Some(&entry.value)
    }

    pub(crate) fn require(self, key: &str) -> Result<&'a Node<'a>> {
        self.get(key)
            .ok_or_else(|| self.mark.fault(format!("missing key `{key}`")))
    }

    pub(crate) fn optional<T>(
        self,
        key: &str,
        read: impl FnOnce(&'a Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The items under `key`; none if it is absent.
    pub(crate) fn list(self, key: &str) -> Result<&'a [Node<'a>]> {
        self.get(key).map_or(Ok(&[]), Node::list)
    }

    /// The mapping under `key`; an empty one if it is absent.
    pub(crate) fn fields(self, key: &str, keys: &[&str]) -> Result<Self> {
        let absent = Self {
            entries: &[],
            ..self
        };
        self.get(key).map_or(Ok(absent), |node| node.fields(keys))
    }
}

/// A user's text for a message: in backquotes, cut short, and with no control characters.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 60;
    let mut quoted = String::from("`");
    for character in text.chars().take(SHOWN) {
        if character.is_control() {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    quoted
        + if text.chars().nth(SHOWN).is_some() {
            "...`"
        } else {
            "`"
        }
}
