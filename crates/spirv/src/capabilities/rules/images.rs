//! Image types, and the accesses whose needs depend on them.

use super::{C, Facts, Needs};
use crate::{AccessQualifier, Dim, ImageFormat, ImageOperands, ImageType, Instruction, Op};

pub(super) fn apply(facts: &Facts, instruction: Instruction, needs: &mut Needs) {
    let mask = |at: usize| ImageOperands(instruction.operands.get(at).copied().unwrap_or_default());
    match instruction.opcode {
        Op::TypeImage | Op::TypeSampler => {
            if !facts.is_shader() {
                needs.require(
                    &[C::ImageBasic],
                    "an image or a sampler in a kernel needs it",
                );
            }
            if let Some(image) = ImageType::of(instruction) {
                image_type(facts, image, instruction.operands[0], needs);
            }
        }
        Op::ImageRead | Op::ImageSparseRead => {
            unknown_format(
                facts,
                instruction,
                &[C::StorageImageReadWithoutFormat],
                needs,
            );
            level_of_detail(facts, instruction, 2, needs);
        }
        Op::ImageWrite => {
            unknown_format(
                facts,
                instruction,
                &[C::StorageImageWriteWithoutFormat],
                needs,
            );
            level_of_detail(facts, instruction, 3, needs);
        }
        Op::ImageSampleExplicitLod if !facts.is_shader() => {
            level_of_detail(facts, instruction, 2, needs)
        }
        Op::ImageQuerySizeLod | Op::ImageQueryLevels if !facts.is_shader() => {
            needs.tolerate(&[C::ImageMipmap])
        }
        Op::ImageGather | Op::ImageSparseGather
            if mask(3).contains(ImageOperands::Bias) || mask(3).contains(ImageOperands::Lod) =>
        {
            needs.require(
                &[C::ImageGatherBiasLodAMD],
                "a gather with a bias or a level needs it",
            );
        }
        _ => {}
    }
}

fn image_type(facts: &Facts, image: ImageType, sampled_type: u32, needs: &mut Needs) {
    let by_dimension: &[C] = match image.dim {
        Dim::Dim1D => &[C::Image1D],
        Dim::Rect => &[C::ImageRect],
        Dim::Buffer => &[C::ImageBuffer],
        Dim::Cube if image.arrayed => &[C::ImageCubeArray],
        _ => &[],
    };
    if image.storage {
        needs.require(by_dimension, "a storage image of that dimension needs it");
    } else if !facts.is_shader() {
        needs.tolerate(by_dimension);
    } else if image.dim == Dim::Cube && image.arrayed {
        needs.require(&[C::SampledCubeArray], "a sampled array of cubes needs it");
    }
    if image.storage && image.multisampled {
        needs.require(
            &[C::StorageImageMultisample],
            "a multisampled storage image needs it",
        );
        if image.arrayed {
            needs.require(
                &[C::ImageMSArray],
                "an arrayed, multisampled storage image needs it",
            );
        }
    }
    if image.access == Some(AccessQualifier::ReadWrite) {
        needs.require(
            &[C::ImageReadWrite],
            "an image that a kernel both reads and writes needs it",
        );
    }
    if facts
        .scalar(sampled_type)
        .is_some_and(|s| s.opcode == Op::TypeInt && s.operands[0] == 64)
    {
        needs.require(&[C::Int64ImageEXT], "an image of 64-bit integers needs it");
    }
}

fn unknown_format(facts: &Facts, access: Instruction, need: &'static [C], needs: &mut Needs) {
    let image = facts
        .module
        .type_of(access.operands[0])
        .and_then(ImageType::of);
    if facts.is_shader()
        && image.is_some_and(|image| image.format == ImageFormat::Unknown && !image.is_attachment())
    {
        needs.require(
            need,
            "such an access to a storage image of Unknown format needs it",
        );
    }
}

fn level_of_detail(facts: &Facts, access: Instruction, mask_at: usize, needs: &mut Needs) {
    let Some(&[mask, level, ..]) = access.operands.get(mask_at..) else {
        return;
    };
    if ImageOperands(mask).contains(ImageOperands::Lod) && facts.is_shader() {
        needs.require(
            &[C::ImageReadWriteLodAMD],
            "a level of a storage image needs it",
        );
    } else if mask != 0 && !facts.is_shader() {
        needs.tolerate(&[C::ImageMipmap]);
        // OpenCL's cl_khr_mipmap_image allows levels on devices that lack the capability.
        if ImageOperands(mask).contains(ImageOperands::Lod)
            && facts.module.constant(level) != Some(0)
        {
            needs.advise(
                &[C::ImageMipmap],
                "a kernel uses a level that may not be zero",
            );
        }
    }
}
