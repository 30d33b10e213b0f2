//! Reads the text of a program, for the tests of passes.
//!
//! A line is tried as a blank of each kind that may stand there, until one fits all of it.

use std::str::FromStr;

use pipeline::device::Api;
use pipeline::finding::FindingKind;

use super::{Syntax, Value, declarations, exit, instruction};
use crate::arithmetic::{IntegerOp, Operation};
use crate::ir::*;

/// What is left of a line, or `None` once a part has not fitted.
struct Parser<'a>(Option<&'a str>);

impl Syntax for Parser<'_> {
    fn maybe(&mut self, text: &str, _: bool) -> bool {
        let rest = self.0.and_then(|line| line.strip_prefix(text));
        self.0 = rest.or(self.0);
        rest.is_some()
    }

    fn mark(&mut self, text: &str) {
        self.0 = self.0.and_then(|line| line.strip_prefix(text));
    }

    fn value(&mut self, value: &mut impl Value) {
        self.0 = self.0.and_then(|line| {
            let (text, rest) = split_value(line);
            *value = ron::from_str(text).ok()?;
            Some(rest)
        });
    }

    fn bits(&mut self, bits: &mut u32) {
        self.value(bits);
    }

    fn phrase(&mut self, phrase: &mut &'static str) {
        let mut text = String::new();
        self.value(&mut text);
        *phrase = text.leak();
    }
}

/// Splits off a number, a string, or a name with whatever its brackets hold.
fn split_value(line: &str) -> (&str, &str) {
    let is_number = line.starts_with(|c: char| c.is_ascii_digit());
    let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
    let end = line.find(|c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => in_string ^= true,
            _ if in_string => {}
            '(' | '[' if !is_number => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            _ => return depth == 0 && !c.is_alphanumeric() && !matches!(c, '#' | '-'),
        }
        false
    });
    line.split_at(end.unwrap_or(line.len()))
}

/// The first of `blanks` that `syntax` fills from the whole line.
fn parse<'a, T>(
    line: &'a str,
    syntax: impl Fn(&mut Parser<'a>, &mut T),
    blanks: impl IntoIterator<Item = T>,
) -> Option<T> {
    blanks.into_iter().find_map(|mut blank| {
        let mut parser = Parser(Some(line));
        syntax(&mut parser, &mut blank);
        (parser.0 == Some("")).then_some(blank)
    })
}

impl FromStr for Program {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut program = Self::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with(';') {
                let read = program.read_line(line);
                read.ok_or_else(|| format!("line {number}: cannot read `{line}` here"))?;
            }
        }
        let mut last = Register::ZERO;
        for block in &mut program.blocks {
            block.visit_registers(&mut |&mut register, _| last = last.max(register));
        }
        program.reserve(last);
        // The two objects that are never declared have a handle if the others do.
        if !program.notes.handles.is_empty() {
            let handles = [program.register(), program.register()];
            program.notes.handles.splice(0..0, handles);
        }
        Ok(program)
    }
}

impl Program {
    fn reserve(&mut self, register: Register) {
        let count = self.register_count().max(register.index() + 1);
        self.constants.resize(count, None);
    }

    fn read_line(&mut self, line: &str) -> Option<()> {
        if let Some((id, structure, needs_below)) =
            parse(line, declarations::label, [Default::default()])
        {
            (self.block() == id).then_some(())?;
            self.blocks[id.index()].needs_below = needs_below;
            self.notes.structure.extend(structure.map(|it| (id, it)));
            return Some(());
        }
        let Some(block) = self.blocks.last_mut() else {
            return self.read_declaration(line);
        };
        if let Some(ending) = parse(line, exit, blank_exits()) {
            (block.exit, block.exit_site) = (ending.exit, ending.exit_site);
            block.edges = ending.edges;
        } else {
            let site = Site::default();
            let blanks = blank_actions().map(|action| Instruction { site, action });
            block.instructions.push(parse(line, instruction, blanks)?);
        }
        Some(())
    }

    fn read_declaration(&mut self, line: &str) -> Option<()> {
        let blank_input = (Register::ZERO, Input::Position);
        if let Some(shape) = parse(line, declarations::shape, [Shape::default()]) {
            self.shape = shape;
        } else if let Some((number, text)) = parse(line, declarations::reason, [(0, "")]) {
            (number == self.reasons.len()).then(|| self.reasons.push(text))?;
        } else if let Some(input) = parse(line, declarations::input, [blank_input]) {
            self.reserve(input.0);
            self.inputs.push(input);
        } else if let Some((to, value)) = parse(line, declarations::constant, [Default::default()])
        {
            self.reserve(to);
            self.constants[to.index()] = Some(value);
            self.notes.interned.insert(value, to);
        } else {
            let (id, object, handle) = parse(line, declarations::declared, [Default::default()])?;
            (id.index() == self.objects.len()).then(|| self.objects.push(object))?;
            self.reserve(handle.unwrap_or_default());
            self.notes.handles.extend(handle);
            (self.notes.provenance).extend(handle.map(|it| (it, Objects::one(id))));
        }
        Some(())
    }
}

