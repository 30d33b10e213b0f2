//! Folds constants, loads from constant tables and branches, forwards copies, and computes no value
//! twice. It needs SSA form.
//!
//! A result is replaced only by one that has the same undefined bits, from the same origin.

use pipeline::finding::FindingKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::order::drop_unreachable_blocks;
use super::promote::{Owners, objects_where, offset_within};
use crate::arithmetic::{FloatOp, IntegerOp, Operation, Width};
use crate::ir::{
    Access, Action, Block, Exit, Origin, Program, Question, Register, Role, Scalar, Site, Storage,
};

/// A phi of a loop shows to be needless only at the loop's end, and may hide another.
const MOST_SWEEPS: usize = 3;

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Compute(Operation, [Scalar; 3]),
    /// It runs in one step with the minimum or maximum that it checks, so only a copy of the same
    /// instruction may stand for it.
    PartlyNan([Scalar; 3], Site),
    Select(Register, [Register; 2]),
    Taint([Register; 2], u32, Origin),
    /// In one block, whose lanes are the same throughout.
    IsQuadDivided(usize),
    /// A check that has passed, or whose kind of finding the test allows.
    Forbid(Register, FindingKind),
}

/// What the edges that can be taken give a phi.
#[derive(Clone, Copy, PartialEq)]
enum Arrivals {
    None,
    Only(Register),
    Several,
}

pub(super) fn simplify(program: &mut Program) -> Option<()> {
    let tables = objects_where(program, |it| {
        matches!(it.storage, Storage::Global(_)) && !it.usage.written && !it.lasts
    });
    let mut same = FxHashMap::default();
    for round in 1..=MOST_SWEEPS {
        let graph = Graph::new(program)?;
        let mut sweep = Sweep {
            arrivals: vec![Arrivals::None; program.register_count()],
            tables: &tables,
            program,
            graph: &graph,
            same,
            computed: FxHashMap::default(),
            low_bits: FxHashSet::default(),
        };
        let needless = sweep.run();
        drop_unreachable_blocks(program);
        if needless.is_empty() || round == MOST_SWEEPS {
            break;
        }
        same = needless;
    }
    Some(())
}

struct Sweep<'a> {
    program: &'a mut Program,
    graph: &'a Graph,
    /// What to read in place of each register that has been replaced.
    same: FxHashMap<Register, Register>,
    /// The last result of each expression, and the block that has it.
    computed: FxHashMap<Expression, (Scalar, usize)>,
    arrivals: Vec<Arrivals>,
    /// The variables of the whole dispatch that nothing writes.
    tables: &'a Owners,
    /// The results of a mask of the lowest bit, which serve as conditions as they are.
    low_bits: FxHashSet<Scalar>,
}

