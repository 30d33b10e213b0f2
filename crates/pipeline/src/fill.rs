//! Writes what a device returned into a pipeline's `Expect` lists, and changes no other text.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use crate::Pipeline;
use crate::device::Execution;
use crate::expectation::{Accept, Expectation, Rule};
use crate::scalar::{Class, Scalar};
use crate::yaml::{self, Mark, Node, Value};

/// New text for a part of one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    /// Counted from 0, in the pipeline's text.
    pub line: usize,
    pub bytes: Range<usize>,
    pub text: String,
}

impl Pipeline {
    /// What would make `Expect` list the values of `execution`, in order of place. `yaml` is the
    /// text that this pipeline was parsed from, which starts on `first_line` of its file.
    ///
    /// `reference`, a list of nothing but `_`, and each plain value that is wrong are replaced.
    /// Ranges, choices, other `_`s and what an alias shares are kept. No undefined value is written.
    pub fn fill(&self, yaml: &str, first_line: usize, execution: &Execution) -> Vec<Replacement> {
        let (Ok(root), lines) = (yaml::read(yaml), Vec::from_iter(yaml.lines())) else {
            return Vec::new();
        };
        let mut by_line = HashMap::<usize, VecDeque<&Expectation>>::new();
        for expectation in self.expectations.iter().filter(|it| it.label.is_none()) {
            let line = expectation.line.saturating_sub(first_line);
            by_line.entry(line).or_default().push_back(expectation);
        }
        let mut filler = Filler {
            pipeline: self,
            execution,
            lines,
            by_line,
            replacements: Vec::new(),
        };
        // The parser makes the expectations of steps before those of buffers.
        let mut sections = Vec::from_iter(root.entries().unwrap_or_default());
        sections.sort_by_key(|section| section.key == "Buffers");
        (sections.iter()).for_each(|section| filler.visit(&section.value));
        (filler.replacements).sort_by_key(|each| (each.line, each.bytes.start));
        filler.replacements
    }
}

struct Filler<'a> {
    pipeline: &'a Pipeline,
    execution: &'a Execution,
    lines: Vec<&'a str>,
    by_line: HashMap<usize, VecDeque<&'a Expectation>>,
    replacements: Vec<Replacement>,
}

impl<'a> Filler<'a> {
    fn visit(&mut self, node: &Node) {
        match &node.value {
            Value::List(items) => items.iter().for_each(|item| self.visit(item)),
            Value::Mapping(entries) => {
                let size = entries.iter().find(|entry| entry.key == "ArraySize");
                let size = size.and_then(|entry| entry.value.count().ok()).unwrap_or(1);
                for entry in entries {
                    match entry.key.as_ref() {
                        "Expect" => self.expect(entry.mark, &entry.value, size),
                        _ => self.visit(&entry.value),
                    }
                }
            }
            Value::Empty | Value::Scalar(_) => {}
        }
    }

    fn expect(&mut self, key: Mark, node: &Node, array_size: u32) {
        let before = self.replacements.len();
        match node.list() {
            Ok(lists @ [first, ..]) if matches!(first.value, Value::List(_)) => {
                lists.iter().for_each(|list| _ = self.list(list));
            }
            Ok(_) => _ = self.list(node),
            Err(_) => _ = self.reference(node, array_size),
        }
        let after_key = self.lines[key.line as usize].get(key.column as usize..);
        let value = after_key.and_then(|text| text.split_once(':'));
        if value.is_some_and(|(_, value)| value.trim_start().starts_with(['&', '*'])) {
            self.replacements.truncate(before);
        }
    }

    fn reference(&mut self, node: &Node, array_size: u32) -> Option<()> {
        let lists = (0..array_size).map(|_| {
            let (expectation, values) = self.next(node)?;
            let values = values
                .into_iter()
                .map(|bits| Some(spell(expectation.scalar, bits?)));
            Some(format!(
                "[{}]",
                values.collect::<Option<Vec<_>>>()?.join(", ")
            ))
        });
        let text = lists.collect::<Option<Vec<_>>>()?.join(", ");
        self.replace(
            node,
            if array_size > 1 {
                format!("[{text}]")
            } else {
                text
            },
        )
    }

    fn list(&mut self, list: &Node) -> Option<()> {
        let (Expectation { scalar, rule, .. }, actual) = self.next(list)?;
        let Rule::Values {
            values, tolerance, ..
        } = rule
        else {
            return None;
        };
        let is_blank = values.iter().all(|accept| matches!(accept, Accept::Any));
        for ((item, accept), bits) in list.list().ok()?.iter().zip(values).zip(actual) {
            let is_wrong = |bits: &u64| {
                matches!(accept, Accept::Value(_)) && !accept.accepts(*scalar, *tolerance, *bits)
            };
            if let Some(bits) = bits.filter(|bits| is_blank || is_wrong(bits)) {
                self.replace(item, spell(*scalar, bits));
            }
        }
        Some(())
    }

    /// The next expectation on a node's line, and the values that it met. `None` is undefined.
    fn next(&mut self, node: &Node) -> Option<(&'a Expectation, Vec<Option<u64>>)> {
        let expectation = (self.by_line.get_mut(&(node.mark.line as usize)))?.pop_front()?;
        let view = self
            .pipeline
            .view(expectation.actual, self.execution)
            .ok()?;
        let size = expectation.scalar.size;
        let values = (view.bytes.chunks_exact(size).zip((0..).step_by(size))).map(|(bytes, at)| {
            (view.undefined_in(at..at + size).is_none()).then(|| expectation.scalar.load(bytes))
        });
        Some((expectation, values.collect()))
    }

    fn replace(&mut self, node: &Node, text: String) -> Option<()> {
        let (old, line, start) = (
            node.scalar()?,
            node.mark.line as usize,
            node.mark.column as usize,
        );
        let bytes = start..start + old.len();
        (self.lines.get(line)?.get(bytes.clone())? == old)
            .then(|| self.replacements.push(Replacement { line, bytes, text }))
    }
}

/// Text that reads back as the same value.
pub(crate) fn spell(scalar: Scalar, bits: u64) -> String {
    match (scalar.class, scalar.size) {
        (Class::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)).to_lowercase(),
        (Class::Float, 8) => format!("{:?}", f64::from_bits(bits)).to_lowercase(),
        _ => scalar.show_as_llvm(bits),
    }
}
