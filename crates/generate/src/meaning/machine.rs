//! Runs the invocations of each group in turn, from one barrier to the next.

use std::ops::Range;

use smallvec::SmallVec;

use super::Trace;
use super::operations::{apply, word};
use crate::tree::{
    Block, Case, Expr, Half, Kind, LoopForm, Op, Program, Role, Space, Stmt, Value, Var,
};

/// The most statements and iterations of all invocations together.
const STEPS: u32 = 6_000;

/// How a statement ended.
enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

/// What has been done to a variable in workgroup memory since the last barrier.
#[derive(Clone, Copy, Default)]
struct Traffic {
    is_written: bool,
    is_read_by_others: bool,
}

struct Machine<'a> {
    program: &'a Program,
    /// For each invocation, each variable. One that is empty has not been written.
    memory: Vec<Vec<Value>>,
    traffic: Vec<Traffic>,
    invocation: usize,
    steps: u32,
    trace: Trace,
}

pub(super) fn run(program: &Program) -> Option<Trace> {
    let (size, count) = (program.launch.group_size(), program.launch.invocations());
    let initial = Vec::from_iter(program.variables.iter().map(|it| it.initial.clone()));
    let mut machine = Machine {
        program,
        memory: vec![initial; count],
        traffic: vec![Traffic::default(); program.variables.len()],
        invocation: 0,
        steps: 0,
        trace: Trace {
            results: vec![0; count * program.slots],
            values: vec![None; program.expr_count],
            ..Trace::default()
        },
    };
    for first in (0..count).step_by(size) {
        machine.together(&program.entry().body, first..first + size)?;
        machine.barrier()?;
    }
    for (index, variable) in program.variables.iter().enumerate() {
        let copies = match variable.space {
            Space::Storage => count,
            Space::Counter(_) => 1,
            _ => 0,
        };
        let values = machine.memory[..copies].iter().flat_map(|it| &it[index]);
        machine.trace.finals.push(values.copied().collect());
    }
    Some(machine.trace)
}

