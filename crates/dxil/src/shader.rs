//! What a module's `dx.*` metadata says: the shader model, entry points and resources.

use crate::module::{FunctionId, ValueId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shader {
    /// As in a profile: `cs`, `vs`, `lib` and so on.
    pub kind: String,
    /// The major and minor shader model.
    pub model: (u32, u32),
    pub entry_points: Vec<EntryPoint>,
    /// Of every class. A `dx.op.createHandle` names one by its class and `id`.
    pub resources: Vec<Resource>,
}

impl Shader {
    pub fn resource(&self, class: ResourceClass, id: u32) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|resource| resource.class == class && resource.id == id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub name: String,
    pub function: FunctionId,
    /// The module is a compute shader, or a library in which this entry point is one.
    pub is_compute: bool,
    pub threads: Option<[u32; 3]>,
    pub wave_size: Option<WaveSize>,
    /// The shader flags of DXIL.rst.
    pub flags: u64,
    pub inputs: Vec<Element>,
    pub outputs: Vec<Element>,
}

/// A part of a signature: one semantic, over one or more rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub id: u32,
    /// The semantic, without its index.
    pub name: String,
    pub component_type: ComponentType,
    pub kind: SemanticKind,
    /// The semantic's index in each row.
    pub indices: Vec<u32>,
    pub interpolation: InterpolationMode,
    pub columns: u32,
}

/// The system values of vertex and pixel shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemanticKind {
    Arbitrary,
    VertexId,
    InstanceId,
    Position,
    Layer,
    Viewport,
    ClipDistance,
    CullDistance,
    PrimitiveId,
    SampleIndex,
    IsFrontFace,
    Coverage,
    Target,
    Depth,
    DepthLessEqual,
    DepthGreaterEqual,
    StencilRef,
    Barycentrics,
    Other,
}

impl SemanticKind {
    pub fn from_code(code: u32) -> Self {
        match code {
            0 => Self::Arbitrary,
            1 => Self::VertexId,
            2 => Self::InstanceId,
            3 => Self::Position,
            4 => Self::Layer,
            5 => Self::Viewport,
            6 => Self::ClipDistance,
            7 => Self::CullDistance,
            10 => Self::PrimitiveId,
            12 => Self::SampleIndex,
            13 => Self::IsFrontFace,
            14 => Self::Coverage,
            16 => Self::Target,
            17 => Self::Depth,
            18 => Self::DepthLessEqual,
            19 => Self::DepthGreaterEqual,
            20 => Self::StencilRef,
            28 => Self::Barycentrics,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterpolationMode {
    Undefined,
    Constant,
    Linear,
    LinearCentroid,
    NoPerspective,
    NoPerspectiveCentroid,
    LinearSample,
    NoPerspectiveSample,
}

impl InterpolationMode {
    pub fn from_code(code: u32) -> Option<Self> {
        use InterpolationMode::*;
        let all = [
            Undefined,
            Constant,
            Linear,
            LinearCentroid,
            NoPerspective,
            NoPerspectiveCentroid,
            LinearSample,
            NoPerspectiveSample,
        ];
        all.get(code as usize).copied()
    }
}

impl EntryPoint {
    /// Whether `half` and `i16` have 16 bits. Otherwise they are minimum precisions.
    pub fn has_native_low_precision(&self) -> bool {
        self.flags & 1 << 23 != 0
    }

    /// Whether it has `[earlydepthstencil]`.
    pub fn tests_early(&self) -> bool {
        self.flags & 1 << 3 != 0
    }

    /// Whether it uses `ResourceDescriptorHeap` or `SamplerDescriptorHeap`.
    pub fn indexes_a_heap(&self) -> bool {
        self.flags & (1 << 30 | 1 << 31) != 0
    }
}

/// The wave sizes that an entry point allows. For a single size, `min` and `max` are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveSize {
    pub min: u32,
    pub max: u32,
    pub preferred: Option<u32>,
}

/// A range of registers that the shader declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub class: ResourceClass,
    pub id: u32,
    /// Often empty: DXC strips it.
    pub name: String,
    /// The global that stands for the resource in a library; an undefined pointer otherwise.
    pub symbol: Option<ValueId>,
    pub space: u32,
    pub lower_bound: u32,
    /// The number of registers. `u32::MAX` is unbounded.
    pub size: u32,
    pub kind: ResourceKind,
    /// Of a structured buffer.
    pub stride: Option<u32>,
    /// Of a texture or typed buffer.
    pub element_type: Option<ComponentType>,
    pub globally_coherent: bool,
    pub has_counter: bool,
    /// The size of a constant buffer.
    pub constant_bytes: u32,
    pub is_rasterizer_ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceClass {
    Srv,
    Uav,
    ConstantBuffer,
    Sampler,
}

impl ResourceClass {
    pub const ALL: [Self; 4] = [Self::Srv, Self::Uav, Self::ConstantBuffer, Self::Sampler];

    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get(code as usize).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    Texture1D,
    Texture2D,
    Texture2DMS,
    Texture3D,
    TextureCube,
    Texture1DArray,
    Texture2DArray,
    Texture2DMSArray,
    TextureCubeArray,
    TypedBuffer,
    RawBuffer,
    StructuredBuffer,
    CBuffer,
    Sampler,
    TBuffer,
    AccelerationStructure,
    FeedbackTexture2D,
    FeedbackTexture2DArray,
}

impl ResourceKind {
    /// From the number in metadata, or in the low byte of `dx.op.annotateHandle`'s properties.
    pub fn from_code(code: u32) -> Option<Self> {
        use ResourceKind::*;
        const ALL: [ResourceKind; 18] = [
            Texture1D,
            Texture2D,
            Texture2DMS,
            Texture3D,
            TextureCube,
            Texture1DArray,
            Texture2DArray,
            Texture2DMSArray,
            TextureCubeArray,
            TypedBuffer,
            RawBuffer,
            StructuredBuffer,
            CBuffer,
            Sampler,
            TBuffer,
            AccelerationStructure,
            FeedbackTexture2D,
            FeedbackTexture2DArray,
        ];
        ALL.get(code.checked_sub(1)? as usize).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComponentType {
    I1,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    SNormF16,
    UNormF16,
    SNormF32,
    UNormF32,
    SNormF64,
    UNormF64,
    PackedS8x32,
    PackedU8x32,
}

impl ComponentType {
    pub fn is_float(self) -> bool {
        (Self::F16 as u8..=Self::UNormF64 as u8).contains(&(self as u8))
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub fn from_code(code: u32) -> Option<Self> {
        use ComponentType::*;
        const ALL: [ComponentType; 18] = [
            I1,
            I16,
            U16,
            I32,
            U32,
            I64,
            U64,
            F16,
            F32,
            F64,
            SNormF16,
            UNormF16,
            SNormF32,
            UNormF32,
            SNormF64,
            UNormF64,
            PackedS8x32,
            PackedU8x32,
        ];
        ALL.get(code.checked_sub(1)? as usize).copied()
    }
}
