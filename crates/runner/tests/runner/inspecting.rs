//! The stages that judge a module without a device.

use crate::{Machine, Results, SOURCE};

/// A compiler that copies its source.
const COPY: &str = "[compiler.copy]\nlanguage = 'txt'\ntarget = 'text'\ncommand = 'cat {source}'\n";

fn run(config: &str, test: &str) -> Results {
    Machine::answering(&[], &[]).run(test, &[("crosslit.toml", config)])
}

#[test]
fn each_validator_is_a_stage_of_its_own() {
    let config = format!("{COPY}validators = {{ a = 'false', b = 'true', c = 'false' }}");
    let results = run(&config, "\n\n//--- source.txt\ntext");
    assert_eq!(results.verdicts(), ["FAIL validate:a validate:c"]);
    assert!(results.0[0].message.contains("a.test:3: a exited"));
}

#[test]
fn a_check_line_is_for_every_target_or_for_one() {
    for (line, verdict) in [
        ("CHECK: OpReturn", "PASS"),
        ("CHECK: OpKill", "FAIL check"),
        ("CHECK-SPIRV: OpKill", "FAIL check"),
        ("CHECK-DXIL: OpKill", "PASS"),
        ("CHECK: {{(}}", "UNRESOLVED"),
    ] {
        let results = run("", &format!("{SOURCE}; {line}"));
        assert_eq!(results.verdicts(), [verdict], "{line}");
    }
}

#[test]
fn check_lines_have_the_tests_time_limit() {
    let long = format!("OpSourceExtension \"{}\"\n%void =", "ab".repeat(50_000));
    let source = SOURCE.replace("%void =", &long);
    let slow = "(a|b)*".repeat(8) + "[QZ]";
    let test = format!("; TIMEOUT: 1e-9\n\n{source}; CHECK: {{{{{slow}}}}}");
    let results = run("", &test);
    assert_eq!(results.verdicts(), ["TIMEOUT check"]);
    assert!(results.0[0].message.contains("a.test:3: matching"));
}

#[test]
fn a_shaders_capabilities_are_those_of_the_compilers_environment() {
    // Only Vulkan 1.0 wants a capability for a barrier within a subgroup.
    let constants =
        "%uint = OpTypeInt 32 0\n%none = OpConstant %uint 0\n%subgroup = OpConstant %uint 3\n";
    let source = (SOURCE.replace("%void =", &format!("{constants}%void ="))).replace(
        "OpReturn",
        "OpControlBarrier %subgroup %subgroup %none\nOpReturn",
    );
    assert_eq!(run("", &source).verdicts(), ["PASS"]);
    let old = "[compiler.spirv-asm]\ntarget_env = 'vulkan1.0'";
    assert_eq!(run(old, &source).verdicts(), ["FAIL capabilities"]);
}
