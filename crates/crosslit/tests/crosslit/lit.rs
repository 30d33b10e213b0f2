//! `crosslit lit`, mostly beside the real one. Configs need Python.

use std::process::{Command, Stdio};
use std::time::Duration;

use regex::Regex;

use crate::sandbox::{CROSSLIT, Finished, Sandbox};

const CONFIG: &str = r#"
import lit.formats
config.name = "demo"
config.test_format = lit.formats.ShTest("bash" in lit_config.params)
config.suffixes = [".txt"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.test_source_root, "..", "out")
config.available_features |= {"fast", "target=x86_64-linux"}
config.substitutions += [("%greet", "echo hello"), (r"(?<![\w-])shout\b", "tr a-z A-Z")]
config.environment["COLOUR"] = "blue"
"#;

/// The name of each says its verdict.
#[rustfmt::skip]
const TESTS: &[(&str, &str)] = &[
    ("pass-pipe", "RUN: %greet | shout \\\nRUN: | FileCheck %s\nCHECK: HELLO"),
    ("pass-env", "RUN: env A=1 sh -c 'echo $A$COLOUR' | FileCheck %s\nCHECK: 1blue"),
    ("pass-define", "DEFINE: %{n} = 1\nREDEFINE: %{n} = 0\nRUN: count %{n} < /dev/null"),
    ("pass-if", "RUN: %if fast && target={{x86.*}} %{ true %} %else %{ false %}"),
    ("pass-not", "RUN: not sh -c 'echo no >&2; exit 3' 2>&1 | FileCheck %s\nCHECK: no"),
    ("pass-files", "RUN: rm -rf %t && split-file %s %t\nRUN: cat %t/a > %t/b\nRUN: diff %t/a %t/b\n#--- a\n1"),
    ("pass-crash", "RUN: not --crash sh -c 'kill -ABRT $$'"),
    ("pass-folder", "RUN: mkdir -p %t/a && cd %t/a && cd .. && rm -r a && true"),
    ("local/pass-local", "REQUIRES: nearby\nRUN: %greet"),
    ("fail-check", "RUN: %greet | FileCheck %s\nCHECK: goodbye"),
    ("fail-pipefail", "RUN: sh -c 'exit 4' | cat"),
    ("fail-missing", "RUN: no-such-program"),
    ("fail-crash", "RUN: not sh -c 'kill -ABRT $$'"),
    ("fail-late", "RUN: sh -c '(sleep 0.1; echo late) &' | count 0"),
    ("fail-stdin", "RUN: echo CHECK: a | FileCheck -"),
    ("fail-namesake", "RUN: mkdir -p %t && cp /bin/false %t/count && %t/count 0"),
    ("xfail", "XFAIL: fast\nRUN: false"),
    ("unsupported-requires", "REQUIRES: nearby\nRUN: false"),
    ("off/unsupported-folder", "RUN: false"),
    ("unresolved", "no commands"),
    ("xpass", "XFAIL: *\nRUN: true"),
    ("flakypass", "ALLOW_RETRIES: 1\nRUN: sh -c 'rm %t || { touch %t; false; }'"),
];

pub(crate) struct Suite {
    pub(crate) sandbox: Sandbox,
}

impl Suite {
    pub(crate) fn new(tests: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::for_lit();
        sandbox
            .file("s/lit.cfg.py", CONFIG)
            .file("s/Inputs/data.txt", "")
            .file("s/off/lit.local.cfg", "config.unsupported = True")
            .file(
                "s/local/lit.local.cfg",
                "config.available_features.add('nearby')",
            );
        for (name, text) in tests {
            sandbox.file(&format!("s/{name}.txt"), format!("{text}\n"));
        }
        Self { sandbox }
    }

    fn finish(&self, command: &mut Command, arguments: &str) -> Finished {
        command.args(arguments.split_whitespace());
        let output = command.arg("s").output();
        self.sandbox.finished(output.unwrap())
    }

    pub(crate) fn ours(&self, arguments: &str) -> Finished {
        self.finish(self.sandbox.command(CROSSLIT).arg("lit"), arguments)
    }

