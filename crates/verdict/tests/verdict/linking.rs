//! Which link of a chain a failure is put down to.

use crosslit_verdict::attribution::Answer::{Given, Unavailable};
use crosslit_verdict::attribution::Change::{self, Omit, Replace};
use crosslit_verdict::attribution::{
    Accused, Attribution, Edit, LinkFacts, Testimony, Topic, Witness, attribute,
};
use crosslit_verdict::{Cause, Failure, Stage};
use pipeline::Distance::{Far, Rounding, Small};
use pipeline::device::Api;
use pipeline::finding::FindingKind::{DataRace, UndefinedValue};
use pipeline::variation::Variation::Backward;

use crate::witnesses::{compiler, failing, finding, on_driver, right, under, wrong};

/// A chain that has failed, and the witnesses that can be had. Any other is unavailable.
struct Case {
    all: Vec<Testimony>,
}

fn steady(run: Witness) -> Testimony {
    compiler(0, run.clone(), &[under(Backward, run)])
}

/// Right, but for `varied`.
fn lucky(varied: Witness) -> Testimony {
    compiler(0, right(), &[under(Backward, varied)])
}

/// Each letter of `links` is one. A capital writes a module, `p` or `P` keeps its language,
/// and `U` has no optimiser.
fn chain(links: &str, own: Testimony) -> Case {
    let facts = links.chars().map(|name| LinkFacts {
        name: name.into(),
        writes_a_module: name.is_uppercase(),
        keeps_language: name.eq_ignore_ascii_case(&'p'),
        is_unoptimised: name == 'U',
    });
    let links = facts.collect();
    Case {
        all: vec![Testimony { links, ..own }],
    }
}

impl Case {
    fn edited(
        mut self,
        last: usize,
        change: Option<(usize, Change)>,
        testimony: Testimony,
    ) -> Self {
        let index = self.all.len();
        self.all[0]
            .edited
            .insert(Edit { last, change }, Given(index));
        self.all.push(Testimony {
            is_copy: true,
            ..testimony
        });
        self
    }

    fn up_to(self, last: usize, testimony: Testimony) -> Self {
        self.edited(last, None, testimony)
    }

    /// The newest witness is one with no optimiser.
    fn unoptimised(mut self) -> Self {
        let index = self.all.len() - 1;
        self.all[index].unoptimised = Given(index);
        self
    }

    /// Another compiler of the source, which is right.
    fn with_peer(mut self) -> Self {
        self.all.push(compiler(1, right(), &[]));
        self
    }

    /// The party and the link.
    fn judge(mut self, failure: &Failure, witness: &Witness) -> String {
        let Attribution { party, link, .. } = self.attribute(failure, witness);
        format!("{party:?} {}", link.as_deref().unwrap_or("-"))
    }

    fn attribute(&mut self, failure: &Failure, witness: &Witness) -> Attribution {
        let accused = Accused {
            failure,
            witness,
            compiler: 0,
        };
        loop {
            match attribute(&accused, &self.all) {
                Ok(attribution) => return attribution,
                Err(question) => {
                    let Topic::Edited(edit) = question.topic else {
                        panic!("{question:?}");
                    };
                    assert!(self.all[0].edited.insert(edit, Unavailable).is_none());
                }
            }
        }
    }

    fn on(self, witness: &Witness) -> String {
        self.judge(&Failure::new(Stage::Compare, Cause::Mismatch, ""), witness)
    }

    /// The failure is the plain run's.
    fn values(self) -> String {
        let Given(plain) = self.all[0].plain.clone() else {
            panic!("it has no plain run");
        };
        self.on(&plain)
    }

    fn at(self, stage: Stage, cause: Cause, link: usize, witness: &Witness) -> String {
        self.judge(&in_link(stage, cause, link), witness)
    }
}

fn in_link(stage: Stage, cause: Cause, link: usize) -> Failure {
    Failure {
        link: Some(link),
        ..Failure::new(stage, cause, "")
    }
}