impl Machine<'_> {
    fn together(&mut self, block: &Block, group: Range<usize>) -> Option<()> {
        for stmt in block {
            match stmt {
                Stmt::Barrier => self.barrier()?,
                Stmt::Loop {
                    form,
                    counter,
                    bound,
                    body,
                } if stmt.has(|it| matches!(it, Stmt::Barrier)) => {
                    form.is_for().then_some(())?;
                    for count in 0..bound.literal()?[0] {
                        self.step()?;
                        for memory in &mut self.memory[group.clone()] {
                            memory[counter.0] = Value::from_elem(count, 1);
                        }
                        self.together(body, group.clone())?;
                    }
                }
                _ => {
                    for invocation in group.clone() {
                        self.invocation = invocation;
                        matches!(self.stmt(stmt)?, Flow::Next).then_some(())?;
                    }
                }
            }
        }
        Some(())
    }

    fn barrier(&mut self) -> Option<()> {
        let has_race = (self.traffic.iter()).any(|it| it.is_written && it.is_read_by_others);
        self.traffic.fill(Traffic::default());
        (!has_race).then_some(())
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= STEPS).then_some(())
    }

    /// This invocation's copy of a variable, or the one copy of a counter.
    fn cell(&mut self, var: Var) -> &mut Value {
        let owner = match self.program[var].space {
            Space::Counter(_) => 0,
            Space::GroupCounter(_) => self.first_of_group(),
            _ => self.invocation,
        };
        &mut self.memory[owner][var.0]
    }

    fn first_of_group(&self) -> usize {
        self.invocation - self.invocation % self.program.launch.group_size()
    }

    fn block(&mut self, block: &Block) -> Option<Flow> {
        for stmt in block {
            match self.stmt(stmt)? {
                Flow::Next => {}
                jump => return Some(jump),
            }
        }
        Some(Flow::Next)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<Flow> {
        self.step()?;
        match stmt {
            Stmt::Declare(var, value) => *self.cell(*var) = self.value(value)?,
            Stmt::Assign(place, value) => {
                let value = self.value(value)?;
                let lanes = self.lanes_of(place)?;
                self.store(place, &lanes, value)?;
            }
            Stmt::Emit { slot, value, half } => {
                let lane = self.value(value)?[0];
                let word = match half {
                    Half::Lower => word(value.ty.scalar(), lane),
                    Half::Upper => (lane >> 32) as u32,
                };
                self.trace.results[self.invocation * self.program.slots + slot] = word;
            }
            Stmt::If(condition, yes, no) => {
                let holds = self.value(condition)?[0] == 1;
                return self.block(if holds { yes } else { no });
            }
            Stmt::Loop {
                form,
                counter,
                bound,
                body,
            } => {
                return self.repeat(*form, *counter, bound, body);
            }
            Stmt::Switch(selector, cases) => return self.switch(selector, cases),
            Stmt::Break => return Some(Flow::Break),
            Stmt::Continue => return Some(Flow::Continue),
            Stmt::Return(value) => return Some(Flow::Return(self.result(value.as_ref())?)),
            Stmt::Call {
                function,
                args,
                result,
            } => {
                let function = self.program.function(*function);
                let mut places = Vec::new();
                for (arg, &parameter) in args.iter().zip(&function.parameters) {
                    *self.cell(parameter) = self.value(&arg.expr)?;
                    if arg.role == Role::Place {
                        places.push((&arg.expr, self.lanes_of(&arg.expr)?, parameter));
                    }
                }
                let value = match self.block(&function.body)? {
                    Flow::Return(value) => value,
                    _ => self.result(function.result.as_ref())?,
                };
                for (place, lanes, parameter) in places {
                    let value = self.cell(parameter).clone();
                    self.store(place, &lanes, value)?;
                }
                if let Some(result) = result {
                    *self.cell(*result) = value;
                }
            }
            Stmt::Atomic(counter, value) => self.atomic(*counter, value)?,
            Stmt::Barrier => return None,
        }
        Some(Flow::Next)
    }

    fn result(&mut self, value: Option<&Expr>) -> Option<Value> {
        value.map_or(Some(Value::new()), |it| self.value(it))
    }

    fn repeat(&mut self, form: LoopForm, counter: Var, bound: &Expr, body: &Block) -> Option<Flow> {
        for count in 0.. {
            self.step()?;
            if !(form == LoopForm::DoWhile && count == 0) && count >= self.value(bound)?[0] {
                break;
            }
            *self.cell(counter) = Value::from_elem(count + u64::from(!form.is_for()), 1);
            match self.block(body)? {
                Flow::Next | Flow::Continue => {}
                Flow::Break => break,
                jump @ Flow::Return(_) => return Some(jump),
            }
        }
        Some(Flow::Next)
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case]) -> Option<Flow> {
        let label = self.value(selector)?[0] as u32;
        let first = (cases.iter().position(|it| it.labels.contains(&label)))
            .or(cases.iter().position(|it| it.labels.is_empty()))?;
        for case in &cases[first..] {
            match self.block(&case.body)? {
                Flow::Next if case.falls_through => {}
                Flow::Next | Flow::Break => break,
                jump => return Some(jump),
            }
        }
        Some(Flow::Next)
    }

    fn atomic(&mut self, counter: Var, value: &Expr) -> Option<()> {
        let (Space::Counter(op) | Space::GroupCounter(op)) = self.program[counter].space else {
            return None;
        };
        let args = [self.value(value)?, self.cell(counter).clone()];
        let change = Expr::number(&value.ty, 0).with_number(op, 0);
        *self.cell(counter) = apply(&change, &args)?;
        self.traffic[counter.0].is_written = true;
        Some(())
    }

    /// Which scalars of its variable a place has.
    fn lanes_of(&mut self, place: &Expr) -> Option<Value> {
        let Some(base) = place.base() else {
            return Some((0..place.ty.lanes() as u64).collect());
        };
        let mut args: SmallVec<[Value; 2]> = SmallVec::new();
        args.push(self.lanes_of(base)?);
        for index in &place.args[1..] {
            args.push(self.value(index)?);
        }
        Some(self.defined(place, apply(place, &args)))
    }

    fn store(&mut self, place: &Expr, lanes: &Value, value: Value) -> Option<()> {
        let var = place.root()?;
        self.traffic[var.0].is_written = true;
        let cell = self.cell(var);
        if place.base().is_none() {
            *cell = value;
        } else {
            for (&lane, scalar) in lanes.iter().zip(value) {
                *cell.get_mut(lane as usize)? = scalar;
            }
        }
        Some(())
    }

    /// The run goes on past what is undefined, so that one run finds most of it.
    fn defined(&mut self, expr: &Expr, value: Option<Value>) -> Value {
        value.unwrap_or_else(|| {
            self.trace.undefined.push(expr.id);
            Value::from_elem(0, expr.ty.lanes())
        })
    }

    fn value(&mut self, expr: &Expr) -> Option<Value> {
        let value = match &expr.kind {
            Kind::Literal(value) | Kind::Opaque(value) => value.clone(),
            Kind::Invocation => Value::from_elem(self.invocation as u64, 1),
            Kind::Var(var) => {
                let is_shared = matches!(self.program[*var].space, Space::GroupCounter(_));
                self.traffic[var.0].is_read_by_others |= is_shared;
                self.cell(*var).clone()
            }
            Kind::Neighbour(var) => {
                let next = (self.invocation + 1) % self.program.launch.group_size();
                self.traffic[var.0].is_read_by_others = true;
                self.memory[self.first_of_group() + next][var.0].clone()
            }
            Kind::Op(op @ (Op::AndAlso | Op::OrElse | Op::Conditional)) => {
                let first = self.value(&expr.args[0])?;
                match (op, first[0]) {
                    (Op::AndAlso, 0) | (Op::OrElse, 1) => first,
                    (Op::Conditional, 0) => self.value(&expr.args[2])?,
                    _ => self.value(&expr.args[1])?,
                }
            }
            _ => {
                let mut args: SmallVec<[Value; 4]> = SmallVec::new();
                for arg in &expr.args {
                    args.push(self.value(arg)?);
                }
                self.defined(expr, apply(expr, &args))
            }
        };
        (!value.is_empty()).then_some(())?;
        self.trace.values[expr.id].get_or_insert_with(|| value.clone());
        Some(value)
    }
}
