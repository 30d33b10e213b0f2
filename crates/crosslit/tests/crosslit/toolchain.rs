//! Real compilers and drivers.

use crate::sandbox::{EMPTY_MODULE, Sandbox};

const LONG_FORM: &str = include_str!("../../../../suite/smoke/long-form.test");
const BOTH: &str = "--backend dxc-dxil/reference --backend dxc-spirv/reference";

#[test]
#[ignore = "needs the toolchain"]
fn a_changed_value_fails_compare_and_a_false_check_fails_check() {
    let sandbox = Sandbox::with_toolchain();
    sandbox
        .file("crlf.test", LONG_FORM.replace('\n', "\r\n"))
        .file(
            "value.test",
            LONG_FORM.replace("[11, 22, 33]", "[11, 23, 33]"),
        )
        .file(
            "check.test",
            LONG_FORM.replace("[ 11, 22, 33 ]", "[ 11, 23, 33 ]"),
        );
    sandbox
        .run(BOTH)
        .says("Sums[1]: expected 23, actual 22")
        .gives(&[
            "crlf.test dxc-dxil/reference PASS",
            "crlf.test dxc-spirv/reference PASS",
            "value.test dxc-dxil/reference FAIL compare",
            "value.test dxc-spirv/reference FAIL compare",
            "check.test dxc-dxil/reference FAIL check",
            "check.test dxc-spirv/reference FAIL check",
        ]);
}

#[test]
#[ignore = "needs the toolchain"]
fn llvm_without_the_directx_target_is_found_out() {
    let sandbox = Sandbox::with_toolchain();
    sandbox.file("a.test", "RUN: echo");
    for preset in ["clang-dxil", "llc-dxil"] {
        (sandbox.run(&format!("--backend {preset}")).exits(2)).says("cannot compile to dxil");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn spirv_val_judges_assembly() {
    let sandbox = Sandbox::with_toolchain();
    let test = |module: &str| format!(";--- source.spvasm\n{module}");
    sandbox.file("valid.test", test(EMPTY_MODULE)).file(
        "invalid.test",
        test(&EMPTY_MODULE.replace("LocalSize 1 1 1", "OriginUpperLeft")),
    );
    sandbox.run("").gives(&[
        "valid.test spirv-asm PASS",
        "invalid.test spirv-asm FAIL validate",
    ]);
}

/// The later tests of each version start from a fork server, and those of `plain` never do.
#[test]
#[ignore = "needs the toolchain"]
fn a_primed_glslang_gives_what_a_new_process_gives() {
    let sandbox = Sandbox::with_toolchain();
    let config = |table| format!("goldens = ['*.test']\n[compiler.glslang-spirv]\n{table}");
    let plain = "command = 'glslang -V -S comp --target-env vulkan1.3 -o {output} {source}'";
    let test = |version, value: &str| {
        format!(
            "//--- source.comp\n#version {version}\nlayout(binding = 0) buffer B {{ float r; }};\n\
             void main() {{ r = {value}; }}\n"
        )
    };
    for version in ["310 es", "450"] {
        for number in 0..5 {
            let value = format!("sin(r + {number}.0)");
            sandbox.file(&format!("{version} {number}.test"), test(version, &value));
        }
    }
    sandbox.file("crosslit.toml", config(plain));
    sandbox.crosslit("bless").exits(0).says("10 files changed");
    sandbox.file("crosslit.toml", config(""));
    sandbox.run("-j1").exits(0);
    // Only the other version has this builtin.
    sandbox.file("z.test", test("310 es", "fma(r, r, r)"));
    let finished = sandbox.run("-j1");
    finished
        .exits(1)
        .says("z.test:4: 'fma'")
        .says("10 PASS, 1 FAIL");
}
