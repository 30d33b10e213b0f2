//! Whether a device can treat floats of different widths in different ways.

use ash::vk::{self, ShaderFloatControlsIndependence as Independence};
use pipeline::device::DeviceError;
use spirv::{ExecutionMode, Op};

use crate::Result;
use crate::reflect::Entry;

pub(super) struct FloatControls {
    denormals: Independence,
    rounding: Independence,
}

impl FloatControls {
    pub(super) fn of(properties: &vk::PhysicalDeviceFloatControlsProperties) -> Self {
        Self {
            denormals: properties.denorm_behavior_independence,
            rounding: properties.rounding_mode_independence,
        }
    }

    /// VUID-RuntimeSpirv-denormBehaviorIndependence-06289 to roundingModeIndependence-06292.
    pub(super) fn check(&self, entry: &Entry) -> Result<()> {
        let declarations = entry.module.instructions();
        let declarations = declarations.take_while(|it| it.opcode != Op::Function);
        let modes = declarations.filter_map(|it| match (it.opcode, it.operands) {
            (Op::ExecutionMode, &[function, mode, width]) if function == entry.function => {
                Some((ExecutionMode(mode), width))
            }
            _ => None,
        });
        self.check_modes(&Vec::from_iter(modes))
    }

    fn check_modes(&self, modes: &[(ExecutionMode, u32)]) -> Result<()> {
        use ExecutionMode as Mode;
        let denormals = [Mode::DenormPreserve, Mode::DenormFlushToZero];
        let rounding = [Mode::RoundingModeRTE, Mode::RoundingModeRTZ];
        for (name, independence, pair) in [
            ("denormBehaviorIndependence", self.denormals, denormals),
            ("roundingModeIndependence", self.rounding, rounding),
        ] {
            let is_tied = |width| match independence {
                Independence::ALL => false,
                Independence::TYPE_32_ONLY => width != 32,
                _ => true,
            };
            let tied =
                |wanted| (modes.iter()).find(|&&(mode, width)| mode == wanted && is_tied(width));
            if let [Some((one, width)), Some((other, other_width))] = pair.map(tied) {
                return Err(DeviceError::Unsupported(format!(
                    "the device's {name} does not allow {one} for {width}-bit floats together with \
                     {other} for {other_width}-bit floats"
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_differ_only_as_far_as_the_device_allows() {
        for (independence, widths, is_allowed) in [
            (Independence::ALL, [16, 64], true),
            (Independence::TYPE_32_ONLY, [16, 32], true),
            (Independence::TYPE_32_ONLY, [16, 64], false),
            (Independence::NONE, [16, 32], false),
        ] {
            let controls = FloatControls {
                denormals: independence,
                rounding: Independence::NONE,
            };
            let modes = [
                (ExecutionMode::DenormPreserve, widths[0]),
                (ExecutionMode::DenormFlushToZero, widths[1]),
                (ExecutionMode::RoundingModeRTE, widths[0]),
                (ExecutionMode::RoundingModeRTE, widths[1]),
            ];
            assert_eq!(controls.check_modes(&modes).is_ok(), is_allowed);
        }
    }
}
