use std::time::{Duration, Instant};

use crosslit_process::{Command, Exit, Input, Limits, Sink, run_pipeline, which};

/// This program, as one that does what `role` says.
fn actor(role: &str) -> Command<'static> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env.set("ROLE", role);
    command.args(["windows::act", "--exact", "--nocapture"])
}

#[test]
fn act() {
    match std::env::var("ROLE").as_deref() {
        Ok("copy") => _ = std::io::copy(&mut std::io::stdin(), &mut std::io::stderr()),
        Ok("flood") => loop {
            eprintln!("more");
        },
        Ok("hang") => std::thread::sleep(Duration::from_secs(600)),
        Ok("leave a child") => {
            let mut child = std::process::Command::new(std::env::current_exe().unwrap());
            _ = child
                .args(["windows::act", "--exact"])
                .env("ROLE", "hang")
                .spawn();
        }
        _ => {}
    }
}

#[test]
fn a_program_is_found_without_its_ending() {
    assert!(which("cmd").unwrap().ends_with("cmd.exe"));
    let output = Command::new("cmd")
        .args(["/c", "exit 3"])
        .run(&Limits::default());
    assert_eq!(output.unwrap().exit, Exit::Code(3));
}

#[test]
fn a_pipeline_carries_more_than_a_pipe_holds() {
    let bytes = vec![b'#'; 1 << 20];
    let (mut first, mut second) = (actor("copy"), actor("copy"));
    first.stdin = Input::Bytes(&bytes);
    (first.stdout, first.stderr) = (Sink::Pipe, Sink::Pipe);
    second.stdin = Input::Previous;
    let outputs = run_pipeline(&[first, second], &Limits::default()).unwrap();
    let copied = outputs[1].stderr.iter().filter(|&&byte| byte == b'#');
    assert_eq!(copied.count(), bytes.len());
}

#[test]
fn limits_end_a_program() {
    let hung = actor("hang").run(&Limits::timeout(Duration::from_millis(100)));
    assert_eq!(hung.unwrap().exit, Exit::TimedOut);
    let limits = Limits {
        output: 1000,
        ..Limits::default()
    };
    assert_eq!(actor("flood").run(&limits).unwrap().exit, Exit::Flooded);
}

/// The child holds our pipes, so the run would last as long as it does.
#[test]
fn a_programs_children_die_with_it() {
    let start = Instant::now();
    assert!(
        actor("leave a child")
            .run(&Limits::default())
            .unwrap()
            .exit
            .success()
    );
    assert!(start.elapsed() < Duration::from_secs(300));
}
