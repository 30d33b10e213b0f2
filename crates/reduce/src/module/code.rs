//! A module as a list of instructions that can be changed.

use rustc_hash::FxHashMap;
use spirv::{AssembleOptions, Class, Module, Op};

#[derive(Clone)]
pub(super) struct Code {
    /// The first two words of the header: the magic number and the version.
    start: [u32; 2],
    /// The next id that is free.
    bound: u32,
    pub(super) instructions: Vec<Instruction>,
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub(super) op: Op,
    pub(super) ty: Option<u32>,
    pub(super) id: Option<u32>,
    pub(super) operands: Vec<u32>,
    /// The indices of the operands that are ids.
    pub(super) ids: Vec<usize>,
    /// Its line in the text, from 1. One that is new has 0.
    pub(super) line: usize,
}

impl Instruction {
    pub(super) fn new(op: Op, ty: Option<u32>, id: Option<u32>) -> Self {
        Self {
            op,
            ty,
            id,
            operands: Vec::new(),
            ids: Vec::new(),
            line: 0,
        }
    }

    pub(super) fn with_literals(mut self, words: &[u32]) -> Self {
        self.operands.extend(words);
        self
    }

    pub(super) fn with_ids(mut self, ids: &[u32]) -> Self {
        self.ids
            .extend(self.operands.len()..self.operands.len() + ids.len());
        self.with_literals(ids)
    }

    pub(super) fn branch(label: u32) -> Self {
        Self::new(Op::Branch, None, None).with_ids(&[label])
    }

    /// The ids among its operands.
    pub(super) fn uses(&self) -> impl Iterator<Item = u32> {
        self.ids.iter().map(|&at| self.operands[at])
    }

    /// The labels that it may branch to.
    pub(super) fn targets(&self) -> impl Iterator<Item = u32> {
        self.uses().skip(match self.op {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => usize::MAX,
        })
    }

    /// Whether it is part of a function's frame or of its control flow.
    pub(super) fn is_structure(&self) -> bool {
        let is_flow = self.op.class() == Class::ControlFlow
            && !matches!(self.op, Op::Phi | Op::LifetimeStart | Op::LifetimeStop);
        is_flow
            || matches!(
                self.op,
                Op::Function | Op::FunctionParameter | Op::FunctionEnd
            )
    }
}