#[test]
fn the_first_module_that_is_wrong_is_blamed() {
    let (good, bad) = (|| steady(right()), || steady(wrong(Far)));
    let three = |first, second| chain("ABC", bad()).up_to(0, first).up_to(1, second);
    assert_eq!(three(good(), good()).values(), "Compiler C");
    assert_eq!(three(good(), bad()).values(), "Compiler B");
    assert_eq!(three(bad(), good()).values(), "Unknown A");
    assert_eq!(three(bad(), bad()).with_peer().values(), "Compiler A");
    assert_eq!(
        three(good(), steady(finding(DataRace))).values(),
        "Compiler B"
    );
    assert_eq!(
        three(steady(finding(DataRace)), good()).values(),
        "UndefinedBehaviour -"
    );
    // A module that gave no result clears nobody.
    assert_eq!(
        three(good(), steady(Witness::default())).values(),
        "Compiler B+C"
    );
    assert_eq!(chain("ABC", bad()).values(), "Unknown A+B+C");
}

#[test]
fn a_link_is_named_even_where_its_fault_is_in_doubt() {
    let after = |first, own| chain("AB", own).up_to(0, first).values();
    let (good, bad) = (|| steady(right()), || steady(wrong(Far)));
    assert_eq!(after(good(), steady(wrong(Small))), "Compiler B");
    assert_eq!(after(lucky(wrong(Rounding)), bad()), "Compiler B");
    let unvaried = |it| Testimony {
        varied: Unavailable,
        ..it
    };
    let elsewhere = vec![on_driver(right())];
    for (first, own) in [
        (good(), steady(wrong(Rounding))),
        (good(), steady(failing(Stage::Execute))),
        (good(), compiler(0, wrong(Far), &[right()])),
        (good(), unvaried(bad())),
        (good(), Testimony { elsewhere, ..bad() }),
        (lucky(wrong(Far)), bad()),
        (unvaried(good()), bad()),
    ] {
        assert_eq!(after(first, own), "Unknown B");
    }
}

#[test]
fn a_drivers_failure_is_a_links_only_if_some_variation_shows_it() {
    let failed = on_driver(wrong(Far));
    let after = |first, own| chain("AB", own).up_to(0, first);
    let (good, racy) = (|| steady(right()), || lucky(finding(DataRace)));
    assert_eq!(after(good(), good()).on(&failed), "Driver -");
    assert_eq!(after(good(), racy()).on(&failed), "Compiler B");
    assert_eq!(after(racy(), racy()).on(&failed), "UndefinedBehaviour -");
    assert_eq!(
        after(good(), compiler(0, Witness::default(), &[wrong(Far)])).on(&failed),
        "Unknown -"
    );
    let excused = Witness {
        varying_is_excused: true,
        ..failed
    };
    assert_eq!(after(good(), lucky(wrong(Far))).on(&excused), "Driver -");
    assert_eq!(after(good(), steady(wrong(Far))).on(&excused), "Compiler B");
}

