//! External devices. The program is `crosslit exec`, behind a script that may spoil its output.

use crate::sandbox::{CROSSLIT, DOUBLE, Sandbox, expecting};

const ON_IT: &str = "--backend naga-spirv/far";

/// In `script`, `run` executes the job and prints its results.
fn with_device(api: &str, sandbox: Sandbox, script: &str) -> Sandbox {
    let sed = process::which("sed").unwrap();
    let script = format!(
        "pipeline=$1 module=$2\ncp \"$1\" \"$SANDBOX/.given\"; echo ran >> \"$SANDBOX/.log\"\n\
         sed() {{ '{}' \"$@\"; }}\nrun() {{ '{CROSSLIT}' exec \"$pipeline\" \"$module\" \"$@\"; }}\n{script}",
        sed.display()
    );
    let table = format!(
        "[device.far]\napi = '{api}'\ncommand = '.bin/offloader {{pipeline}} {{modules}}'\nfeatures = ['Half']\n"
    );
    sandbox
        .tool("offloader", &script)
        .file("crosslit.toml", table);
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 8]"));
    sandbox
}

fn vulkan(script: &str) -> Sandbox {
    with_device("vulkan", Sandbox::new(), script)
}

#[test]
fn a_job_is_written_with_offloaders_keys_and_compared_here() {
    let sandbox = vulkan("echo Creating a device; run; echo Done");
    sandbox.run(ON_IT).gives(&["a.test naga-spirv/far PASS"]);
    assert_eq!(sandbox.read(".log"), "ran\n");
    assert_eq!(
        sandbox.read(".given"),
        "Shaders:
  - Stage: Compute
    Entry: 'main'
Buffers:
  - Name: Buffer0
    Format: Hex32
    Data: [ 0x3, 0x4 ]
  - Name: Buffer1
    Format: Hex32
    Data: [ 0xcdcdcdcd, 0xcdcdcdcd ]
DescriptorSets:
  - Resources:
      - { Name: Buffer0, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0, Space: 0 }, VulkanBinding: { Binding: 0 } }
      - { Name: Buffer1, Kind: RWStructuredBuffer, DirectXBinding: { Register: 1, Space: 0 }, VulkanBinding: { Binding: 1 } }
DispatchParameters:
  DispatchGroupCount: [1, 1, 1]
"
    );
    let run = vulkan("run | sed s/0x8/0x9/").run(ON_IT);
    run.gives(&["a.test naga-spirv/far FAIL compare"])
        .says("r[1]: expected 8, actual 9");
    assert_eq!(run.blames("naga-spirv/far"), "driver");
}

#[test]
fn output_that_is_not_whole_gives_no_verdict() {
    for (script, message) in [
        ("true", "no line `---`"),
        ("cat \"$pipeline\"", "no line `---`"),
        ("run | sed '$d'", "cut short"),
        ("run; run", "more than one YAML document"),
        ("run | sed s/^Buffers/Others/", "has no `Buffers`"),
        ("run | sed s/Buffer1/Other/", "no Buffer1, which is r"),
        (
            "run | sed s/Buffer0/Buffer1/",
            "an earlier buffer has this name",
        ),
        (
            "run | sed 's/, 0x8//'",
            "the format, the size or the counters",
        ),
        (
            "run | sed 's/0x8/0x8, 0x8/'",
            "the format, the size or the counters",
        ),
        (
            "run | sed s/Hex32/Float32/",
            "the format, the size or the counters",
        ),
        ("run | sed s/0x8/eight/", "`eight` is not a whole number"),
    ] {
        let sandbox = vulkan(script);
        sandbox.file("a.test", format!("// XFAIL: *\n{}", sandbox.read("a.test")));
        sandbox
            .run(ON_IT)
            .gives(&["a.test naga-spirv/far UNRESOLVED"])
            .says(message);
    }
}

#[test]
fn a_program_that_fails_or_hangs_is_as_a_driver_that_does() {
    for (script, result, status, message) in [
        (
            "run; echo lost >&2; exit 3",
            "FAIL execute",
            1,
            "exited with status 3\n    lost",
        ),
        ("run; kill -SEGV $$", "FAIL execute", 1, "SIGSEGV"),
        (
            "run | sed s/0x8/poison/",
            "FAIL execute undefined-value",
            1,
            "`poison`",
        ),
        ("no-such-program", "UNRESOLVED", 2, "cannot be started"),
    ] {
        let run = vulkan(script).run(ON_IT);
        run.gives(&[&format!("a.test naga-spirv/far {result}")])
            .exits(status)
            .says(message);
    }
    let run = vulkan("sleep 100").run(&format!("{ON_IT} --timeout 2"));
    run.gives(&["a.test naga-spirv/far TIMEOUT execute"]);
}

