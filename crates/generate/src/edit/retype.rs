//! Changes a type throughout a program.

use std::rc::Rc;

use crate::tree::{Kind, Program, Scalar, Struct, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retype {
    /// The scalar becomes one of 32 bits.
    Usual(Scalar),
    DropMember {
        structure: usize,
        member: usize,
    },
}

impl Retype {
    /// Those that would change a program.
    pub(super) fn all(program: &Program) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |it| all.extend((!all.contains(&it)).then_some(it));
        program.each_expr(|expr| {
            expr.ty.walk(&mut |ty| match ty {
                Type::Struct(it) if it.members.len() > 1 => {
                    for member in (0..it.members.len()).rev() {
                        add(Self::DropMember {
                            structure: it.number,
                            member,
                        });
                    }
                }
                _ if ![1, 32].contains(&ty.scalar().bits()) => add(Self::Usual(ty.scalar())),
                _ => {}
            });
        });
        all
    }

    /// `None` if the program uses a member that is to go.
    pub(super) fn apply(self, program: &Program) -> Option<Program> {
        let (mut program, mut is_used) = (program.clone(), false);
        for variable in &mut program.variables {
            if !variable.initial.is_empty() {
                variable.initial = self.value(&variable.ty, &variable.initial);
            }
            variable.ty = self.ty(&variable.ty);
        }
        program.each_expr_mut(|expr| match &mut expr.kind {
            Kind::Literal(value) | Kind::Opaque(value) => *value = self.value(&expr.ty, value),
            Kind::Member(index) if let Some(dropped) = self.dropped(&expr.args[0].ty) => {
                is_used |= *index == dropped;
                *index -= usize::from(*index > dropped);
            }
            Kind::Construct if let Some(dropped) = self.dropped(&expr.ty) => {
                expr.args.remove(dropped);
            }
            _ => {}
        });
        program.each_expr_mut(|expr| expr.ty = self.ty(&expr.ty));
        (!is_used).then_some(program)
    }

    fn dropped(self, ty: &Type) -> Option<usize> {
        match (self, ty) {
            (Self::DropMember { structure, member }, Type::Struct(it)) => {
                (it.number == structure).then_some(member)
            }
            _ => None,
        }
    }

    fn scalar(self, scalar: Scalar) -> Scalar {
        match scalar {
            _ if self != Self::Usual(scalar) => scalar,
            Scalar::Signed(_) => Scalar::I32,
            Scalar::Float(_) => Scalar::F32,
            _ => Scalar::U32,
        }
    }

    fn ty(self, ty: &Type) -> Type {
        match *ty {
            Type::Vector(scalar, lanes) => Type::Vector(self.scalar(scalar), lanes),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } => Type::Matrix {
                scalar: self.scalar(scalar),
                columns,
                rows,
            },
            Type::Array(ref element, count) => Type::Array(Rc::new(self.ty(element)), count),
            Type::Struct(ref it) => {
                let mut members = Vec::from_iter(it.members.iter().map(|it| self.ty(it)));
                self.dropped(ty).map(|it| members.remove(it));
                Type::Struct(Rc::new(Struct {
                    number: it.number,
                    members,
                }))
            }
        }
    }

    fn value(self, ty: &Type, value: &[u64]) -> Value {
        let scalar = ty.scalar();
        match ty.is_aggregate() {
            true => (ty.split(value).enumerate())
                .filter(|(at, _)| Some(*at) != self.dropped(ty))
                .flat_map(|(_, (part, share))| self.value(&part, share))
                .collect(),
            false if scalar.is_float() => value.into(),
            false => (value
                .iter()
                .map(|&it| self.scalar(scalar).lane(scalar.integer(it))))
            .collect(),
        }
    }
}
