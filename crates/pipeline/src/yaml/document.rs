//! A pipeline's YAML as a tree that can be changed, and written as a person would write it.

use std::fmt::{self, Display};

use super::{Node, Value};
use crate::{Origin, ParseError, Pipeline};

/// A list of values goes on to another line once it is past this column.
const WRAP_COLUMN: usize = 110;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Yaml {
    Scalar(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl From<&Node<'_>> for Yaml {
    fn from(node: &Node<'_>) -> Self {
        match &node.value {
            Value::Empty => Self::List(Vec::new()),
            Value::Scalar(text) => Self::scalar(text),
            Value::List(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Mapping(entries) => {
                Self::map(entries.iter().map(|it| (&*it.key, Self::from(&it.value))))
            }
        }
    }
}

impl Yaml {
    pub fn scalar(value: impl ToString) -> Self {
        Self::Scalar(value.to_string())
    }

    pub fn scalars(values: impl IntoIterator<Item: ToString>) -> Self {
        Self::List(values.into_iter().map(Self::scalar).collect())
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Map(
            entries
                .into_iter()
                .map(|(key, it)| (key.into(), it))
                .collect(),
        )
    }

    /// `None` if the text is no YAML.
    pub fn parse(text: &str) -> Option<Self> {
        super::read(text).ok().map(|root| Self::from(&root))
    }

    /// The pipeline that it is the document of.
    pub fn pipeline(&self) -> Result<Pipeline, ParseError> {
        let origin = Origin {
            file: "pipeline.yaml",
            first_line: 1,
        };
        Pipeline::parse(&self.to_string(), origin)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(entries) => entries.iter().find(|it| it.0 == key).map(|it| &it.1),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        match self {
            Self::Map(entries) => entries
                .iter_mut()
                .find(|it| it.0 == key)
                .map(|it| &mut it.1),
            _ => None,
        }
    }

    /// Gives a key of a mapping its value. A new key comes last.
    pub fn set(&mut self, key: &str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Map(entries) = self {
            entries.push((key.into(), value));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Self::Map(entries) = self else {
            return None;
        };
        let index = entries.iter().position(|it| it.0 == key)?;
        Some(entries.remove(index).1)
    }

    /// What is no list has none.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Self] {
        match self {
            Self::List(items) => items,
            _ => &mut [],
        }
    }

    pub fn items_of(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    pub fn number(&self) -> Option<u64> {
        match self {
            Self::Scalar(text) => crate::scalar::parse_integer(text)?.try_into().ok(),
            _ => None,
        }
    }

    /// Whether it has a list of mappings, each of which gets a line.
    fn is_block(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::List(items) => items.iter().any(|it| matches!(it, Self::Map(_))),
            Self::Map(entries) => {
                let is_long = |key: &str| !matches!(key, "Expect" | "SpecializationConstants");
                entries
                    .iter()
                    .any(|(key, it)| is_long(key) && it.is_block())
            }
        }
    }

    /// Starts where the text ends, and indents any further line by `indent`.
    fn write_block(&self, text: &mut String, indent: usize) {
        let new_line = |text: &mut String, indent| text.extend(["\n", &" ".repeat(indent)]);
        match self {
            Self::List(items) if self.is_block() => {
                for (index, item) in items.iter().enumerate() {
                    (index > 0).then(|| new_line(text, indent));
                    *text += "- ";
                    item.write_block(text, indent + 2);
                }
            }
            Self::Map(entries) if self.is_block() || indent == 0 => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    (index > 0).then(|| new_line(text, indent));
                    text.extend([key, ":"]);
                    match value.is_block() {
                        true => new_line(text, indent + 2),
                        false => text.push(' '),
                    }
                    value.write_block(text, indent + 2);
                }
            }
            _ => self.write_flow(text, indent + 4),
        }
    }

    fn write_flow(&self, text: &mut String, indent: usize) {
        match self {
            Self::Scalar(value) => *text += &quoted(value),
            Self::List(items) => {
                text.push('[');
                for (index, item) in items.iter().enumerate() {
                    let is_full = text.len() - text.rfind('\n').unwrap_or(0) > WRAP_COLUMN;
                    match (index, is_full) {
                        (0, _) => {}
                        (_, true) => text.extend([",\n", &" ".repeat(indent)]),
                        (_, false) => *text += ", ",
                    }
                    item.write_flow(text, indent);
                }
                text.push(']');
            }
            Self::Map(entries) => {
                text.push('{');
                for (index, (key, value)) in entries.iter().enumerate() {
                    text.extend([if index > 0 { ", " } else { " " }, key, ": "]);
                    value.write_flow(text, indent);
                }
                *text += " }";
            }
        }
    }
}

impl Display for Yaml {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write_block(&mut text, 0);
        writeln!(f, "{text}")
    }
}

/// A scalar as YAML, in quotes only if it needs them.
pub(crate) fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+. ".contains(c);
    if text.contains(char::is_control) {
        format!("{text:?}")
    } else if text.is_empty() || text != text.trim() || !text.chars().all(is_plain) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        text.to_owned()
    }
}
