use std::time::Duration;

use crosslit_script::{
    Call, Directives, End, Features, Host, NoHost, Shell, Substitutions, Transcript,
};
use process::{Exit, Limits, Output};

/// Runs RUN lines in a new folder whose name is awkward for a shell.
fn run_with<H: Host>(script: &str, limits: Limits, host: &mut H) -> Transcript<H::Abort> {
    let folder = tempfile::Builder::new()
        .prefix("it's a [%s] ")
        .tempdir()
        .unwrap();
    let test = folder.path().join("a.test");
    let text: String = script
        .lines()
        .map(|line| format!("RUN: {line}\n"))
        .collect();
    std::fs::write(&test, &text).unwrap();
    let directives = Directives::scan(text.as_bytes()).unwrap();
    let lines = directives.expand(&Substitutions::new(&test, &test), &Features::new());
    let mut shell = Shell::new(folder.path());
    shell.limits = limits;
    shell.run(&lines.unwrap(), host)
}

fn status(script: &str) -> i32 {
    match run_with(script, Limits::default(), &mut NoHost).end {
        End::Passed => 0,
        End::Failed { status, .. } => status,
        other => panic!("{other:?}"),
    }
}

/// What a script that passes prints.
fn stdout(script: &str) -> String {
    let transcript = run_with(script, Limits::default(), &mut NoHost);
    assert!(matches!(transcript.end, End::Passed), "{transcript:#?}");
    let outputs = transcript
        .commands
        .into_iter()
        .flat_map(|c| c.output.stdout);
    String::from_utf8(outputs.collect()).unwrap()
}

#[test]
fn operators_and_not() {
    const CRASH: &str = "sh -c 'kill -SEGV $$'";
    for (script, expected) in [
        ("false || true && true", 0),
        ("false; true", 0),
        ("sh -c 'exit 3' | cat | count 0", 3),
        ("not false\nnot not true\n! false", 0),
        ("not true", 1),
        (CRASH, -11),
        (&format!("not {CRASH}"), 1),
        (&format!("not --crash {CRASH}"), 0),
        ("not --crash false", 1),
        ("not no-such-program || true", 127),
        ("not cat < missing", 127),
        ("cd a | cat", 127),
        ("cd missing\nnot cat file", 127),
        ("not sh -c no-such-program", 1),
        ("not sh -c 'exit 126'", 1),
        ("umask 022\nnot no-such-program", 1),
    ] {
        assert_eq!(status(script), expected, "{script}");
    }
}

#[test]
fn a_program_that_only_has_the_name_of_a_built_in_is_run() {
    for name in ["FileCheck", "count", "not", "cat", "env", "cd"] {
        let command = format!("%S/{name} true");
        assert_eq!(status(&command), 127, "{name}");
        let written = format!("echo -e '#!/bin/sh\\nexit 9' > script\ninstall script {name}");
        assert_eq!(status(&format!("{written}\n{command}")), 9, "{name}");
    }
    let llvm = "cp /bin/sh FileCheck && cp /bin/sh count";
    assert_eq!(status(&format!("{llvm}\n./count 0")), 0);
}

#[test]
fn a_pipe_is_whole_and_is_read_once() {
    assert_eq!(stdout("sh -c '(sleep 0.1; echo late) &' | cat"), "late\n");
    assert_eq!(status("seq 200000 | head -n 1 | count 1"), 0);
    assert_eq!(status("echo CHECK: a | FileCheck -"), 2);
}

#[test]
fn diff_ignores_lines_as_they_are_written() {
    for (line, options, expected) in [
        ("; ID", "-w -I '; ID'", 0),
        (" x", "-b -I x", 1),
        ("x", "-I 'x.$'", 0),
        ("x", "-:", 127),
    ] {
        let script = format!("echo '{line}1' > a\necho '{line}2' > b\ndiff {options} a b");
        assert_eq!(status(&script), expected, "{script}");
    }
}

#[test]
fn diff_prints_unified_hunks() {
    let files = "echo -e 'a\\nb\\nc' > old\necho -n -e 'a\\nc\\nd' > new";
    let end = "+d\n\\ No newline at end of file\n";
    for (options, hunks) in [
        ("", "@@ -1,3 +1,3 @@\n a\n-b\n c\n"),
        ("-U 0", "@@ -2 +1,0 @@\n-b\n@@ -3,0 +3 @@\n"),
    ] {
        let printed = stdout(&format!("{files}\nnot diff {options} old new"));
        assert_eq!(printed, format!("--- old\n+++ new\n{hunks}{end}"));
    }
}

