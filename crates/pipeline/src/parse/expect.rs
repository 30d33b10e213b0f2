//! `Expect` and `Results`.

use super::buffers::lists;
use super::contents::check_whole;
use super::format::Format;
use super::{Parser, at};
use crate::dependence::Dependence;
use crate::expectation::{Accept, Denormals, Expectation, Rule, Tolerance};
use crate::yaml::{Fields, Node, Result};

const TOLERANCE_KEYS: [&str; 4] = ["ULP", "Epsilon", "DenormMode", "ZeroTolerance"];

/// Each rule of `Results`, with the keys that it adds.
const RULES: &[(&str, &[&str])] = &[
    ("BufferExact", &[]),
    ("BufferFloatULP", &["ULPT", "DenormMode", "ZeroTolerance"]),
    ("BufferFloatEpsilon", &["Epsilon", "DenormMode"]),
];

impl Parser<'_> {
    /// Adds what the `Expect` in `fields`, if any, says of buffer `index` after the steps so far.
    pub(super) fn add_expect(&mut self, index: usize, fields: Fields) -> Result<()> {
        let buffer = &self.buffers[index];
        let (format, scalar) = (buffer.format, buffer.format.scalar);
        let expect = fields.get("Expect");
        if let Some(key) = TOLERANCE_KEYS
            .into_iter()
            .find(|key| fields.get(key).is_some())
            && (expect.is_none() || scalar.float().is_none())
        {
            return Err(fields
                .require(key)?
                .fault(format!("{key} applies to the Expect of a float buffer")));
        }
        let Some(expect) = expect else { return Ok(()) };
        let tolerance = tolerance(fields, "ULP")?;
        let size = self.builder.resource(buffer.resources[0]).bytes.len();
        check_whole(expect, size as u64, format)?;
        let lists = match expect.scalar() {
            Some("reference") => None,
            Some(_) => return Err(expect.fault("expected a list of values, or `reference`")),
            None => Some(lists(expect, buffer.resources.len())?),
        };
        for (element, id) in buffer.resources.iter().enumerate() {
            let (mark, rule) = match lists.map(|lists| &lists[element]) {
                None => (expect.mark, Rule::Reference(tolerance)),
                Some(list) => (
                    list.mark,
                    Rule::Values {
                        offset: 0,
                        values: values(list, format, size / scalar.size)?,
                        tolerance,
                    },
                ),
            };
            let actual = self.builder.snapshot(*id).map_err(at(mark))?;
            self.builder.expect(Expectation {
                label: None,
                line: self.line(mark),
                actual,
                scalar,
                rule,
            });
        }
        Ok(())
    }

    /// What each `Affects` says, once all the steps are known.
    pub(super) fn dependences(&mut self) -> Result<Vec<Dependence>> {
        let mut dependences = Vec::new();
        for input in &self.buffers {
            let Some(name) = input.fields.get("Affects") else {
                continue;
            };
            let output = &self.buffers[self.find_buffer(name)?];
            let mut reads = Vec::new();
            for id in &output.resources {
                reads.extend(self.builder.snapshot(*id).map_err(at(name.mark))?.read);
            }
            dependences.push(Dependence {
                line: self.line(name.mark),
                input: input.name.into(),
                output: output.name.into(),
                resources: input.resources.clone(),
                reads,
            });
        }
        Ok(dependences)
    }

    pub(super) fn add_result(&mut self, node: &Node) -> Result<()> {
        const KEYS: &[&str] = &["Result", "Rule", "Actual", "Expected"];
        let any_rule = node.fields(&[KEYS, &["ULPT"], &TOLERANCE_KEYS[1..]].concat())?;
        let rule_keys = any_rule.require("Rule")?.choice(RULES)?;
        let fields = node.fields(&[KEYS, rule_keys].concat())?;
        let label = fields.require("Result")?.text()?.escape_debug().to_string();
        let actual = &self.buffers[self.find_buffer(fields.require("Actual")?)?];
        let expected = &self.buffers[self.find_buffer(fields.require("Expected")?)?];
        let scalar = actual.format.scalar;
        let tolerance = match rule_keys.first() {
            None => Tolerance::Exact,
            Some(_) if scalar.float().is_none() || scalar != expected.format.scalar => {
                return Err(node.fault("this rule compares two buffers of the same float Format"));
            }
            Some(key) => {
                fields.require(key)?;
                tolerance(fields, "ULPT")?
            }
        };
        if actual.resources.len() != expected.resources.len() {
            return Err(node.fault("Actual and Expected differ in ArraySize"));
        }
        for (actual, expected) in actual.resources.iter().zip(&expected.resources) {
            let actual = self.builder.snapshot(*actual).map_err(at(node.mark))?;
            let expected = self.builder.snapshot(*expected).map_err(at(node.mark))?;
            let (label, line) = (Some(label.clone()), self.line(node.mark));
            self.builder.expect(Expectation {
                label,
                line,
                actual,
                scalar,
                rule: Rule::SameAs(expected, tolerance),
            });
        }
        Ok(())
    }
}

