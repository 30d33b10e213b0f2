//! The things that a program may or may not use. The generator switches them on at random, and
//! those that are left in a reduced program tell one fault from another.

use std::fmt;
use std::str::FromStr;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::tree::{Expr, Kind, Launch, LoopForm, Op, Program, Role, Scalar, Space, Stmt, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Op(Op),
    Form(Form),
}

/// A feature that is no operator or builtin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Form {
    Int8,
    Int16,
    Int64,
    Half,
    Float,
    Double,
    Vector,
    Matrix,
    Array,
    Struct,
    Private,
    Constant,
    Workgroup,
    Storage,
    Input,
    Uniform,
    RowMajor,
    Atomic,
    GroupAtomic,
    Barrier,
    /// An operation whose operands are all constants.
    Folding,
    Swizzle,
    DynamicIndex,
    If,
    Loop,
    Unroll,
    Switch,
    FallThrough,
    Break,
    Continue,
    Return,
    Call,
    Inout,
    Fragment,
}

impl From<Op> for Feature {
    fn from(op: Op) -> Self {
        Self::Op(op)
    }
}

impl From<Form> for Feature {
    fn from(form: Form) -> Self {
        Self::Form(form)
    }
}

impl Feature {
    pub fn all() -> impl Iterator<Item = Self> {
        Form::iter().map(Self::Form).chain(Op::iter().map(Self::Op))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Op(op) => op.into(),
            Self::Form(form) => form.into(),
        }
    }

    fn bit(self) -> u128 {
        match self {
            Self::Op(op) => 1 << op as u8,
            Self::Form(form) => 1 << 127 >> form as u8,
        }
    }
}

/// A set of features. Its text is their names, with spaces between.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Features(u128);

impl Features {
    pub fn has(self, feature: impl Into<Feature>) -> bool {
        self.0 & feature.into().bit() != 0
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::all().filter(move |&it| self.has(it))
    }

    fn add(&mut self, feature: impl Into<Feature>) {
        self.0 |= feature.into().bit();
    }

    fn add_if(&mut self, holds: bool, form: Form) {
        if holds {
            self.add(form);
        }
    }

    pub(crate) fn of(program: &Program) -> Self {
        let mut all = Self::default();
        program.each_stmt(|it| all.0 |= Self::of_stmt(it, program).0);
        program.each_expr(|it| all.0 |= Self::of_expr(it, program).0 | Self::of_type(&it.ty).0);
        all.add_if(program.launch == Launch::Fragment, Form::Fragment);
        all.add_if(program.row_major && all.has(Form::Matrix), Form::RowMajor);
        all
    }

    pub(crate) fn of_type(ty: &Type) -> Self {
        let mut all = Self::default();
        ty.walk(&mut |ty| {
            match ty {
                Type::Vector(_, lanes) => all.add_if(*lanes > 1, Form::Vector),
                Type::Matrix { .. } => all.add(Form::Matrix),
                Type::Array(..) => all.add(Form::Array),
                Type::Struct(_) => all.add(Form::Struct),
            }
            match ty.scalar() {
                Scalar::Float(16) => all.add(Form::Half),
                Scalar::Float(32) => all.add(Form::Float),
                Scalar::Float(_) => all.add(Form::Double),
                integer => {
                    all.add_if(integer.bits() == 8, Form::Int8);
                    all.add_if(integer.bits() == 16, Form::Int16);
                    all.add_if(integer.bits() == 64, Form::Int64);
                }
            }
        });
        all
    }

    /// Those of the expression itself, and not of its type or its operands.
    pub(crate) fn of_expr(expr: &Expr, program: &Program) -> Self {
        let mut all = Self::default();
        match &expr.kind {
            Kind::Var(var) | Kind::Neighbour(var) => all = Self::of_space(program[*var].space),
            Kind::Index => all.add_if(expr.args[1].literal().is_none(), Form::DynamicIndex),
            Kind::Swizzle(lanes) => all.add_if(lanes.len() > 1, Form::Swizzle),
            Kind::Op(op) => {
                all.add(*op);
                all.add_if(is_constant(expr, program), Form::Folding);
            }
            _ => {}
        }
        all
    }

    /// Those of the statement itself, and not of what is in it.
    pub(crate) fn of_stmt(stmt: &Stmt, program: &Program) -> Self {
        let mut all = Self::default();
        match stmt {
            Stmt::If(..) => all.add(Form::If),
            Stmt::Loop { form, .. } => {
                all.add(Form::Loop);
                all.add_if(*form == LoopForm::Unrolled, Form::Unroll);
            }
            Stmt::Switch(_, cases) => {
                all.add(Form::Switch);
                all.add_if(cases.iter().any(|it| it.falls_through), Form::FallThrough);
            }
            Stmt::Break => all.add(Form::Break),
            Stmt::Continue => all.add(Form::Continue),
            Stmt::Return(_) => all.add(Form::Return),
            Stmt::Call { args, .. } => {
                all.add(Form::Call);
                all.add_if(args.iter().any(|it| it.role == Role::Place), Form::Inout);
            }
            Stmt::Atomic(counter, _) => all = Self::of_space(program[*counter].space),
            Stmt::Barrier => all.add(Form::Barrier),
            Stmt::Declare(..) | Stmt::Assign(..) | Stmt::Emit { .. } => {}
        }
        all
    }

    fn of_space(space: Space) -> Self {
        Self::from_iter([Feature::Form(match space {
            Space::Local | Space::Fixed | Space::Reference => return Self::default(),
            Space::Private => Form::Private,
            Space::Constant => Form::Constant,
            Space::Workgroup => Form::Workgroup,
            Space::Storage => Form::Storage,
            Space::Input => Form::Input,
            Space::Uniform => Form::Uniform,
            Space::Counter(_) => Form::Atomic,
            Space::GroupCounter(_) => Form::GroupAtomic,
        })])
    }
}

pub(crate) fn is_constant(expr: &Expr, program: &Program) -> bool {
    match &expr.kind {
        Kind::Var(var) => program[*var].space == Space::Constant,
        Kind::Opaque(_) | Kind::Invocation | Kind::Neighbour(_) => false,
        _ => expr.args.iter().all(|it| is_constant(it, program)),
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<T: IntoIterator<Item = Feature>>(features: T) -> Self {
        Self(features.into_iter().fold(0, |all, it| all | it.bit()))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(Feature::name)).join(" "))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no feature `{0}`")]
pub struct UnknownFeature(String);

impl FromStr for Features {
    type Err = UnknownFeature;

    fn from_str(text: &str) -> Result<Self, UnknownFeature> {
        let find = |name| Feature::all().find(|it| it.name() == name);
        (text.split_whitespace())
            .map(|name| find(name).ok_or_else(|| UnknownFeature(name.into())))
            .collect()
    }
}
