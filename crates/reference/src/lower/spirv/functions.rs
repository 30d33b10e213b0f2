//! Functions, which are inlined, and their blocks.

use std::ops::Range;

use pipeline::finding::FindingKind;
use rustc_hash::FxHashMap;
use spirv::{
    Decoration, FunctionParameterAttribute, GlslOp, Instruction, Op, OpenClOp, literal_string,
};

use super::{Lowering, Node, Parts, Recipe, Value, glsl};
use crate::ir::{Action, BlockId, Exit, Question, Site, Structure, Violation};
use crate::limits;
use crate::lower::recipe::Place;
use crate::lower::{Error, Result};

static FALSE_ASSUMPTION: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an assumption is false",
    rule: "behaviour is undefined if the condition of OpAssumeTrueKHR is false",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::Nop | Op::Line | Op::NoLine | Op::ExtInstWithForwardRefsKHR => |_, _| Ok(Vec::new()),
        Op::FunctionCall => |l, node| {
            if let Some(symbol) = l.declared.import(node.word(0)?) {
                return l.import(&symbol, &node.skip(1));
            }
            let arguments = (1..node.operands.len())
                .map(|index| l.value(node, index))
                .collect::<Result<_>>()?;
            let site = l.b.site();
            let results = l.inline(node.word(0)?, arguments)?;
            l.b.begin(site).map(|()| results)
        },
        Op::ExtInst => |l, node| l.extended(node),
        Op::DemoteToHelperInvocation => |l, _| {
            l.b.demote_if(l.b.boolean(true));
            Ok(Vec::new())
        },
        Op::IsHelperInvocationEXT => |l, _| Ok(vec![l.b.ask(Question::IsHelper)]),
        Op::AssumeTrueKHR => |l, node| {
            let condition = l.scalar(node, 0)?;
            l.b.forbid(l.b.not(condition), &FALSE_ASSUMPTION);
            Ok(Vec::new())
        },
        _ => return None,
    }))
}

/// Whether [`Lowering::inline`] reads an instruction itself.
pub(super) fn is_structure(op: Op) -> bool {
    ends_block(op)
        || matches!(
            op,
            Op::Function
                | Op::FunctionParameter
                | Op::FunctionEnd
                | Op::Label
                | Op::Phi
                | Op::SelectionMerge
                | Op::LoopMerge
        )
}

fn ends_block(op: Op) -> bool {
    matches!(
        op,
        Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Unreachable
            | Op::Kill
            | Op::TerminateInvocation
    )
}

/// One call of a function.
struct Frame<'m> {
    arguments: std::vec::IntoIter<Value>,
    results: Parts,
    /// Where the caller goes on, unless the function is one block.
    continuation: Option<BlockId>,
    /// For each label, the first of the blocks that it became, and the last.
    starts: FxHashMap<u32, BlockId>,
    ends: FxHashMap<u32, BlockId>,
    /// The label and the index of the block that is open.
    open: Option<(u32, usize)>,
    phis: Vec<(Instruction<'m>, BlockId, Parts)>,
}

impl Frame<'_> {
    fn block(&self, label: u32) -> Result<BlockId> {
        self.starts.get(&label).copied().ok_or_else(|| {
            Error::invalid(format!("%{label} is not a block that can be branched to"))
        })
    }
}

impl<'m> Lowering<'m> {
    fn extended(&mut self, node: &Node) -> Result<Parts> {
        let set = self
            .module
            .definition(node.word(0)?)
            .map(|import| literal_string(import.operands).0)
            .unwrap_or_default();
        let number = node.word(1)?;
        let recipe = match &set[..] {
            "GLSL.std.450" => {
                glsl::recipe(GlslOp(number)).ok_or_else(|| Error::unimplemented(GlslOp(number)))?
            }
            "OpenCL.std" => return self.opencl(OpenClOp(number), &node.skip(2)),
            "NonSemantic.DebugPrintf" if number == 1 => return self.debug_printf(&node.skip(2)),
            _ if set.starts_with("NonSemantic.")
                || set.contains("DebugInfo")
                || set == "SPIRV.debug" =>
            {
                return self.filled(node, |width| self.b.constant(width, 0));
            }
            _ => return Err(Error::unimplemented(format!("the instruction set `{set}`"))),
        };
        self.apply(recipe, &node.skip(2))
    }