impl Sweep<'_> {
    /// Returns the phis of loops that only ever get one value.
    fn run(&mut self) -> FxHashMap<Register, Register> {
        let mut blocks = std::mem::take(&mut self.program.blocks);
        // The phis of each block that can be reached.
        let mut phis = vec![None::<Vec<Register>>; blocks.len()];
        phis[0] = Some(Vec::new());
        let mut of_loops = Vec::new();
        for (here, block) in blocks.iter_mut().enumerate() {
            let Some(own) = phis[here].take() else {
                continue;
            };
            if self.graph.headed[here].is_some() {
                of_loops.extend(own);
            } else {
                let needless = self.needless(own);
                self.same.extend(needless);
            }
            block.instructions.retain_mut(|instruction| {
                let action = &mut instruction.action;
                action.visit_registers(&mut |register, role| self.rename(register, role));
                self.avoid_division(action);
                !self.is_redundant(action, instruction.site, here)
            });
            block.visit_exit_registers(&mut |register, role| self.rename(register, role));
            self.fold_exit(block);
            for edge in &block.edges {
                let phis = phis[edge.target.index()].get_or_insert_default();
                for &(to, from) in edge.moves.iter().filter(|(to, from)| to != from) {
                    let arrivals = &mut self.arrivals[to.index()];
                    *arrivals = match *arrivals {
                        Arrivals::None => {
                            phis.push(to);
                            Arrivals::Only(from)
                        }
                        known if known == Arrivals::Only(from) => known,
                        _ => Arrivals::Several,
                    };
                }
            }
        }
        for edge in blocks.iter_mut().flat_map(|block| &mut block.edges) {
            edge.moves.retain(|(to, _)| !self.same.contains_key(to));
        }
        self.program.blocks = blocks;
        of_loops.retain(|phi| !self.same.contains_key(phi));
        self.needless(of_loops)
    }

    fn needless(&self, phis: Vec<Register>) -> FxHashMap<Register, Register> {
        let only = |phi: Register| match self.arrivals[phi.index()] {
            Arrivals::Only(value) => Some((phi, value)),
            Arrivals::None | Arrivals::Several => None,
        };
        phis.into_iter().filter_map(only).collect()
    }

    fn rename(&self, register: &mut Register, role: Role) {
        while let (Role::Read, Some(&same)) = (role, self.same.get(register)) {
            *register = same;
        }
    }

    fn known(&self, scalar: Scalar) -> Option<u64> {
        scalar.value(|register| self.program.known(register))
    }

    /// Shifts or masks where the divisor is a power of two.
    fn avoid_division(&mut self, action: &mut Action) {
        if let Action::Compute {
            operation: Operation::Integer(op @ (IntegerOp::Divide | IntegerOp::Remainder)),
            operands: [_, divisor, _],
            ..
        } = action
            && let Some(power) = self.known(*divisor).and_then(|it| u32::try_from(it).ok())
            && power.is_power_of_two()
        {
            (*op, divisor.low) = match op {
                IntegerOp::Divide => (IntegerOp::ShiftRight, self.program.word(power.ilog2())),
                _ => (IntegerOp::And, self.program.word(power - 1)),
            };
        }
    }

    /// Whether an instruction can go. Its results have then been replaced.
    fn is_redundant(&mut self, action: &Action, site: Site, here: usize) -> bool {
        let known = |register| self.program.known(register);
        let (to, expression, folded) = match *action {
            Action::Forbid { condition, .. } if known(condition) == Some(0) => return true,
            Action::Forbid {
                condition,
                ref violation,
            } => {
                let expression = Expression::Forbid(condition, violation.kind);
                let earlier = self.computed.insert(expression, (Scalar::ZERO, here));
                return earlier.is_some_and(|(_, block)| block == here);
            }
            Action::Ask {
                to,
                question: Question::IsQuadDivided,
            } => (to.word(), Expression::IsQuadDivided(here), None),
            Action::Require { value, .. } => return known(value).is_some(),
            Action::Load { to, ref access } => {
                let entry = self.table_entry(access).map(|bits| self.program.word(bits));
                return entry.is_some_and(|entry| self.replace(to.word(), entry.word()));
            }
            Action::Move { to, from } => return self.replace(to.word(), from.word()),
            Action::Freeze { to, from } if known(from).is_some() => {
                return self.replace(to.word(), from.word());
            }
            Action::Select {
                to,
                condition,
                choices,
            } => {
                let chosen = known(condition).map(|set| choices[usize::from(set == 0)].word());
                (to.word(), Expression::Select(condition, choices), chosen)
            }
            Action::Taint {
                to,
                from,
                condition,
                bits,
                origin,
            } => {
                let untouched = (known(condition) == Some(0)).then_some(from.word());
                let expression = Expression::Taint([from, condition], bits, origin);
                (to.word(), expression, untouched)
            }
            Action::Compute {
                operation,
                to,
                operands,
            } => {
                let expression = match operation == FloatOp::PartlyNan.into() {
                    true => Expression::PartlyNan(operands, site),
                    false => Expression::Compute(operation, operands),
                };
                (to, expression, self.fold(operation, to, operands))
            }
            _ => return false,
        };
        let earlier = self.computed.get(&expression);
        let earlier = earlier.filter(|&&(_, block)| self.graph.dominates(block, here));
        match folded.or(earlier.map(|&(result, _)| result)) {
            Some(value) => self.replace(to, value),
            None => {
                self.computed.insert(expression, (to, here));
                false
            }
        }
    }

    /// What a load gives, if it reads defined bits at a fixed place in a table.
    fn table_entry(&self, access: &Access) -> Option<u32> {
        let &id = self.tables.get(&access.object.register)?;
        let offset = offset_within(self.program, id, access)?;
        let Storage::Global(initial) = &self.program.objects[id.index()].storage else {
            return None;
        };
        let (bits, undefined) = initial.part(offset, access.size);
        (offset % 4 + access.size <= 4 && undefined == 0).then_some(bits)
    }

    fn replace(&mut self, result: Scalar, value: Scalar) -> bool {
        (self.same).extend(result.registers().zip([value.low, value.high]));
        true
    }

    fn fold(&mut self, operation: Operation, to: Scalar, operands: [Scalar; 3]) -> Option<Scalar> {
        let width = operands[0].width;
        match (operation, operands.map(|operand| self.known(operand))) {
            (_, [Some(a), Some(b), Some(c)]) => {
                let bits = operation.evaluate(width, [a, b, c]);
                let [low, high] = [bits, bits >> 32].map(|bits| self.program.word(bits as u32));
                Some(Scalar { low, high, ..to })
            }
            // These two spread an undefined bit to others.
            (Operation::Integer(IntegerOp::Multiply | IntegerOp::Offset), _) => None,
            (Operation::Integer(IntegerOp::NotEqual), [_, Some(0), _])
                if self.low_bits.contains(&operands[0]) =>
            {
                Some(operands[0])
            }
            (Operation::Integer(IntegerOp::And), [_, Some(1), _]) if width > Width::BOOL => {
                self.low_bits.insert(to);
                None
            }
            (Operation::Integer(op), [a, b, _]) => Some(operands[op.identity(width, a, b)?]),
            _ => None,
        }
    }

    fn fold_exit(&self, block: &mut Block) {
        let taken = match &block.exit {
            Exit::Branch(condition) => {
                let known = self.program.known(*condition);
                known.map(|set| usize::from(set == 0))
            }
            Exit::Switch { selector, cases } => self.known(*selector).map(|value| {
                let case = cases.iter().position(|&case| case == value);
                case.map_or(0, |case| case + 1)
            }),
            _ => None,
        };
        if let Some(taken) = taken {
            block.exit = Exit::Jump;
            block.edges = vec![block.edges.swap_remove(taken)];
        }
    }
}
