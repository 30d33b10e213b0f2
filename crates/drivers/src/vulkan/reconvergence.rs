//! The one change that a module may undergo on its way to a driver.
//!
//! Maximal reconvergence guarantees all that subgroup uniform control flow does. A device that has
//! only the first, as lavapipe does, is asked for that, where the module meets its stricter rules.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use spirv::{ExecutionMode, Module, Op, literal_string};

use super::features::Features;

const WEAKER: &str = "SPV_KHR_subgroup_uniform_control_flow";
/// With its end and its padding.
const STRONGER: &[u8; 32] = b"SPV_KHR_maximal_reconvergence\0\0\0";

const NOTE: &str = "the device lacks VK_KHR_shader_subgroup_uniform_control_flow, so the module \
                    was changed to ask for maximal reconvergence, which guarantees more";

/// Also returns what the user is to be told of it.
pub(super) fn adapt<'a>(
    modules: &'a [Module],
    features: &Features,
) -> (Cow<'a, [Module]>, BTreeSet<&'static str>) {
    let (mut adapted, mut notes) = (Cow::Borrowed(modules), BTreeSet::new());
    if features.has("shaderMaximalReconvergence")
        && !features.has("shaderSubgroupUniformControlFlow")
    {
        for (index, module) in modules.iter().enumerate() {
            if let Some(stronger) = strengthen(module) {
                adapted.to_mut()[index] = stronger;
                notes.insert(NOTE);
            }
        }
    }
    (adapted, notes)
}

fn strengthen(module: &Module) -> Option<Module> {
    let is_weaker = |opcode, name| opcode == Op::Extension && literal_string(name).0 == WEAKER;
    let extension = (module.instructions()).find(|it| is_weaker(it.opcode, it.operands))?;
    // An execution mode may not stand twice.
    let has_stronger = |name: String| STRONGER.starts_with(name.as_bytes());
    if module.extensions().any(has_stronger) || !allows_maximal_reconvergence(module) {
        return None;
    }
    let mut words = module.words().to_vec();
    for instruction in module.instructions() {
        if let (Op::ExecutionMode, &[_, mode]) = (instruction.opcode, instruction.operands)
            && ExecutionMode(mode) == ExecutionMode::SubgroupUniformControlFlowKHR
        {
            words[module.offset_of(instruction.index) + 2] =
                ExecutionMode::MaximallyReconvergesKHR.0;
        }
    }
    let name = STRONGER
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes);
    let first = (1 + name.len() as u32) << 16 | Op::Extension.0;
    let start = module.offset_of(extension.index);
    let old = start..=start + extension.operands.len();
    words.splice(old, [first].into_iter().chain(name));
    Module::from_words(words).ok()
}

/// SPV_KHR_maximal_reconvergence: a conditional branch has two different targets, and paths meet
/// only at a loop's header or continue target, a merge block or a switch's case.
fn allows_maximal_reconvergence(module: &Module) -> bool {
    let (mut may_join, mut joins) = (HashSet::new(), HashSet::new());
    let (mut predecessors, mut block) = (HashMap::new(), 0);
    for instruction in module.instructions() {
        let targets = match (instruction.opcode, instruction.operands) {
            (Op::Label, _) => {
                block = instruction.result.unwrap_or_default();
                continue;
            }
            (Op::LoopMerge, &[merge, repeat, ..]) => {
                may_join.extend([block, merge, repeat]);
                continue;
            }
            (Op::SelectionMerge, &[merge, ..]) => {
                may_join.insert(merge);
                continue;
            }
            (Op::Switch, &[selector, default, ref cases @ ..]) => {
                let is_wide =
                    (module.type_of(selector)).is_some_and(|ty| ty.operands[..].starts_with(&[64]));
                let labels = cases
                    .chunks(if is_wide { 3 } else { 2 })
                    .flat_map(<[u32]>::last);
                may_join.extend(labels.chain([&default]));
                continue;
            }
            (Op::BranchConditional, [_, yes, no, ..]) if yes == no => return false,
            (Op::BranchConditional, [_, targets @ ..]) => targets.get(..2).unwrap_or_default(),
            (Op::Branch, target) => target,
            _ => continue,
        };
        for &target in targets {
            if *predecessors.entry(target).or_insert(block) != block {
                joins.insert(target);
            }
        }
    }
    joins.is_subset(&may_join)
}

#[cfg(test)]
mod tests {
    use spirv::{AssembleOptions, assemble, disassemble};

    use super::*;

    fn shader(body: &str) -> Module {
        let text = format!(
            r#"OpCapability Shader OpExtension "{WEAKER}" OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" OpExecutionMode %main SubgroupUniformControlFlowKHR
            %void = OpTypeVoid %type = OpTypeFunction %void
            %bool = OpTypeBool %c = OpConstantTrue %bool
            %main = OpFunction %void None %type %start = OpLabel OpSelectionMerge %end None
            {body} %end = OpLabel OpReturn OpFunctionEnd"#
        );
        assemble(text, &AssembleOptions::default()).unwrap()
    }

    #[test]
    fn only_the_extension_and_the_mode_change() {
        let module = shader("OpBranchConditional %c %a %end %a = OpLabel OpBranch %end");
        let expected = disassemble(&module)
            .replace(WEAKER, "SPV_KHR_maximal_reconvergence")
            .replace("SubgroupUniformControlFlowKHR", "MaximallyReconvergesKHR");
        assert_eq!(disassemble(&strengthen(&module).unwrap()), expected);
    }

    #[test]
    fn a_module_that_breaks_the_stricter_rules_is_left_alone() {
        let joins_early = "OpBranchConditional %c %a %b %a = OpLabel OpBranch %b
            %b = OpLabel OpBranch %end";
        for body in ["OpBranchConditional %c %end %end", joins_early] {
            assert!(strengthen(&shader(body)).is_none());
        }
    }
}
