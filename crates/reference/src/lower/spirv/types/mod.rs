//! Types, and how their scalars lie in memory.

mod read;

use std::rc::Rc;

use numerics::texel::TexelFormat;
pub(super) use read::is_type;
use spirv::{Decoration, Dim, Op, StorageClass};

use crate::arithmetic::{Number, Width};
use crate::limits;
use crate::lower::recipe::Encoding;
use crate::lower::{Error, Result};

pub(super) struct Type {
    pub kind: Kind,
    /// What each scalar is, if all are alike.
    pub component: Option<(Number, Width)>,
    /// Its scalars are the bits of floats of this kind.
    pub encoding: Option<Encoding>,
    scalars: u64,
    pub size: u64,
    pub alignment: u32,
    depth: usize,
    /// It holds a boolean, which has no size that a module could lay it out by.
    has_bool: bool,
    /// The instruction of a type within it that the device lacks.
    unimplemented: Option<Op>,
}

pub(super) enum Kind {
    /// Void, a function, or another type that has no values.
    Void,
    Bool,
    Number,
    Vector(Rc<Type>, u32),
    Matrix(Rc<Type>, u32),
    Array {
        element: Rc<Type>,
        length: Option<u32>,
        stride: u32,
    },
    Struct {
        members: Vec<Member>,
        block: Option<Decoration>,
    },
    Pointer {
        storage: StorageClass,
        pointee: Option<u32>,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    Event,
    Scene,
    RayQuery,
    /// A value is the `length` elements that one lane holds.
    Cooperative {
        element: Rc<Type>,
        length: u32,
        /// Rows and columns.
        sizes: [u32; 2],
    },
}

pub(super) struct Member {
    pub ty: Rc<Type>,
    pub offset: u32,
    pub matrix: MatrixLayout,
    /// It, or some part of it, is decorated Coherent or Volatile.
    pub coherent: bool,
    pub restrict: bool,
    /// The number of scalars before it.
    pub first: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct MatrixLayout {
    /// Zero for columns that are packed tightly.
    pub stride: u32,
    pub row_major: bool,
}

#[derive(Clone, Copy)]
pub(super) struct ImageType {
    /// That of its Sampled Type. A kernel's image has none.
    pub number: Option<Number>,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub is_storage: bool,
    pub format: Option<TexelFormat>,
}

/// One scalar of a type in memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u32,
    /// Its width as a value, and in memory.
    pub width: Width,
    pub stored: Width,
}

impl Type {
    pub(super) fn void() -> Self {
        Self {
            kind: Kind::Void,
            component: None,
            encoding: None,
            scalars: 0,
            size: 0,
            alignment: 1,
            depth: 0,
            has_bool: false,
            unimplemented: None,
        }
    }

    fn scalar(kind: Kind, number: Number, width: Width, size: u32) -> Self {
        Self {
            has_bool: matches!(kind, Kind::Bool),
            kind,
            component: Some((number, width)),
            scalars: 1,
            size: size.into(),
            alignment: size,
            ..Self::void()
        }
    }

    pub(super) fn word() -> Self {
        Self::scalar(Kind::Number, Number::Unsigned, Width::WORD, 4)
    }

    /// Its values are the handles of the image and of the sampler.
    pub(super) fn sampled_image(image: ImageType) -> Self {
        Self {
            kind: Kind::SampledImage(image),
            scalars: 2,
            size: 8,
            ..Self::word()
        }
    }

    fn lacking(op: Op) -> Self {
        Self {
            unimplemented: Some(op),
            ..Self::void()
        }
    }

    fn repeating(kind: Kind, element: &Type, count: u32, size: u64) -> Self {
        Self {
            kind,
            scalars: element.scalars.saturating_mul(count.into()),
            size,
            depth: element.depth + 1,
            ..*element
        }
    }

