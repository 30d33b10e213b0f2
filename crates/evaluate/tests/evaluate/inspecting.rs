//! The stages that judge a module without a device.

use verdict::attribution::Party;
use verdict::{Cause, End, Stage};

use crate::{ASSEMBLER, Machine, ONE, Results, SOURCE, lacks, missing_golden, test};

/// A compiler that copies its source.
const COPY: &str = "language = 'txt'\ntarget = 'text'\ncommand = 'cat {source}'\n";

fn run(table: &str, test: &str) -> Results {
    let mut machine = Machine::answering(&[], &[]);
    machine.compilers = vec![table.into()];
    machine.settings.no_validate = table.contains("spirv-asm");
    machine.run(test)
}

#[test]
fn each_validator_is_a_stage_of_its_own() {
    let config = format!("{COPY}validators = {{ a = 'false', b = 'true', c = 'false' }}");
    let results = run(&config, "\n\n//--- source.txt\ntext");
    assert_eq!(results.verdicts(), ["FAIL validate:a validate:c"]);
    assert!(results.message(0).contains("a.test:3: a exited"));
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
        let results = run(ASSEMBLER, &format!("{SOURCE}; {line}"));
        assert_eq!(results.verdicts(), [verdict], "{line}");
    }
}

#[test]
fn check_lines_have_the_tests_time_limit() {
    let long = format!("OpSourceExtension \"{}\"\n%void =", "ab".repeat(50_000));
    let source = SOURCE.replace("%void =", &long);
    let slow = "(a|b)*".repeat(8) + "[QZ]";
    let test = format!("; TIMEOUT: 1e-9\n\n{source}; CHECK: {{{{{slow}}}}}");
    let results = run(ASSEMBLER, &test);
    assert_eq!(results.verdicts(), ["TIMEOUT check"]);
    assert!(results.message(0).contains("a.test:3: matching"));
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
    assert_eq!(run(ASSEMBLER, &source).verdicts(), ["PASS"]);
    let old = "preset = 'spirv-asm'\ntarget_env = 'vulkan1.0'";
    assert_eq!(run(old, &source).verdicts(), ["FAIL capabilities"]);
}

#[test]
#[cfg(unix)]
fn a_compilers_end_is_typed_and_only_its_own_failure_is_absorbed() {
    let ending = |command: &str| {
        let table = COPY.replace("cat {source}", &format!("sh -c \"{command}\""));
        run(&table, "// XFAIL: *\n//--- source.txt\ntext")
    };
    let crashed = ending("kill -SEGV $$");
    assert_eq!(crashed.verdicts(), ["XFAIL compile"]);
    assert_eq!(crashed.all[0].outcome.failures[0].cause, Cause::Signal(11));
    let refused = ending("echo a.c:3: error: no type 7 >&2; exit 1")
        .all
        .remove(0);
    let signature = refused.outcome.failures[0].signature();
    assert_eq!(
        (signature.cause, signature.diagnostic.unwrap()),
        (Cause::Refused, "no type _".into())
    );
    let absent = ending("exit 127");
    assert_eq!(absent.verdicts(), ["UNRESOLVED"]);
    assert!(matches!(absent.all[0].outcome.end, End::Setup(_)));
}

#[test]
fn a_golden_is_missed_only_while_the_module_is_right() {
    for (reference, driver, verdicts) in [
        (&[Ok(1)][..], &[Ok(1)][..], ["FAIL golden"; 2]),
        (
            &[Ok(1)],
            &[Ok(2), Ok(2)],
            ["FAIL golden", "FAIL golden compare"],
        ),
        (&[Ok(2), Ok(2)], &[Ok(1)], ["FAIL compare", "UNSUPPORTED"]),
        (&[lacks()], &[Ok(2), Ok(2)], ["FAIL golden", "FAIL compare"]),
    ] {
        let mut machine = Machine::answering(reference, driver);
        machine.goldens = vec![missing_golden()];
        let results = machine.run(&test("", ONE));
        assert_eq!(results.verdicts(), verdicts);
        let ran = &results.all[1].outcome.ran;
        assert_eq!(ran.contains(&Stage::Golden), verdicts[1].contains("golden"));
        assert!(ran.contains(&Stage::Compile));
        assert_eq!(
            results.party(0) == Some(Party::Test),
            verdicts[0] == "FAIL golden"
        );
    }
}
