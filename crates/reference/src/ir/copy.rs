//! The record of a group's asynchronous copies. Ordinary loads and stores move the bytes.

use super::{Register, Role};

/// An event is a number other than zero. One invocation does each step but `Access` for its group.
#[derive(Clone, Debug)]
pub(crate) enum CopyStep {
    /// From here until its event is released, a copy is in flight.
    Start {
        event: Register,
        count: Register,
        /// The bytes of one element.
        size: u32,
        target: Strided,
        source: Strided,
    },
    /// Reports an event that is neither zero nor in flight.
    Name(Register),
    /// Ends the copies of an event.
    Release(Register),
    /// Reports an access that a copy in flight races with.
    Access {
        object: Register,
        offset: Register,
        displacement: u32,
        size: u32,
        writes: bool,
    },
    /// Reports any copy that is in flight.
    End,
}

/// The elements at one end of a copy.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strided {
    pub object: Register,
    pub offset: Register,
    /// In elements.
    pub stride: Register,
}

impl CopyStep {
    pub(crate) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        let mut read = |register: &mut Register| visit(register, Role::Read);
        match self {
            Self::Start {
                event,
                count,
                target,
                source,
                ..
            } => {
                for end in [target, source] {
                    read(&mut end.object);
                    read(&mut end.offset);
                    read(&mut end.stride);
                }
                read(event);
                read(count);
            }
            Self::Name(event) | Self::Release(event) => read(event),
            Self::Access { object, offset, .. } => [object, offset].into_iter().for_each(read),
            Self::End => {}
        }
    }
}