    /// The number of scalars in a value.
    pub(super) fn count(&self) -> Result<usize> {
        self.check()?;
        let count = usize::try_from(self.scalars)
            .ok()
            .filter(|&count| count <= limits::VALUE_SCALARS);
        count.ok_or_else(|| {
            Error::limit("the number of scalars in one value", limits::VALUE_SCALARS)
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        self.unimplemented
            .map_or(Ok(()), |op| Err(Error::unimplemented(format!("this {op}"))))
    }

    pub(super) fn number(&self) -> Number {
        self.component
            .map_or(Number::Unsigned, |(number, _)| number)
    }

    pub(super) fn width(&self) -> Result<Width> {
        self.check()?;
        self.component
            .map(|(_, width)| width)
            .ok_or_else(|| Error::invalid("a scalar or a vector type is needed"))
    }

    /// Its values are handles.
    pub(super) fn is_opaque(&self) -> bool {
        matches!(
            self.kind,
            Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_) | Kind::Scene
        )
    }

    /// The type itself, or the element of its innermost array.
    pub(super) fn innermost(&self) -> &Self {
        match &self.kind {
            Kind::Array { element, .. } => element.innermost(),
            _ => self,
        }
    }

    /// Those of a structure. Any other type has none.
    pub(super) fn members(&self) -> &[Member] {
        match &self.kind {
            Kind::Struct { members, .. } => members,
            _ => &[],
        }
    }

    /// It is a descriptor's type, or an array of them.
    pub(super) fn holds_descriptors(&self) -> bool {
        self.innermost().is_opaque()
            || matches!(self.innermost().kind, Kind::Struct { block: Some(_), .. })
    }

    /// The type and the number of the elements of a vector, a matrix or an array.
    pub(super) fn elements(&self) -> Option<(&Rc<Type>, Option<u32>)> {
        match &self.kind {
            Kind::Vector(element, count)
            | Kind::Matrix(element, count)
            | Kind::Cooperative {
                element,
                length: count,
                ..
            } => Some((element, Some(*count))),
            Kind::Array {
                element, length, ..
            } => Some((element, *length)),
            _ => None,
        }
    }

    /// The distance between those elements.
    pub(super) fn stride(&self, matrix: MatrixLayout) -> u32 {
        match &self.kind {
            Kind::Array { stride, .. } => *stride,
            Kind::Matrix(column, _) if matrix.stride == 0 => column.size as u32,
            Kind::Matrix(column, _) if matrix.row_major => column.stride(MatrixLayout::default()),
            Kind::Matrix(..) => matrix.stride,
            Kind::Vector(..) if matrix.row_major && matrix.stride != 0 => matrix.stride,
            Kind::Vector(element, _) | Kind::Cooperative { element, .. } => element.size as u32,
            _ => 0,
        }
    }

    pub(super) fn leaves(&self, matrix: MatrixLayout) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::with_capacity(self.count()?);
        self.collect_leaves(0, matrix, &mut leaves);
        Ok(leaves)
    }

    fn collect_leaves(&self, offset: u32, matrix: MatrixLayout, leaves: &mut Vec<Leaf>) {
        match (&self.kind, self.elements(), self.component) {
            _ if self.scalars == 0 => {}
            (Kind::Struct { members, .. }, ..) => {
                members.iter().for_each(|member| {
                    member.ty.collect_leaves(
                        offset.saturating_add(member.offset),
                        member.matrix,
                        leaves,
                    )
                });
            }
            (_, Some((element, count)), _) => {
                let at =
                    |index: u32| offset.saturating_add(index.saturating_mul(self.stride(matrix)));
                (0..count.unwrap_or(0))
                    .for_each(|index| element.collect_leaves(at(index), matrix, leaves));
            }
            (_, _, Some((_, width))) => {
                let stored = Width(8 * (self.size / self.scalars) as u32);
                leaves.extend((0..self.scalars as u32).map(|n| Leaf {
                    offset: offset.saturating_add(n * stored.bytes()),
                    width,
                    stored,
                }));
            }
            _ => {}
        }
    }
}
