//! `--vary`, and variations as evidence.

use pipeline::device::DeviceError;
use pipeline::variation::Variation::{self, Backward, Fused, SubgroupSize};
use verdict::attribution::Party;

use crate::{Answer, Machine, ONE, Results, lacks, race, test};

fn feeling(variations: &[Variation], reference: &[Answer], driver: &[Answer]) -> Machine {
    let mut machine = Machine::answering(reference, driver);
    machine.reference.variations = variations.into();
    machine
}

fn tried(results: &Results) -> Vec<Option<Variation>> {
    results.reference.iter().map(|it| it.variation).collect()
}

#[test]
fn a_test_that_passes_runs_once_unless_it_is_to_be_varied() {
    let results = feeling(&[Backward], &[Ok(1)], &[Ok(1)]).run(&test("", ONE));
    assert_eq!(results.verdicts(), ["PASS"; 2]);
}

#[test]
fn a_pass_by_luck_fails_and_names_the_choice() {
    let (gap, late) = (
        DeviceError::Unresolved("a gap".into()),
        DeviceError::TimedOut,
    );
    for (under_fused, verdict, party) in [
        (Ok(1), "PASS", None),
        (lacks(), "PASS", None),
        (Ok(2), "FAIL compare", Some(Party::Test)),
        (
            race(),
            "FAIL execute data-race",
            Some(Party::UndefinedBehaviour),
        ),
        (Err(late), "TIMEOUT execute", Some(Party::Unknown)),
        (Err(gap), "UNRESOLVED", None),
    ] {
        let mut answers = vec![Ok(1), Ok(1), under_fused.clone()];
        answers.extend(party.into_iter().flat_map(|_| [Ok(1), under_fused.clone()]));
        let mut machine = feeling(&[Fused, Backward], &answers, &[Ok(1)]);
        machine.settings.vary = true;
        let results = machine.run(&test("", ONE));
        assert_eq!(results.verdicts(), [verdict, "PASS"]);
        assert_eq!(results.party(0), party, "{verdict}");
        assert_eq!(
            results.message(0).contains("`--variation fused`"),
            verdict != "PASS"
        );
        assert!(
            results.all[0]
                .outcome
                .failures
                .iter()
                .all(|it| it.variation == Some(Fused))
        );
    }
}

#[test]
fn only_the_subgroup_sizes_that_the_test_requires_are_tried() {
    let mut machine = feeling(&[4, 8, 16].map(SubgroupSize), &[Ok(1), Ok(1)], &[Ok(1)]);
    machine.settings.vary = true;
    let results = machine.run(&test("; REQUIRES: WaveSize_8", ONE));
    assert_eq!(tried(&results), [None, Some(SubgroupSize(8))]);
}

#[test]
fn a_driver_is_blamed_only_if_the_module_is_right_with_its_own_subgroup_size_too() {
    for (at_its_size, party) in [(Ok(1), Party::Driver), (Ok(2), Party::Test)] {
        let mut machine = feeling(
            &[SubgroupSize(4)],
            &[Ok(1), Ok(1), at_its_size],
            &[Ok(2), Ok(2)],
        );
        machine.driver.subgroup_size = Some(2);
        machine.unwanted = &["c0/reference"];
        let results = machine.run(&test("", ONE));
        assert_eq!(results.party(0), Some(party));
        assert_eq!(
            tried(&results),
            [None, Some(SubgroupSize(4)), Some(SubgroupSize(2))]
        );
    }
}

#[test]
fn a_failure_under_a_chosen_variation_is_compared_with_the_usual_choice() {
    let mut machine = feeling(&[Backward], &[Ok(2), Ok(2), Ok(1)], &[Ok(1)]);
    machine.settings.device.variation = Some(Backward);
    let results = machine.run(&test("", ONE));
    assert_eq!(results.party(0), Some(Party::Test));
    assert_eq!(results.all[0].outcome.failures[0].variation, Some(Backward));
    assert_eq!(tried(&results), [Some(Backward), Some(Backward), None]);
}

#[test]
fn a_failure_that_needs_no_variation_is_not_put_down_to_one() {
    let checked = test("", ONE).replace(";--- pipeline", "; CHECK: absent\n;--- pipeline");
    for (test, reference, verdict) in [
        (checked, &[Ok(1), Ok(1)][..], "FAIL check"),
        // Here the variation is tried only to find the party.
        (test("", ONE), &[Ok(2), Ok(2)], "FAIL compare"),
    ] {
        let mut machine = feeling(&[Fused], reference, &[]);
        (machine.settings.vary, machine.unwanted) = (true, &["c0/driver"]);
        let results = machine.run(&test);
        assert_eq!(results.verdicts(), [verdict]);
        assert!(!results.message(0).contains("--variation"));
    }
}

#[test]
fn a_variation_that_the_device_refuses_is_no_evidence_either_way() {
    let mut machine = feeling(&[Fused], &[Ok(1), lacks()], &[Ok(2), Ok(2)]);
    machine.unwanted = &["c0/reference"];
    assert_eq!(machine.run(&test("", ONE)).party(0), Some(Party::Driver));
}

#[test]
fn a_caller_can_have_the_runs_under_each_variation() {
    let answers = [Ok(1), Ok(1), Ok(2), Ok(3)];
    let mut machine = feeling(&[Backward, Fused], &answers, &[Ok(1)]);
    machine.asks_for_variations = true;
    machine.settings.retain.contents = true;
    let varied = machine.run(&test("", ONE)).varied.unwrap();
    let values =
        (varied.iter()).map(|it| (it.variation, it.execution().unwrap().reads[0].bytes[0]));
    assert_eq!(
        Vec::from_iter(values),
        [(Some(Backward), 2), (Some(Fused), 3)]
    );
}
