//! Whose fault a failure is. In each test the failure is with the first compiler.

use crosslit_verdict::attribution::Answer::{Given, NotAsked, Unavailable};
use crosslit_verdict::attribution::Party::{
    self, Compiler, Driver, Test, UndefinedBehaviour, Unknown,
};
use crosslit_verdict::attribution::{Accused, Question, Testimony, Topic, Witness, attribute};
use crosslit_verdict::{Cause, Failure, Stage};
use pipeline::Distance::{Far, NotFinite, Rounding, Small, Unmeasured};
use pipeline::device::Api;
use pipeline::finding::FindingKind::{DataRace, OutOfBounds, UndefinedValue};
use pipeline::variation::Variation::{Backward, InexactLow};

use crate::witnesses::{compiler, failing, finding, on_driver, right, under, wrong, wrong_as};

fn with(mut testimony: Testimony, change: impl Fn(&mut Testimony)) -> Testimony {
    change(&mut testimony);
    testimony
}

fn judge(
    stage: Stage,
    cause: Cause,
    witness: &Witness,
    all: &[Testimony],
) -> Result<(Party, String), Question> {
    let failure = &Failure::new(stage, cause, "");
    let accused = Accused {
        failure,
        witness,
        compiler: 0,
    };
    attribute(&accused, all).map(|it| (it.party, it.evidence))
}

/// Asserts the party of a failure at `witness`'s first failed stage, and some words of the evidence.
#[track_caller]
fn assert_blames(witness: &Witness, all: &[Testimony], party: Party, words: &str) {
    let (found, evidence) =
        judge(witness.failed[0].clone(), Cause::Mismatch, witness, all).unwrap();
    assert!(
        found == party && evidence.contains(words),
        "{found:?}: {evidence}"
    );
}

#[test]
fn invalid_output_is_the_fault_of_whoever_wrote_it() {
    for stage in [
        Stage::Validate,
        Stage::Validator("a".into()),
        Stage::Capabilities,
    ] {
        let own = compiler(0, right(), &[]);
        assert_blames(
            &failing(stage.clone()),
            std::slice::from_ref(&own),
            Compiler,
            "not valid",
        );
        assert_blames(
            &failing(stage),
            &[with(own, |it| it.is_assembler = true)],
            Test,
            "not valid",
        );
    }
}

#[test]
fn a_golden_or_a_script_names_no_compiler() {
    let all = [compiler(0, right(), &[])];
    assert_blames(&failing(Stage::Golden), &all, Unknown, "has changed");
    assert_blames(&failing(Stage::Script), &all, Unknown, "RUN");
    let missing = judge(
        Stage::Golden,
        Cause::MissingGolden,
        &failing(Stage::Golden),
        &all,
    );
    assert_eq!(missing.unwrap().0, Test);
}

#[test]
fn only_a_compiler_of_the_same_source_speaks_on_a_compile() {
    for stage in [Stage::Compile, Stage::Check] {
        let failed = failing(stage.clone());
        let case = |other: Testimony, party, words| {
            assert_blames(
                &failed,
                &[compiler(0, failed.clone(), &[]), other],
                party,
                words,
            );
        };
        let passes = compiler(1, right(), &[]);
        case(passes.clone(), Compiler, "passes");
        for (flags, words) in [
            ("-T cs_6_6", "other FLAGS"),
            ("-DN=4", "would decide"),
            ("-D N=4", "would decide"),
        ] {
            let flags = Vec::from_iter(flags.split(' ').map(String::from));
            case(
                with(passes.clone(), |it| it.flags = flags.clone()),
                Unknown,
                words,
            );
        }
        let defining = |it: Testimony, flags: &[&str]| {
            with(it, |it| {
                it.flags = flags.iter().map(|&it| it.into()).collect()
            })
        };
        for (flags, words) in [
            (["-D", "N=4"], "other FLAGS"),
            (["-D", "N=5"], "would decide"),
        ] {
            let own = defining(compiler(0, failed.clone(), &[]), &["-DN=4"]);
            let all = [own, defining(passes.clone(), &flags)];
            assert_blames(&failed, &all, Unknown, words);
        }
        case(
            with(passes.clone(), |it| it.source = 1),
            Unknown,
            "would decide",
        );
        case(
            with(passes.clone(), |it| it.is_copy = true),
            Unknown,
            "would decide",
        );
        case(
            with(passes.clone(), |it| it.plain = Given(Witness::default())),
            Unknown,
            "would decide",
        );
        case(
            with(passes.clone(), |it| {
                (it.plain, it.elsewhere) = (NotAsked, vec![right()])
            }),
            Compiler,
            "passes",
        );
        case(compiler(1, failed.clone(), &[]), Test, "too");
        case(compiler(0, failed.clone(), &[]), Unknown, "independent");
        let (party, words) = match stage {
            Stage::Compile => (Compiler, "passes"),
            _ => (Unknown, "same target"),
        };
        case(with(passes, |it| it.api = Some(Api::DirectX)), party, words);
    }
}

