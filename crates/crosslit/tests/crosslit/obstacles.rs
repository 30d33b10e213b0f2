//! A fault of the machine is never taken for the failure that a test expects of its compiler.

use crate::sandbox::Sandbox;

fn is_absorbed(sandbox: &Sandbox) -> bool {
    let run = sandbox.run("");
    let is_xfail = run.results().iter().any(|it| it["verdict"] == "XFAIL");
    assert_eq!(is_xfail, run.status == 0, "{}", run.text);
    is_xfail
}

#[test]
fn only_a_compilers_own_failure_is_absorbed() {
    for (command, absorbed) in [
        ("sh -c 'echo error >&2; exit 1'", true),
        ("sh -c 'exit 127'", false),
        ("sh -c 'exit 126'", false),
        ("cat {source} && no-such-tool", false),
        ("cat {source} | no-such-tool | cat", false),
        ("cat {source} | no-such-tool | grep anything", false),
        (
            "sh -c 'echo cannot write: No space left on device >&2; exit 1'",
            false,
        ),
    ] {
        let sandbox = Sandbox::new();
        let compiler = "[compiler.mock]\nlanguage = 'sh'\ntarget = 'text'";
        sandbox.file(
            "crosslit.toml",
            format!("{compiler}\ncommand = \"{command}\""),
        );
        sandbox.file("a.test", "# XFAIL: *\n#--- source.sh\ntext\n");
        assert_eq!(is_absorbed(&sandbox), absorbed, "{command}");
    }
}

#[test]
fn only_a_run_lines_own_failure_is_absorbed() {
    for (line, absorbed) in [
        ("sh -c 'exit 1'", true),
        (
            "echo command not found | FileCheck %s --check-prefix=OTHER\n# OTHER: found it",
            true,
        ),
        ("no-such-tool", false),
        ("not no-such-tool", false),
        ("sh -c no-such-tool 2>&1 | count 5", false),
        ("echo a > /dev/full", !cfg!(target_os = "linux")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.file("a.test", format!("# XFAIL: *\n# RUN: {line}\n"));
        assert_eq!(is_absorbed(&sandbox), absorbed, "{line}");
    }
}
