//! `crosslit show`.

use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox, expecting};

#[test]
fn it_prints_the_listing_alone_even_if_the_test_fails() {
    let sandbox = Sandbox::new();
    let test = format!("//--- source.spvasm\n{EMPTY_MODULE}; CHECK: absent\n");
    sandbox.file("a.test", test).file("b.spvasm", EMPTY_MODULE);
    sandbox
        .crosslit("asm --spirv-version 1.0 b.spvasm -o b.spv")
        .exits(0);
    let shown = sandbox.crosslit("show a.test");
    assert_eq!(shown.exits(0).text, sandbox.crosslit("dis b.spv").text);
}

#[test]
fn several_compilers_get_a_heading_each() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[0, 0]"));
    let run = sandbox.crosslit("show a.test --backend naga-spirv --backend naga-msl");
    run.exits(0)
        .says("==> naga-spirv <==\n; SPIR-V")
        .says("==> naga-msl <==")
        .says("kernel void");
}

#[test]
fn it_says_why_there_is_no_listing() {
    let sandbox = Sandbox::new();
    sandbox
        .file("refused.test", DOUBLE.replace("a[i]", "absent"))
        .file("excluded.test", format!("// REQUIRES: nothing\n{DOUBLE}"))
        .file("plain.test", "RUN: echo");
    for (test, words) in [
        ("refused", "absent"),
        ("excluded", "nothing"),
        ("plain", "writes no module"),
    ] {
        sandbox
            .crosslit(&format!("show {test}.test"))
            .exits(1)
            .says(words);
    }
    sandbox
        .crosslit("show .")
        .exits(2)
        .says("takes one test, and these are 3");
}
