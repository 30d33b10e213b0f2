use std::io::Write;
use std::process::{Command, Stdio};

use crosslit_spirv::{AssembleOptions, Environment, Module, Version, assemble, disassemble};

use crate::{SAMPLE, module, mutants};

const LISTING: &str = include_str!("sample.listing");

#[test]
fn the_listing_is_the_one_that_spirv_dis_gives() {
    assert_eq!(disassemble(&module(SAMPLE)), LISTING);
}

#[test]
fn a_listing_assembles_to_a_module_with_the_same_listing_but_for_numbers() {
    let again = module(LISTING);
    assert!(crosslit_spirv::diff::diff(&module(SAMPLE), &again).is_none());
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let marked = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(module(&marked).words(), module(SAMPLE).words());
}

#[test]
fn either_byte_order_is_read() {
    let sample = module(SAMPLE);
    let swapped: Vec<_> = sample
        .words()
        .iter()
        .flat_map(|word| word.to_be_bytes())
        .collect();
    assert_eq!(Module::parse(&swapped).unwrap().words(), sample.words());
}

#[test]
fn an_error_has_its_line_and_column() {
    for (text, place, words) in [
        ("OpCapability Shader\n  OpNoSuch", "2:3", "OpNoSuch"),
        ("%t = OpTypeInt 8 1\n%c = OpConstant %t -+1", "2:20", "-+1"),
        ("OpCapability Shady", "1:14", "Shady"),
        ("%t = OpTypeInt 8 0\n%c = OpConstant %t 256", "2:20", "256"),
        (
            "; Version: 1.3\n%c = OpCopyLogical %t %a",
            "2:6",
            "needs SPIR-V 1.4",
        ),
    ] {
        let error = assemble(text, &AssembleOptions::default())
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(place) && error.contains(words), "{error}");
    }
}

#[test]
fn a_hexadecimal_float_that_is_too_large_has_the_top_exponent() {
    for (format, bits) in [("32", 0x7f80_0000), ("8 Float8E4M3EXT", 0x78)] {
        let text = format!("%t = OpTypeFloat {format}  %c = OpConstant %t 0x1p+200");
        assert_eq!(module(&text).instruction(1).operands, [bits]);
    }
}

#[test]
fn a_tests_version_is_raised_to_what_it_uses() {
    let version = |text| module(text).version();
    assert_eq!(version("OpCapability Shader"), Version::FIRST);
    assert_eq!(
        version("; Version: 1.0\n%c = OpCopyLogical %t %a"),
        Version::new(1, 4)
    );
    let by_extension =
        "OpExtension \"SPV_KHR_no_integer_wrap_decoration\"\nOpDecorate %a NoSignedWrap";
    assert_eq!(version(by_extension), Version::FIRST);
}

#[test]
fn every_truncation_is_noticed() {
    let sample = module(SAMPLE);
    // What ends with OpMemoryModel is an empty library.
    let (bytes, library) = (sample.to_bytes(), 4 * sample.offset_of(5));
    for length in (0..bytes.len()).filter(|&length| length != library) {
        let is_whole = Module::parse(&bytes[..length]).is_ok_and(|it| it.check_complete().is_ok());
        assert!(!is_whole, "{length} bytes");
    }
}

#[test]
fn a_damaged_module_is_listed_and_judged_without_a_panic() {
    for mutant in mutants(&module(SAMPLE)) {
        let lines = disassemble(&mutant).lines().count();
        assert!(lines >= mutant.len());
        crosslit_spirv::capabilities::analyse(&mutant, Environment::VULKAN).render(&mutant);
        crosslit_spirv::coverage::Usage::of(&mutant, &[70]);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn spirv_as_and_spirv_dis_agree() {
    let run = |program: &str, input: &[u8]| {
        let mut command = Command::new(program);
        let command = command
            .args(["-", "-o", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().stdout
    };
    let binary = run("spirv-as", SAMPLE.as_bytes());
    assert_eq!(module(SAMPLE).to_bytes(), binary);
    assert_eq!(
        String::from_utf8(run("spirv-dis", &binary)).unwrap(),
        LISTING
    );
}
