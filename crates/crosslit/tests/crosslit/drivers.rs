//! Real drivers: what they are given, and what becomes of their faults.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::sandbox::{CROSSLIT, DOUBLE, EMPTY_MODULE, Finished, Sandbox, expecting, wait_until};

const VULKAN: [&str; 2] = ["lavapipe", "swiftshader"];
const OPENCL: [&str; 2] = ["intel-cpu", "pocl"];

/// A sandbox that has the toolchain's four drivers.
pub(crate) fn with_drivers() -> Sandbox {
    let toolchain = std::env::var("TOOLCHAIN").unwrap();
    let sandbox = Sandbox::with_toolchain();
    let devices = fs::read(Path::new(&toolchain).join("devices.toml"));
    sandbox.file("crosslit.toml", devices.unwrap());
    sandbox
}

/// A test whose `body`, in GLSL and in OpenCL C, has `a`, which holds 1, and `r`, which should.
fn test(body: &str) -> String {
    format!(
        "//--- source.comp
#version 450
layout(binding = 0) volatile buffer A {{ uint a[]; }};
layout(binding = 1) buffer R {{ uint r[]; }};
void main() {{ {body} }}
//--- source.cl
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void test(volatile global uint *a, global uint *r) {{ {body} }}
//--- pipeline.yaml
Buffers:
  - {{ Name: a, Format: UInt32, Data: [1] }}
  - {{ Name: r, Format: UInt32, Expect: [1] }}
"
    )
}

const RIGHT: &str = "r[0] = a[0];";
const ENDLESS: &str = "while (a[0] == 1) r[0] = 1;";

fn backend(driver: &str) -> String {
    match VULKAN.contains(&driver) {
        true => format!("glslang-spirv/{driver}"),
        false => format!("clang-opencl/{driver}"),
    }
}

/// Has `b.test` run between two tests that pass, and returns the arguments that run them in order.
fn between_others(sandbox: &Sandbox, text: &str, driver: &str) -> String {
    (sandbox
        .file("a.test", test(RIGHT))
        .file("c.test", test(RIGHT)))
    .file("b.test", text);
    format!("-j 1 --backend {}", backend(driver))
}

#[track_caller]
fn only_b_is(run: &Finished, verdict: &str, driver: &str) {
    let results = [("a", "PASS"), ("b", verdict), ("c", "PASS")];
    let results = results.map(|(name, it)| format!("{name}.test {} {it}", backend(driver)));
    run.gives(&results.each_ref().map(String::as_str));
}

/// The living workers of the runs in this sandbox, each with its clock ticks of processor time.
fn workers(sandbox: &Sandbox) -> Vec<(String, u64)> {
    let root = sandbox.path("").canonicalize().unwrap();
    let worker = |process: fs::DirEntry| {
        let read = |name| fs::read_to_string(process.path().join(name)).ok();
        let is_ours = fs::read_link(process.path().join("cwd")).ok()? == root
            && read("cmdline")?.contains("driver-worker");
        let ticks = read("stat")?
            .rsplit(") ")
            .next()?
            .split(' ')
            .nth(11)?
            .parse();
        is_ours.then_some((process.file_name().into_string().ok()?, ticks.ok()?))
    };
    let processes = fs::read_dir("/proc").unwrap();
    processes.flatten().filter_map(worker).collect()
}

fn leaves_no_worker(sandbox: &Sandbox) {
    wait_until("every worker is gone", || workers(sandbox).is_empty());
}

fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(CROSSLIT);
    command.args(["run", "--json", ".results.json"]);
    command.args(arguments.split(' '));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    command(sandbox, arguments).spawn().unwrap()
}

fn kill(sandbox: &Sandbox, worker: &str) {
    let script = format!("kill -KILL {worker}");
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .status()
            .unwrap()
            .success()
    );
    wait_until("it is gone", || {
        workers(sandbox).iter().all(|(pid, _)| pid != worker)
    });
}

/// Waits until a worker has worked for longer than any test that ends would make it.
fn busy_worker(sandbox: &Sandbox) -> String {
    let mut busy = None;
    wait_until("a worker is inside the endless shader", || {
        busy = workers(sandbox).into_iter().find(|(_, ticks)| *ticks > 100);
        busy.is_some()
    });
    busy.unwrap().0
}

