//! The reports of a run, and `crosslit report`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{CROSSLIT, DOUBLE, Finished, Sandbox, expecting, wait_until};

const PASSES: &str = "RUN: echo";
const FAILS: &str = "\nRUN: not echo";

fn json(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

/// Each test case's class, name and children, after a check that the totals count them.
fn cases(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let named = |name| (document.descendants()).filter(move |node| node.has_tag_name(name));
    let suite = named("testsuite").next().unwrap();
    for (total, element) in [
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ] {
        let count = named(element).count().to_string();
        assert_eq!(suite.attribute(total), Some(&*count), "{xml}");
    }
    let describe = |case: roxmltree::Node<'_, '_>| {
        let start = ["classname", "name"].map(|key| case.attribute(key).unwrap());
        let children = case.children().filter(|child| child.is_element());
        let words = start
            .into_iter()
            .chain(children.map(|it| it.tag_name().name()));
        Vec::from_iter(words).join(" ")
    };
    named("testcase").map(describe).collect()
}

/// A suite with passes, failures of both kinds, and a test that is not run.
fn mixed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .file("t/a.test", PASSES)
        .file("t/b.test", FAILS)
        .file("t/c.test", format!("XFAIL: *{FAILS}"))
        .file("t/d.test", format!("REQUIRES: magic{FAILS}"))
        .file("t/e.test", "RUN: echo |")
        .file("t/f.test", DOUBLE.to_owned() + &expecting("[6, 8]"))
        .file("t/g.test", DOUBLE.replace('*', "+") + &expecting("[6, 6]"));
    sandbox
}

#[test]
fn junit_has_a_case_for_each_result() {
    let sandbox = mixed();
    sandbox.crosslit("run t -j1 --junit new/r.xml").exits(1);
    let expected = [
        "host a.test",
        "host b.test failure",
        "host c.test system-out",
        "host d.test skipped",
        "host e.test error",
        "naga-spirv/reference f.test",
        "naga-spirv/reference g.test failure",
    ];
    assert_eq!(cases(&sandbox.read("new/r.xml")), expected);
    let piped = sandbox.crosslit("run t -j1 -q --junit /dev/stdout").text;
    let end = piped.find("</testsuites>").unwrap() + "</testsuites>".len();
    assert_eq!(cases(&piped[..end]), expected);
}

#[test]
fn junit_tells_apart_two_tests_of_one_name() {
    let sandbox = Sandbox::new();
    sandbox.file("crosslit.toml", "");
    sandbox.file("a/t.test", PASSES).file("b/t.test", FAILS);
    sandbox.crosslit("run a b -j1 --junit r.xml").exits(1);
    let expected = ["host t.test", "host t.test (b/t.test) failure"];
    assert_eq!(cases(&sandbox.read("r.xml")), expected);
}

#[test]
fn markdown_and_annotations_tell_of_each_failure() {
    let sandbox = mixed();
    let mut command = sandbox.command(CROSSLIT);
    command.current_dir(sandbox.path("t"));
    command.env("GITHUB_WORKSPACE", sandbox.path(""));
    command.args(["run", "--markdown", "../r.md", "--github-annotations"]);
    (sandbox.finished(command.output().unwrap()).exits(1))
        .says("\n::error file=t/b.test,line=2,title=b.test [host]%3A FAIL at script::script:")
        .says("\n::error file=t/g.test,line=9,");
    let summary = sandbox.read("r.md");
    for words in [
        "3 unexpected results",
        "| `naga-spirv/reference` | 1 | | | **1** | |",
        "r[0]: expected 6, actual 5",
    ] {
        assert!(summary.contains(words), "no `{words}` in\n{summary}");
    }
}

#[test]
fn a_report_that_cannot_be_written_is_a_set_up_error() {
    let sandbox = mixed();
    (sandbox.crosslit("run t --html t/a.test/r.html").exits(2))
        .says("cannot write t/a.test/r.html");
    (sandbox.crosslit("run t --json r --junit r").exits(2)).says("two outputs");
    sandbox.crosslit("run t --json r");
    (sandbox.crosslit("report r --html ./r").exits(2)).says("is an input");
    sandbox.crosslit("report r --json r").exits(1);
}