    /// Lowers a call at the current place, and returns its result.
    pub(super) fn inline(&mut self, function: u32, arguments: Vec<Value>) -> Result<Parts> {
        let name = || self.declared.name(function);
        let body = self
            .declared
            .functions
            .get(&function)
            .cloned()
            .ok_or_else(|| Error::invalid(format!("`{}` is not a function", name())))?;
        if self.calls.contains(&function) {
            return Err(Error::invalid(format!("`{}` calls itself", name())));
        } else if self.calls.len() >= limits::NESTING {
            return Err(Error::limit("the depth of calls", limits::NESTING));
        }
        self.calls.push(function);
        let mut frame = self.open_frame(function, body.clone(), arguments)?;
        for instruction in body.skip(1).map(|index| self.module.instruction(index)) {
            let site = Site(instruction.index as u32);
            self.b
                .begin(site)
                .and_then(|()| self.step(&mut frame, instruction))
                .map_err(|error| error.at(site))?;
        }
        if frame.open.is_some() {
            return Err(Error::invalid("a function ends in the middle of a block"));
        }
        for (phi, block, parts) in &frame.phis {
            self.connect_phi(&frame, phi.operands, *block, parts)
                .map_err(|error| error.at(Site(phi.index as u32)))?;
        }
        if let Some(continuation) = frame.continuation {
            self.b.enter(continuation);
        }
        self.calls.pop();
        Ok(frame.results)
    }