#[test]
fn a_compiler_that_crashes_or_hangs_is_at_fault_whatever_the_source() {
    for (stage, cause, party) in [
        (Stage::Compile, Cause::Signal(11), Compiler),
        (Stage::Compile, Cause::TimedOut, Compiler),
        (Stage::Compile, Cause::Refused, Unknown),
        (Stage::Check, Cause::TimedOut, Unknown),
    ] {
        let (failed, all) = (failing(stage.clone()), [compiler(0, right(), &[])]);
        let (found, evidence) = judge(stage.clone(), cause, &failed, &all).unwrap();
        assert_eq!(
            (found, evidence.contains("same target")),
            (party, stage == Stage::Check)
        );
    }
}

#[test]
fn a_driver_is_blamed_only_if_the_module_is_right_under_every_variation() {
    let failed = on_driver(wrong(Far));
    let case = |plain, varied: &[Witness], party, words| {
        assert_blames(&failed, &[compiler(0, plain, varied)], party, words)
    };
    let waiting = Witness {
        groups_wait: true,
        ..right()
    };
    case(right(), &[right()], Driver, "every variation");
    case(
        right(),
        &[right(), under(Backward, wrong(Far))],
        Test,
        "on it, but not on it with groups",
    );
    case(
        wrong(Far),
        &[under(Backward, right())],
        Test,
        "backward`), but not on it",
    );
    case(
        right(),
        &[under(Backward, finding(DataRace))],
        UndefinedBehaviour,
        "backward`) finds data-race",
    );
    case(waiting.clone(), &[], Unknown, "waits");
    case(right(), &[waiting], Unknown, "waits");
    case(failing(Stage::Execute), &[], Unknown, "no result");
    let own = compiler(0, right(), &[]);
    assert_blames(
        &failed,
        &[with(own.clone(), |it| it.varied = Unavailable)],
        Unknown,
        "some variation",
    );
    let elsewhere = with(own.clone(), |it| {
        (it.plain, it.elsewhere) = (Unavailable, vec![failed.clone(), right()])
    });
    assert_blames(&failed, &[elsewhere], Unknown, "though it is right on");
    assert_blames(
        &on_driver(failing(Stage::Execute)),
        std::slice::from_ref(&own),
        Driver,
        "",
    );
    assert_blames(
        &wrong(Far),
        std::slice::from_ref(&own),
        Unknown,
        "asked again",
    );
    assert_eq!(
        judge(Stage::Execute, Cause::Misfit, &failed, &[own])
            .unwrap()
            .0,
        Unknown
    );
}

#[test]
fn elements_that_were_left_out_do_not_clear_a_driver() {
    let failed = Witness {
        varying_is_excused: true,
        ..on_driver(wrong(Far))
    };
    assert_blames(&failed, &[compiler(0, right(), &[wrong(Far)])], Driver, "");
    assert_blames(&failed, &[compiler(0, wrong(Far), &[right()])], Test, "");
}

