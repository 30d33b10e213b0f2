//! The largest pipeline that is accepted. Anything past a limit is refused before it is built.

/// The bytes of all resources together: room for two 4096 x 4096 images of four floats, and little
/// enough to be reached, and refused, within 1 GB of memory.
pub const RESOURCE_BYTES: u64 = 640 << 20;
/// The elements of one array of descriptors.
pub const ARRAY_SIZE: u32 = 1 << 16;
/// The buffers and images of a pipeline, counting each element of an array.
pub const RESOURCES: usize = 1 << 18;
/// The dispatches, draws, clears, copies and checks of a pipeline.
pub const STEPS: usize = 1 << 16;
/// The descriptors that all dispatches together bind.
pub const DESCRIPTORS: usize = 1 << 22;
/// The bytes that are read back, counting a resource each time that it is read.
pub const READ_BYTES: u64 = 2 * RESOURCE_BYTES;
/// The bytes of push constants.
pub const PUSH_CONSTANT_BYTES: usize = 1 << 12;
/// The width and the height of a render target.
pub const TARGET_SIDE: u32 = 1 << 14;
pub const COLOUR_TARGETS: usize = 8;
/// The vertices or indices of one draw, over all its instances.
pub const VERTICES: u64 = 1 << 22;
/// The vertex attributes of one draw.
pub const ATTRIBUTES: usize = 32;
/// The triangles, boxes and instances of all acceleration structures. A BLAS counts once for itself,
/// and once for each TLAS that has it.
pub const PRIMITIVES: usize = 1 << 22;
/// The groups of an indirect dispatch along each axis, which is what every device allows.
pub const INDIRECT_GROUPS: u32 = 65_535;
/// How deeply YAML lists and mappings nest.
pub const NESTING: usize = 32;
/// The YAML nodes that anchors and aliases copy. A long text counts once for each 64 bytes.
pub const ALIASED_NODES: usize = 1 << 20;
