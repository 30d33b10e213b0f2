//! Presets start from fork servers, which must give what an ordinary start gives.
#![cfg(target_os = "linux")]

use crate::sandbox::{EMPTY_MODULE, Sandbox, assemble};

/// Stands in for clang. It logs whether it is a copy, and from its `FAULTY`th run on a copy writes
/// another module, or under `FAILS` fails. Under `BREAKS` that module is no SPIR-V, and if that is
/// `always`, nor is an ordinary start's. Its last argument is the output.
const MOCK: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int first;
__attribute__((constructor)) static void early(void) { first = getpid(); }
int main(int argc, char **argv) {
    int is_copy = getpid() != first;
    FILE *log = fopen(".log", "a"), *in = fopen(".module", "r"), *out = fopen(argv[argc - 1], "w");
    fputc(is_copy ? 'c' : 'o', log);
    int is_faulty = is_copy && ftell(log) >= atoi(getenv("FAULTY"));
    if (is_faulty && getenv("FAILS")) return 1;
    const char *breaks = getenv("BREAKS");
    if (breaks && (is_faulty || *breaks == 'a')) return fputs("junk", out) < 0;
    /* Byte 8 is in the generator's number. */
    for (int c, at = 0; (c = fgetc(in)) != EOF; at++) fputc(at == 8 ? is_faulty : c, out);
}"#;

#[test]
#[ignore = "needs the toolchain"]
fn a_server_is_spot_checked_and_dropped_if_it_differs() {
    let sandbox = Sandbox::with_toolchain();
    sandbox
        .file(".mock.c", MOCK)
        .file(".module", assemble(EMPTY_MODULE));
    let built = sandbox
        .command("cc")
        .args([".mock.c", "-o", ".mock"])
        .status();
    assert!(built.unwrap().success());
    sandbox.file(
        "crosslit.toml",
        "[compiler.clang-opencl]\nprogram = './.mock'",
    );
    for number in 0..55 {
        sandbox.file(
            &format!("{number}.test"),
            format!("//--- source.cl\n{number}"),
        );
    }
    let (o, c) = (|count| "o".repeat(count), |count| "c".repeat(count));
    let checked = format!("oocococo{}o", c(47));
    for (faulty, flag, starts, is_dropped) in [
        ("999", "-q", format!("{checked}ccc"), false),
        ("20", "-q", format!("{checked}ooo"), true),
        ("0", "-q", format!("ooc{}", o(53)), true),
        ("0", "--cold", o(55), false),
    ] {
        let mut command = sandbox.file(".log", "").command(crate::sandbox::CROSSLIT);
        command.args(["run", "-j1", flag]).env("FAULTY", faulty);
        let run = sandbox.finished(command.output().unwrap());
        assert_eq!(run.exits(0).text.contains("wrote other bytes"), is_dropped);
        assert_eq!(sandbox.read(".log"), starts);
    }

    let mut command = sandbox.file(".log", "").command(crate::sandbox::CROSSLIT);
    (command.args(["run", "-j1"])).envs([("FAULTY", "20"), ("FAILS", "1")]);
    let run = sandbox.finished(command.output().unwrap());
    run.exits(0).says("54 PASS, 1 FLAKYPASS");

    // A module that fails a later stage is compiled again, and counts only if it comes out the same.
    for (breaks, status, counts) in [
        ("copies", 0, "54 PASS, 1 FLAKYPASS"),
        ("always", 1, "55 FAIL"),
    ] {
        let mut command = sandbox.file(".log", "").command(crate::sandbox::CROSSLIT);
        (command.args(["run", "-j1"])).envs([("FAULTY", "20"), ("BREAKS", breaks)]);
        let run = sandbox.finished(command.output().unwrap());
        run.exits(status).says(counts);
        assert_eq!(run.text.contains("wrote other bytes"), breaks == "copies");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn slang_and_clang_give_the_same_from_a_server() {
    let sandbox = Sandbox::with_toolchain();
    sandbox.file(
        "crosslit.toml",
        "goldens = ['*.test']\nbackends = ['slang-*', 'clang-opencl']",
    );
    for number in 0..7 {
        let test = format!(
            "//--- source.hlsl\nRWStructuredBuffer<float> r : register(u0);\n\
             [numthreads(1, 1, 1)] void main() {{ r[0] = sin(r[{number}]); }}\n\
             //--- source.cl\nkernel void f(global float *r) {{ r[0] = sin(r[{number}]); }}\n"
        );
        sandbox.file(&format!("{number}.test"), test);
    }
    sandbox
        .crosslit("bless --cold")
        .exits(0)
        .says("21 files changed");
    sandbox.file(
        "z.test",
        "//--- source.hlsl\nnonsense\n//--- source.cl\nnonsense\n",
    );
    let run = sandbox.run("-j1");
    run.exits(1).says("21 PASS, 3 FAIL");
    assert!(!run.text.contains("fork server"), "{}", run.text);
}

/// Debug information names the scratch folder. A finding's source is compiled with it, and a test
/// may ask for it.
#[test]
#[ignore = "needs the toolchain"]
fn debug_information_does_not_cost_a_server() {
    let sandbox = Sandbox::with_toolchain();
    for number in 1..20 {
        let flags = ["", "// FLAGS(glslang-spirv): -g\n"][number % 2];
        let test = format!(
            "{flags}//--- source.comp\n#version 450\nlayout(binding = 0) buffer R {{ uint r[]; }};\n\
             void main() {{ r[{number}] = 1; }}\n\
             //--- pipeline.yaml\nBuffers: [{{ Name: r, Format: UInt32, Expect: [1] }}]\n"
        );
        sandbox.file(&format!("{number}.test"), test);
    }
    let run = sandbox.run("-j1 --backend glslang-spirv/reference");
    run.exits(1).says("19 FAIL").says("out-of-bounds");
    assert!(!run.text.contains("fork server"), "{}", run.text);
}