fn tolerance(fields: Fields, ulp_key: &str) -> Result<Tolerance> {
    let modes = [
        ("Any", Denormals::MayFlush),
        ("FTZ", Denormals::Kept),
        ("Preserve", Denormals::Kept),
    ];
    let denormals = fields
        .optional("DenormMode", |mode| mode.choice(&modes))?
        .unwrap_or(Denormals::MayFlush);
    let distance = |node: &Node| match node.real()? {
        ..0.0 => Err(node.fault("a tolerance cannot be negative")),
        distance => Ok(distance),
    };
    let ulp = fields.optional(ulp_key, Node::count)?;
    let near_zero = fields.optional("ZeroTolerance", distance)?;
    match fields.optional("Epsilon", distance)? {
        None => Ok(Tolerance::Ulp {
            ulp: ulp.unwrap_or(0),
            near_zero: near_zero.unwrap_or(0.0),
            denormals,
        }),
        Some(epsilon) if ulp.is_none() && near_zero.is_none() => {
            Ok(Tolerance::Epsilon { epsilon, denormals })
        }
        Some(_) => Err(fields
            .mark
            .fault("Epsilon cannot stand beside ULP or ZeroTolerance")),
    }
}

fn values(list: &Node, format: Format, count: usize) -> Result<Vec<Accept>> {
    let items = list.list()?;
    if items.is_empty() {
        return Err(list.fault("Expect lists no values"));
    }
    if items.len() != count {
        return Err(list.fault(format!(
            "Expect lists {} values, and the buffer holds {count}; `_` stands for any value",
            items.len()
        )));
    }
    format.check_notation(list)?;
    items.iter().map(|item| accept(item, format)).collect()
}

fn accept(node: &Node, format: Format) -> Result<Accept> {
    match node.scalar() {
        Some("_") => return Ok(Accept::Any),
        Some(_) => return Ok(Accept::Value(format.value(node)?)),
        None => {}
    }
    let fields = node.fields(&["Min", "Max", "AnyOf"])?;
    let bound = |key| fields.optional(key, |bound| format.value(bound));
    match (bound("Min")?, bound("Max")?, fields.list("AnyOf")?) {
        (None, None, choices @ [_, ..]) => Ok(Accept::AnyOf(
            choices
                .iter()
                .map(|choice| accept(choice, format))
                .collect::<Result<_>>()?,
        )),
        (min, max, []) if let (Some(low), Some(high)) = (min.or(max), max.or(min)) => {
            match format.scalar.compare(low, high) {
                Some(order) if order.is_le() => Ok(Accept::Range { min, max }),
                _ => Err(node.fault("no value lies between this Min and Max")),
            }
        }
        _ => Err(node.fault("expected { Min: a, Max: b } or { AnyOf: [a, b] }")),
    }
}
