//! Verdicts, retries and obligations.

use crosslit_verdict::{
    Cause, End, Expect, Expected, Failure, Obligation, Outcome, Stage, Verdict, decide,
    deserves_retry,
};
use pipeline::finding::FindingKind;
use regex::Regex;

fn stages(names: &str) -> Vec<Stage> {
    let names = names.split_whitespace();
    names.map(|name| name.parse().unwrap()).collect()
}

fn outcome(passed: &str, failed: &str, end: End) -> Outcome {
    let mut outcome = Outcome::from(end);
    outcome.ran = stages(passed);
    for stage in stages(failed) {
        outcome.fail(Failure::new(stage, Cause::Refused, "it broke"));
    }
    outcome
}

fn rule(verdict: Expect, names: &str) -> Expected {
    Expected {
        verdict,
        stages: stages(names),
        ..Expected::default()
    }
}

#[test]
fn the_table_of_verdicts() {
    use {End::*, Verdict as V};
    let (lacks, gap) = (Unsupported("Half".into()), Unresolved("gap".into()));
    #[rustfmt::skip]
    let rows = [
        ("compile", "", Finished, Expect::Pass, "", V::Pass),
        ("", "compile", Finished, Expect::Pass, "", V::Fail),
        ("", "compile", Finished, Expect::Flaky, "", V::Fail),
        ("", "validate compare", Finished, Expect::XFail, "", V::XFail),
        ("", "validate compare", Finished, Expect::XFail, "validate", V::Fail),
        ("", "validate compare", Finished, Expect::XFail, "validate compare", V::XFail),
        ("", "validate:dxc", Finished, Expect::XFail, "validate", V::XFail),
        ("", "validate:dxc validate:fxc", Finished, Expect::XFail, "validate:dxc", V::Fail),
        ("compile", "", Finished, Expect::XFail, "", V::XPass),
        ("compile", "", Finished, Expect::XFail, "compile", V::XPass),
        ("compile", "", Finished, Expect::XFail, "validate", V::Pass),
        ("", "compile", TimedOut, Expect::XFail, "", V::Timeout),
        ("", "execute", TimedOut, Expect::Timeout, "", V::XFail),
        ("", "compile", TimedOut, Expect::Timeout, "execute", V::Timeout),
        ("", "check execute", TimedOut, Expect::Timeout, "", V::Timeout),
        ("", "compile", Finished, Expect::Timeout, "", V::Fail),
        ("compile", "", Finished, Expect::Timeout, "", V::XPass),
        ("", "compile", Setup("no library".into()), Expect::XFail, "", V::Unresolved),
        ("", "check", gap, Expect::XFail, "", V::Unresolved),
        ("compile", "", lacks.clone(), Expect::XFail, "", V::Unsupported),
        ("", "validate", lacks.clone(), Expect::Pass, "", V::Fail),
        ("", "validate", lacks, Expect::XFail, "validate", V::XFail),
    ];
    for (passed, failed, end, expect, named, verdict) in rows {
        let (outcome, rule) = (outcome(passed, failed, end), rule(expect, named));
        assert_eq!(decide(&outcome, &rule), verdict, "{outcome:?}\n{rule:?}");
    }
}

#[test]
fn a_finding_and_a_message_narrow_a_rule() {
    let mut raced = outcome("", "validate execute", End::Finished);
    raced.failures[1].cause = Cause::Finding(FindingKind::DataRace);
    let verdict = |names, finding, message| {
        let expected = Expected {
            finding: Some(finding),
            message: Some(Regex::new(message).unwrap()),
            ..rule(Expect::XFail, names)
        };
        decide(&raced, &expected)
    };
    let (both, race) = ("validate execute", FindingKind::DataRace);
    assert_eq!(verdict(both, race, "broke"), Verdict::XFail);
    assert_eq!(verdict(both, race, "other"), Verdict::Fail);
    assert_eq!(verdict(both, FindingKind::StepLimit, ""), Verdict::Fail);
    assert_eq!(verdict("", race, ""), Verdict::Fail);
}

#[test]
fn a_failure_is_tried_again_as_often_as_the_run_or_a_flaky_rule_allows() {
    for (expect, failed, end, attempts) in [
        (Expect::Pass, "", End::Finished, 1),
        (Expect::Pass, "script", End::Finished, 2),
        (Expect::Pass, "script", End::TimedOut, 1),
        (Expect::XFail, "script", End::Finished, 1),
        (Expect::Flaky, "", End::Finished, 1),
        (Expect::Flaky, "script", End::Finished, 4),
        (Expect::Flaky, "script", End::TimedOut, 4),
        (Expect::Flaky, "compile", End::Finished, 2),
        (Expect::Flaky, "compile", End::TimedOut, 1),
    ] {
        let (outcome, rule) = (outcome("", failed, end), rule(expect, "script"));
        let last = (1..9).find(|&so_far| !deserves_retry(&outcome, &rule, so_far, 1));
        assert_eq!(last, Some(attempts), "{expect:?} {outcome:?}");
    }
}