impl Code {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let module = spirv::assemble(text, &AssembleOptions::for_test(None)).ok()?;
        let instructions = module.instructions().map(|it| {
            let operands = module.operands(it).map_while(Result::ok);
            Instruction {
                ids: operands
                    .filter(|it| it.id().is_some())
                    .map(|it| it.offset)
                    .collect(),
                line: module.line_of(it.index).unwrap_or(0) as usize,
                ..Instruction::new(it.opcode, it.result_type, it.result).with_literals(it.operands)
            }
        });
        Some(Self {
            start: *module.words().first_chunk()?,
            bound: module.bound(),
            instructions: instructions.collect(),
        })
    }

    /// Its listing, in which ids count up from the top, so that equal modules have equal texts.
    pub(super) fn text(&self) -> Option<String> {
        let ids = FxHashMap::from_iter(self.instructions.iter().filter_map(|it| it.id).zip(1..));
        let mut words = vec![self.start[0], self.start[1], 0, ids.len() as u32 + 1, 0];
        for it in &self.instructions {
            let mut operands = it.operands.clone();
            for &at in &it.ids {
                operands[at] = *ids.get(&operands[at])?;
            }
            let head = it.ty.iter().chain(&it.id).map(|id| ids.get(id).copied());
            let rest = [head.collect::<Option<_>>()?, operands].concat();
            words.push((rest.len() as u32 + 1) << 16 | it.op.0);
            words.extend(rest);
        }
        let listing = spirv::disassemble(&Module::from_words(words).ok()?);
        let is_kept = |line: &&str| {
            !line.starts_with(';') || line.starts_with("; Version") || line.starts_with("; SPIR-V")
        };
        Some(listing.split_inclusive('\n').filter(is_kept).collect())
    }

    pub(super) fn fresh_id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    pub(super) fn first_function(&self) -> usize {
        let position = self
            .instructions
            .iter()
            .position(|it| it.op == Op::Function);
        position.unwrap_or(self.instructions.len())
    }

    pub(super) fn position(&self, id: u32) -> Option<usize> {
        self.instructions.iter().position(|it| it.id == Some(id))
    }

    pub(super) fn definition(&self, id: u32) -> Option<&Instruction> {
        Some(&self.instructions[self.position(id)?])
    }

    /// The type of what an instruction computes, if another value could take its place.
    pub(super) fn type_of_value(&self, instruction: &Instruction) -> Option<&Instruction> {
        let is_value = !instruction.is_structure() && instruction.op != Op::Variable;
        self.definition(instruction.ty.filter(|_| is_value)?)
    }

    /// The operands, and the operands' operands, that have its own type. The latest is first.
    pub(super) fn alike_operands(&self, instruction: &Instruction) -> Vec<u32> {
        let near = instruction
            .uses()
            .filter(|_| self.type_of_value(instruction).is_some());
        let near = Vec::from_iter(near.filter_map(|id| self.position(id)));
        let is_alike = |at: &usize| {
            let it = &self.instructions[*at];
            it.ty == instruction.ty && it.op != Op::Function && it.id != instruction.id
        };
        let mut places = Vec::from_iter(near.iter().copied().filter(is_alike));
        if places.is_empty() {
            let far = near.iter().flat_map(|&at| self.instructions[at].uses());
            places.extend(far.filter_map(|id| self.position(id)).filter(is_alike));
        }
        places.sort_by(|a, b| b.cmp(a));
        places.dedup();
        places
            .into_iter()
            .filter_map(|at| self.instructions[at].id)
            .collect()
    }

    /// The words of a constant of an integer or float type.
    pub(super) fn number(&self, ty: &Instruction, text: &str) -> Option<Vec<u32>> {
        let bits = match (ty.op, &ty.operands[..]) {
            (Op::TypeInt, &[width, signed]) => {
                let unused = 64_u32.checked_sub(width).filter(|it| *it < 64)?;
                let high = (text.parse::<i128>().ok()? as u64) << unused;
                if signed == 1 {
                    (high as i64 >> unused) as u64
                } else {
                    high >> unused
                }
            }
            (Op::TypeFloat, [32, ..]) => text.parse::<f32>().ok()?.to_bits().into(),
            (Op::TypeFloat, [64, ..]) => text.parse::<f64>().ok()?.to_bits(),
            (Op::TypeFloat, _) if text == "0" => 0,
            _ => return None,
        };
        Some([bits as u32, (bits >> 32) as u32][..ty.operands[0].div_ceil(32) as usize].to_vec())
    }

    /// Declares constants. For one that the module has already, `values` gets the old id.
    pub(super) fn add_constants(
        &mut self,
        constants: Vec<Instruction>,
        values: &mut FxHashMap<u32, u32>,
    ) {
        for new in constants {
            let (end, is_same) = (self.first_function(), |it: &&Instruction| {
                (it.op, it.ty, &it.operands) == (new.op, new.ty, &new.operands)
            });
            let known = self.instructions[..end]
                .iter()
                .find(is_same)
                .and_then(|it| it.id);
            // A new id, so that the value's decorations do not pass to the constant.
            let id = known.unwrap_or_else(|| self.fresh_id());
            values.extend(new.id.map(|old| (old, id)));
            if known.is_none() {
                self.instructions.insert(
                    end,
                    Instruction {
                        id: Some(id),
                        ..new
                    },
                );
            }
        }
    }

    /// Gives each user of a key its value, or that value's value. Names and decorations do not move.
    pub(super) fn substitute(&mut self, values: &FxHashMap<u32, u32>) {
        let start = self.first_function();
        for it in &mut self.instructions[start..] {
            for &at in &it.ids {
                let chain =
                    std::iter::successors(Some(it.operands[at]), |id| values.get(id).copied());
                it.operands[at] = chain.take(values.len() + 1).last().unwrap_or_default();
            }
        }
    }
}