#[test]
fn a_wrong_loader_is_an_error_that_loses_no_other_result() {
    let sandbox = Sandbox::new();
    let devices = "[device.v]\napi = 'vulkan'\nloader = './absent.so'\n\
                   [device.c]\napi = 'opencl'\nloader = './crosslit.toml'";
    (sandbox.file("crosslit.toml", devices))
        .file("a.test", format!("{DOUBLE}{}", expecting("[6, 8]")))
        .file("b.test", "RUN: %on_device sh -c true");
    (sandbox.run("").exits(2))
        .says("the device `v` cannot be started")
        .says("absent.so")
        .says("the device `c` cannot be started")
        .gives(&[
            "a.test naga-spirv/reference PASS",
            "a.test naga-spirv/v UNRESOLVED",
            "b.test c UNRESOLVED",
            "b.test v UNRESOLVED",
        ]);
}

#[test]
fn an_installed_driver_that_does_not_start_matters_only_if_it_is_named() {
    let sandbox = Sandbox::new();
    let manifest = r#"{"ICD": {"library_path": "./absent.so"}}"#;
    (sandbox.file("radeon_icd.json", manifest))
        .file("a.test", format!("{DOUBLE}{}", expecting("[6, 8]")));
    let status = |arguments: &[&str]| {
        let mut command = sandbox.command(CROSSLIT);
        command.env("VK_DRIVER_FILES", sandbox.path("radeon_icd.json"));
        sandbox.finished(command.args(arguments).output().unwrap())
    };
    status(&["run"]).exits(0);
    (status(&["run", "--backend", "radv"]).exits(2)).says("`radv` cannot be started");
}

#[test]
#[ignore = "needs the toolchain"]
fn doctor_gives_the_version_of_a_driver() {
    with_drivers()
        .crosslit("doctor")
        .says("Mesa ")
        .says("PoCL ");
}