#[test]
fn links_that_write_text_are_told_apart_by_changing_them() {
    let (good, bad) = (|| steady(right()), || steady(wrong(Far)));
    let through = |own| chain("AbpC", own).up_to(0, good());
    let changed = |own, change| through(own).edited(3, Some(change), good());
    assert_eq!(through(bad()).values(), "Compiler b+p+C");
    assert_eq!(changed(bad(), (2, Omit)).values(), "Compiler p");
    assert_eq!(changed(bad(), (1, Omit)).values(), "Compiler b+p+C");
    assert_eq!(changed(bad(), (3, Replace(0))).values(), "Compiler C");
    let second = changed(bad(), (1, Replace(1))).edited(3, Some((1, Replace(0))), bad());
    assert_eq!(second.values(), "Compiler b");
    let invalid = Witness {
        failed: vec![Stage::Validate],
        ..right()
    };
    let invalid = through(bad()).edited(3, Some((2, Omit)), steady(invalid));
    assert_eq!(invalid.values(), "Compiler b+p+C");
    // The text may have the race, and another compiler of it hide that.
    let racy = || steady(finding(DataRace));
    assert_eq!(changed(racy(), (3, Replace(0))).values(), "Compiler b+p+C");
    assert_eq!(changed(racy(), (2, Omit)).values(), "Compiler p");
    let with_stand_in = |own, links| {
        let stand_in = chain(links, good()).all.remove(0);
        through(own)
            .edited(3, Some((3, Replace(0))), stand_in)
            .values()
    };
    assert_eq!(with_stand_in(racy(), "AbpU"), "Compiler C");
    assert_eq!(with_stand_in(racy(), "UbpD"), "Compiler b+p+C");
    let unset = Witness {
        is_uninitialised: true,
        ..finding(UndefinedValue)
    };
    assert_eq!(with_stand_in(steady(unset), "AbpU"), "Compiler b+p+C");
    // A plain run cannot show that a fault of some variations is gone.
    let sometimes = changed(lucky(finding(DataRace)), (2, Omit));
    assert_eq!(sometimes.on(&on_driver(wrong(Far))), "Compiler b+p+C");
}

#[test]
fn before_the_first_module_only_an_unoptimised_witness_clears_the_source() {
    let cured = |own, change| chain("pA", steady(own)).edited(1, Some(change), steady(right()));
    assert_eq!(cured(wrong(Far), (0, Omit)).values(), "Compiler p");
    assert_eq!(
        cured(wrong(Far), (1, Replace(0))).with_peer().values(),
        "Compiler A"
    );
    assert_eq!(
        cured(wrong(Rounding), (1, Replace(0))).values(),
        "Unknown A"
    );
    assert_eq!(cured(finding(DataRace), (0, Omit)).values(), "Unknown p");
    assert_eq!(
        cured(finding(DataRace), (0, Omit)).unoptimised().values(),
        "Compiler p"
    );
    assert_eq!(
        cured(finding(DataRace), (1, Replace(0))).values(),
        "UndefinedBehaviour -"
    );
    assert_eq!(
        cured(finding(DataRace), (1, Replace(0)))
            .unoptimised()
            .values(),
        "Compiler A"
    );
    let unset = Witness {
        is_uninitialised: true,
        ..finding(UndefinedValue)
    };
    assert_eq!(
        cured(unset, (1, Replace(0))).unoptimised().values(),
        "UndefinedBehaviour -"
    );
    // A plain run cannot show that a fault of some variations is gone.
    let sometimes = chain("pA", lucky(wrong(Far))).edited(1, Some((0, Omit)), steady(right()));
    assert_eq!(sometimes.on(&on_driver(wrong(Far))), "Test -");
    let doubtful = chain("pA", steady(wrong(Far))).edited(1, Some((0, Omit)), lucky(wrong(Far)));
    assert_eq!(doubtful.with_peer().values(), "Compiler p+A");
    let first = chain("AB", steady(wrong(Far))).up_to(0, steady(wrong(Far)));
    assert_eq!(
        first
            .edited(0, Some((0, Replace(0))), steady(right()))
            .values(),
        "Compiler A"
    );
}

#[test]
fn an_invalid_module_is_its_writers_fault() {
    let invalid = |link| Witness {
        invalid_link: Some(link),
        ..failing(Stage::Validate)
    };
    let assembled = || {
        chain(
            "AB",
            Testimony {
                is_assembler: true,
                ..steady(right())
            },
        )
    };
    assert_eq!(assembled().on(&invalid(0)), "Test -");
    assert_eq!(assembled().on(&invalid(1)), "Compiler B");
    assert_eq!(chain("AB", steady(right())).on(&invalid(0)), "Compiler A");
}

