//! What a shader takes, whatever it was compiled to.

use pipeline::job::Register;
use pipeline::scalar::{Class, Scalar};

use crate::signature::Signature;

pub(crate) const WORD: Scalar = Scalar::new(Class::Unsigned, 4);
pub(crate) const FLOAT: Scalar = Scalar::new(Class::Float, 4);
/// The elements of an array of descriptors that has no stated length.
pub(crate) const OPEN_ARRAY: u32 = 4;

#[derive(Debug, Default)]
pub(crate) struct Interface {
    pub(crate) resources: Vec<Resource>,
    pub(crate) push_constants: Option<(String, Layout)>,
    /// A kernel need not declare one.
    pub(crate) group_size: Option<[u32; 3]>,
    /// The shader asks how long its resources are, so it stays inside them however short they are.
    pub(crate) reads_sizes: bool,
    pub(crate) signature: Signature,
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) name: String,
    pub(crate) shape: Shape,
    pub(crate) is_writable: bool,
    /// It is a `ByteAddressBuffer`.
    pub(crate) is_raw: bool,
    /// The length of an array of descriptors, or 1.
    pub(crate) count: u32,
    pub(crate) places: Places,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    /// A set and a binding.
    pub(crate) vulkan: Option<(u32, u32)>,
    /// With the letter of its class.
    pub(crate) register: Option<(char, Register)>,
    pub(crate) argument: Option<u32>,
    /// It has a counter, which SPIR-V has at this binding of the same set.
    pub(crate) counter: Option<Option<u32>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// Values that all invocations share: a constant buffer, or a kernel's argument by value.
    Parameters(Layout),
    Buffer(Layout),
    Texels(Texel),
    Image {
        texel: Texel,
        image: Image,
        is_combined: bool,
    },
    Sampler,
    /// An acceleration structure.
    Scene,
    /// A kernel's local memory, of elements of this many bytes.
    Local(u32),
}

/// The numbers of a buffer: some at fixed places, and then any number of equal elements.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) head: Vec<Field>,
    pub(crate) head_size: u32,
    pub(crate) element: Vec<Field>,
    /// 0 if there are no elements.
    pub(crate) stride: u32,
    /// The names of the members, for the test's reader.
    pub(crate) members: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(crate) offset: u32,
    pub(crate) scalar: Scalar,
    /// Its row and column, if it is part of a matrix.
    pub(crate) cell: Option<[u32; 2]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Texel {
    /// The pipeline's name for it.
    pub(crate) format: String,
    pub(crate) scalar: Scalar,
    pub(crate) channels: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Image {
    /// From 1 to 3.
    pub(crate) axes: usize,
    pub(crate) is_cube: bool,
    pub(crate) is_array: bool,
    pub(crate) is_multisampled: bool,
}

/// The pipeline's `Format` for plain numbers.
pub(crate) fn format_of(scalar: Scalar) -> String {
    let class = match scalar.class {
        Class::Float => "Float",
        Class::Signed => "Int",
        Class::Unsigned => "UInt",
        Class::Hex => "Hex",
    };
    format!("{class}{}", 8 * scalar.size)
}

impl Texel {
    pub(crate) fn of(scalar: Scalar, channels: u32) -> Self {
        Self {
            format: format_of(scalar),
            scalar,
            channels,
        }
    }
}

impl Layout {
    /// Words, where only the size of an element or of the whole is known.
    pub(crate) fn of_words(head_size: u32, stride: u32) -> Self {
        let words = |size: u32| {
            let scalar = if size.is_multiple_of(4) {
                WORD
            } else {
                Scalar::new(Class::Unsigned, 2)
            };
            (0..size)
                .step_by(scalar.size)
                .map(|offset| Field {
                    offset,
                    scalar,
                    cell: None,
                })
                .collect()
        };
        Self {
            head: words(head_size),
            head_size,
            element: words(stride),
            stride,
            members: Vec::new(),
        }
    }

    /// The one kind of number that it has, if it has only one.
    pub(crate) fn only_scalar(&self) -> Option<Scalar> {
        let mut scalars = self.head.iter().chain(&self.element).map(|it| it.scalar);
        let first = scalars.next().unwrap_or(WORD);
        scalars.all(|it| it == first).then_some(first)
    }

    pub(crate) fn size(&self, length: u32) -> u64 {
        u64::from(self.head_size) + u64::from(self.stride) * u64::from(length)
    }
}

impl Resource {
    /// Whether a test may choose its length.
    pub(crate) fn is_sized_by_test(&self) -> bool {
        match &self.shape {
            Shape::Buffer(layout) => layout.stride > 0,
            Shape::Texels(_) | Shape::Image { .. } | Shape::Local(_) => true,
            Shape::Parameters(_) | Shape::Sampler | Shape::Scene => false,
        }
    }
}
