//! Input past a stated limit is refused.

use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox};

#[test]
fn a_test_past_a_limit_costs_one_result() {
    let sections = (0..256).map(|index| format!("//--- source.t{index}.wgsl\n"));
    for (more, words) in [
        (
            sections.collect(),
            "a.test:261: a test has at most 256 sections",
        ),
        (
            "// ENTRY: a\n".repeat(1025),
            "a.test:1030: a test has at most 1024 ENTRY lines",
        ),
        ("// FLAGS: a\n".repeat(1025), "at most 1024 FLAGS lines"),
        (
            format!("// FLAGS: {}", "a ".repeat(2049)),
            "FLAGS lines have at most 4096 bytes",
        ),
        (
            "// RUN: :\n".repeat(100_001),
            "a.test:100006: a test has at most 100000 directives",
        ),
        (
            format!("// XFAIL: {}", "a,".repeat(1 << 19)),
            "1 MiB of conditions",
        ),
        (" ".repeat(16 << 20), "at most 16 MiB"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .file("a.test", DOUBLE.to_owned() + &more)
            .file("b.test", DOUBLE);
        (sandbox.run("").says(words)).gives(&["a.test host UNRESOLVED", "b.test naga-spirv PASS"]);
    }
}

#[test]
fn a_configuration_past_a_limit_is_a_set_up_error() {
    let rule =
        |key: &str, value: String| format!("[[expect]]\nverdict = 'pass'\n{key} = '{value}'");
    for (file, text, words) in [
        ("crosslit.toml", "#".repeat((1 << 20) + 1), "at most 1 MiB"),
        (
            "expectations.toml",
            "#".repeat((4 << 20) + 1),
            "at most 4 MiB",
        ),
        (
            "crosslit.toml",
            (0..257).map(|n| format!("[compiler.c{n}]\n")).collect(),
            "at most 256 compilers",
        ),
        (
            "crosslit.toml",
            format!("backends = [{}]", "'*',".repeat(1001)),
            "at most 1000 patterns",
        ),
        (
            "crosslit.toml",
            format!("exclude = [{}]", "'*',".repeat(10_001)),
            "at most 10000 globs",
        ),
        (
            "expectations.toml",
            (0..1001)
                .map(|n| rule("message", n.to_string()) + "\n")
                .collect(),
            "expectations.toml:3001: a file has at most 1000",
        ),
        (
            "crosslit.toml",
            format!("features = {}", "[".repeat(100_000)),
            "crosslit.toml:1",
        ),
        (
            "crosslit.toml",
            format!("exclude = ['{}']", "{".repeat(100_000)),
            "at most 1024 bytes",
        ),
        (
            "expectations.toml",
            rule("tests", "*a".repeat(513)),
            "at most 1024 bytes",
        ),
        (
            "expectations.toml",
            rule("tests", "{a,".repeat(250) + &"}".repeat(250)),
            "expectations.toml:1",
        ),
        (
            "expectations.toml",
            rule("backends", "*a".repeat(513)),
            "at most 1024 bytes",
        ),
        (
            "expectations.toml",
            rule("message", "(a{1000}){1000}".into()),
            "size limit",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .file(file, text)
            .file("a.test", DOUBLE)
            .run("")
            .exits(2)
            .says(words);
    }
}

#[test]
fn what_grows_by_copying_is_refused_before_it_is_built() {
    let long = "a".repeat(1 << 20);
    let define = format!("DEFINE: %{{a}} = {long}\n");
    let aliases = format!(
        "//--- pipeline.yaml\na: &a '{long}'\nb: [{}]",
        "*a, ".repeat(9999)
    );
    let series = |n| format!("BUFFER b{n} DATA_TYPE int32 SIZE 99000000 SERIES_FROM 0 INC_BY 1\n");
    for (text, words) in [
        (
            format!("{define}RUN: {}", "%{a}".repeat(99_999)),
            "a.test:2: the command grows past",
        ),
        (
            define + &"RUN: : %{a}\n".repeat(9999),
            "a.test:17: a test's commands have at most",
        ),
        (DOUBLE.to_owned() + &aliases, "aliases copy more than"),
        (
            format!("#!amber\n{}{}", series(1), series(2)),
            "a.test:3: this takes the pipeline past",
        ),
    ] {
        Sandbox::new()
            .file("a.test", text)
            .run("")
            .exits(1)
            .says(words);
    }
}

#[test]
fn large_amber_buffers_still_get_their_contents() {
    let script = format!(
        "#!amber\nSHADER compute s SPIRV-ASM\n{EMPTY_MODULE}END\n\
         BUFFER large DATA_TYPE uint32 SIZE 5000000 FILL 7\n\
         BUFFER next DATA_TYPE uint32 SIZE 3 SERIES_FROM 4 INC_BY 2\n\
         PIPELINE compute p\nATTACH s\nBIND BUFFER large AS storage DESCRIPTOR_SET 0 BINDING 0\n\
         BIND BUFFER next AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\nRUN p 1 1 1\n\
         EXPECT large IDX 19999996 EQ 7\nEXPECT next IDX 0 EQ 4 6 8\n"
    );
    let sandbox = Sandbox::new();
    (sandbox.file("a.amber", script).run("")).gives(&["a.amber spirv-asm/reference PASS"]);
}
