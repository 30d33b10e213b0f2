//! The stated limits of the device. Work past one is refused, never cut short.

/// The bytes of one buffer, image or variable.
pub(crate) const OBJECT_BYTES: u64 = 1 << 30;
/// The bytes of all the variables of one group: shared ones, and private ones for each invocation.
pub(crate) const GROUP_BYTES: u64 = 1 << 28;
pub(crate) const GROUP_INVOCATIONS: u64 = 4096;
pub(crate) const DISPATCH_INVOCATIONS: u64 = 1 << 28;
/// The loop iterations of one invocation, summed over all of its loops, unless the caller gives
/// another limit.
pub(crate) const STEPS: u32 = 1 << 24;
/// What an iteration counts for if it reads an atomic and leaves it as it was.
pub(crate) const STEPS_OF_A_WAIT: u32 = 16;
/// The variables and descriptors that one entry point uses.
pub(crate) const OBJECTS: usize = (1 << 15) - 1;
/// The instructions of an entry point, with calls inlined and vectors split.
pub(crate) const INSTRUCTIONS: usize = 1 << 21;
/// The scalars in one value.
pub(crate) const VALUE_SCALARS: usize = 1 << 17;
/// The depth of nested types, constants, calls and loops.
pub(crate) const NESTING: usize = 128;
/// The dispatches of a job. A draw counts for three.
pub(crate) const DISPATCHES: usize = u16::MAX as usize;
/// The words in the inputs of a stage, and those in its outputs.
pub(crate) const PORTS: usize = 1 << 10;
/// The words that all the vertices of a draw put out.
pub(crate) const VERTEX_WORDS: usize = 1 << 27;
/// The fragments of a draw, in whole quads.
pub(crate) const FRAGMENTS: usize = 1 << 27;
/// The groups that may wait for one another at once.
pub(crate) const RESIDENT_GROUPS: usize = 64;
/// The releases and acquires that the race detector keeps, for each class of memory.
pub(crate) const SYNCHRONIZATIONS: usize = 1 << 22;
/// The accesses to one memory that the race detector keeps one by one. A cell's first counts for 7.
pub(crate) const SUSPECTED_ACCESSES: usize = 1 << 25;
/// The bytes that a job prints.
pub(crate) const PRINTED_BYTES: usize = 1 << 24;
/// The instructions in the trace of one dispatch.
pub(crate) const TRACE_LINES: usize = 100_000;

/// Work that is past a limit.
#[derive(Debug)]
pub(crate) struct Exceeded {
    pub what: &'static str,
    pub limit: usize,
}

impl Exceeded {
    pub(crate) const INSTRUCTIONS: Self = Self {
        what: "the size of an entry point, with calls inlined",
        limit: INSTRUCTIONS,
    };
}
/// The calls that are listed with a place.
pub(crate) const CALLS_SHOWN: usize = 16;
