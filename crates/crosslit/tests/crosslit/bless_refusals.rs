//! `bless` accepts nothing that it could not check, and keeps what it could not check.

use crate::goldens::bless;
use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox, expecting};

const RULES: &str = "expectations.toml";
const GOLDEN: &str = "a.test.naga-spirv.golden";

fn right() -> String {
    DOUBLE.to_owned() + &expecting("[6, 8]")
}

fn xfail(keys: &str) -> String {
    format!("[[expect]]\n{keys}\nverdict = 'xfail'\nreason = 'known'\n")
}

#[test]
fn a_rule_that_may_be_for_a_missing_validator_stays() {
    let sandbox = Sandbox::new();
    let rule = xfail("tests = 'a.test'");
    sandbox
        .file("a.test", format!(";--- source.spvasm\n{EMPTY_MODULE}"))
        .file(RULES, &rule);
    sandbox
        .crosslit("bless")
        .exits(1)
        .says("`validate`, which did not run");
    sandbox.validator().crosslit("bless --no-validate").exits(1);
    assert_eq!(sandbox.read(RULES), rule);
    bless(&sandbox, "");
    assert_eq!(sandbox.read(RULES), "");
}

#[test]
fn a_rule_that_may_be_for_a_missing_compiler_stays() {
    let sandbox = Sandbox::new();
    let rule = xfail("tests = 'a.test'\nstage = 'compile'");
    sandbox
        .file("a.test", format!("{DOUBLE}//--- source.hlsl\n"))
        .file(RULES, &rule);
    bless(&sandbox, "");
    assert!(sandbox.read(RULES).starts_with(&rule));
}

#[test]
fn the_module_of_a_wrong_result_is_never_a_golden() {
    let sandbox = Sandbox::new();
    let wrong = right().replace("2 * a[i]", "3 * a[i]");
    sandbox
        .validator()
        .file("crosslit.toml", "goldens = ['**']")
        .file("a.test", &wrong);
    sandbox
        .crosslit("bless")
        .exits(1)
        .says("the output fails the test");
    sandbox.crosslit("bless --reason known");
    assert!(!sandbox.path(GOLDEN).exists());
    sandbox
        .run("")
        .gives(&["a.test naga-spirv/reference XFAIL compare"]);

    sandbox.file("a.test", right());
    bless(&sandbox, "");
    let golden = sandbox.read(GOLDEN);
    for test in [
        wrong,
        right().replace("2 * a[i];", "a[i] * 2; } // CHECK: absent\nfn f() {"),
    ] {
        sandbox.file("a.test", test).crosslit("bless").exits(1);
        assert_eq!(sandbox.read(GOLDEN), golden);
    }
}

#[test]
fn a_typo_in_goldens_removes_none() {
    let sandbox = Sandbox::new();
    sandbox
        .validator()
        .file("crosslit.toml", "goldens = ['*.test']")
        .file("a.test", right());
    bless(&sandbox, "");
    sandbox.file("crosslit.toml", "goldens = ['*.tset']");
    sandbox.crosslit("bless").exits(2).says("matches no test");
    assert!(sandbox.path(GOLDEN).exists());
}

#[test]
fn a_test_is_promoted_on_every_device_that_its_rule_covered() {
    for (backends, promoted) in [
        ("naga-spirv/*", "naga-spirv/*"),
        ("*/reference", "naga-spirv/reference"),
    ] {
        let sandbox = Sandbox::new();
        let rule = xfail(&format!("backends = '{backends}'\nstage = 'compare'"));
        sandbox.file("a.test", right()).file(RULES, rule);
        bless(&sandbox, "--backend naga-spirv/reference");
        let wanted = format!("backends = \"{promoted}\"\nverdict = \"pass\"\n");
        assert!(
            sandbox.read(RULES).ends_with(&wanted),
            "{}",
            sandbox.read(RULES)
        );
    }
}
