//! The typed tree, which is the same for every language.

mod expr;
mod stmt;
mod types;

pub use expr::Op;
pub(crate) use expr::{Expr, Kind};
pub(crate) use stmt::{Argument, Block, Case, Half, LoopForm, Role, Stmt};
pub(crate) use types::{Scalar, Struct, Type, Value};

#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub(crate) launch: Launch,
    /// Whether matrices in buffers lie the other way from each language's default, where it can say so.
    pub(crate) row_major: bool,
    /// No function is recursive, so each local variable is here once too. Some may be unused.
    pub(crate) variables: Vec<Variable>,
    /// Each calls only those before it, and the last is the entry point.
    pub(crate) functions: Vec<Function>,
    /// How many words of the results each invocation has.
    pub(crate) slots: usize,
    pub(crate) expr_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launch {
    Compute {
        size: usize,
        groups: usize,
    },
    /// One row of two pixels.
    Fragment,
}

impl Launch {
    pub(crate) const SINGLE: Self = Self::Compute { size: 1, groups: 1 };

    pub(crate) fn group_size(self) -> usize {
        match self {
            Self::Compute { size, .. } => size,
            Self::Fragment => 1,
        }
    }

    pub(crate) fn invocations(self) -> usize {
        match self {
            Self::Compute { size, groups } => size * groups,
            Self::Fragment => 2,
        }
    }
}

/// An index into [`Program::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Var(pub(crate) usize);

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) ty: Type,
    pub(crate) space: Space,
    /// Empty for a variable that a statement gives its first value.
    pub(crate) initial: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Local,
    /// A local variable that is never assigned to.
    Fixed,
    /// A parameter that is `inout`, or a pointer.
    Reference,
    Private,
    Constant,
    /// Each invocation has an element of an array in workgroup memory.
    Workgroup,
    /// Each invocation has an element of a buffer, which is compared at the end.
    Storage,
    /// A storage buffer that is only read.
    Input,
    Uniform,
    /// An integer in a buffer, which all invocations change by one atomic operation.
    Counter(Op),
    /// The same in workgroup memory.
    GroupCounter(Op),
}

impl Space {
    pub(crate) fn is_global(self) -> bool {
        !matches!(self, Self::Local | Self::Fixed | Self::Reference)
    }

    pub(crate) fn is_buffer(self) -> bool {
        matches!(
            self,
            Self::Storage | Self::Input | Self::Uniform | Self::Counter(_)
        )
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    /// What calls know it by.
    pub(crate) number: usize,
    pub(crate) parameters: Vec<Var>,
    pub(crate) body: Block,
    /// What it returns if it gets to its end.
    pub(crate) result: Option<Expr>,
}

impl std::ops::Index<Var> for Program {
    type Output = Variable;

    fn index(&self, var: Var) -> &Variable {
        &self.variables[var.0]
    }
}

impl Program {
    pub(crate) fn read(&self, var: Var) -> Expr {
        Expr::leaf(self[var].ty.clone(), Kind::Var(var))
    }

    pub(crate) fn function(&self, number: usize) -> &Function {
        let found = self.functions.iter().find(|it| it.number == number);
        found.expect("a function that is called is kept")
    }

    pub(crate) fn entry(&self) -> &Function {
        self.functions.last().expect("the entry point is kept")
    }

    pub(crate) fn each_stmt<'a>(&'a self, mut visit: impl FnMut(&'a Stmt)) {
        (self.functions.iter().flat_map(|it| &it.body)).for_each(|it| it.walk(&mut visit));
    }

    pub(crate) fn each_stmt_mut(&mut self, mut visit: impl FnMut(&mut Stmt)) {
        let stmts = self.functions.iter_mut().flat_map(|it| &mut it.body);
        stmts.for_each(|it| it.walk_mut(&mut visit));
    }

    /// Each expression that is no operand.
    pub(crate) fn each_root<'a>(&'a self, mut visit: impl FnMut(Role, &'a Expr)) {
        self.each_stmt(|stmt| {
            stmt.exprs()
                .into_iter()
                .for_each(|(role, it)| visit(role, it))
        });
        (self.functions.iter().flat_map(|it| &it.result)).for_each(|it| visit(Role::Value, it));
    }

    pub(crate) fn each_expr<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        self.each_root(|_, root| root.walk(&mut visit));
    }

    /// Operands come before what they are operands of.
    pub(crate) fn each_expr_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        self.each_stmt_mut(|stmt| {
            (stmt.exprs_mut().into_iter()).for_each(|(_, it)| it.walk_mut(&mut visit));
        });
        let results = self.functions.iter_mut().flat_map(|it| &mut it.result);
        results.for_each(|it| it.walk_mut(&mut visit));
    }

    /// The local variables and parameters that are declared.
    pub(crate) fn locals(&self) -> Vec<Var> {
        let parameters = self.functions.iter().flat_map(|it| &it.parameters);
        let mut locals = Vec::from_iter(parameters.copied());
        self.each_stmt(|it| locals.extend(it.declared()));
        locals
    }

    /// The global variables that are used, in order.
    pub(crate) fn globals(&self) -> Vec<Var> {
        let mut used = Vec::new();
        self.each_expr(|it| used.extend(it.var()));
        self.each_stmt(|it| {
            if let Stmt::Atomic(counter, _) = it {
                used.push(*counter);
            }
        });
        used.retain(|&it| self[it].space.is_global());
        used.sort_unstable();
        used.dedup();
        used
    }

    pub(crate) fn drop_uncalled(&mut self) {
        let mut called = vec![self.entry().number];
        for function in self.functions.iter().rev() {
            let is_called = called.contains(&function.number);
            for stmt in function.body.iter().filter(|_| is_called) {
                stmt.walk(&mut |it| {
                    if let Stmt::Call { function, .. } = it {
                        called.push(*function);
                    }
                });
            }
        }
        self.functions.retain(|it| called.contains(&it.number));
    }

    /// Drops the functions that nothing calls, and numbers the expressions and the results.
    pub(crate) fn tidy(&mut self) {
        self.drop_uncalled();
        let (mut slots, mut exprs) = (0, 0);
        self.each_stmt_mut(|it| {
            if let Stmt::Emit { slot, value, half } = it {
                (*slot, slots) = (slots, slots + 1);
                // An edit may have changed its type.
                if !value.ty.scalar().is_long() {
                    *half = Half::Lower;
                }
            }
        });
        self.each_expr_mut(|it| (it.id, exprs) = (exprs, exprs + 1));
        (self.slots, self.expr_count) = (slots, exprs);
    }
}