    /// The same output and exit status, times and our own remarks aside.
    #[track_caller]
    pub(crate) fn agrees(&self, shared: &str, ours: &str) {
        let varying =
            r"(?m)^\n?(Testing Time|Ran in process|Started by a fork server).*\n|\S+\.py:\d+: ";
        let varying = Regex::new(varying).unwrap();
        let shared = format!("-j1 --order=lexical {shared}");
        let real = self.finish(&mut self.sandbox.command("lit"), &shared);
        let ours = self.ours(&format!("{shared} {ours}"));
        let [ours, real] = [ours, real].map(|run| {
            let text = varying.replace_all(&run.text, "");
            (run.status, text.trim_end().to_owned())
        });
        assert!(ours == real, "{shared}\n{}\n\nnot\n\n{}", ours.1, real.1);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn either_shell_gives_each_verdict() {
    let suite = Suite::new(TESTS);
    for arguments in ["", "--warm", "-Dbash", "-Dbash --warm --external=bash,not"] {
        let run = suite.ours(&format!("--json .results.json {arguments}"));
        assert_eq!(run.exits(1).results().len(), TESTS.len());
        for result in run.results() {
            let name = result["test"].as_str().unwrap().rsplit('/').next().unwrap();
            let verdict = name.split(['-', '.']).next().unwrap().to_uppercase();
            assert_eq!(result["verdict"], verdict, "{arguments}: {result}");
        }
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn the_output_is_that_of_lit() {
    // Debian's lit is patched so that an XPASS is no failure, and we count attempts differently.
    let suite = Suite::new(&TESTS[..TESTS.len() - 2]);
    for arguments in [
        "--show-unsupported --show-xfail",
        "-q -Dbash",
        "-v --filter=fail-check|fail-pipefail|unresolved",
        "-a --filter=pass-pipe|unsupported",
        "--filter-out=^demo....(fail|x|unres) --show-excluded",
        "--xfail=fail-check.txt;fail-crash.txt --xfail-not=xfail.txt --ignore-fail",
        "--num-shards=3 --run-shard=2",
        "--max-tests=3",
        "--filter=nothing",
        "--show-tests",
    ] {
        suite.agrees(arguments, "");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_config_may_use_the_helpers_of_llvm() {
    let suite = Suite::new(&[
        (
            "a",
            "REQUIRES: system-linux\nRUN: %say 1 | FileCheck %s\nCHECK: 1",
        ),
        ("b", "UNSUPPORTED: target={{x86.*}}\nRUN: false"),
        ("c", "RUN: not %python -c 'exit(1)' | count 0"),
    ]);
    let site = r#"
import lit.llvm, lit.util
config.llvm_tools_dir = os.path.dirname(lit.util.which("FileCheck"))
config.lit_tools_dir, config.python_executable = "", sys.executable
config.host_triple = config.target_triple = "x86_64-unknown-linux-gnu"
lit.llvm.initialize(lit_config, config)
lit_config.load_config(config, os.path.join(os.path.dirname(__file__), "lit.cfg.py"))
"#;
    let helpers = r#"
from lit.llvm import llvm_config
from lit.llvm.subst import FindTool, ToolSubst
llvm_config.with_environment("PATH", config.llvm_tools_dir, append_path=True)
llvm_config.use_default_substitutions()
llvm_config.add_tool_substitutions([ToolSubst("%say", FindTool("echo"))], ["/bin"])
"#;
    (suite.sandbox)
        .file("s/lit.site.cfg.py", site)
        .file("s/lit.cfg.py", format!("{CONFIG}{helpers}"));
    suite.agrees("", "--warm");
    let run = suite.ours("");
    run.exits(0)
        .says("Ran in process: FileCheck, count, echo, not");
}

#[test]
#[ignore = "needs the toolchain"]
fn rules_and_reports_apply() {
    let suite = Suite::new(&[("new/a", "RUN: false"), ("new/b", "RUN: true")]);
    let rule = "[[expect]]\ntests = 'new/**'\nverdict = 'xfail'\nreason = 'not yet'";
    suite.sandbox.file("s/expectations.toml", rule);
    let run =
        suite.ours("--json .results.json -o lit.json --xunit-xml-output lit.xml --junit j.xml");
    run.exits(1)
        .gives(&["new/a.txt host XFAIL script", "new/b.txt host XPASS"]);
    let read = |file| suite.sandbox.read(file);
    assert!(read("j.xml").contains("new/b.txt"));
    assert!(read("lit.json").contains(r#""code": "XPASS""#));
    assert!(read("lit.xml").contains(r#"tests="2" failures="1""#));
}

#[test]
#[ignore = "needs the toolchain"]
fn a_rule_does_not_absorb_a_missing_program() {
    let suite = Suite::new(&[
        ("ruled-missing", "RUN: no-such-program"),
        ("ruled-failing", "RUN: false"),
        ("own", "XFAIL: *\nRUN: no-such-program"),
    ]);
    let rule = "[[expect]]\ntests = '**/ruled-*'\nverdict = 'xfail'\nreason = 'x'";
    suite.sandbox.file("rules.toml", rule);
    for shell in ["", "-Dbash"] {
        let run = suite.ours(&format!("--expectations rules.toml {shell}"));
        run.exits(2).says("UNRESOLVED: demo :: ruled-missing");
        run.says("XFAIL: demo :: ruled-failing")
            .says("XFAIL: demo :: own");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_config_that_raises_is_an_error() {
    let suite = Suite::new(&[("a", "RUN: true"), ("local/b", "RUN: true")]);
    let config = "\nraise ValueError('no GPU')";
    suite.sandbox.file("s/local/lit.local.cfg", config);
    let run = suite.ours("");
    run.exits(2).says("line 2").says("ValueError: no GPU");
}

#[test]
#[ignore = "needs the toolchain"]
fn no_built_in_stands_in_for_a_suites_own_tool_or_for_one_under_test() {
    let suite = Suite::new(&[
        ("own/a", "RUN: count 0"),
        (
            "FileCheck/a",
            "RUN: FileCheck --version > %t\nRUN: not grep crosslit %t",
        ),
    ]);
    let path = "config.environment['PATH'] = os.path.dirname(__file__)";
    suite.sandbox.file("s/own/lit.local.cfg", path);
    std::fs::copy("/bin/false", suite.sandbox.path("s/own/count")).unwrap();
    let run = suite.ours("--json .results.json");
    run.gives(&["FileCheck/a.txt host PASS", "own/a.txt host FAIL script"]);
    let suite = Suite::new(&[("a", "RUN: echo a | FileCheck %s\nCHECK: b")]);
    let run = suite.ours("--external FileCheck --json .results.json");
    run.gives(&["a.txt host FAIL check"]);
}

#[test]
#[ignore = "needs the toolchain"]
fn the_time_for_a_run_ends_a_test_that_hangs() {
    let suite = Suite::new(&[("a", "RUN: sleep 600")]);
    let run = suite.ours("--max-time=1");
    run.says("reached timeout").says("Skipped: 1");
}

#[test]
#[ignore = "needs the toolchain"]
fn a_flaky_test_fails_with_warm_too() {
    for passes in ["test -e", "rm"] {
        let test = format!("RUN: sh -c '{passes} %t || {{ touch %t; false; }}'");
        Suite::new(&[("a", &test)]).ours("--warm").exits(1);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[ignore = "needs the toolchain"]
fn a_test_that_fails_only_in_a_fork_server_is_told_apart() {
    let copy = "RUN: sh -c '! grep memfd:crosslit /proc/$$/maps'\n";
    let run = Suite::new(&[("a", &copy.repeat(3))]).ours("--warm");
    run.exits(0).says("FLAKYPASS").says("only with --warm");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the toolchain"]
fn nothing_outlasts_a_run() {
    let daemon = "RUN: sh -c 'setsid sleep 600 >/dev/null 2>&1 & echo $! >> ids; sleep 0.2'";
    let suite = Suite::new(&[
        ("daemon", daemon),
        ("endless", "RUN: sh -c 'sleep 600 & echo $! >> ids; wait'"),
        ("flood", "RUN: yes | FileCheck %s\nCHECK: y"),
    ]);
    for shell in ["", "-Dbash --external=bash --filter-out=flood"] {
        let run = suite.ours(&format!("-j1 --timeout=5 {shell}"));
        run.exits(1).says("PASS: demo :: daemon.txt");
        run.says("TIMEOUT: demo :: endless.txt");
        assert!(!run.text.contains("PASS: demo :: flood.txt"));
    }
    let ids = suite.sandbox.read("out/ids");
    assert_eq!(ids.lines().count(), 4);
    for id in ids.lines() {
        assert!(!std::path::Path::new("/proc").join(id).exists(), "{id}");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_request_to_terminate_still_gives_the_summary() {
    let suite = Suite::new(&[("a", "RUN: sh -c 'touch started; sleep 600'")]);
    let mut command = suite.sandbox.command(CROSSLIT);
    let command = command.args(["lit", "s"]).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    while !suite.sandbox.path("out/started").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let kill = format!("kill {}", child.id());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    let run = suite.sandbox.finished(child.wait_with_output().unwrap());
    run.exits(130).says("Skipped: 1");
}

#[test]
fn the_program_answers_to_other_names() {
    let sandbox = Sandbox::new();
    sandbox.file("checks", "CHECK: b").file("input", "a");
    let run = |name: &str, arguments: &[&str]| {
        std::os::unix::fs::symlink(CROSSLIT, sandbox.path(name)).unwrap();
        let output = sandbox.command(sandbox.path(name)).args(arguments).output();
        sandbox.finished(output.unwrap())
    };
    let checked = run("FileCheck", &["checks", "-input-file", "input"]);
    checked.exits(1).says("checks:1:8: error: CHECK: expected");
    run("lit", &["."]).exits(2).says("cannot run python3");
}

#[test]
#[ignore = "needs the toolchain"]
fn shards_merge_and_an_empty_one_is_not_missing() {
    let suite = Suite::new(&[("a", "RUN: true"), ("b", "RUN: true")]);
    for index in 1..=3 {
        let arguments = format!("--num-shards=3 --run-shard={index} --json {index}.json");
        suite.ours(&arguments).exits(0);
    }
    let report = |files| suite.sandbox.crosslit(&format!("report {files}"));
    report("1.json 2.json 3.json").exits(0).says("2 PASS");
    report("1.json 3.json")
        .exits(2)
        .says("shard 2/3 is missing");
}
