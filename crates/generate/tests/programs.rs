//! Properties of the programs of fixed seeds.

use crosslit_generate::{Feature, Features, Form, Language, Op, Sample};

fn samples(count: u64) -> impl Iterator<Item = Sample> {
    (0..count).map(Sample::from_seed)
}

fn text(sample: &Sample) -> String {
    sample.test(&Language::ALL).unwrap().to_string()
}

/// A change to the generator changes this number. Say so in the changelog, since old seeds then mean other programs.
#[test]
fn a_seed_gives_the_same_program_on_every_machine() {
    let all = String::from_iter(samples(50).map(|it| text(&it)));
    let hash = (all.bytes()).fold(0u32, |hash, it| {
        hash.wrapping_mul(31).wrapping_add(it.into())
    });
    assert_eq!(hash, 59_119_900);
}

#[test]
fn every_feature_is_in_some_programs_and_not_in_others() {
    let all = Vec::from_iter(samples(500).map(|it| it.features()));
    for feature in Feature::all() {
        let count = all.iter().filter(|it| it.has(feature)).count();
        assert!(
            (1..all.len()).contains(&count),
            "{}: {count}",
            feature.name()
        );
    }
    assert!(
        all.iter()
            .all(|it| it.to_string().parse::<Features>().unwrap() == *it)
    );
}

#[test]
fn each_language_can_say_many_of_the_programs() {
    let all = Vec::from_iter(samples(200));
    for (language, least) in Language::ALL.into_iter().zip([160, 140, 200, 70]) {
        let count = all
            .iter()
            .filter(|it| it.test(&[language]).is_some())
            .count();
        assert!(count >= least, "{language:?}: {count}");
    }
}

#[test]
fn nearly_any_feature_can_be_taken_out() {
    let (mut tries, mut successes) = (0, 0);
    for sample in samples(25) {
        for feature in sample.features().iter() {
            tries += 1;
            if let Some(rest) = sample.without(feature) {
                assert!(!rest.features().has(feature));
                successes += 1;
            }
        }
    }
    assert!(100 * successes >= 97 * tries, "{successes} of {tries}");
}

#[test]
fn a_program_shrinks_to_what_is_wanted_of_it() {
    for feature in [
        Feature::from(Op::Divide),
        Form::Switch.into(),
        Form::Uniform.into(),
        Form::Inout.into(),
    ] {
        for sample in samples(60).filter(|it| it.features().has(feature)).take(3) {
            let small = sample.shrink(|it| Some(it.features().has(feature)));
            let source = &small.test(&[Language::Glsl]).unwrap().translations[0].source;
            assert!(
                small.features().has(feature) && source.lines().count() <= 18,
                "{source}"
            );
        }
    }
}

/// Otherwise one fault would be reported again for each statement that can show it.
#[test]
fn an_operation_shrinks_out_of_the_statement_that_uses_it() {
    let users = [Form::If, Form::Switch, Form::Loop, Form::Atomic];
    for sample in samples(200).filter(|it| it.features().has(Op::CountBits)) {
        let small = sample.shrink(|it| Some(it.features().has(Op::CountBits)));
        let features = small.features();
        assert!(!users.iter().any(|&it| features.has(it)), "{features}");
    }
}

#[test]
fn a_search_ends_when_it_is_told_to() {
    let (sample, mut tries) = (Sample::from_seed(1), 0);
    let same = sample.clone().shrink(|_| {
        tries += 1;
        None
    });
    assert_eq!((tries, text(&same)), (1, text(&sample)));
}

/// The atomics of OpenCL C 1.x would race between groups.
#[test]
fn a_kernel_of_several_groups_updates_a_buffer_at_device_scope() {
    let kernels = samples(400).filter_map(|it| it.test(&[Language::OpenCl]));
    let mut shared = 0;
    for text in kernels.map(|it| it.to_string()) {
        let buffers = text.lines().filter(|it| it.contains("{ Name: n"));
        for name in buffers.filter_map(|it| it.split([' ', ',']).find(|it| it.starts_with('n'))) {
            let update = format!("&{name}[0]");
            for line in text.lines().filter(|it| it.contains(&update)) {
                let has_groups = text.contains("DispatchGroupCount");
                assert_eq!(line.contains("memory_scope_device"), has_groups, "{text}");
                assert_eq!(text.contains("-cl-std=CL2.0"), has_groups, "{text}");
                shared += usize::from(has_groups);
            }
        }
    }
    assert!(shared > 0);
}
