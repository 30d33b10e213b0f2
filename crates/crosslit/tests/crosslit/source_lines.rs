//! A finding cites the lines of the test.

use crate::sandbox::Sandbox;

const PIPELINE: &str =
    "//--- pipeline.yaml\nBuffers: [{ Name: r, Format: UInt32, Data: [1, 2] }]\n";

/// Both invocations store to `r[0]` on line 5, in a function that is called from line 8.
fn racing(extension: &str) -> String {
    let [head, function, entry, index] = match extension {
        "wgsl" => [
            "@group(0) @binding(0) var<storage, read_write> r: array<u32>;\n",
            "fn put(v: u32)",
            "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32)",
            "i",
        ],
        "hlsl" => [
            "RWStructuredBuffer<uint> r : register(u0);\n",
            "void put(uint v)",
            "[numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex)",
            "i",
        ],
        "comp" => [
            "#version 450\nlayout(local_size_x = 2) in; layout(binding = 0) buffer R { uint r[]; };",
            "void put(uint v)",
            "void main()",
            "gl_LocalInvocationIndex",
        ],
        _ => [
            "\n",
            "void put(global uint *r, uint v)",
            "__attribute__((reqd_work_group_size(2, 1, 1))) kernel void k(global uint *r)",
            "r, get_local_id(0)",
        ],
    };
    format!(
        "//--- source.{extension}\n{head}\n{function} {{\n  r[0] = v;\n}}\n{entry} {{\n  put({index});\n}}\n{PIPELINE}"
    )
}

#[track_caller]
fn cites_the_store_and_the_call(sandbox: &Sandbox, test: &str, backend: &str) {
    let run = sandbox
        .file("a.test", test)
        .run(&format!("a.test --backend {backend}/reference"));
    run.exits(1)
        .says("--> a.test:5:")
        .says("5 |   r[0] = v;")
        .says("from a.test:5")
        .says("called from a.test:8");
    assert!(!run.text.contains("crosslit-"), "{}", run.text);
}

#[test]
fn naga_gives_lines_whatever_the_line_ends() {
    for test in [
        racing("wgsl"),
        format!("\u{feff}{}", racing("wgsl").replace('\n', "\r\n")),
    ] {
        cites_the_store_and_the_call(&Sandbox::new(), &test, "naga-spirv");
    }
}

#[test]
fn assembly_cites_its_own_line() {
    let sandbox = Sandbox::new();
    let listing = sandbox
        .file("a.test", racing("wgsl"))
        .crosslit("show a.test")
        .text;
    let line = 2 + listing
        .lines()
        .position(|it| it.contains("OpStore"))
        .unwrap();
    sandbox.file(
        "a.test",
        format!("//--- source.spvasm\n{listing}{PIPELINE}"),
    );
    sandbox.run("a.test").says(&format!("--> a.test:{line}:"));
}

#[test]
fn the_step_and_its_entry_point_are_named_and_the_page_marks_the_lines() {
    let sandbox = Sandbox::new();
    let idle = "@compute @workgroup_size(1) fn idle() { _ = r[0]; }\n//--- pipeline";
    let steps = "Steps:\n- Dispatch: { Entry: idle }\n- Check: { Name: r, Expect: [1, 2] }\n- Dispatch: { Entry: main }\n";
    sandbox.file(
        "a.test",
        racing("wgsl").replace("//--- pipeline", idle) + steps,
    );
    let run = sandbox.run("a.test --html page.html");
    run.says("in step 3, the entry point `main`");
    let marks = &run.results()[0]["exhibits"]["source"]["marks"];
    assert_eq!(
        (&marks[0]["line"], &marks[0]["note"]),
        (&5.into(), &"data-race".into())
    );
    assert_eq!(
        (&marks[1]["line"], &marks[1]["related"]),
        (&8.into(), &true.into())
    );
}

#[test]
#[ignore = "needs the toolchain"]
fn each_preset_that_has_debug_information_gives_lines() {
    let sandbox = Sandbox::with_toolchain();
    for (extension, backend) in [
        ("hlsl", "dxc-dxil"),
        ("hlsl", "dxc-spirv"),
        ("hlsl", "slang-spirv"),
        ("comp", "glslang-spirv"),
        ("cl", "clang-opencl"),
    ] {
        cites_the_store_and_the_call(&sandbox, &racing(extension), backend);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_run_line_that_asks_for_debug_information_shows_no_scratch_path() {
    for flags in ["", "-Zi"] {
        let commands = format!(
            "//--- end\n// RUN: split-file %s %t\n// RUN: %dxc_target -T cs_6_5 {flags} -Fo %t.o %t/source.hlsl\n// RUN: %offloader %t/pipeline.yaml %t.o\n"
        );
        cites_the_store_and_the_call(
            &Sandbox::with_toolchain(),
            &(racing("hlsl") + &commands),
            "dxc-dxil",
        );
    }
}