#[test]
fn a_pass_after_a_failure_is_flaky() {
    let mut outcome = Outcome::default();
    outcome.retried = Some("it crashed".into());
    assert_eq!(decide(&outcome, &Expected::default()), Verdict::FlakyPass);
}

#[test]
fn nothing_passes_while_an_obligation_has_not_been_evaluated() {
    let verdicts = |outcome: &Outcome| {
        [Expect::Pass, Expect::XFail].map(|expect| decide(outcome, &rule(expect, "")))
    };
    let mut outcome = Outcome::default();
    outcome.owe(Obligation::CheckLines(0));
    outcome.owe(Obligation::CheckLines(1));
    outcome.owe(Obligation::Golden);
    outcome.meet(Obligation::CheckLines(0));
    outcome.cannot_meet(Obligation::Golden, "no golden");
    assert_eq!(verdicts(&outcome), [Verdict::Unresolved; 2]);
    assert!(outcome.remark().unwrap().contains("check lines"));

    outcome.meet(Obligation::CheckLines(1));
    assert_eq!(verdicts(&outcome), [Verdict::Unsupported; 2]);
    assert_eq!(outcome.remark().unwrap(), "no golden");
    assert!(
        outcome.is_out_of_reach(Obligation::Golden)
            && !outcome.is_out_of_reach(Obligation::CheckLines(1))
    );

    // That one module was evaluated does not make up for another that could not be.
    outcome.meet(Obligation::Golden);
    outcome.owe(Obligation::Golden);
    assert_eq!(verdicts(&outcome), [Verdict::Unsupported; 2]);

    outcome.waive(Obligation::Golden);
    assert_eq!(verdicts(&outcome), [Verdict::Pass, Verdict::XPass]);
    assert_eq!(outcome.remark(), None);
}

#[test]
fn a_failure_outranks_what_could_not_be_evaluated() {
    let mut outcome = outcome("", "compile", End::Finished);
    outcome.owe(Obligation::Values);
    outcome.cannot_meet(Obligation::Validation, "no validator");
    assert_eq!(decide(&outcome, &Expected::default()), Verdict::Fail);
    assert_eq!(outcome.remark(), None);
}

#[test]
fn a_whole_has_what_its_parts_came_to() {
    let mut whole = outcome("compile", "validate:a", End::Finished);
    whole.owe(Obligation::Values);
    let mut part = outcome("compile execute", "compare", End::Unsupported("no".into()));
    part.meet(Obligation::Values);
    (part.log, part.retried) = ("a note".into(), Some("a crash".into()));
    part.validation_skipped = Some("why".into());
    whole.absorb(&part);
    whole.absorb(&Outcome::default());
    assert_eq!(whole.ran, stages("compile validate:a execute compare"));
    assert_eq!(whole.failed_stages(), stages("validate:a compare"));
    assert!(whole.failed_at(&Stage::Validate) && !whole.failed_at(&Stage::Execute));
    assert_eq!((&whole.end, whole.overlooked().next()), (&part.end, None));
    assert_eq!((&whole.log, &whole.retried), (&part.log, &part.retried));
    assert_eq!(whole.validation_skipped, part.validation_skipped);
    assert_eq!(whole.remark().unwrap(), "no");

    whole.time_out(Failure::new(Stage::Compare, Cause::Refused, "late"));
    assert_eq!(
        (whole.failed_stages().len(), &whole.end),
        (2, &End::TimedOut)
    );
    assert_eq!(whole.failures[2].cause, Cause::TimedOut);
}

#[test]
fn a_verdict_says_whether_the_test_works_and_whether_that_was_expected() {
    use Verdict::*;
    let all = [
        Pass,
        FlakyPass,
        XFail,
        Unsupported,
        Fail,
        XPass,
        Timeout,
        Unresolved,
    ];
    let names = |holds: fn(Verdict) -> bool| {
        Vec::from_iter(all.iter().filter(|it| holds(**it)).map(Verdict::to_string)).join(" ")
    };
    assert_eq!(names(Verdict::works), "PASS FLAKYPASS XPASS");
    assert_eq!(
        names(Verdict::is_unexpected),
        "FAIL XPASS TIMEOUT UNRESOLVED"
    );
}

#[test]
fn a_directive_names_every_failure() {
    let directive = Expected::by_directive(Expect::XFail, "a.test:1: XFAIL: *");
    let failed = Outcome::from(Failure::new(Stage::Golden, Cause::Mismatch, "it changed"));
    assert_eq!(decide(&failed, &directive), Verdict::XFail);
    assert_eq!(directive.reason.unwrap(), "a.test:1: XFAIL: *");
}