#[test]
fn pipes_join_programs_and_built_ins() {
    assert_eq!(
        stdout("echo b a | tr ' ' '\\n' | sort | cat | tr a A"),
        "A\nb\n"
    );
    assert_eq!(stdout("sh -c 'echo 1; echo 2 >&2' 2>&1 | cat"), "1\n2\n");
    assert_eq!(
        stdout("sh -c 'echo 1; echo 2 >&2' 2>&1 >/dev/null | cat"),
        "2\n"
    );
    assert_eq!(
        stdout("not count 1 2>&1 | cat"),
        "Expected 1 lines, got 0.\n"
    );
}

#[test]
fn paths_survive_any_quoting() {
    let script = "echo a > %t\necho b >> '%t'\ncat \"%t\" - < %t\ncat %S/*.tmp | count 2";
    assert_eq!(stdout(script), "a\nb\na\nb\n");
}

#[test]
fn state_lasts_between_lines() {
    let script = "mkdir -p a/b\npushd a\necho x > b/f\nexport A=1\npopd\ncd a/b\n\
                  env B=2 sh -c 'echo $A$B; cat f'\nenv -i C=3 env\numask 077\nsh -c umask";
    assert_eq!(stdout(script), "12\nx\nC=3\n0077\n");
    assert_eq!(status("mkdir a && cd a && cd .. && rm -r a && true"), 0);
    assert_eq!(status("cp /bin/sh own\nexport PATH=%S\nenv -i own -c :"), 0);
}

#[test]
fn file_utilities() {
    let script = "echo -e '#--- d/a\\nx  y\\n#--- e/a\\nx y' > in\nsplit-file in out\ncd out\n\
                  diff -b d/a e/a\nnot diff -r d e > /dev/null\nnot rm d\nrm -rf d '' gone\n\
                  not cat d/a\necho %{readfile:e/a}\necho -ne '\\x80\\01' | cat -v";
    assert_eq!(stdout(script), "x y\n\nM-^@^A");
}

#[test]
fn a_failure_names_its_line_and_first_failing_command() {
    let script = "true\necho | env A=1 sh -c 'echo why >&2; exit 4' | count 9\ntrue";
    let transcript = run_with(script, Limits::default(), &mut NoHost);
    let failure = transcript.failure().unwrap();
    assert_eq!((failure.line, failure.argv[0].as_str()), (2, "sh"));
    assert_eq!(failure.output.exit, Exit::Code(4));
    assert_eq!(failure.output.stderr, b"why\n");
}

#[test]
fn nothing_runs_after_a_syntax_error() {
    let transcript = run_with("true\na | | b", Limits::default(), &mut NoHost);
    assert!(matches!(transcript.end, End::Syntax { index: 1, .. }));
    assert!(transcript.commands.is_empty());
}

#[test]
fn not_does_not_invert_a_limit() {
    let limits = Limits::timeout(Duration::from_millis(50));
    let end = run_with("not sleep 600 || true", limits, &mut NoHost).end;
    assert!(matches!(
        end,
        End::Stopped {
            exit: Exit::TimedOut,
            ..
        }
    ));
    let limits = Limits {
        output: 100,
        ..Limits::default()
    };
    let end = run_with("not yes | count 0", limits, &mut NoHost).end;
    assert!(matches!(
        end,
        End::Stopped {
            exit: Exit::Flooded,
            ..
        }
    ));
}

struct Shouter;

impl Host for Shouter {
    type Abort = usize;

    fn claims(&mut self, call: &Call<'_>) -> bool {
        call.name() == "shout"
    }

    fn run(&mut self, call: &Call<'_>) -> Result<Output, usize> {
        match &*call.read("-").unwrap() {
            [] => Err(call.line),
            text => Ok(Output::new(0, text.to_ascii_uppercase(), [])),
        }
    }
}

#[test]
fn a_hosts_command_joins_pipelines_and_can_abort() {
    let script = "echo a | /bin/shout | cat\nnot shout || true";
    let transcript = run_with(script, Limits::default(), &mut Shouter);
    assert_eq!(transcript.commands[2].output.stdout, b"A\n");
    assert!(matches!(transcript.end, End::Aborted { abort: 2, .. }));
}
