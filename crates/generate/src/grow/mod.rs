//! Grows a random program. It is well typed, and has no race; what else is undefined is repaired later.

mod exprs;
mod random;
mod stmts;
mod types;

pub(crate) use random::Random;

use crate::feature::{Feature, Features, Form};
use crate::tree::{
    Expr, Function, Kind, Launch, Op, Program, Scalar, Space, Stmt, Type, Value, Var, Variable,
};
use stmts::Context;
use types::Purpose;

struct Grower<'a> {
    random: &'a mut Random,
    features: Features,
    ops: Vec<Op>,
    /// The numeric types that the program may use.
    scalars: Vec<Scalar>,
    /// The matrices, arrays and structs so far. They are used again, so that whole values get copied.
    composites: Vec<Type>,
    struct_count: usize,
    program: Program,
    /// The variables that an expression may name.
    scope: Vec<Var>,
    counters: Vec<Var>,
    /// How many more statements the current function is to have.
    budget: usize,
}

/// How many programs in a hundred may use a feature. What some language lacks is rarer.
fn share(feature: Feature) -> usize {
    match feature {
        Feature::Form(Form::Int8 | Form::Fragment) => 10,
        Feature::Form(Form::Half | Form::Double | Form::Int16) => 18,
        Feature::Form(Form::Atomic | Form::GroupAtomic | Form::Workgroup | Form::Uniform) => 22,
        Feature::Form(Form::Int64 | Form::Matrix | Form::Storage | Form::Input) => 30,
        Feature::Form(Form::Vector | Form::Break | Form::Continue | Form::Barrier) => 75,
        Feature::Op(Op::Product | Op::Transpose) => 80,
        // DXC's SPIR-V lacks `sign` of a 16- or 64-bit integer.
        Feature::Op(Op::ReverseBits | Op::MultiplyHigh | Op::Sign) => 12,
        Feature::Op(op) if op.is_subgroup() => 5,
        Feature::Op(_) => 40,
        Feature::Form(_) => 55,
    }
}

pub(crate) fn program(random: &mut Random) -> Program {
    let features = Features::from_iter(Feature::all().filter(|&it| random.percent(share(it))));
    let launch = match features.has(Form::Fragment) {
        true => Launch::Fragment,
        false => Launch::Compute {
            size: random.pick(&[1, 2, 2, 3, 4, 5]),
            groups: random.pick(&[1, 1, 1, 2]),
        },
    };
    let ops = features.iter().filter_map(|it| match it {
        Feature::Op(op) => Some(op),
        Feature::Form(_) => None,
    });
    let mut grower = Grower {
        random,
        features,
        ops: ops.collect(),
        scalars: types::scalars(features),
        composites: Vec::new(),
        struct_count: 0,
        program: Program {
            launch,
            row_major: features.has(Form::RowMajor),
            variables: Vec::new(),
            functions: Vec::new(),
            slots: 0,
            expr_count: 0,
        },
        scope: Vec::new(),
        counters: Vec::new(),
        budget: 0,
    };
    grower.globals();
    if features.has(Form::Call) {
        for _ in 0..grower.random.between(1, 3) {
            grower.function();
        }
    }
    grower.entry();
    grower.program
}

