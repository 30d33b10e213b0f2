use std::sync::atomic::Ordering;

use crosslit_process::{
    Command, Environment, Exit, Input, Limits, Output, Sink, SpawnError, run_pipeline, which,
};

use crate::assert_dies;

fn sh(script: &str) -> Command<'static> {
    Command::new("sh").args(["-c", script])
}

fn pipe(writer: &str, reader: &str, limits: &Limits) -> [Output; 2] {
    let (mut writer, mut reader) = (sh(writer), sh(reader));
    (writer.stdout, reader.stdin) = (Sink::Pipe, Input::Previous);
    let outputs = run_pipeline(&[writer, reader], limits).unwrap();
    outputs.try_into().unwrap()
}

#[test]
fn captures_both_streams_and_the_exit() {
    let output = sh("echo out; echo err >&2; exit 3");
    let output = output.run(&Limits::default()).unwrap();
    assert_eq!(output.exit, Exit::Code(3));
    assert_eq!(output.stdout, b"out\n");
    assert_eq!(output.stderr, b"err\n");

    let crash = sh("kill -SEGV $$").run(&Limits::default()).unwrap();
    assert_eq!(crash.exit.to_string(), "was killed by signal 11 (SIGSEGV)");
}

#[test]
fn merged_streams_keep_their_order() {
    let mut command = sh("echo 1; echo 2 >&2; echo 3");
    command.stderr = Sink::Stdout;
    assert_eq!(
        command.run(&Limits::default()).unwrap().stdout,
        b"1\n2\n3\n"
    );
}

#[test]
fn input_larger_than_a_pipe_comes_back() {
    let input = vec![b'x'; 3 << 20];
    let mut command = Command::new("cat");
    command.stdin = Input::Bytes(&input);
    assert!(command.run(&Limits::default()).unwrap().stdout == input);
    command.program = "true".into();
    assert!(command.run(&Limits::default()).unwrap().exit.success());
}

#[test]
fn a_reader_that_leaves_early_does_not_break_the_pipe() {
    let [writer, reader] = pipe("seq 200000", "head -n 2", &Limits::default());
    assert_eq!(writer.exit, Exit::Code(0));
    assert!(writer.stdout.ends_with(b"\n200000\n"));
    assert_eq!(reader.stdout, b"1\n2\n");
}

#[test]
fn a_pipe_lasts_as_long_as_any_writer() {
    let [_, reader] = pipe("(sleep 0.1; echo late) &", "cat", &Limits::default());
    assert_eq!(reader.stdout, b"late\n");
}

#[test]
fn a_deadline_is_blamed_on_the_command_that_still_runs() {
    let limits = Limits::timeout(std::time::Duration::from_secs(2));
    let exits = pipe("exit 3", "sleep 600", &limits).map(|output| output.exit);
    assert_eq!(exits, [Exit::Code(3), Exit::TimedOut]);
}

#[test]
fn a_child_that_holds_the_pipes_is_killed() {
    let output = sh("sleep 600 & echo $!").run(&Limits::default()).unwrap();
    assert_eq!(output.exit, Exit::Code(0));
    assert_dies(&output.stdout);
}

#[test]
#[cfg(target_os = "linux")]
fn a_deadline_kills_descendants_that_left_the_group() {
    let limits = Limits::timeout(std::time::Duration::from_secs(1));
    let output = sh("setsid sleep 600 & echo $!; wait").run(&limits).unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
    assert_dies(&output.stdout);
}

#[test]
fn the_cancel_flag_kills() {
    let limits = Limits::default();
    limits.cancel.store(true, Ordering::Relaxed);
    assert_eq!(sh("sleep 600").run(&limits).unwrap().exit, Exit::Cancelled);
}

#[test]
fn a_flood_is_capped() {
    let limits = Limits {
        output: 1000,
        ..Limits::default()
    };
    let output = Command::new("yes").run(&limits).unwrap();
    assert_eq!((output.exit, output.stdout.len()), (Exit::Flooded, 1000));
}

#[test]
fn directory_and_environment_are_the_commands() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), "text ").unwrap();
    let mut command = sh("cat file; echo $A$HOME");
    command.cwd = Some(folder.path().into());
    command.env = Environment::empty();
    command.env.set("A", "b");
    assert_eq!(command.run(&Limits::default()).unwrap().stdout, b"text b\n");
}

#[test]
fn programs_are_looked_up() {
    assert!(which("sh").unwrap().is_absolute());
    let missing = Command::new("no-such-program").run(&Limits::default());
    assert!(matches!(missing, Err(SpawnError::NotFound(_))));
}

#[test]
fn a_displayed_command_can_be_pasted() {
    let command = Command::new("printf").args(["[%s]", "it's", "", "a b", "$HOME"]);
    let pasted = sh(&command.to_string()).run(&Limits::default()).unwrap();
    assert_eq!(pasted.stdout, b"[it's][][a b][$HOME]");
}
