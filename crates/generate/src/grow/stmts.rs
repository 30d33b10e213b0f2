//! Random statements.

use super::Grower;
use crate::feature::Form;
use crate::tree::{
    Argument, Block, Case, Expr, Kind, LoopForm, Op, Role, Scalar, Space, Stmt, Type, Var,
};

/// How deep blocks nest.
const DEPTH: usize = 4;

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'a> {
    depth: usize,
    may_break: bool,
    may_continue: bool,
    /// The entry point never returns early, so that all its invocations reach each barrier.
    may_return: bool,
    returns: Option<&'a Type>,
}

impl<'a> Context<'a> {
    pub(super) fn function(returns: Option<&'a Type>) -> Self {
        Self {
            may_return: true,
            returns,
            ..Self::default()
        }
    }
}

impl Grower<'_> {
    /// A statement that all invocations of the entry point reach.
    pub(super) fn uniform_stmt(&mut self, block: &mut Block) {
        let subgroup_ops = Vec::from_iter(self.ops.iter().copied().filter(|it| it.is_subgroup()));
        let shared = self.in_scope(|it| it == Space::Workgroup);
        if let Some(op) = self.random.pick_if_any(&subgroup_ops)
            && self.is_compute()
            && self.random.percent(20)
        {
            self.subgroup(op, block);
        } else if let Some(var) = self.random.pick_if_any(&shared)
            && self.tries(Form::Barrier, 25)
        {
            if !self.tries(Form::Loop, 40) {
                return self.exchange(var, block);
            }
            let (start, mut body) = (self.scope.len(), Vec::new());
            let counter = self.variable(Type::U32, Space::Fixed);
            self.scope.push(counter);
            self.stmt(&mut body, Context::default());
            self.exchange(var, &mut body);
            self.stmt(&mut body, Context::default());
            self.observe_from(start + 1, &mut body);
            self.scope.truncate(start);
            let bound = Expr::number(&Type::U32, self.random.between(1, 3) as i128);
            block.push(Stmt::Loop {
                form: LoopForm::For,
                counter,
                bound,
                body,
            });
        } else {
            self.stmt(block, Context::default());
        }
    }

    fn subgroup(&mut self, op: Op, block: &mut Block) {
        let scalar = self.random.pick(&self.scalars);
        let ty = match op {
            Op::SubgroupAny | Op::SubgroupAll => Type::BOOL,
            Op::SubgroupMin | Op::SubgroupMax | Op::SubgroupShuffle if scalar.bits() == 32 => {
                Type::Vector(scalar, self.lane_count())
            }
            _ => Type::Vector(Scalar::U32, self.lane_count()),
        };
        let varying = Expr::leaf(Type::U32, Kind::Invocation).with_number(Op::And, 1);
        let args = vec![
            varying.converted(Scalar::Bool),
            self.expr(&ty, 1),
            self.expr(&ty, 1),
        ];
        let operand = self.declare(
            Expr::op(Op::Conditional, ty.clone(), args),
            Space::Fixed,
            block,
        );
        let value = Expr::op(op, ty, vec![self.program.read(operand)]);
        self.declare(value, Space::Local, block);
    }

    /// Reads the neighbour's element of a variable in workgroup memory.
    fn exchange(&mut self, var: Var, block: &mut Block) {
        let mut value = Expr::leaf(self.program[var].ty.clone(), Kind::Neighbour(var));
        while !value.ty.is_plain() && self.random.percent(60) {
            value = self.descend(value, true);
        }
        block.push(Stmt::Barrier);
        self.declare(value, Space::Local, block);
        block.push(Stmt::Barrier);
    }

    pub(super) fn stmt(&mut self, block: &mut Block, context: Context<'_>) {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = context.depth < DEPTH && self.budget > 0;
        let inner = Context {
            depth: context.depth + 1,
            ..context
        };
        let stmt = match self.random.below(100) {
            0..14 if may_nest && self.may(Form::If) => {
                let (condition, yes) = (self.expr(&Type::BOOL, 2), self.block(inner, 35));
                let no = self.random.percent(50).then(|| self.block(inner, 20));
                Stmt::If(condition, yes, no.unwrap_or_default())
            }
            14..27 if may_nest && self.may(Form::Loop) => self.repetition(inner),
            27..36 if may_nest && self.may(Form::Switch) => self.switch(inner),
            36..50 if !self.program.functions.is_empty() => return self.call(block),
            50..58 if !self.counters.is_empty() => {
                let counter = self.random.pick(&self.counters);
                Stmt::Atomic(counter, self.expr(&self.program[counter].ty.clone(), 2))
            }
            58..68 if let Some(jump) = self.jump(context) => {
                Stmt::If(self.expr(&Type::BOOL, 2), vec![jump], Vec::new())
            }
            roll if roll % 5 < 3
                && let Some(assignment) = self.assignment() =>
            {
                assignment
            }
            _ => return self.declare_any(block),
        };
        block.push(stmt);
    }

    /// `jumps` is the chance that it ends with one.
    fn block(&mut self, context: Context<'_>, jumps: usize) -> Block {
        let (start, mut block) = (self.scope.len(), Vec::new());
        for _ in 0..self.random.between(1, 3).min(self.budget.max(1)) {
            self.stmt(&mut block, context);
        }
        self.observe_from(start, &mut block);
        if self.random.percent(jumps) {
            block.extend(self.jump(context));
        }
        self.scope.truncate(start);
        block
    }

    fn jump(&mut self, context: Context<'_>) -> Option<Stmt> {
        let mut forms = Vec::new();
        forms.extend(context.may_break.then_some(Form::Break));
        forms.extend(context.may_continue.then_some(Form::Continue));
        forms.extend(context.may_return.then_some(Form::Return));
        forms.retain(|&it| self.may(it));
        Some(match self.random.pick_if_any(&forms)? {
            Form::Break => Stmt::Break,
            Form::Continue => Stmt::Continue,
            _ => Stmt::Return(context.returns.map(|it| self.expr(it, 1))),
        })
    }

    fn declare(&mut self, value: Expr, space: Space, block: &mut Block) -> Var {
        let var = self.variable(value.ty.clone(), space);
        self.scope.push(var);
        block.push(Stmt::Declare(var, value));
        var
    }

    pub(super) fn declare_any(&mut self, block: &mut Block) {
        let (ty, depth) = (self.any_type(), self.random.between(1, 3));
        let space = self
            .random
            .pick(&[Space::Local, Space::Local, Space::Fixed]);
        let value = self.expr(&ty, depth);
        self.declare(value, space, block);
    }

    fn assignment(&mut self) -> Option<Stmt> {
        use Space::{Local, Private, Reference, Storage, Workgroup};
        let vars =
            self.in_scope(|it| matches!(it, Local | Reference | Private | Storage | Workgroup));
        let mut place = self.program.read(self.random.pick_if_any(&vars)?);
        while !place.ty.is_scalar()
            && self
                .random
                .percent(if place.ty.is_plain() { 30 } else { 72 })
        {
            place = self.descend(place, true);
        }
        if let Type::Vector(_, lanes @ 2..) = place.ty
            && self.tries(Form::Swizzle, 30)
        {
            let count = self.random.between(2, lanes);
            place = place.swizzled(self.random.distinct(count, lanes).into());
        }
        let (ty, depth) = (place.ty.clone(), self.random.between(1, 3));
        for _ in 0..if ty.is_aggregate() { 0 } else { 3 } {
            let op = self.random.pick_if_any(&self.ops)?;
            if let Some([first, second]) = self.operand_types(op, &ty).as_deref()
                && *first == ty
            {
                let value = place.clone().with(op, self.expr(second, depth - 1));
                return Some(Stmt::Assign(place, self.guarded(value)));
            }
        }
        Some(Stmt::Assign(place, self.expr(&ty, depth)))
    }

    fn repetition(&mut self, context: Context<'_>) -> Stmt {
        use LoopForm::{DoWhile, Endless, For, Unrolled, While};
        let form = match self.tries(Form::Unroll, 20) {
            true => Unrolled,
            false => self.random.pick(&[For, For, While, DoWhile, Endless]),
        };
        let bound = match form == Unrolled || self.random.percent(50) {
            true => Expr::number(&Type::U32, self.random.between(1, 5) as i128),
            false => self.expr(&Type::U32, 1).with_number(Op::And, 3),
        };
        let counter = self.variable(Type::U32, Space::Fixed);
        self.scope.push(counter);
        let body = self.block(
            Context {
                may_break: true,
                may_continue: true,
                ..context
            },
            8,
        );
        self.scope.pop();
        Stmt::Loop {
            form,
            counter,
            bound,
            body,
        }
    }

    fn switch(&mut self, context: Context<'_>) -> Stmt {
        let ty = Type::from(self.random.pick(&[Scalar::U32, Scalar::I32]));
        let mask = self.random.pick(&[3, 3, 7]);
        let selector = self.expr(&ty, 1).with_number(Op::And, mask);
        let (mut labels, count) = (
            self.random.distinct(8, 4 + mask as usize / 2),
            self.random.between(1, 4),
        );
        let default = self.random.below(count);
        let context = Context {
            may_break: true,
            ..context
        };
        let case = |index| {
            // Each case must be left a label, or it would be a second default.
            let has_two = labels.len() > count - index && self.random.percent(30);
            let taken = if index == default {
                0
            } else {
                1 + usize::from(has_two)
            };
            Case {
                labels: labels.drain(..taken).map(|it| it as u32).collect(),
                body: self.block(context, 15),
                falls_through: index + 1 < count && self.tries(Form::FallThrough, 35),
            }
        };
        Stmt::Switch(selector, (0..count).map(case).collect())
    }

    fn call(&mut self, block: &mut Block) {
        let function = self.random.below(self.program.functions.len());
        let callee = &self.program.functions[function];
        let returns = callee.result.as_ref().map(|it| it.ty.clone());
        let mut args: Vec<Argument> = Vec::new();
        for parameter in callee.parameters.clone() {
            let ty = self.program[parameter].ty.clone();
            let (role, expr) = match self.program[parameter].space {
                Space::Reference => (Role::Place, self.lend(&ty, &args, block)),
                _ => (Role::Value, self.expr(&ty, 1)),
            };
            args.push(Argument { role, expr });
        }
        let result = returns.map(|it| self.variable(it, Space::Local));
        self.scope.extend(result);
        block.push(Stmt::Call {
            function,
            args,
            result,
        });
    }

    /// A place to pass by reference. It shares no variable with the others, so copying it in and
    /// out is the same as pointing to it.
    fn lend(&mut self, ty: &Type, others: &[Argument], block: &mut Block) -> Expr {
        let mut vars = self.in_scope(|it| matches!(it, Space::Local | Space::Reference));
        vars.retain(|&var| {
            !(others.iter()).any(|it| it.role == Role::Place && it.expr.root() == Some(var))
        });
        for _ in 0..2 * vars.len() {
            let mut place = self.program.read(self.random.pick(&vars));
            while place.ty != *ty && !place.ty.is_plain() {
                place = self.descend(place, true);
            }
            if place.ty == *ty {
                return place;
            }
        }
        let value = self.expr(ty, 1);
        let var = self.declare(value, Space::Local, block);
        self.program.read(var)
    }
}
