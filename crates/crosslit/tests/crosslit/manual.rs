//! Runs the examples of the manual, each page in a folder of its own.
//!
//! A fenced block after a line that is only "`FILE`:" is written to that file. In a `console` block,
//! each `$` line is run, and its output must hold the lines below it, in which `...` is any text.
//! The command must fail if, and only if, one of those lines tells of a failure.

use std::os::unix::fs::symlink;

use crate::sandbox::{CROSSLIT, Sandbox};

const FAILURES: [&str; 4] = ["FAIL", "XPASS", "UNRESOLVED", "error"];

#[test]
fn pages_that_need_no_tool() {
    for page in [
        "start",
        "running",
        "blame",
        "spirv",
        "coverage",
        "reports",
        "filecheck",
        "lint",
        "external",
        "new",
        "graphics",
        "hunt",
        "floats",
        "tables",
    ] {
        follow(page, &Sandbox::new());
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn pages_that_need_real_compilers() {
    for page in [
        "tests",
        "configuration",
        "offload",
        "reference",
        "races",
        "pipelines",
        "amber",
        "goldens",
        "capabilities",
        "chains",
        "reduce",
        "rays",
        "matrices",
        "printf",
    ] {
        follow(page, &Sandbox::with_toolchain());
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn tutorials_that_need_real_compilers() {
    for name in ["share", "bug", "hunt", "lit"] {
        follow(&format!("tutorial-{name}"), &Sandbox::with_toolchain());
    }
}

#[test]
fn the_readme_shows_a_real_report() {
    follow("../README", &Sandbox::new());
}

fn follow(page: &str, sandbox: &Sandbox) {
    let file = format!("{}/../../docs/{page}.md", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&file).unwrap();
    symlink(CROSSLIT, sandbox.path(".bin/crosslit")).unwrap();
    let mut commands = 0;
    let pieces: Vec<_> = text.split("\n```").collect();
    for [prose, block] in pieces.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        let label = prose.trim_end().lines().last().unwrap_or_default();
        let name = label
            .strip_prefix('`')
            .and_then(|rest| rest.strip_suffix("`:"));
        if let Some(name) = name.filter(|name| !name.contains('`')) {
            sandbox.file(name, format!("{body}\n"));
        } else if language == "console" {
            for example in format!("\n{body}").split("\n$ ").skip(1) {
                run(example, sandbox);
                commands += 1;
            }
        }
    }
    assert!(commands > 0, "{file} has no example");
}

fn run(example: &str, sandbox: &Sandbox) {
    let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
    let script = format!("PATH=\"$SANDBOX/.bin:$PATH\"; {command}");
    let run = sandbox.finished(
        sandbox
            .command("sh")
            .args(["-c", &script])
            .output()
            .unwrap(),
    );
    for piece in shown.lines().flat_map(|line| line.split("...")) {
        run.says(piece.trim());
    }
    let fails = (shown.lines()).any(|line| FAILURES.iter().any(|word| line.starts_with(word)));
    assert_eq!(run.status != 0, fails, "$ {command}\n{}", run.text);
}
