//! Running a part of a suite: `--shard`, `--rerun-failed`, `--retries` and `--watch`.

use std::fs::File;

use crate::sandbox::{CROSSLIT, DOUBLE, SHELL_COMPILER, Sandbox, expecting, interrupt, wait_until};

const PASSES: &str = "RUN: echo";
const FAILS: &str = "RUN: not echo";

#[test]
fn shards_are_of_one_size_and_together_are_the_whole() {
    let sandbox = Sandbox::new();
    for index in 0..10 {
        sandbox.file(&format!("{}/{index}.test", ["a", "b"][index % 2]), PASSES);
    }
    let names = |arguments: &str| {
        let list = sandbox.crosslit(&format!("list {arguments}"));
        let lines = list.exits(0).text.lines();
        Vec::from_iter(lines.map(|line| line.rsplit('/').next().unwrap().to_owned()))
    };
    let shards = [1, 2, 3].map(|index| names(&format!("--shard {index}/3")));
    assert_eq!(shards.each_ref().map(Vec::len), [4, 3, 3]);
    assert_eq!(names("b a --shard 2/3"), shards[1]);
    let (mut together, mut whole) = (shards.concat(), names(""));
    together.sort();
    whole.sort();
    assert_eq!(together, whole);
    for wrong in ["0/3", "4/3", "1/0", "1", "a/b"] {
        (sandbox.run(&format!("--shard {wrong}")).exits(2)).says("write I/N");
    }
}

#[test]
fn a_shard_may_lack_a_named_backend_but_the_suite_may_not() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE).file("b.test", PASSES);
    for shard in ["2/3", "3/3"] {
        let run = sandbox.run(&format!("--backend naga-spirv --shard {shard}"));
        assert!(
            run.exits(0).json["summary"]["idle"]
                .to_string()
                .contains("naga-spirv")
        );
    }
    let run = sandbox.run("--backend spirv-asm --shard 1/1");
    run.exits(2).says("`spirv-asm` is named but ran nothing");
}

#[test]
fn rerun_failed_runs_what_failed_until_nothing_does() {
    let sandbox = Sandbox::new();
    let test = |ending: &str| format!("{DOUBLE}//--- source.sh\necho b; {ending}");
    sandbox
        .file("crosslit.toml", SHELL_COMPILER)
        .file("a.test", PASSES)
        .file("b.test", test("exit 1"));
    sandbox.run("--rerun-failed absent").exits(2).says("absent");
    sandbox
        .run("--rerun-failed .")
        .exits(2)
        .says("put the paths of tests before it");
    sandbox.crosslit("run --json .last").exits(1);
    (sandbox.run("--rerun-failed .last").exits(1)).gives(&["b.test mock FAIL compile"]);
    (sandbox.run("a.test --rerun-failed .last").exits(2)).says("none of the 1 failures");
    sandbox.file("b.test", test(""));
    for words in ["1 PASS", "Nothing failed"] {
        (sandbox.crosslit("run --rerun-failed --json .last").exits(0)).says(words);
    }
}

#[test]
fn rerun_failed_also_runs_what_was_not_reached() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", PASSES)
        .file("b.test", FAILS)
        .file("c.test", PASSES);
    sandbox
        .crosslit("run -j1 --fail-fast --json .last")
        .exits(1);
    let run = sandbox.run("--rerun-failed .last");
    run.gives(&["b.test host FAIL script", "c.test host PASS"]);
}

#[test]
fn rerun_failed_takes_reference_values_from_the_same_compiler() {
    let sandbox = Sandbox::new();
    let pipeline = expecting("reference, Size: 8");
    sandbox
        .file("crosslit.toml", "[compiler.second]\npreset = 'naga-spirv'")
        .file("a.test", format!("// XFAIL: second\n{DOUBLE}{pipeline}"));
    sandbox.crosslit("run --json .last").exits(1);
    (sandbox.run("--rerun-failed .last")).gives(&["a.test second/reference XPASS"]);
}