#[test]
#[ignore = "needs the toolchain"]
fn every_kind_of_resource_reaches_every_device() {
    let sandbox = with_drivers();
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/devices");
    for file in fs::read_dir(tests).unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        sandbox.file(&name, fs::read(file.path()).unwrap());
    }
    let compilers = "--backend glslang-spirv --backend dxc-spirv --backend clang-opencl";
    let mut command = command(&sandbox, &format!("--validation-layers {compilers}"));
    // The toolchain's dxc finds no included file in a folder whose name is not ASCII.
    let run = sandbox.finished(command.env_remove("TMPDIR").output().unwrap());
    let verdicts = run.exits(0).results().iter().map(|it| &it["verdict"]);
    assert_eq!(Vec::from_iter(verdicts), ["PASS"; 33], "{}", run.text);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_write_that_never_happens_fails_and_the_reference_says_why() {
    let sandbox = with_drivers();
    for driver in [VULKAN, OPENCL].concat() {
        sandbox.file("a.test", test("if (a[0] == 0) r[0] = 1;"));
        let run = sandbox.run(&format!("--backend {}", backend(driver)));
        run.says("it was never written")
            .gives(&[&format!("a.test {} FAIL compare", backend(driver))]);
        assert_eq!(run.blames(&backend(driver)), "undefined-behaviour");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn guard_bytes_catch_a_write_past_the_end() {
    let sandbox = with_drivers();
    for driver in [VULKAN, OPENCL].concat() {
        let arguments = between_others(&sandbox, &test("r[0] = 1; r[a[0]] = 1;"), driver);
        let run = sandbox.run(&arguments);
        only_b_is(
            run.says("wrote past the end of r, at byte 4"),
            "FAIL execute",
            driver,
        );
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn an_allowed_read_past_the_end_gives_zero() {
    let sandbox = with_drivers();
    sandbox.file(
        "a.test",
        format!("// ALLOW: out-of-bounds\n{}", test("r[0] = a[a[0]] + 1;")),
    );
    for backend in [VULKAN, OPENCL].concat().into_iter().map(backend) {
        sandbox
            .run(&format!("--backend {backend}"))
            .gives(&[&format!("a.test {backend} PASS")]);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn what_opencl_does_not_offer_is_unsupported() {
    let sandbox = with_drivers();
    for (height, sampler, words) in [
        (1 << 20, "Normalized: true", "height of an image"),
        (
            1,
            "Normalized: false",
            "repeats only with normalised coordinates",
        ),
    ] {
        let text = format!(
            "//--- source.cl
kernel void test(read_only image2d_t image, global float4 *r, sampler_t how) {{ *r = read_imagef(image, how, (float2)0); }}
//--- pipeline.yaml\nSamplers: [{{ Name: how, Address: Repeat, {sampler} }}]\nBuffers:
  - {{ Name: image, Format: Float32, FillSize: {}, OutputProps: {{ Width: 1, Height: {height} }} }}
  - {{ Name: r, Format: Float32, Expect: [0, 0, 0, 1] }}",
            4 * height
        );
        let run = sandbox.run(&between_others(&sandbox, &text, "intel-cpu"));
        only_b_is(&run, "UNSUPPORTED", "intel-cpu");
        assert!(run.json.to_string().contains(words), "{}", run.json);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_device_without_a_feature_names_it() {
    let sandbox = with_drivers();
    sandbox.file("a.test", test("r[0] = uint(double(a[0]) * 1.5lf);"));
    let run = sandbox.run("--backend glslang-spirv/*");
    run.exits(0).gives(&[
        "a.test glslang-spirv/reference PASS",
        "a.test glslang-spirv/lavapipe PASS",
        "a.test glslang-spirv/swiftshader UNSUPPORTED",
    ]);
    assert!(
        run.json
            .to_string()
            .contains("the device lacks shaderFloat64")
    );
}

/// A test in GLSL whose `body` sets `r` to 1, given `declaration` and the rest of a pipeline.
fn shader(declaration: &str, body: &str, pipeline: &str) -> String {
    format!(
        "//--- source.comp\n#version 450\n{declaration}
layout(binding = 0) buffer R {{ uint r; }};\nvoid main() {{ {body} }}
//--- pipeline.yaml\nBuffers:\n  - {{ Name: r, Format: UInt32, Expect: [1] }}\n{pipeline}"
    )
}

#[test]
#[ignore = "needs the toolchain"]
fn a_driver_is_not_given_what_vulkan_leaves_undefined() {
    let sandbox = with_drivers();
    let image = |format, more| {
        format!(
            "  - {{ Name: image, Format: {format}, Data: [1, 1, 1], OutputProps: {{ Width: {more} }} }}\n"
        )
    };
    let sampled = |format, more, sampler| {
        image(format, more) + &format!("Samplers: [{{ Name: image, {sampler} }}]")
    };
    let floats = "layout(binding = 1) uniform sampler2D image;";
    let sample = "r = uint(textureLod(image, vec2(0.5), 0).x);";
    for (text, verdict, words) in [
        (
            shader(
                "layout(binding = 1, r8ui) uniform uimage2D image;",
                "r = imageLoad(image, ivec2(0)).x;",
                &image("UInt32", "3"),
            ),
            "FAIL execute",
            "declares the format R8ui for image, which is R32_UINT",
        ),
        (
            shader(
                "layout(binding = 1) uniform usampler2D image;",
                sample,
                &sampled("UInt32", "3", "MagFilter: Linear"),
            ),
            "UNSUPPORTED",
            "lacks SAMPLED_IMAGE_FILTER_LINEAR",
        ),
        (
            shader(floats, sample, &sampled("Float32", "3", "MipLODBias: 1000")),
            "UNSUPPORTED",
            "maxSamplerLodBias",
        ),
        (
            shader(
                floats,
                sample,
                &sampled("Float32", "2, MipLevels: 2", "Normalized: false"),
            ),
            "UNSUPPORTED",
            "one layer and one mip level",
        ),
        (
            shader(
                "layout(constant_id = 0) const uint one = 0;",
                "r = one;",
                "Shaders: [{ SpecializationConstants: [{ ConstantID: 0, Type: UInt16, Value: 1 }] }]",
            ),
            "FAIL execute",
            "has 4 bytes, but the pipeline gives it 2",
        ),
    ] {
        let run = sandbox.run(&between_others(&sandbox, &text, "swiftshader"));
        only_b_is(&run, verdict, "swiftshader");
        assert!(run.json.to_string().contains(words), "{}", run.json);
        assert!(!run.text.contains("at fault: the driver"), "{}", run.text);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_result_says_where_the_driver_was_given_something_else() {
    let sandbox = with_drivers();
    sandbox.file(
        "a.amber",
        "#!amber\nSHADER compute s GLSL TARGET_ENV spv1.3\n#version 450
#extension GL_EXT_subgroup_uniform_control_flow : require
void main() [[subgroup_uniform_control_flow]] {}\nEND
PIPELINE compute p\nATTACH s\nSUBGROUP s\nFULLY_POPULATED on\nEND\nEND\nRUN p 1 1 1",
    );
    let run = sandbox.run("--backend glslang-spirv/lavapipe");
    let listed = run.exits(0).results()[0]["alterations"].to_string();
    for words in ["maximal reconvergence", "width is odd"] {
        assert!(listed.contains(words), "{listed}");
        run.says("altered for the driver in 1 result").says(words);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn an_error_of_the_validation_layer_is_a_failure() {
    let sandbox = with_drivers();
    // The module declares a type twice, and only the layer validates it.
    let module = EMPTY_MODULE.replace("%signature =", "%again = OpTypeVoid\n%signature =");
    let pipeline = "//--- pipeline.yaml\nBuffers: []";
    sandbox.file("a.test", format!("//--- source.spvasm\n{module}{pipeline}"));
    for backend in VULKAN.map(|driver| format!("spirv-asm/{driver}")) {
        let arguments = format!("--backend {backend} --no-validate");
        sandbox.run(&arguments).exits(0);
        (sandbox.run(&format!("{arguments} --validation-layers")))
            .says("VUID-VkShaderModuleCreateInfo-pCode")
            .gives(&[&format!("a.test {backend} FAIL execute")]);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_driver_may_print_and_a_crash_costs_one_test() {
    let sandbox = with_drivers();
    let prints = test("r[0] = a[0]; for (int i = 0; i < 9000; ++i) printf(\"not a reply\\n\");");
    let crashes = test("*(volatile global uint *)(8 * (size_t)a[0]) = 1;");
    for driver in OPENCL {
        let run = sandbox.run(&between_others(&sandbox, &prints, driver));
        only_b_is(&run, "PASS", driver);
        assert!(!run.text.contains("not a reply"));
        let run = sandbox.run(&between_others(&sandbox, &crashes, driver));
        only_b_is(run.says("was killed by signal"), "FAIL execute", driver);
    }
    leaves_no_worker(&sandbox);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_shader_that_never_ends_times_out() {
    let sandbox = with_drivers();
    let endless = format!("// TIMEOUT: 3\n{}", test(ENDLESS));
    for driver in [VULKAN, OPENCL].concat() {
        let run = sandbox.run(&between_others(&sandbox, &endless, driver));
        only_b_is(&run, "TIMEOUT execute", driver);
    }
    leaves_no_worker(&sandbox);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_killed_worker_gets_one_more_try() {
    let (sandbox, driver) = (with_drivers(), "swiftshader");
    let child = start(&sandbox, &between_others(&sandbox, &test(ENDLESS), driver));
    for _ in 0..2 {
        kill(&sandbox, &busy_worker(&sandbox));
    }
    let run = sandbox.finished(child.wait_with_output().unwrap());
    only_b_is(run.says("was killed by signal"), "FAIL execute", driver);
    leaves_no_worker(&sandbox);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_failure_that_a_fresh_worker_does_not_repeat_is_flaky() {
    let sandbox = with_drivers();
    let waits = "RUN: sh -c 'cd \"$SANDBOX\"; : > .waiting; until test -e .go; do sleep 0.1; done'";
    let child = start(&sandbox, &between_others(&sandbox, waits, "swiftshader"));
    wait_until("b.test has started", || sandbox.path(".waiting").exists());
    kill(&sandbox, &workers(&sandbox)[0].0);
    sandbox.file(".go", "");
    let run = sandbox.finished(child.wait_with_output().unwrap());
    run.exits(0).gives(&[
        "a.test glslang-spirv/swiftshader PASS",
        "b.test host PASS",
        "c.test glslang-spirv/swiftshader FLAKYPASS",
    ]);
    assert!(run.json.to_string().contains("was killed by signal"));
}

#[test]
#[ignore = "needs the toolchain"]
fn a_worker_does_not_outlive_a_run_that_is_killed() {
    let sandbox = with_drivers();
    let mut child = start(
        &sandbox,
        &between_others(&sandbox, &test(ENDLESS), "swiftshader"),
    );
    busy_worker(&sandbox);
    child.kill().unwrap();
    child.wait().unwrap();
    leaves_no_worker(&sandbox);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_host_program_is_built_once_and_runs_once_on_each_driver() {
    let sandbox = with_drivers();
    let fixture =
        "\n[fixture.program]\ncommand = 'sh -c \"echo built >> .log\" && cp show {output}'";
    let show = "echo $CROSSLIT_DEVICE $VK_DRIVER_FILES $OCL_ICD_VENDORS >> \"$SANDBOX/.log\"";
    (sandbox.file("crosslit.toml", sandbox.read("crosslit.toml") + fixture))
        .file("show", show)
        .file("a.test", "RUN: %on_device sh %{program}");
    sandbox.run("--backend lavapipe --backend pocl").exits(0);
    let log = sandbox.read(".log");
    let mut lines = Vec::from_iter(log.lines());
    lines.sort();
    assert!(
        matches!(lines[..], ["built", vulkan, opencl]
            if vulkan.contains("lvp_icd") && opencl.contains("pocl/etc")),
        "{log}"
    );
}
