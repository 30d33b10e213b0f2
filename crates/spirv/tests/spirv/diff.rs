use crosslit_spirv::diff::{Layout, diff};
use crosslit_spirv::{Module, Version};

use crate::{SAMPLE, edited, module, mutants, renumbered};

/// The `-` and `+` lines, without their indentation.
#[track_caller]
fn changes(old: &Module, new: &Module) -> Vec<String> {
    let text = diff(old, new).unwrap().render(&Layout {
        context: 0,
        ..Layout::default()
    });
    let lines = text.lines().filter(|line| !line.starts_with('@'));
    lines
        .map(|line| format!("{}{}", &line[..1], line[1..].trim()))
        .collect()
}

#[test]
fn no_permutation_of_the_ids_is_a_difference() {
    let sample = module(SAMPLE);
    for factor in 1..=100 {
        assert!(diff(&sample, &renumbered(&sample, factor)).is_none());
    }
}

#[test]
fn every_changed_opcode_operand_and_decoration_is_a_difference() {
    let sample = module(SAMPLE);
    let (old, mutants) = (renumbered(&sample, 37), mutants(&sample));
    assert!(mutants.len() > 500);
    for (number, mutant) in mutants.iter().enumerate() {
        let lines = changes(&old, mutant);
        let has = |mark| lines.iter().any(|line| line.starts_with(mark));
        assert!(has('-') && has('+'), "mutant {number}: {lines:?}");
    }
}

#[test]
fn every_removed_instruction_is_a_difference() {
    let sample = module(SAMPLE);
    for index in 0..sample.len() {
        let start = sample.offset_of(index);
        let mut words = sample.words().to_vec();
        words.drain(start..start + (words[start] >> 16) as usize);
        let lines = changes(&sample, &Module::from_words(words).unwrap());
        assert!(lines.iter().any(|line| line.starts_with('-')), "{index}");
    }
}

#[test]
fn an_insertion_shows_only_itself() {
    let new = edited(
        "OpStore %place %new",
        "%less = OpFNegate %float %new\nOpStore %place %less",
    );
    let lines = changes(&renumbered(&module(SAMPLE), 5), &new);
    let opcodes = lines
        .iter()
        .map(|line| line.split(' ').find(|word| word.contains("Op")).unwrap());
    assert_eq!(
        Vec::from_iter(opcodes),
        ["-OpStore", "OpFNegate", "+OpStore"]
    );
}

#[test]
fn a_changed_constant_shows_where_it_is_used() {
    let lines = changes(&module(SAMPLE), &edited("%float 0.5", "%float 0.25"));
    assert_eq!(
        lines[..2],
        [
            "-%float_0_5 = OpConstant %float 0.5",
            "+%float_0_25 = OpConstant %float 0.25"
        ]
    );
    assert!(lines.len() == 4 && lines[3].contains("OpFMul"), "{lines:?}");
}

#[test]
fn the_version_and_the_order_are_differences() {
    let (sample, mut later) = (module(SAMPLE), module(SAMPLE));
    later.set_version(Version::new(1, 5));
    assert_eq!(
        changes(&sample, &later),
        ["-; Version: 1.4", "+; Version: 1.5"]
    );
    let swapped = SAMPLE
        .replace("Int64", "@")
        .replace("Float64", "Int64")
        .replace('@', "Float64");
    assert_eq!(changes(&sample, &module(&swapped)).len(), 2);
}

#[test]
fn one_change_among_a_hundred_thousand_like_instructions_is_one_line() {
    let chain = |extra: &str| {
        let steps = (0..100_000).map(|step| {
            let extra = if step == 61_234 { extra } else { "" };
            format!("%v{} = OpIAdd %uint %v{step} %one\n{extra}", step + 1)
        });
        let body = format!(
            "%v0 = OpCopyObject %uint %i\n{}%next = OpIAdd",
            String::from_iter(steps)
        );
        edited("%next = OpIAdd", &body)
    };
    let (old, new) = (chain(""), chain("%extra = OpNot %uint %v7\n"));
    assert_eq!(diff(&old, &new).unwrap().changed_lines(), 1);
}