fn blank_exits() -> [Block; 7] {
    let exits = [
        Exit::Finish,
        Exit::Unreachable,
        Exit::Jump,
        Exit::Repeat,
        Exit::Branch(Register::ZERO),
        Exit::Switch {
            selector: Scalar::ZERO,
            cases: Vec::new(),
        },
        Exit::Barrier {
            fence: Fence::default(),
            iterations: Vec::new(),
        },
    ];
    exits.map(|exit| Block {
        exit,
        ..Block::default()
    })
}

#[rustfmt::skip]
fn blank_actions() -> impl Iterator<Item = Action> {
    let (v, x, origin) = (Register::ZERO, Scalar::ZERO, Origin::NONE);
    let (operation, fence) = (Operation::Integer(IntegerOp::Add), Fence::default());
    let (image, end, coherence) = (Handle::default(), Strided::default(), Coherence::FULL);
    let access = Access {
        object: image, candidates: None, offset: v, displacement: 0, size: 0, alignment: 0,
        volatile: false, coherence,
    };
    let violation = Violation { kind: FindingKind::DataRace, message: "", rule: "" };
    let texel = Box::new(Texel {
        channels: [v; 4], taken_for: Channels::Floats, end: None, image: v, candidates: None,
        offset: v, coherence,
    });
    let updates = [
        Update::Load, Update::Store, Update::Exchange, Update::CompareExchange(x),
        Update::Combine(operation),
    ];
    let atomics = updates.map(|update| Action::Atomic(Box::new(Atomic {
        to: x, access, update, operand: x, fence, failure: fence, outside: origin,
    })));
    let steps = [
        CopyStep::Start { event: v, count: v, size: 0, target: end, source: end },
        CopyStep::Name(v),
        CopyStep::Release(v),
        CopyStep::Access { object: v, offset: v, displacement: 0, size: 0, writes: false },
        CopyStep::End,
    ];
    let others = [
        Action::Compute { operation, to: x, operands: [x; 3] },
        Action::Move { to: v, from: v },
        Action::Select { to: v, condition: v, choices: [v; 2] },
        Action::Taint { to: v, from: v, condition: v, bits: 0, origin },
        Action::Forbid { condition: v, violation },
        Action::Require { value: v, purpose: "" },
        Action::Freeze { to: v, from: v },
        Action::Load { to: v, access },
        Action::Store { from: v, access },
        Action::Reset(ObjectId::NULL),
        Action::Describe { to: v, object: v, property: Property::Size },
        Action::Fence(fence),
        Action::SubgroupBarrier(fence),
        Action::Shuffle { to: v, from: v, lane: v, bits: 0, origin },
        Action::QuadDifference(QuadDifference { to: v, from: v, axis: 0, line: QuadLine::Own, origin }),
        Action::Match { to: [v; 4], value: v, wanted: v },
        Action::Scan(Box::new(Scan {
            to: x, value: x, operation, identity: 0, span: Span::All, cluster: 0, partition: None,
        })),
        Action::Locate(Box::new(Locate {
            to: v, image, texel: [v; 3], layer: v, level: v, sample: v, outside: Outside::Finding,
        })),
        Action::ReadTexel(texel.clone()),
        Action::WriteTexel(texel),
        Action::Sample(Box::new(Sample {
            to: [v; 4], taken_for: Channels::Floats, image, sampler: image,
            dimension: Dimension::One, coordinates: [v; 3], layer: v, offset: [v; 3], lod: v,
            gradients: None, min_lod: None, reference: None, output: SampleOutput::Filtered,
            api: Api::Vulkan, form: SampleForm::default(), end: None, outside: origin,
        })),
        Action::Output { port: 0, from: v },
        Action::Demote,
        Action::Ask { to: v, question: crate::ir::Question::IsHelper },
        Action::Step,
        Action::Observe(Vec::new()),
        Action::Mark(0..0),
        Action::Print { values: Vec::new(), ends_line: false },
        Action::Proceed(Box::default()),
        Action::MatrixProduct(Box::default()),
    ];
    others.into_iter().chain(atomics).chain(steps.map(|step| Action::Copy(Box::new(step))))
}