    fn open_frame(
        &mut self,
        function: u32,
        body: Range<usize>,
        arguments: Vec<Value>,
    ) -> Result<Frame<'m>> {
        let b = self.b;
        let header = self.node(self.module.instruction(body.start))?;
        let instructions = body.map(|index| self.module.instruction(index));
        let labels: Vec<_> = instructions
            .filter(|instruction| instruction.opcode == Op::Label)
            .filter_map(|label| label.result)
            .collect();
        let Some((_, others)) = labels.split_first() else {
            return Err(Error::invalid(format!(
                "`{}` has no blocks, and is not imported",
                self.declared.name(function)
            )));
        };
        let continuation = (!others.is_empty()).then(|| b.open_call());
        Ok(Frame {
            arguments: arguments.into_iter(),
            results: self.filled(&header, |width| b.scalar(width))?,
            continuation,
            starts: others.iter().map(|&label| (label, b.block())).collect(),
            ends: FxHashMap::default(),
            open: None,
            phis: Vec::new(),
        })
    }

    fn step(&mut self, frame: &mut Frame<'m>, instruction: Instruction<'m>) -> Result<()> {
        let (b, node) = (self.b, self.node(instruction)?);
        match (node.opcode, frame.open) {
            (Op::FunctionParameter, _) => self.parameter(&node, frame.arguments.next()),
            (Op::Label, None) => {
                let label = node.result.unwrap_or(0);
                if !frame.ends.is_empty() {
                    b.enter(frame.block(label)?);
                }
                frame.open = Some((label, instruction.index));
                Ok(())
            }
            (Op::Line | Op::NoLine | Op::ExtInst, None) => Ok(()),
            (Op::Label, Some(_)) | (_, None) => {
                Err(Error::invalid("an instruction is not within one block"))
            }
            // A kernel's merges are hints that say nothing of convergence.
            (Op::SelectionMerge | Op::LoopMerge, _) if self.declared.is_kernel => Ok(()),
            (Op::SelectionMerge, _) => {
                b.declare(
                    b.current_block(),
                    Structure {
                        merge: frame.block(node.word(0)?)?,
                        continue_target: None,
                    },
                );
                Ok(())
            }
            (Op::LoopMerge, Some((label, _))) => {
                b.declare(
                    frame.block(label)?,
                    Structure {
                        merge: frame.block(node.word(0)?)?,
                        continue_target: Some(frame.block(node.word(1)?)?),
                    },
                );
                Ok(())
            }
            (Op::Phi, Some((label, _))) => {
                let parts = self.filled(&node, |width| b.scalar(width))?;
                frame
                    .phis
                    .push((instruction, frame.block(label)?, parts.clone()));
                self.define(&node, parts)
                    .inspect(|()| self.observe(node.result))
            }
            (op, Some((label, first))) if ends_block(op) => {
                self.observe(None);
                if self.request.options.record_executed {
                    b.emit(Action::Mark(first as u32..instruction.index as u32 + 1));
                }
                frame.ends.insert(label, b.current_block());
                frame.open = None;
                self.end_block(frame, &node)
            }
            (Op::Line | Op::NoLine, _) => Ok(()),
            _ => {
                let parts = self.with_float_flags(instruction, &node, |l| l.lower_node(&node))?;
                self.define(&node, parts)
                    .inspect(|()| self.observe(node.result))
            }
        }
    }

    fn parameter(&mut self, node: &Node, argument: Option<Value>) -> Result<()> {
        let id = node.result.unwrap_or(0);
        let argument = argument.ok_or_else(|| Error::invalid("a call has too few arguments"))?;
        let mut parts = argument.parts.to_vec();
        let mut attributes = self
            .declared
            .decorations(id, None, Decoration::FuncParamAttr)
            .map(FunctionParameterAttribute);
        if let (true, &[source]) = (
            attributes.any(|attribute| attribute == FunctionParameterAttribute::ByVal),
            &parts[..],
        ) {
            let ty = self.pointee(&node.ty)?;
            parts = self.private_variable(id, &ty, None)?;
            self.b.copy_bytes(
                Place::aligned(parts[0], ty.alignment),
                Place::aligned(source, ty.alignment),
                self.b.word(ty.size as u32),
            );
        }
        self.result_matrix = argument.matrix;
        self.define(node, parts)?;
        self.values
            .entry(id)
            .and_modify(|value| value.marked |= argument.marked);
        Ok(())
    }

    fn end_block(&mut self, frame: &mut Frame, node: &Node) -> Result<()> {
        let b = self.b;
        match node.opcode {
            Op::Branch => b.exit(Exit::Jump, [frame.block(node.word(0)?)?]),
            Op::BranchConditional => b.exit(
                Exit::Branch(self.scalar(node, 0)?.low),
                [frame.block(node.word(1)?)?, frame.block(node.word(2)?)?],
            ),
            Op::Switch => {
                let selector = self.scalar(node, 0)?;
                let (mut cases, mut targets) = (Vec::new(), vec![frame.block(node.word(1)?)?]);
                for case in node
                    .rest(2)
                    .chunks_exact(if selector.is_wide() { 3 } else { 2 })
                {
                    cases.push(
                        selector
                            .width
                            .wrap(u64::from(case[1]) << 32 | u64::from(case[0])),
                    );
                    targets.push(frame.block(case[case.len() - 1])?);
                }
                b.exit(Exit::Switch { selector, cases }, targets);
            }
            Op::Kill | Op::TerminateInvocation => b.terminate(),
            Op::Unreachable => {
                b.exit(Exit::Unreachable, []);
                b.enter(b.block());
            }
            _ => {
                let values = if node.opcode == Op::ReturnValue {
                    self.parts(node, 0)?.to_vec()
                } else {
                    Vec::new()
                };
                if values.len() != frame.results.len() {
                    return Err(Error::invalid(
                        "a function returns a value of another type than its own",
                    ));
                }
                match frame.continuation {
                    None => frame.results = values,
                    Some(continuation) => b.return_to(continuation, &frame.results, &values),
                }
            }
        }
        Ok(())
    }

    fn connect_phi(
        &mut self,
        frame: &Frame,
        incoming: &[u32],
        block: BlockId,
        parts: &Parts,
    ) -> Result<()> {
        for pair in incoming.chunks_exact(2) {
            let source = *frame.ends.get(&pair[1]).ok_or_else(|| {
                Error::invalid(format!("%{} is not a block of the function", pair[1]))
            })?;
            for (&to, &from) in parts.iter().zip(self.value_by_id(pair[0])?.parts.iter()) {
                self.b.assign_on_edge(source, block, to, from);
                self.b.spend(1)?;
            }
        }
        Ok(())
    }
}