impl Grower<'_> {
    fn may(&self, form: Form) -> bool {
        self.features.has(form)
    }

    /// Whether to use a feature here.
    fn tries(&mut self, form: Form, chance: usize) -> bool {
        self.may(form) && self.random.percent(chance)
    }

    fn is_compute(&self) -> bool {
        self.program.launch != Launch::Fragment
    }

    /// It is not yet in scope.
    fn variable(&mut self, ty: Type, space: Space) -> Var {
        let initial = match space.is_global() && space != Space::Workgroup {
            true => self.value(&ty),
            false => Value::new(),
        };
        self.program.variables.push(Variable { ty, space, initial });
        Var(self.program.variables.len() - 1)
    }

    fn in_scope(&self, accepts: impl Fn(Space) -> bool) -> Vec<Var> {
        let all = self.scope.iter().copied();
        all.filter(|&it| accepts(self.program[it].space)).collect()
    }

    /// A fragment shader writes nothing that it reads, since the stores of its helpers are dropped.
    fn globals(&mut self) {
        for (form, space) in [
            (Form::Constant, Space::Constant),
            (Form::Constant, Space::Constant),
            (Form::Private, Space::Private),
            (Form::Input, Space::Input),
            (Form::Uniform, Space::Uniform),
            (Form::Storage, Space::Storage),
            (Form::Workgroup, Space::Workgroup),
        ] {
            let is_shared = matches!(space, Space::Storage | Space::Workgroup);
            if self.may(form) && (self.is_compute() || !is_shared) {
                let ty = match space {
                    Space::Uniform if self.random.percent(60) => self.structure(Purpose::Rows, 2),
                    _ if space.is_buffer() => self.structure(Purpose::Buffer, 2),
                    _ => self.any_type(),
                };
                let var = self.variable(ty, space);
                self.scope.push(var);
            }
        }
        for form in [Form::Atomic, Form::GroupAtomic] {
            if self.may(form) && self.is_compute() {
                let op = (self.random).pick(&[Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor]);
                let scalar = match op != Op::Add && self.random.percent(50) {
                    true => Scalar::I32,
                    false => Scalar::U32,
                };
                let space = match form {
                    Form::Atomic => Space::Counter(op),
                    _ => Space::GroupCounter(op),
                };
                let counter = self.variable(scalar.into(), space);
                self.counters.push(counter);
            }
        }
    }

    fn function(&mut self) {
        let globals = self.scope.len();
        for _ in 0..self.random.between(1, 3) {
            let space = match self.tries(Form::Inout, 50) {
                true => Space::Reference,
                false => self.random.pick(&[Space::Local, Space::Fixed]),
            };
            let ty = self.any_type();
            let parameter = self.variable(ty, space);
            self.scope.push(parameter);
        }
        let parameters = self.scope[globals..].to_vec();
        // HLSL has no plain way to return an array.
        let returns = Some(self.any_type())
            .filter(|it| !matches!(it, Type::Array(..)) && self.random.percent(80));
        self.budget = self.random.between(1, 5);
        let context = Context::function(returns.as_ref());
        let mut body = Vec::new();
        while self.budget > 0 {
            self.stmt(&mut body, context);
        }
        self.observe_from(globals + parameters.len(), &mut body);
        let result = returns.map(|it| self.expr(&it, 2));
        self.scope.truncate(globals);
        self.add_function(Function {
            number: 0,
            parameters,
            body,
            result,
        });
    }

    fn add_function(&mut self, function: Function) {
        let number = self.program.functions.len();
        self.program.functions.push(Function { number, ..function });
    }

    fn entry(&mut self) {
        let mut body = Vec::new();
        for var in self.in_scope(|it| it == Space::Workgroup) {
            let place = self.program.read(var);
            self.scope.retain(|&it| it != var);
            let value = self.expr(&place.ty, 1);
            body.push(Stmt::Assign(place, value));
            self.scope.push(var);
        }
        self.budget = self.random.between(5, 16);
        self.declare_any(&mut body);
        while self.budget > 0 {
            self.uniform_stmt(&mut body);
        }
        self.observe_from(0, &mut body);
        for &counter in &self.counters {
            if let Space::GroupCounter(_) = self.program[counter].space {
                body.extend([Stmt::Barrier, Stmt::emit(self.program.read(counter))]);
            }
        }
        self.add_function(Function {
            body,
            ..Function::default()
        });
    }

    /// Emits scalars of the variables that came into scope from some point on.
    fn observe_from(&mut self, start: usize, block: &mut Vec<Stmt>) {
        let observed = self.scope[start..].to_vec();
        for var in observed {
            let Variable { ty, space, .. } = self.program[var].clone();
            if space.is_buffer() || space == Space::Constant {
                continue;
            }
            for lane in self
                .random
                .distinct(if ty.is_plain() { 3 } else { 5 }, ty.lanes())
            {
                let value = scalar_at(Expr::leaf(ty.clone(), Kind::Var(var)), lane);
                block.extend(Stmt::emit_words(value));
            }
        }
    }
}

fn scalar_at(whole: Expr, lane: usize) -> Expr {
    match (0..whole.ty.part_count()).rfind(|&it| whole.ty.start_of(it) <= lane) {
        Some(index) => {
            let start = whole.ty.start_of(index);
            scalar_at(whole.part(index), lane - start)
        }
        None => whole,
    }
}
