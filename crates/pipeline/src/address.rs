//! The address of a buffer, as a job has it before a device has placed the buffer.

use crate::job::ResourceId;

/// A byte of a resource.
///
/// In a job's bytes it is a stand-in of 64 bits. That is the reference device's own form of a
/// pointer, so only a driver has to replace it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub resource: ResourceId,
    pub offset: u32,
}

impl Address {
    /// Only this many of a job's first resources have an address.
    pub const RESOURCES: usize = 1 << 12;
    pub const SIZE: usize = 8;

    /// The high word of resource 0, and the step to each next one.
    const FIRST: u32 = 0x2_8000;
    const SPACING: u32 = 1 << 16;

    pub fn stand_in(self) -> u64 {
        let high = Self::FIRST + self.resource.0 as u32 * Self::SPACING;
        u64::from(high) << 32 | u64::from(self.offset)
    }

    /// `None` if these bits are no stand-in.
    pub fn of_stand_in(bits: u64) -> Option<Self> {
        let past_first = ((bits >> 32) as u32).checked_sub(Self::FIRST)?;
        past_first.is_multiple_of(Self::SPACING).then_some(Self {
            resource: ResourceId((past_first / Self::SPACING) as usize),
            offset: bits as u32,
        })
    }
}
