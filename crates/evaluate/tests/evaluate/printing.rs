//! What a job prints is held to `CHECK-OUTPUT` lines, and is shown with a failure.

use verdict::attribution::Values;

use crate::{Answer, Machine, ONE, Results, test};

/// A run on the reference device alone, which gives each of `answers` and prints `printed`.
fn run(lines: &str, printed: Option<&str>, answers: &[Answer]) -> Results {
    let mut machine = Machine::answering(answers, &[]);
    machine.reference.printed = printed.map(String::from);
    machine.unwanted = &["c0/driver"];
    machine.run(&test(lines, ONE))
}

#[test]
fn the_check_lines_decide_whether_right_values_are_enough() {
    for (lines, printed, verdict) in [
        ("; CHECK-OUTPUT: one", Some("one\n"), "PASS"),
        ("; CHECK-OUTPUT-NOT: one", Some(""), "PASS"),
        ("; CHECK-OUTPUT: one", None, "UNSUPPORTED"),
        ("; There is no CHECK-OUTPUT line here.", None, "PASS"),
        ("; CHECK: OpReturn", None, "PASS"),
    ] {
        let results = run(lines, printed, &[Ok(1)]);
        assert_eq!(results.verdicts(), [verdict], "{lines}");
        assert_eq!(results.observations[0].values(), Values::Right, "{lines}");
    }
}

#[test]
fn wrong_text_is_a_wrong_value() {
    let values = |printed, answer: Answer| {
        let results = run(
            "; CHECK-OUTPUT: one",
            Some(printed),
            &[answer.clone(), answer],
        );
        assert_eq!(results.verdicts(), ["FAIL compare"]);
        results.observations[0].values()
    };
    assert!(matches!(values("two", Ok(1)), Values::Wrong { .. }));
    assert_ne!(values("two", Ok(1)), values("three", Ok(1)));
    // Where a buffer is wrong too, that says how the run went wrong.
    assert_eq!(values("two", Ok(2)), values("one", Ok(2)));
}

#[test]
fn a_failure_ends_with_the_last_lines_that_were_printed() {
    let message = |printed: &str| run("", Some(printed), &[Ok(2), Ok(2)]).message(0);
    assert!(!message("").contains("it printed"));
    assert!(message("a\nb\n").ends_with("\nit printed:\n  a\n  b"));
    let many = String::from_iter((1..=23).map(|it| format!("{it}\n")));
    assert!(message(&many).contains("\nit printed 3 lines, and then:\n  4\n  5"));
}
