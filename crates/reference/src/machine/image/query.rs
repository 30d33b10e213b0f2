//! Answers questions about objects that are chosen at run time.

use numerics::texel::{Layout, Numeric, TexelFormat};

use crate::ir::{Object, ObjectId, Property, Register, Storage};
use crate::machine::batch::Run;
use crate::machine::fault::OrHalt;
use crate::machine::tracked::Tracked;

impl Run<'_, '_> {
    pub(in crate::machine) fn describe(
        &mut self,
        to: Register,
        handle: Register,
        property: Property,
    ) -> OrHalt {
        self.require(handle, "the choice of an object")?;
        let mut rest = self.active;
        while let Some(target) = self.next_target(handle, &mut rest) {
            if let (ObjectId::UNBOUND, Some(lane)) = (target.id, target.lanes.first()) {
                self.report_unbound(lane, target.id, "a resource")?;
            }
            let value = Tracked::defined(
                self.launch.objects[target.id.index()]
                    .describe(property)
                    .into(),
            );
            target
                .lanes
                .each(|lane| self.registers.put_word(to, lane, value));
        }
        Ok(())
    }
}

impl Object {
    pub(crate) fn describe(&self, property: Property) -> u32 {
        match (property, self.texture) {
            (Property::Size, _) => self.size,
            (Property::MappedSize, _) => self.mapped_size(),
            (Property::IsPrivate, _) => matches!(self.storage, Storage::Private(_)).into(),
            (Property::IsShared, _) => matches!(self.storage, Storage::Shared(_)).into(),
            (Property::IsMisdeclared, _) => self.misdeclared.into(),
            (_, None) => 0,
            (Property::Extent(axis), Some(texture)) => texture.shape.extent[axis],
            (Property::Layers, Some(texture)) => texture.shape.layers,
            (Property::Levels, Some(texture)) => texture.shape.mip_levels,
            (Property::Samples, Some(texture)) => texture.shape.samples,
            (Property::ChannelOrder, Some(texture)) => channel_order(texture.format),
            (Property::ChannelType, Some(texture)) => channel_type(texture.format),
        }
    }
}

/// SPIR-V's Image Channel Order.
fn channel_order(format: TexelFormat) -> u32 {
    match (format.layout, format.numeric) {
        (Layout::Bgra8, Numeric::Srgb) => 18,
        (_, Numeric::Srgb) => 17,
        (Layout::Bgra8, _) => 6,
        (Layout::Depth { .. }, _) => 13,
        (Layout::Rgba { channels: 1, .. }, _) => 0,
        (Layout::Rgba { channels: 2, .. }, _) => 2,
        (Layout::Rgba { channels: 3, .. } | Layout::Bgr8 | Layout::Rg11B10, _) => 4,
        (Layout::Rgba { .. } | Layout::Rgb10A2, _) => 5,
    }
}

/// SPIR-V's Image Channel Data Type.
fn channel_type(format: TexelFormat) -> u32 {
    let step = match format.layout {
        Layout::Rgba { bits, .. } | Layout::Depth { bits } => {
            u32::from(bits.clamp(8, 32) / 8).ilog2()
        }
        Layout::Bgr8 | Layout::Bgra8 | Layout::Rg11B10 => 0,
        Layout::Rgb10A2 => return 16,
    };
    match format.numeric {
        Numeric::SNorm => step,
        Numeric::UNorm | Numeric::Srgb => 2 + step,
        Numeric::SInt => 7 + step,
        Numeric::UInt => 10 + step,
        Numeric::Float => 12 + step,
    }
}
