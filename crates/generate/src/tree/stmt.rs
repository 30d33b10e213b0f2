//! Statements.

use smallvec::{SmallVec, smallvec};

use super::{Expr, Var};

pub(crate) type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Declare(Var, Expr),
    /// A place, and its new value.
    Assign(Expr, Expr),
    /// Stores a scalar in a word of the results, which no other statement or invocation has.
    Emit {
        slot: usize,
        value: Expr,
        half: Half,
    },
    If(Expr, Block, Block),
    Loop {
        form: LoopForm,
        counter: Var,
        bound: Expr,
        body: Block,
    },
    Switch(Expr, Vec<Case>),
    Break,
    Continue,
    Return(Option<Expr>),
    /// It declares `result`. The places that it passes by reference are in different local variables.
    Call {
        function: usize,
        args: Vec<Argument>,
        result: Option<Var>,
    },
    /// The counter's space says which operation it is. The old value is not used.
    Atomic(Var, Expr),
    /// Only in the entry point, and in its loops that have a literal bound.
    Barrier,
}

/// Which word of a 64-bit integer is emitted. Any other scalar has only a lower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Lower,
    Upper,
}

/// In a `for` loop the counter goes up after the body, and in the others before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopForm {
    For,
    /// A `for` loop that asks to be unrolled, where a language can ask.
    Unrolled,
    While,
    DoWhile,
    /// It has no condition, and starts with an `if` that breaks.
    Endless,
}

impl LoopForm {
    pub(crate) fn is_for(self) -> bool {
        matches!(self, Self::For | Self::Unrolled)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// The one case that has none is the default.
    pub(crate) labels: Vec<u32>,
    pub(crate) body: Block,
    pub(crate) falls_through: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub(crate) role: Role,
    pub(crate) expr: Expr,
}

/// What a statement does with an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Value,
    Place,
}

/// The bodies of the methods that differ only in `mut`.
macro_rules! exprs {
    ($stmt:expr, $iter:ident $(, $mut:tt)?) => {
        match $stmt {
            Stmt::Declare(_, it)
            | Stmt::Emit { value: it, .. }
            | Stmt::If(it, ..)
            | Stmt::Loop { bound: it, .. }
            | Stmt::Switch(it, _)
            | Stmt::Return(Some(it))
            | Stmt::Atomic(_, it) => smallvec![(Role::Value, it)],
            Stmt::Assign(place, value) => smallvec![(Role::Place, place), (Role::Value, value)],
            Stmt::Call { args, .. } => args.$iter().map(|it| (it.role, &$($mut)? it.expr)).collect(),
            Stmt::Break | Stmt::Continue | Stmt::Return(None) | Stmt::Barrier => smallvec![],
        }
    };
}

macro_rules! blocks {
    ($stmt:expr, $iter:ident $(, $mut:tt)?) => {
        match $stmt {
            Stmt::If(_, yes, no) => smallvec![yes, no],
            Stmt::Loop { body, .. } => smallvec![body],
            Stmt::Switch(_, cases) => cases.$iter().map(|it| &$($mut)? it.body).collect(),
            _ => smallvec![],
        }
    };
}

impl Stmt {
    pub(crate) fn emit(value: Expr) -> Self {
        let (slot, half) = (0, Half::Lower);
        Self::Emit { slot, value, half }
    }

    /// One statement for each word of a scalar.
    pub(crate) fn emit_words(value: Expr) -> impl Iterator<Item = Self> {
        let upper = value.ty.scalar().is_long().then(|| Self::Emit {
            slot: 0,
            value: value.clone(),
            half: Half::Upper,
        });
        upper.into_iter().chain([Self::emit(value)])
    }

    /// Its own, and not those of the statements in it.
    pub(crate) fn exprs(&self) -> SmallVec<[(Role, &Expr); 2]> {
        exprs!(self, iter)
    }

    pub(crate) fn exprs_mut(&mut self) -> SmallVec<[(Role, &mut Expr); 2]> {
        exprs!(self, iter_mut, mut)
    }

    pub(crate) fn blocks(&self) -> SmallVec<[&Block; 2]> {
        blocks!(self, iter)
    }

    pub(crate) fn blocks_mut(&mut self) -> SmallVec<[&mut Block; 2]> {
        blocks!(self, iter_mut, mut)
    }

    pub(crate) fn declared(&self) -> Option<Var> {
        match self {
            Self::Declare(var, _) | Self::Loop { counter: var, .. } => Some(*var),
            Self::Call { result, .. } => *result,
            _ => None,
        }
    }

    /// Itself, and then the statements in it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        (self.blocks().into_iter().flatten()).for_each(|it| it.walk(visit));
    }

    pub(crate) fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        (self.blocks_mut().into_iter().flatten()).for_each(|it| it.walk_mut(visit));
    }

    /// Whether it, or a statement in it, is of some sort.
    pub(crate) fn has(&self, is_of_sort: impl Fn(&Self) -> bool) -> bool {
        let mut is_found = false;
        self.walk(&mut |it| is_found |= is_of_sort(it));
        is_found
    }
}
