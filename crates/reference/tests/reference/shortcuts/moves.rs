//! Writes random shaders that move vectors, structs and matrices between memories, at indices that have the
//! patterns which the machine looks for. Some have undefined behaviour.

use fastrand::Rng;

/// The elements of each array. There are as many invocations or fewer.
pub(super) const ELEMENTS: u32 = 512;
/// The words of the largest element.
pub(super) const MOST_WORDS: u32 = 8;

/// The type of an element, its stride, and the decorations that it needs.
const TYPES: [(&str, u32, &str); 8] = [
    ("OpTypeStruct %u32", 4, "OpMemberDecorate %T 0 Offset 0"),
    ("OpTypeVector %u32 2", 8, ""),
    ("OpTypeVector %u32 3", 12, ""),
    ("OpTypeVector %u32 4", 16, ""),
    ("OpTypeVector %u16 2", 4, ""),
    ("OpTypeVector %u16 4", 8, ""),
    (
        "OpTypeStruct %matrix",
        32,
        "OpMemberDecorate %T 0 Offset 0\nOpMemberDecorate %T 0 RowMajor\nOpMemberDecorate %T 0 MatrixStride 8",
    ),
    (
        "OpTypeStruct %f32x4 %f32x4",
        32,
        "OpMemberDecorate %T 0 Offset 0\nOpMemberDecorate %T 1 Offset 16",
    ),
];

/// An index from `%own`, which is the invocation's place in its memory, as an operation and an operand.
const INDICES: [(&str, u32); 7] = [
    ("IAdd", 0),
    ("IAdd", 1),
    ("BitwiseXor", 5),
    ("BitwiseXor", 8),
    ("UDiv", 8),
    ("UMod", 7),
    ("BitwiseAnd", 0),
];

/// A step of a shader, which updates `%held`. `#` is its number.
fn step(random: &mut Rng, dares: bool) -> String {
    let (array, pointer, own) = [
        ("%input %c0", "%p_buffer", "%id"),
        ("%output %c0", "%p_buffer", "%id"),
        ("%tile", "%p_shared", "%local"),
        ("%table", "%p_own", "%slot"),
    ][random.usize(..4)];
    let stores = array != "%input %c0" && random.bool();
    let is_free = dares || !stores && array != "%output %c0";
    let (op, operand) = INDICES[random.usize(..if is_free { INDICES.len() } else { 1 })];
    let access = match stores {
        true => "OpCopyMemory %at# %held",
        false => "OpCopyMemory %held %at#",
    };
    let barrier = match dares && random.bool() {
        true => "",
        false => "OpControlBarrier %c2 %c2 %order",
    };
    // All lanes, most of them, a few, or the first of a group.
    let (modulus, bound) = [(1, 1), (1, 1), (3, 2), (16, 1), (512, 40)][random.usize(..5)];
    let within = match own {
        "%local" if !dares => "%size",
        "%slot" if !dares => "%c6",
        _ => "%c512",
    };
    format!(
        "%rest# = OpUMod %u32 %local %c{modulus}
        %takes# = OpULessThan %bool %rest# %c{bound}
        OpSelectionMerge %end# None
        OpBranchConditional %takes# %then# %end#
        %then# = OpLabel
        %moved# = Op{op} %u32 {own} %c{operand}
        %index# = OpUMod %u32 %moved# {within}
        %at# = OpAccessChain {pointer} {array} %index#
        {access}
        OpBranch %end#
        %end# = OpLabel
        {barrier}\n"
    )
}

pub(super) fn shader(random: &mut Rng, size: u32) -> String {
    let (element, stride, decorations) = TYPES[random.usize(..TYPES.len())];
    let care = random.choice([4, 1000]).unwrap();
    let steps = String::from_iter((0..random.u32(2..8)).map(|number| {
        let dares = random.u32(..care) == 0;
        step(random, dares).replace('#', &number.to_string())
    }));
    let fills_tile = match random.u8(..4) {
        0 => "",
        _ => "OpCopyMemory %mine %held\nOpControlBarrier %c2 %c2 %order",
    };
    let table_start = if random.u8(..4) == 0 { "" } else { "%zeros" };
    let constants = [0, 1, 2, 3, 5, 6, 7, 8, 16, 40, 512];
    let constants = String::from_iter(constants.map(|n| format!("%c{n} = OpConstant %u32 {n}\n")));
    format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize {size} 1 1
        OpDecorate %local_index BuiltIn LocalInvocationIndex
        OpDecorate %global_id BuiltIn GlobalInvocationId
        {decorations}
        OpDecorate %elements ArrayStride {stride}
        OpDecorate %Buffer Block
        OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %output DescriptorSet 0
        OpDecorate %output Binding 0
        OpDecorate %input DescriptorSet 0
        OpDecorate %input Binding 1
        %void = OpTypeVoid
        %bool = OpTypeBool
        %u16 = OpTypeInt 16 0
        %u32 = OpTypeInt 32 0
        %f32 = OpTypeFloat 32
        %f32x4 = OpTypeVector %f32 4
        %matrix = OpTypeMatrix %f32x4 2
        %ids = OpTypeVector %u32 3
        %T = {element}
        {constants}
        %size = OpConstant %u32 {size}
        %order = OpConstant %u32 0x148
        %elements = OpTypeRuntimeArray %T
        %Buffer = OpTypeStruct %elements
        %Tile = OpTypeArray %T %size
        %Table = OpTypeArray %T %c6
        %zeros = OpConstantNull %Table
        %p_Buffer = OpTypePointer StorageBuffer %Buffer
        %p_buffer = OpTypePointer StorageBuffer %T
        %p_Tile = OpTypePointer Workgroup %Tile
        %p_shared = OpTypePointer Workgroup %T
        %p_Table = OpTypePointer Function %Table
        %p_own = OpTypePointer Function %T
        %p_index = OpTypePointer Input %u32
        %p_ids = OpTypePointer Input %ids
        %output = OpVariable %p_Buffer StorageBuffer
        %input = OpVariable %p_Buffer StorageBuffer
        %tile = OpVariable %p_Tile Workgroup
        %local_index = OpVariable %p_index Input
        %global_id = OpVariable %p_ids Input
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %held = OpVariable %p_own Function
        %table = OpVariable %p_Table Function {table_start}
        %local = OpLoad %u32 %local_index
        %global = OpLoad %ids %global_id
        %id = OpCompositeExtract %u32 %global 0
        %slot = OpUMod %u32 %id %c6
        %mine = OpAccessChain %p_shared %tile %local
        %first = OpAccessChain %p_buffer %input %c0 %id
        OpCopyMemory %held %first
        {fills_tile}
        {steps}
        %last = OpAccessChain %p_buffer %output %c0 %id
        OpCopyMemory %last %held
        OpReturn
        OpFunctionEnd"#
    )
}
