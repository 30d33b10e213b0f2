//! Nothing that a run starts outlives it, however the run ends.
#![cfg(target_os = "linux")]

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::sandbox::{CROSSLIT, Sandbox, wait_until};

/// A tool, its child, a child in a session of its own, and a daemon whose parent has gone.
const FAMILY: &str = r#"
    stay() { "$@" sh -c 'echo $$ >> "$SANDBOX/ids"; exec sleep 600'; }
    stay & stay setsid & (stay setsid &)
    stay exec"#;

fn is_alive(id: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}

#[test]
fn the_temporary_files_of_a_tool_that_crashes_are_removed_or_kept_with_its_failure() {
    let sandbox = Sandbox::new();
    sandbox.tool("crash", r#"echo evidence > "$TMPDIR/dump"; kill -SEGV $$"#);
    let config = "[compiler.own]\nlanguage = 'own'\ntarget = 'text'\ncommand = 'crash {source}'";
    sandbox.file("crosslit.toml", config);
    sandbox.file("short.test", "//--- source.own\nanything\n");
    sandbox.file("long.test", "# RUN: crash");
    // Every run in a sandbox asserts that its own `TMPDIR` is left empty.
    sandbox.run("--keep kept").exits(1).says("2 FAIL");
    let mut search = sandbox.command(process::which("find").unwrap());
    let found = search.args(["kept", "-name", "dump"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout).lines().count(), 2);
}

#[test]
fn every_descendant_ends_with_the_run() {
    for (signal, to_group) in [("HUP", ""), ("QUIT", ""), ("KILL", ""), ("KILL", "-")] {
        let sandbox = Sandbox::new();
        let setsid = process::which("setsid").unwrap();
        std::os::unix::fs::symlink(setsid, sandbox.path(".bin/setsid")).unwrap();
        sandbox.tool("family", FAMILY).file("ids", "");
        sandbox.file("a.test", "# RUN: family");
        let mut command = sandbox.command(CROSSLIT);
        command.arg("run").stdout(Stdio::null()).process_group(0);
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            // The tests themselves may be running in the background, or under `nohup`.
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                libc::signal(libc::SIGQUIT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut run = command.spawn().unwrap();
        wait_until("all run", || sandbox.read("ids").lines().count() == 4);
        let kill = format!("kill -s {signal} -- {to_group}{}", run.id());
        let killed = Command::new("sh").args(["-c", &kill]).status();
        assert!(killed.unwrap().success());
        assert!(!run.wait().unwrap().success());
        wait_until(signal, || !sandbox.read("ids").lines().any(is_alive));
    }
}
