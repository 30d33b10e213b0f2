use crosslit_spirv::coverage::{Coverage, Row, Usage};
use crosslit_spirv::{Environment, Module, Op, Version};

use crate::{SAMPLE, module};

fn row<'a>(coverage: &'a Coverage, name: &str) -> Option<&'a Row> {
    coverage.rows().iter().find(|row| row.name == name)
}

fn of_sample(executed: impl Fn(&Module) -> Vec<u32>) -> Coverage {
    let (sample, mut coverage) = (
        module(SAMPLE),
        Coverage::new(Some(Environment::VULKAN), None),
    );
    assert!(coverage.record("a `b`.test", &Usage::of(&sample, &executed(&sample))));
    coverage
}

#[test]
fn what_appears_is_covered_and_not_executed() {
    let coverage = of_sample(|_| Vec::new());
    for name in [
        "OpSwitch",
        "LoopControl MaxIterations",
        "Decoration UserSemantic",
        "Capability Int64",
        "GLSL.std.450 FMin",
        "OpSpecConstantOp IAdd",
        "Every global variable listed in OpEntryPoint",
    ] {
        assert!(row(&coverage, name).unwrap().is_covered(), "{name}");
    }
    for name in ["OpISub", "LoopControl PeelCount", "OpSpecConstantOp ISub"] {
        assert!(!row(&coverage, name).unwrap().is_covered(), "{name}");
    }
    assert!(!coverage.rows().iter().any(Row::is_executed));
}

#[test]
fn a_declaration_is_executed_with_what_depends_on_it() {
    let coverage = of_sample(|sample| {
        let ran = sample
            .instructions()
            .filter(|it| it.opcode == Op::ULessThan);
        ran.map(|it| it.index as u32).collect()
    });
    let executed = |name| row(&coverage, name).unwrap().is_executed();
    assert!(
        executed("OpULessThan")
            && executed("OpSpecConstantOp IAdd")
            && executed("Decoration SpecId")
    );
    assert!(!executed("OpFMul") && !executed("Decoration NoUnsignedWrap"));
    assert!(
        coverage
            .to_markdown()
            .contains("- [x] OpULessThan: executed by ``` a `b`.test ```")
    );
}

#[test]
fn a_group_of_decorations_and_a_modes_constants_are_executed_with_their_targets() {
    let module = module(
        r#"OpEntryPoint Kernel %main "main"
        OpExecutionModeId %main LocalSizeId %size %one %one
        OpDecorate %base SpecId 0
        OpDecorate %used Restrict  %used = OpDecorationGroup
        OpDecorate %unused Volatile  %unused = OpDecorationGroup
        OpGroupDecorate %used %idle %main
        OpGroupDecorate %unused %idle
        %int = OpTypeInt 32 0  %one = OpConstant %int 1
        %base = OpSpecConstant %int 1  %size = OpSpecConstantOp %int IAdd %base %one
        %idle = OpSpecConstantOp %int ISub %one %one
        %main = OpFunction %void None %signature  %start = OpLabel  OpReturn  OpFunctionEnd"#,
    );
    let mut coverage = Coverage::new(None, None);
    coverage.record("a", &Usage::of(&module, &[module.len() as u32 - 2]));
    for (name, executed) in [
        ("OpGroupDecorate", true),
        ("OpDecorationGroup", true),
        ("Decoration Restrict", true),
        ("Decoration SpecId", true),
        ("Decoration Volatile", false),
        ("OpSpecConstantOp IAdd", true),
        ("OpSpecConstantOp ISub", false),
    ] {
        let row = row(&coverage, name).unwrap();
        assert_eq!(row.is_executed(), executed, "{name}");
    }
}

#[test]
fn the_checklist_has_what_an_environment_allows_in_a_version() {
    let new_in = |environment| Coverage::new(Some(environment), Some(Version::new(1, 4)));
    let (vulkan, mut opencl) = (new_in(Environment::VULKAN), new_in(Environment::OPENCL));
    let sized = "Two memory operands on OpCopyMemorySized";
    assert!(row(&opencl, sized).is_some() && row(&vulkan, sized).is_none());
    assert!(
        row(&opencl, "OpSpecConstantOp UConvert").is_some() && row(&opencl, "OpIAdd").is_none()
    );
    assert!(!opencl.record("shader", &Usage::of(&module(SAMPLE), &[])));
}