#[test]
fn a_refusal_is_the_fault_of_whoever_wrote_bad_text() {
    let (unvalidated, mut validated) = (failing(Stage::Compile), failing(Stage::Compile));
    validated.ran.push(Stage::Validate);
    let of = |links| chain(links, steady(failing(Stage::Compile)));
    let refused = |case: Case, link| case.at(Stage::Compile, Cause::Refused, link, &validated);
    assert_eq!(refused(of("AB"), 0), "Unknown A");
    assert_eq!(refused(of("AB"), 1), "Compiler B");
    assert_eq!(
        of("AB").at(Stage::Compile, Cause::Refused, 1, &unvalidated),
        "Unknown B"
    );
    assert_eq!(refused(of("AbC"), 2), "Compiler b");
    assert_eq!(refused(of("aB"), 1), "Compiler a");
    assert_eq!(refused(of("AbpC"), 3), "Compiler b+p");
    assert_eq!(refused(of("ApB"), 2), "Compiler p");
    assert_eq!(refused(of("pA"), 1), "Unknown A");
    let cured = |change| refused(of("AbpC").edited(3, Some(change), steady(right())), 3);
    assert_eq!(cured((2, Omit)), "Compiler p");
    assert_eq!(cured((3, Replace(0))), "Compiler b+p+C");
    for cause in [Cause::Signal(11), Cause::TimedOut] {
        assert_eq!(
            of("AbC").at(Stage::Compile, cause, 2, &validated),
            "Compiler C"
        );
    }
}

#[test]
fn a_check_line_is_traced_only_through_modules_that_have_it() {
    let (good, bad) = (|| steady(right()), || steady(failing(Stage::Check)));
    let failed = |case: Case| case.at(Stage::Check, Cause::Mismatch, 2, &failing(Stage::Check));
    let three = |first, second| chain("ABC", bad()).up_to(0, first).up_to(1, second);
    assert_eq!(failed(three(good(), good())), "Compiler C");
    assert_eq!(failed(three(good(), bad())), "Compiler B");
    assert_eq!(failed(three(bad(), good())), "Unknown A");
    assert_eq!(
        failed(three(good(), steady(Witness::default()))),
        "Compiler B+C"
    );
    let others = [
        Testimony {
            api: Some(Api::DirectX),
            ..good()
        },
        Testimony {
            check_prefixes: vec!["CHECK-A".into()],
            ..good()
        },
    ];
    for other in others {
        assert_eq!(failed(three(other.clone(), other.clone())), "Unknown A+B+C");
        let replaced = chain("AbC", bad()).edited(2, Some((1, Replace(0))), other);
        assert_eq!(failed(replaced), "Unknown A+b+C");
    }
    let replaced = chain("AbC", bad()).edited(2, Some((1, Replace(0))), good());
    assert_eq!(failed(replaced), "Compiler b");
}

#[test]
fn the_evidence_is_about_the_link_that_is_named() {
    let failed = failing(Stage::Compile);
    for (cause, evidence) in [
        (Cause::Refused, "C refuses the text that b wrote"),
        (Cause::Signal(11), "it crashed"),
        (Cause::TimedOut, "it hung"),
    ] {
        let mut case = chain("AbC", steady(failed.clone())).with_peer();
        let attribution = case.attribute(&in_link(Stage::Compile, cause, 2), &failed);
        assert_eq!(attribution.evidence, evidence);
    }
    let mut case = (chain("ABC", steady(wrong(Far))).up_to(0, steady(right())))
        .up_to(1, steady(finding(DataRace)));
    let attribution = case.attribute(&in_link(Stage::Compare, Cause::Mismatch, 2), &wrong(Far));
    assert!(
        attribution.evidence.contains("data-race"),
        "{attribution:?}"
    );
}

#[test]
fn no_link_is_changed_once_one_is_singled_out() {
    for (stage, failed) in [
        (Stage::Compare, wrong(Far)),
        (Stage::Check, failing(Stage::Check)),
    ] {
        let mut case = chain("AB", steady(failed.clone())).up_to(0, steady(right()));
        let attribution = case.attribute(&in_link(stage, Cause::Mismatch, 1), &failed);
        assert_eq!(attribution.link.as_deref(), Some("B"));
        assert!(case.all[0].edited.keys().all(|it| it.change.is_none()));
    }
}