#[test]
fn results_may_come_in_a_file_with_any_line_ends() {
    let sandbox = vulkan("run | sed 's/$/\\r/' > \"$3\"");
    let table = sandbox
        .read("crosslit.toml")
        .replace("{modules}", "{modules} {output}");
    sandbox.file("crosslit.toml", table).run(ON_IT).exits(0);
}

#[test]
fn what_the_yaml_cannot_say_is_unsupported() {
    let sandbox = vulkan("run");
    let with = |keys: &str| format!("{DOUBLE}{}{keys}", expecting("[6, 8]"));
    let part = "DescriptorSets: [{ Resources: [{ Name: a, Range: 4, VulkanBinding: { Binding: 0 } }, \
                { Name: r, VulkanBinding: { Binding: 1 } }] }]";
    for (test, why) in [
        (
            with("Steps: [{ Dispatch: {} }, { Dispatch: {} }]"),
            "more than one step",
        ),
        (
            with("Steps: [{ Dispatch: { Arguments: [r, r] } }]"),
            "two bindings share r",
        ),
        (
            with("DispatchParameters: { SubgroupSize: 8 }"),
            "a size of subgroups",
        ),
        (with(part), "a part of a resource"),
    ] {
        let run = sandbox.file("a.test", test).run(ON_IT);
        run.gives(&["a.test naga-spirv/far UNSUPPORTED"]);
        assert!(
            run.results()[0]["message"].as_str().unwrap().contains(why),
            "{}",
            run.json
        );
    }
    assert!(!sandbox.path(".log").exists());
}

#[test]
fn the_table_gives_the_features() {
    let sandbox = vulkan("run");
    let test = sandbox.read("a.test");
    for (requires, verdict) in [
        ("Half && Vulkan && far && SM_6_5", "PASS"),
        ("Double || SM_6_6", "UNSUPPORTED"),
    ] {
        let run = sandbox
            .file("a.test", format!("// REQUIRES: {requires}\n{test}"))
            .run(ON_IT);
        run.gives(&[&format!("a.test naga-spirv/far {verdict}")]);
    }
    sandbox
        .crosslit("doctor")
        .exits(0)
        .says("Vulkan, Half (.bin/offloader");
}

#[test]
fn a_faulty_table_is_refused() {
    let sandbox = vulkan("run");
    for (keys, message) in [
        ("api = 'directx'", "directx needs a `command`"),
        (
            "api = 'vulkan'\nfeatures = []",
            "a driver reports its own `features`",
        ),
        (
            "api = 'directx'\ncommand = 'a {pipeline}'",
            "must use {pipeline} and {modules}",
        ),
        (
            "api = 'directx'\ncommand = 'a {module}'",
            "unknown placeholder {module}",
        ),
        (
            "api = 'vulkan'\nselect = 'a'\ncommand = 'a {pipeline} {modules}'",
            "cannot stand beside",
        ),
    ] {
        let run = sandbox
            .file("crosslit.toml", format!("\n[device.far]\n{keys}"))
            .run("");
        run.exits(2).says("crosslit.toml:2: ").says(message);
    }
    sandbox.file(
        "crosslit.toml",
        "[device.far]\napi = 'vulkan'\ncommand = 'a {pipeline} {modules}'",
    );
    sandbox.run("").exits(2).says("there is no program `a`");
    sandbox.crosslit("doctor").exits(2);
}

#[test]
#[ignore = "needs the toolchain"]
fn short_form_tests_run_as_dxil_and_as_kernels() {
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../suite");
    let sandbox = with_device("directx", Sandbox::with_toolchain(), "run");
    for name in ["counters", "gathers", "calls"] {
        let text = std::fs::read_to_string(format!("{suite}/direct3d/{name}.test")).unwrap();
        sandbox.file(&format!("{name}.test"), text.replace("Reference && ", ""));
    }
    sandbox
        .run("--backend *-dxil/far --filter ^a.test")
        .exits(0);
    sandbox.run("--backend dxc-dxil/far").gives(&[
        "calls.test dxc-dxil/far PASS",
        "counters.test dxc-dxil/far PASS",
        "gathers.test dxc-dxil/far PASS",
    ]);
    let sandbox = with_device("opencl", Sandbox::with_toolchain(), "run");
    let kernel = "//--- source.cl\n__attribute__((reqd_work_group_size(2, 1, 1)))\n\
                  kernel void twice(global uint *a, global uint *r) { r[get_global_id(0)] = 2 * a[get_global_id(0)]; }\n";
    sandbox.file("a.test", kernel.to_owned() + &expecting("[6, 8]"));
    sandbox
        .run("--backend clang-opencl/far")
        .gives(&["a.test clang-opencl/far PASS"]);
}
