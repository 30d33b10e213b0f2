//! `crosslit lit` on suites whose format is not `ShTest`.

use crate::lit::Suite;

/// Speaks GoogleTest's protocol. The name of each case says what it does.
const PROGRAM: &str = r#"
import json, os, sys
cases = os.environ["CASES"].split()
if "--gtest_list_tests" in sys.argv:
    sys.exit(1 if "Unlisted" in cases else print("Demo.", *cases, sep="\n  "))
index = int(os.environ.get("GTEST_SHARD_INDEX", 0))
cases = cases[index :: int(os.environ.get("GTEST_TOTAL_SHARDS", 1))]
if "Quits" in cases:
    sys.exit(0)
def entry(name):
    print(f"[ RUN      ] Demo.{name}\n[  {'FAILED' if name == 'Fails' else '    OK'}  ] Demo.{name}")
    failures = {"failures": [{"failure": "1 is not 2"}]} if name == "Fails" else {}
    result = "SKIPPED" if name == "Skips" else "COMPLETED"
    return {"name": name, "result": result, "time": "0s", **failures}
with open(os.environ["GTEST_OUTPUT"].removeprefix("json:"), "w") as file:
    json.dump({"testsuites": [{"name": "Demo", "testsuite": list(map(entry, cases))}]}, file)
sys.exit("Fails" in cases or "Leaks" in cases)
"#;

fn google_suite(cases: &str) -> Suite {
    let suite = Suite::new(&[]);
    let config = format!(
        "import lit.formats\n\
         config.test_format = lit.formats.GoogleTest('.', 'Tests')\n\
         config.environment['CASES'] = '{cases}'"
    );
    suite
        .sandbox
        .file("out/.keep", "")
        .file("s/unit/lit.local.cfg", config)
        .file("s/unit/DemoTests.py", PROGRAM);
    suite
}

#[test]
#[ignore = "needs the toolchain"]
fn the_cases_of_a_google_test_program_are_counted_as_by_lit() {
    let suite = google_suite("Passes Fails Skips Holds");
    for arguments in ["", "--show-pass --show-skipped", "--show-tests"] {
        suite.agrees(arguments, "");
    }
    let run = suite.ours("-v --no-gtest-sharding");
    run.exits(1)
        .says("--gtest_filter=Demo.Fails")
        .says("1 is not 2");
}

#[test]
#[ignore = "needs the toolchain"]
fn a_google_test_program_passes_only_with_a_report_and_success() {
    google_suite("Passes").ours("").exits(0);
    for cases in ["Passes Quits", "Passes Leaks", "Passes Unlisted"] {
        google_suite(cases).ours("").exits(1).says("Failed Tests");
    }
}

const FORMAT: &str = r#"
import lit.formats, lit.Test, time
class Words(lit.formats.ShTest):
    def execute(self, test, lit_config):
        text = open(test.getSourcePath()).read()
        if "RUN" in text:
            return super().execute(test, lit_config)
        if "hang" in text:
            time.sleep(600)
        return getattr(lit.Test, text.strip()), "said " + text
"#;

fn python_suite(tests: &[(&str, &str)]) -> Suite {
    let suite = Suite::new(tests);
    let config = "import sys\n\
                  sys.path.append(os.path.dirname(__file__))\n\
                  import words\n\
                  config.test_format = words.Words()";
    suite
        .sandbox
        .file("s/own/lit.local.cfg", config)
        .file("s/own/words.py", FORMAT);
    suite
}

#[test]
#[ignore = "needs the toolchain"]
fn a_format_with_its_own_execute_runs_in_python() {
    let suite = python_suite(&[
        ("plain", "RUN: true"),
        ("own/a", "PASS"),
        ("own/b", "FAIL"),
        ("own/c", "UNSUPPORTED"),
        ("own/d", "RUN: %greet | grep hello"),
        ("own/e", "XFAIL: fast\nRUN: false"),
        ("own/f", "raises"),
    ]);
    suite.agrees("--show-xfail --show-unsupported --show-pass", "");
    suite.agrees("-v --filter=own/b", "");
}

#[test]
#[ignore = "needs the toolchain"]
fn the_time_limit_ends_a_formats_own_execute() {
    let run = python_suite(&[("own/a", "hang")]).ours("--timeout=1");
    run.exits(1).says("TIMEOUT: demo :: own/a.txt");
}
