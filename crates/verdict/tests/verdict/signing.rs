//! Signatures.

use crosslit_verdict::{Cause, Failure, Signature, Stage};

fn signature(said: &str) -> Signature {
    let failure = Failure::new(Stage::Validate, Cause::Refused, format!("a.test:1: {said}"));
    failure.quoting(said).signature()
}

#[test]
fn a_diagnostic_loses_its_numbers_and_names() {
    for (said, diagnostic) in [
        (
            "dxc exited with status 1\nsource.hlsl:3:9: error: use of undeclared identifier 'x'\n  x",
            "use of undeclared identifier _",
        ),
        (
            "slangc exited\n(2): error 30015: undefined `a b`",
            "undefined _",
        ),
        (
            "error: line 7: ID %12 isn't a float32 in /tmp/a/b.spv",
            "line _: ID _ isn't a float32 in _",
        ),
        ("\n  it crashed at   0x7f3a", "it crashed at _"),
    ] {
        assert_eq!(signature(said).diagnostic.unwrap(), diagnostic);
    }
    assert_eq!(
        signature("error: no `a` at 1"),
        signature("error: no `bc` at 22")
    );
    assert_ne!(
        signature("error: no type `a`"),
        signature("error: no value `a`")
    );
    assert_eq!(signature(&"é".repeat(999)).diagnostic.unwrap().len(), 200);
}

#[test]
fn a_validators_rule_keeps_its_number() {
    let rule = |said| signature(said).rule;
    assert_eq!(
        rule("error: [VUID-StandaloneSpirv-None-04636] bad").unwrap(),
        "VUID-StandaloneSpirv-None-04636"
    );
    assert_eq!(rule("error: bad"), None);
}

#[test]
fn words_are_added_to_the_first_line() {
    for (message, extended) in [("late", "late!"), ("late\nmore", "late!\nmore")] {
        let mut failure = Failure::new(Stage::Script, Cause::TimedOut, message);
        failure.extend_headline("!");
        assert_eq!(failure.message, extended);
    }
}

#[test]
fn a_stage_is_read_as_it_is_written() {
    for name in ["compile", "validate", "validate:dxc", "compare"] {
        let stage = Stage::try_from(name.to_owned()).unwrap();
        assert_eq!(stage.is_of_execution(), name == "compare");
        assert_eq!(String::from(stage), name);
    }
    assert!("validate:".parse::<Stage>().is_err() && "link".parse::<Stage>().is_err());
}