#[test]
fn a_killed_run_leaves_whole_files_that_say_so() {
    let sandbox = Sandbox::new();
    sandbox
        .tool(
            "hang",
            "echo > \"$SANDBOX/.hung\"; while test -e \"$SANDBOX/.hung\"; do sleep 0.1; done",
        )
        .file("a.test", PASSES)
        .file("b.test", FAILS)
        .file("c.test", "RUN: hang");
    let arguments = "run -j1 --json .r.json --junit .r.xml --markdown .r.md --html .r.html";
    let mut command = sandbox.command(CROSSLIT);
    command.args(arguments.split(' ')).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    wait_until("the last test runs", || sandbox.path(".hung").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    std::fs::remove_dir_all(sandbox.path(".tmp")).unwrap();
    std::fs::create_dir(sandbox.path(".tmp")).unwrap();

    let file = json(&sandbox, ".r.json");
    assert_eq!(file["results"].as_array().unwrap().len(), 2);
    let expected = [
        "host a.test",
        "host b.test failure",
        "crosslit the run error",
    ];
    assert_eq!(cases(&sandbox.read(".r.xml")), expected);
    let page = sandbox.read(".r.html");
    assert!(page.contains("\"b.test\"") && page.ends_with("]</script>\n</html>\n"));
    assert!(sandbox.read(".r.md").contains("did not finish"));
    (sandbox.crosslit("report .r.json").exits(2)).says("did not finish: 2 results of 3");

    let text = sandbox.read(".r.json");
    sandbox.file(".cut.json", &text[..text.len() - 20]);
    (sandbox.crosslit("report .cut.json").exits(2)).says("did not finish: 1 result of 3");
}

fn sharded() -> Sandbox {
    let sandbox = mixed();
    for index in 1..=3 {
        sandbox.crosslit(&format!("run t --shard {index}/3 --json {index}.json"));
    }
    sandbox
}

#[test]
fn three_shards_merged_equal_one_whole_run() {
    let sandbox = sharded();
    sandbox.crosslit("run t -j1 --json whole.json").exits(1);
    (sandbox.crosslit("report 3.json 1.json 2.json --json merged.json")).exits(1);
    let [whole, merged] = ["whole.json", "merged.json"].map(|file| {
        let mut file = json(&sandbox, file);
        file["summary"]["seconds"].take();
        for result in file["results"].as_array_mut().unwrap() {
            result["seconds"].take();
            result["tool_seconds"].take();
        }
        file
    });
    assert_eq!(whole, merged);
    let executed = &whole["summary"]["coverage"]["Vulkan"]["executed"];
    let was_executed = |name| executed.as_array().unwrap().contains(&json!(name));
    // Only a test that fails has the addition.
    assert!(was_executed("OpIMul") && !was_executed("OpIAdd"));
}

#[test]
fn merging_notices_what_is_missing_doubled_or_foreign() {
    let sandbox = sharded();
    sandbox.crosslit("run t --json whole.json");
    sandbox.crosslit("run t --filter [a-e].test --shard 3/3 --json other.json");
    for (files, words) in [
        ("1.json 3.json", "shard 2/3 is missing"),
        ("2.json", "shards 1/3, 3/3 are missing"),
        ("1.json 2.json 3.json 2.json", "shard 2/3 is given twice"),
        ("1.json 2.json other.json", "found other tests or backends"),
        ("whole.json whole.json", "share 7 results, such as a.test"),
    ] {
        let arguments = format!("report {files} --json merged.json --junit merged.xml");
        sandbox.crosslit(&arguments).exits(2).says(words);
        assert!(cases(&sandbox.read("merged.xml")).contains(&"crosslit error 1 error".into()));
        sandbox.crosslit("report merged.json").exits(2).says(words);
    }
}

#[test]
fn runs_on_different_backends_merge() {
    let sandbox = Sandbox::new();
    sandbox
        .file("crosslit.toml", "[compiler.second]\npreset = 'naga-spirv'")
        .file("a.test", DOUBLE);
    sandbox.crosslit("run --backend second --json 1.json");
    sandbox.crosslit("run --backend naga-spirv --json 2.json");
    (sandbox.crosslit("report 1.json 2.json").exits(0)).says("2 PASS");
}

#[test]
fn a_backend_that_no_shard_ran_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", format!("// REQUIRES: magic\n{DOUBLE}"))
        .file("b.test", PASSES);
    for index in 1..=2 {
        let arguments = format!("run --backend naga-spirv --shard {index}/2 --json {index}.json");
        sandbox.crosslit(&arguments).exits(0);
    }
    (sandbox.crosslit("report 1.json 2.json").exits(2)).says("is named but ran nothing");
}

