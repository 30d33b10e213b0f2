//! What a test asks for is recorded before any stage runs. A compile that fails leaves it all open.

use verdict::Obligation::{self, CheckLines, Dependences, Golden, Validation, Values};

use crate::{ASSEMBLER, Machine, ONE, SOURCE, copier, missing_golden, test};

/// For each backend, what is open after the test's source is spoilt.
fn open(machine: Machine, test: &str) -> Vec<Vec<Obligation>> {
    let results = machine.run(&test.replace("OpReturn", "OpNonsense"));
    assert!(results.verdicts().iter().all(|it| it == "FAIL compile"));
    let each = results.all.iter();
    each.map(|it| it.outcome.overlooked().collect()).collect()
}

#[test]
fn each_part_of_a_test_is_an_obligation_of_the_backends_that_it_applies_to() {
    let machine = || Machine::answering(&[], &[]);
    assert_eq!(open(machine(), SOURCE), [[]]);
    assert_eq!(
        open(machine(), &format!("{SOURCE}; CHECK: a")),
        [[CheckLines(0)]]
    );
    assert_eq!(open(machine(), &test("", ONE)), [[Values], [Values]]);
    let affects = test("", ONE) + "  - { Name: a, Format: UInt8, Data: [1], Affects: r }";
    assert_eq!(
        open(machine(), &affects),
        [&[Values, Dependences][..], &[Values]]
    );
    let mut two = machine();
    (two.compilers, two.goldens) = (vec![ASSEMBLER.into(); 2], vec![missing_golden()]);
    assert_eq!(open(two, SOURCE), [&[Golden][..], &[]]);
}

#[test]
fn only_spirv_from_an_installed_compiler_must_be_validated() {
    let text = "language = 'spvasm'\ntarget = 'text'\ncommand = 'false'";
    for (table, no_validate, waives_validation, is_owed) in [
        (&*copier(0), false, false, true),
        (&copier(0), true, false, false),
        (&copier(0), false, true, false),
        (ASSEMBLER, false, false, false),
        (text, false, false, false),
    ] {
        let mut machine = Machine::answering(&[], &[]);
        machine.compilers = vec![table.into()];
        (machine.settings.no_validate, machine.waives_validation) =
            (no_validate, waives_validation);
        assert_eq!(open(machine, SOURCE) == [[Validation]], is_owed, "{table}");
    }
}

#[test]
#[cfg(unix)]
fn a_missing_validator_stops_a_pass_only_where_validation_is_owed() {
    if process::which("spirv-val").is_some() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again
            .arg("a_missing_validator")
            .env("PATH", "")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(printed.contains("ok. 1 passed"), "{printed}");
    }
    for (waives_validation, verdict) in [(false, "UNSUPPORTED"), (true, "PASS")] {
        let mut machine = Machine::answering(&[], &[]);
        machine.compilers = vec![copier(0).replace("cat", "/bin/cat")];
        (machine.settings.no_validate, machine.waives_validation) = (false, waives_validation);
        assert_eq!(machine.run(SOURCE).verdicts(), [verdict]);
    }
}