#[test]
fn a_retry_compiles_again() {
    let sandbox = Sandbox::new();
    sandbox.file("crosslit.toml", SHELL_COMPILER).file(
        "a.test",
        "#--- source.sh\ntest -e .tried && echo fine || { echo > .tried; exit 1; }",
    );
    (sandbox.run("--retries 1").exits(0)).gives(&["a.test mock FLAKYPASS"]);
}

#[test]
fn watch_runs_what_a_change_bears_on() {
    let sandbox = Sandbox::new();
    let config = SHELL_COMPILER.replace("sh {source}", "compiler {source}");
    sandbox
        .tool("compiler", "echo one")
        .tool("link", "echo two")
        .file("crosslit.toml", &config)
        .file("a.test", "#--- source.sh\n")
        .file("b.test", PASSES);
    // The log and the results are in the watched folder, and must start no round.
    let log = File::create(sandbox.path("log")).unwrap();
    let mut command = sandbox.command(CROSSLIT);
    command.args(["run", "--watch", "-v", "-j1", "--json", "results.json"]);
    let mut child = command
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap();
    let mut rounds = 0;
    let mut next_round = || {
        rounds += 1;
        let pieces = || Vec::from_iter(sandbox.read("log").split("Watching").map(String::from));
        wait_until("a round has ended", || pieces().len() > rounds);
        let text = pieces().swap_remove(rounds - 1);
        let is_result = |line: &&str| {
            ["PASS", "FAIL", "error"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let lines = text.lines().filter(is_result);
        Vec::from_iter(lines.map(|line| line.split(' ').take(2).collect::<String>())).join(" ")
    };
    assert_eq!(next_round(), "PASS:a.test PASS:b.test");
    sandbox.file("b.test", FAILS);
    assert_eq!(next_round(), "FAIL:b.test");
    sandbox.tool("compiler", "exit 1");
    assert_eq!(next_round(), "FAIL:a.test");
    sandbox.file("crosslit.toml", "half = ");
    assert_eq!(next_round(), "error:crosslit.toml:1:");
    sandbox.file("crosslit.toml", &config);
    assert_eq!(next_round(), "FAIL:a.test FAIL:b.test");
    sandbox.tool("compiler", "echo one");
    assert_eq!(next_round(), "PASS:a.test");
    let link = "[compiler.link]\nlanguage = 'text'\ntarget = 'more'\ncommand = 'link {source}'";
    sandbox.file(
        "crosslit.toml",
        format!("backends = ['mock+link']\n{config}{link}"),
    );
    assert_eq!(next_round(), "PASS:a.test FAIL:b.test");
    sandbox.tool("link", "exit 1");
    assert_eq!(next_round(), "FAIL:a.test");
    interrupt(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn rerun_failed_does_not_forget_an_error_in_the_set_up() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES);
    for again in ["", "--rerun-failed"] {
        let run = sandbox.crosslit(&format!("run --backend spirv-asm --json .last {again}"));
        run.exits(2).says("named but ran nothing");
    }
}

#[test]
fn three_shards_merged_are_one_whole_run() {
    let sandbox = Sandbox::new();
    sandbox.crosslit("init . --suite smoke").exits(0);
    sandbox.file("fails.test", FAILS);
    for index in 1..=3 {
        sandbox.crosslit(&format!("run --shard {index}/3 --json .{index}"));
    }
    let runs = [
        sandbox.run(""),
        sandbox.crosslit("report .1 .2 .3 --json .results.json"),
    ];
    let [whole, merged] = runs.map(|run| {
        let timeless = |result: &serde_json::Value| {
            let mut fields = result.as_object().unwrap().clone();
            fields.retain(|name, _| !name.ends_with("seconds"));
            format!("{fields:?}")
        };
        std::collections::BTreeSet::from_iter(run.exits(1).results().iter().map(timeless))
    });
    assert_eq!(merged, whole);
}