#[test]
fn a_difference_that_the_api_may_allow_is_blamed_on_nobody() {
    for (distance, variation, party, words) in [
        (Unmeasured, Backward, Unknown, "check lines"),
        (NotFinite, Backward, Unknown, "infinity"),
        (Rounding, Backward, Unknown, "tolerance"),
        (Small, InexactLow, Unknown, "tolerance"),
        (Small, Backward, Driver, ""),
        (Far, InexactLow, Driver, ""),
    ] {
        let all = [compiler(0, right(), &[under(variation, right())])];
        assert_blames(&on_driver(wrong(distance)), &all, party, words);
    }
    for (nearest, party) in [(Rounding, Unknown), (Small, Compiler)] {
        let all = [
            compiler(0, wrong(Far), &[wrong(nearest)]),
            compiler(1, right(), &[]),
        ];
        assert_blames(&wrong(Far), &all, party, "");
    }
}

#[test]
fn a_compiler_is_blamed_only_if_the_same_source_is_steadily_right_through_another() {
    let own = compiler(0, wrong(Far), &[wrong(Far)]);
    let case = |others: &[Testimony], party, words| {
        assert_blames(
            &wrong(Far),
            &[std::slice::from_ref(&own), others].concat(),
            party,
            words,
        );
    };
    let (steady, lucky) = (
        compiler(1, right(), &[right()]),
        compiler(1, right(), &[wrong(Far)]),
    );
    case(&[], Unknown, "independent compiler would decide");
    case(
        std::slice::from_ref(&steady),
        Compiler,
        "same source is right",
    );
    case(&[compiler(1, right(), &[wrong(Rounding)])], Compiler, "");
    case(std::slice::from_ref(&lucky), Test, "but not on");
    case(&[lucky, steady.clone()], Compiler, "");
    case(
        &[with(steady.clone(), |it| it.source = 1)],
        Unknown,
        "no proof",
    );
    case(
        &[with(steady, |it| it.varied = Unavailable)],
        Unknown,
        "no proof",
    );
    case(
        &[compiler(1, right(), &[finding(DataRace)])],
        Unknown,
        "no proof",
    );
    case(
        &[compiler(
            1,
            Witness {
                failed: vec![Stage::Validate],
                ..right()
            },
            &[],
        )],
        Unknown,
        "no proof",
    );
    case(&[compiler(1, wrong(Far), &[])], Test, "agrees against");
    case(
        &[
            compiler(1, wrong(Far), &[]),
            compiler(2, failing(Stage::Compile), &[]),
        ],
        Test,
        "agrees against",
    );
    case(&[compiler(0, wrong(Far), &[])], Unknown, "independent");
    case(
        &[compiler(1, wrong_as(1, Far, false), &[])],
        Unknown,
        "not in the same way",
    );
}

#[test]
fn a_compiler_is_its_own_witness_when_it_does_not_optimise() {
    let own = with(compiler(0, wrong(Far), &[]), |it| it.unoptimised = Given(1));
    let copy = with(compiler(0, right(), &[]), |it| it.is_copy = true);
    assert_blames(&wrong(Far), &[own, copy], Compiler, "");
}

#[test]
fn a_tie_or_a_driver_that_is_right_leaves_it_open() {
    let (tied, other) = (wrong_as(0, Far, true), compiler(1, right(), &[]));
    assert_blames(
        &tied,
        &[compiler(0, tied.clone(), &[]), other.clone()],
        Unknown,
        "one more compiler",
    );
    let own = with(compiler(0, wrong(Far), &[]), |it| {
        it.elsewhere = vec![wrong(Far), right()]
    });
    assert_blames(&wrong(Far), &[own, other], Unknown, "but right on");
}

