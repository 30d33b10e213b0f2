use std::path::Path;

use crosslit_script::{
    Condition, DirectiveError, Directives, Features, Substitution, Substitutions, sections,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn features() -> Features {
    ["linux", "target=x86_64-gnu"].map(String::from).into()
}

fn expand_with(text: &str, substitutions: &Substitutions) -> Result<Vec<String>, DirectiveError> {
    let lines = Directives::scan(text.as_bytes())?.expand(substitutions, &features())?;
    Ok(lines.into_iter().map(|line| line.text).collect())
}

fn standard() -> Substitutions {
    Substitutions::new(Path::new("/src/a.ll"), Path::new("/out/a.ll"))
}

fn expand(text: &str) -> Result<Vec<String>, DirectiveError> {
    expand_with(text, &standard())
}

#[test]
fn run_lines_continue_and_stop_at_end() {
    let text = "x\r\n; RUN: a \\\r\n; RUN:  b %(line) %(line-1)\r\n; END.\r\n; RUN: c";
    let directives = Directives::scan(text.as_bytes()).unwrap();
    let lines: Vec<_> = directives.run_lines().map(|l| (l.line, l.text)).collect();
    assert_eq!(lines, [(2, "a   b 3 2".to_owned())]);
}

#[test]
fn conditions_exclude_and_expect_failure() {
    let text = b"REQUIRES: linux, arm || \\\nREQUIRES: riscv\nXFAIL: windows, *\n";
    let directives = Directives::scan(text).unwrap();
    assert!(
        directives
            .exclusion(&features())
            .unwrap()
            .ends_with(": arm || riscv")
    );
    assert_eq!(directives.expected_failure(&features()).unwrap().line, 3);
}

#[test]
fn boolean_expressions() {
    for (text, expected) in [
        ("true", true),
        ("!linux || false", false),
        ("false && false || linux", true),
        ("false && (false || linux)", false),
        ("target={{x86.*}}-gnu", true),
        ("target={{x86}}", false),
    ] {
        assert_eq!(
            Condition::parse(text).unwrap().holds(&features()),
            expected,
            "{text}"
        );
    }
    for text in ["", "a b", "(a", "a &&", "a#", "{{(}}", &"(".repeat(100_000)] {
        assert!(Condition::parse(text).is_err());
    }
}

#[test]
fn standard_substitutions() {
    let lines = expand("RUN: %s %S %t.o %%s %:s %{s:basename} %basename_t%{pathsep} 5%").unwrap();
    assert_eq!(
        lines,
        ["/src/a.ll /src /out/a.ll.tmp.o %s src/a.ll a.ll a.ll: 5%"]
    );
}

#[test]
fn if_and_else_nest() {
    let text = "RUN: a %if linux %{b %if arm %{c%} %else %{d%}%} %else %{e%} %if arm %{f%}";
    assert_eq!(expand(text).unwrap(), ["a b d"]);
}

#[test]
fn later_definitions_expand_first() {
    let text = "DEFINE: %{flag} = -a\nDEFINE: %{run} = cc \\\nDEFINE:   %{flag} %s\n\
                RUN: %{run}\nREDEFINE: %{flag} = -b\nRUN: %{run}";
    assert_eq!(
        expand(text).unwrap(),
        ["cc -a /src/a.ll", "cc -b /src/a.ll"]
    );
}

#[test]
fn regex_substitutions_look_around() {
    let mut substitutions = standard();
    substitutions.extend([
        Substitution::regex(r"(?<!(\.|\-|/|\<))\bllc\b(?!(\-|\.))", r"/b\1/llc").unwrap(),
        Substitution::regex("%{cc}", "cc").unwrap(),
        Substitution::with_captures(r"%twice\((\w+)\)", r"\1\1").unwrap(),
    ]);
    let lines = expand_with("RUN: llc -llc llc.x %{cc} %twice(ab)", &substitutions);
    assert_eq!(lines.unwrap(), [r"/b\1/llc -llc llc.x cc abab"]);
}

#[test]
fn recursion_is_limited() {
    let mut substitutions = standard();
    substitutions.extend(
        [("%c", "done"), ("%b", "%c"), ("%a", "%b")].map(|(a, b)| Substitution::literal(a, b)),
    );
    assert_eq!(expand_with("RUN: %a", &substitutions).unwrap(), ["%b"]);
    substitutions.recursion_limit = Some(2);
    assert!(expand_with("RUN: %a", &substitutions).is_err());
    substitutions.recursion_limit = Some(3);
    assert_eq!(expand_with("RUN: %a", &substitutions).unwrap(), ["done"]);
}

#[test]
fn mistakes_name_their_line() {
    for text in [
        "\nRUN: a \\",
        "\nREQUIRES: a b",
        "\nALLOW_RETRIES: many",
        "\nDEFINE: name = 1",
        "\nREDEFINE: %{name} = 1",
        "\nDEFINE: %{pathsep} = 1",
        "\nRUN: %if linux %{ a",
        "\nRUN: %T",
    ] {
        assert_eq!(expand(text).unwrap_err().line, 2, "{text}");
    }
}

#[test]
fn sections_have_names_texts_and_lines() {
    let found = sections("\u{feff}//--- a\r\nx\r\n#--- b/c\n;--- d\ny").unwrap();
    let found: Vec<_> = found.iter().map(|s| (s.name, s.text, s.line)).collect();
    assert_eq!(found, [("a", "x\r\n", 2), ("b/c", "", 4), ("d", "y", 5)]);
    assert_eq!(sections("//--- a\n//--- a\n").unwrap_err().line, 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics(parts in prop::collection::vec(prop::sample::select(vec![
        "RUN:", "DEFINE:", "XFAIL:", "\n", "\\", " ", "%", "%{", "%}", "}", "%if ", "%else", "é",
        "=", "a", "s", "/", ":", "%(line", ")", "{{", "}}", "//--- ",
    ]), 0..24)) {
        let _ = (expand(&parts.concat()), sections(&parts.concat()));
    }
}
