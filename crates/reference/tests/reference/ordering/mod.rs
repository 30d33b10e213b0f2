//! The race detector against a plain model of Vulkan's memory model, on random small shaders.
//!
//! `RACE_PROGRAMS=100000 cargo test -p crosslit-reference ordering -- --nocapture` tries more, and
//! `RACE_SEED` gives others.

mod model;
mod program;
mod shader;

use std::collections::BTreeMap;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options};
use pipeline::finding::FindingKind;

use self::program::Program;

/// The rule that the device says a program breaks, and whether the model finds a race in it.
fn verdicts(program: &Program) -> (Option<String>, bool) {
    let job = program.job();
    let mut options = Options {
        variation: program.order,
        strict_races: program.strict,
        allow: vec![FindingKind::DataRace.into()],
        ..Options::default()
    };
    // The model needs to know which write each atomic read.
    let unchecked = Reference.execute(&job, &options).unwrap();
    let (log, _) = unchecked.reads[0].bytes.as_chunks();
    let log = Vec::from_iter(log.iter().map(|&word| u32::from_le_bytes(word)));
    options.allow.clear();
    let rule = match Reference.execute(&job, &options) {
        Ok(_) => None,
        Err(DeviceError::Finding(it)) if it.kind == FindingKind::DataRace => Some(it.rule),
        Err(other) => panic!("{other}"),
    };
    (rule, model::has_race(program, &log))
}

#[test]
fn the_detector_agrees_with_a_plain_model() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (count, first) = (setting("RACE_PROGRAMS", 2000), setting("RACE_SEED", 0));
    let mut tally = BTreeMap::<_, u64>::new();
    for seed in first..first + count {
        let program = Program::random(&mut fastrand::Rng::with_seed(seed));
        let (rule, has_race) = verdicts(&program);
        assert_eq!(
            rule.is_some(),
            has_race,
            "seed {seed}: {rule:?}\n{program:?}"
        );
        *tally.entry(rule).or_default() += 1;
    }
    println!("{tally:#?}");
    if count >= 1000 {
        assert!((count / 4..3 * count / 4).contains(&tally[&None]));
        assert!(tally.len() >= 8, "each rule is broken by some program");
    }
}