#[test]
fn a_check_of_what_a_device_returned_is_a_matter_of_values() {
    let all = [compiler(0, right(), &[])];
    let printed = Witness {
        failed: vec![Stage::Check],
        ..on_driver(wrong(Far))
    };
    assert_blames(&printed, &all, Driver, "");
    let both = Witness {
        failed: vec![Stage::Check, Stage::Compare],
        ..printed.clone()
    };
    assert_blames(&both, &all, Unknown, "same target");
    assert_blames(
        &Witness {
            failed: vec![Stage::Script],
            ..printed
        },
        &all,
        Unknown,
        "RUN",
    );
}

#[test]
fn only_an_unoptimised_compile_under_rules_as_strict_clears_a_source() {
    let (vulkan, directx) = (Some(Api::Vulkan), Some(Api::DirectX));
    for (kind, own_api, api, is_unoptimised, varied, party) in [
        (
            UndefinedValue,
            vulkan,
            vulkan,
            false,
            right(),
            UndefinedBehaviour,
        ),
        (UndefinedValue, vulkan, vulkan, true, right(), Compiler),
        (UndefinedValue, vulkan, vulkan, true, wrong(Far), Compiler),
        (
            UndefinedValue,
            vulkan,
            vulkan,
            true,
            finding(DataRace),
            UndefinedBehaviour,
        ),
        (UndefinedValue, vulkan, directx, true, right(), Compiler),
        (OutOfBounds, vulkan, vulkan, true, right(), Compiler),
        (
            OutOfBounds,
            vulkan,
            directx,
            true,
            right(),
            UndefinedBehaviour,
        ),
        (OutOfBounds, directx, directx, true, right(), Compiler),
    ] {
        let own = with(compiler(0, finding(kind), &[]), |it| it.api = own_api);
        let other = with(compiler(1, right(), &[varied]), |it| {
            (it.api, it.unoptimised) = (api, is_unoptimised.then_some(1).into());
        });
        assert_blames(&finding(kind), &[own, other], party, kind.name());
    }
}

#[test]
fn another_compiler_does_not_clear_a_source_of_an_uninitialised_variable() {
    let found = Witness {
        is_uninitialised: true,
        ..finding(UndefinedValue)
    };
    let clean = with(compiler(1, right(), &[]), |it| it.unoptimised = Given(1));
    for (initialises_variables, unoptimised, party) in [
        (false, Unavailable, UndefinedBehaviour),
        (false, Given(1), Compiler),
        (true, Unavailable, Compiler),
    ] {
        let own = Testimony {
            initialises_variables,
            unoptimised,
            ..compiler(0, found.clone(), &[])
        };
        assert_blames(&found, &[own, clean.clone()], party, "");
    }
}

#[test]
fn evidence_is_asked_for_one_question_at_a_time() {
    let mut all = vec![Testimony::default(); 2];
    let mut asked = Vec::new();
    while let Err(Question { compiler, topic }) =
        judge(Stage::Compare, Cause::Mismatch, &wrong(Far), &all)
    {
        asked.push((compiler, topic));
        match topic {
            Topic::Plain => all[compiler].plain = Given(wrong(Far)),
            Topic::Varied => all[compiler].varied = Given(Vec::new()),
            Topic::Unoptimised => all[compiler].unoptimised = Unavailable,
            Topic::WithoutBoundsChecks => all[compiler].without_bounds_checks = Unavailable,
            Topic::Edited(_) => panic!("no compiler is a chain"),
        }
    }
    assert_eq!(
        asked,
        [
            (0, Topic::Plain),
            (0, Topic::Varied),
            (0, Topic::WithoutBoundsChecks),
            (1, Topic::Plain),
            (0, Topic::Unoptimised)
        ]
    );
}

#[test]
fn an_access_that_only_bounds_checks_keep_inside_names_no_party() {
    for (unchecked, party, words) in [
        (finding(OutOfBounds), Unknown, "out of bounds"),
        (finding(DataRace), Compiler, "is right on"),
        (wrong(Far), Compiler, "is right on"),
    ] {
        let own = with(compiler(0, wrong(Far), &[]), |it| {
            it.without_bounds_checks = Given(unchecked.clone())
        });
        assert_blames(&wrong(Far), &[own, compiler(1, right(), &[])], party, words);
    }
}