#[test]
fn a_baseline_shows_what_changed() {
    let sandbox = mixed();
    sandbox.crosslit("run t --json old.json");
    let compare = |more: &str| {
        sandbox.crosslit("run t --json new.json");
        sandbox.crosslit(&format!("report new.json --baseline old.json {more}"))
    };
    compare("").exits(1).says("Changes since old.json: none");
    compare("--allow-old-failures").exits(0);
    std::fs::rename(sandbox.path("t/d.test"), sandbox.path("t/h.test")).unwrap();
    sandbox
        .file("t/a.test", FAILS)
        .file("t/b.test", PASSES)
        .file("t/e.test", FAILS);
    let report = compare("--allow-old-failures");
    (report.exits(1))
        .says("1 regressed, 1 fixed, 1 changed, 1 added, 1 removed")
        .says("regressed a.test [host]: PASS -> FAIL at script")
        .says("fixed     b.test [host]: FAIL at script -> PASS")
        .says("changed   e.test [host]: UNRESOLVED -> FAIL at script");
    assert!(!report.text.contains("g.test"), "{}", report.text);
}

#[test]
fn a_file_of_results_needs_only_the_documented_fields() {
    let sandbox = Sandbox::new();
    let result = json!({
        "test": "a", "backend": "host", "verdict": "PASS", "stage": null, "stages": [],
        "finding": null, "message": "", "seconds": 0, "new": 1,
    });
    let good = format!("{:#}", json!({ "format": 1, "results": [result] }));
    sandbox.file("r.json", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    sandbox.crosslit("report r.json").exits(0).says("1 PASS");
    for (text, words) in [
        (good.replace("PASS", "FINE"), "unknown variant `FINE`"),
        (good.replace("\"format\": 1", "\"format\": 2"), "r.json:2: "),
        ("{}".into(), "it has no `format`"),
        (String::new(), "r.json:1: not a file of results"),
        (r#"{"format": 1, "results": []}"#.into(), "no results"),
    ] {
        (sandbox
            .file("r.json", text)
            .crosslit("report r.json")
            .exits(2))
        .says(words);
    }
}

#[test]
fn a_finding_is_marked_on_its_own_line_of_the_listing() {
    let sandbox = Sandbox::new();
    let barriers = "workgroupBarrier(); if i == 0 { workgroupBarrier(); } r[i] =";
    let source = DOUBLE.replace("r[i] =", barriers);
    sandbox.file("a.test", source + &expecting("[6, 8]"));
    assert_second_barrier_is_marked(&sandbox.run(""), "OpControlBarrier");
}

/// The two barriers of the run's one result read the same.
fn assert_second_barrier_is_marked(run: &Finished, barrier: &str) {
    assert_eq!(
        run.results()[0]["finding"],
        "barrier-divergence",
        "{}",
        run.text
    );
    let listing = &run.results()[0]["exhibits"]["listings"][0];
    let lines = listing["text"].as_str().unwrap().lines().zip(1..);
    let barriers = Vec::from_iter(lines.filter(|(line, _)| line.contains(barrier)));
    assert_eq!(barriers[0].0, barriers[1].0);
    assert_eq!(listing["marks"][0]["line"], barriers[1].1);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_finding_is_marked_in_a_listing_of_dxil() {
    let sandbox = Sandbox::with_toolchain();
    let source = "//--- source.hlsl
StructuredBuffer<uint> a : register(t0);
RWStructuredBuffer<uint> r : register(u1);
[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  switch (a[0]) { case 1: r[i] = 1; break; case 5: r[i + 1] = 2; break; }
  GroupMemoryBarrierWithGroupSync();
  if (i == 0) GroupMemoryBarrierWithGroupSync();
}
";
    sandbox.file("a.test", source.to_owned() + &expecting("[_, _]"));
    assert_second_barrier_is_marked(
        &sandbox.run("--backend dxc-dxil"),
        "call void @dx.op.barrier",
    );
}

#[test]
fn every_report_says_what_was_altered_for_a_driver() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES).file("b.test", FAILS);
    let mut results = sandbox.run("").json;
    for result in results["results"].as_array_mut().unwrap() {
        result["alterations"] = json!(["a mode was added"]);
    }
    sandbox.file("r.json", results.to_string());
    let reports = "--junit r.xml --markdown r.md --html r.html --github-annotations";
    let total = "altered for the driver in 2 results: a mode was added";
    let own = "altered for the driver: a mode was added";
    (sandbox.crosslit(&format!("report r.json -v {reports}")))
        .says(&format!("PASS: a.test [host]\n  {own}\n"))
        .says(&format!("\nnote: {total}"))
        .says(&format!("::notice title=crosslit::{total}"));
    for (file, results) in [("r.xml", 2), ("r.md", 1), ("r.html", 0)] {
        let text = sandbox.read(file);
        assert!(text.contains(total), "{text}");
        assert_eq!(text.matches(own).count(), results, "{text}");
    }
}

#[test]
fn a_compile_error_is_annotated_at_its_own_line() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", "//--- source.wgsl\n\nconst a = b;\n");
    (sandbox.crosslit("run --github-annotations")).says("a.test,line=3,");
}
