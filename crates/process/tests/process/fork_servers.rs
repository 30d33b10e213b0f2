use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crosslit_process::{Command, Exit, ForkServers, Input, Limits};

use crate::assert_dies;

fn served(servers: &Arc<ForkServers>, program: &Path, args: &[&str]) -> Command<'static> {
    let mut command = Command::new(program).args(args);
    command.env.remove("LD_LIBRARY_PATH");
    command.fork_servers = Some(Arc::clone(servers));
    command
}

/// Servers of which one already serves `sh`.
fn warmed() -> (Arc<ForkServers>, impl Fn(&str) -> Command<'static>) {
    let servers = Arc::new(ForkServers::new(&["RUN"]));
    let shared = Arc::clone(&servers);
    let sh = move |script: &str| served(&shared, "sh".as_ref(), &["-c", script]);
    for _ in 0..3 {
        assert!(sh(":").run(&Limits::default()).unwrap().exit.success());
    }
    assert_eq!(servers.copies(), 1);
    (servers, sh)
}

#[test]
fn a_copy_has_its_own_arguments_directory_streams_and_variables() {
    let (servers, sh) = warmed();
    let mut command = sh("cat; pwd; echo \"$RUN$LD_PRELOAD[$0]\" >&2; exit 3").arg("");
    command.stdin = Input::Bytes(b"in ");
    command.cwd = Some("/usr".into());
    command.env.set("RUN", "7");
    let output = command.run(&Limits::default()).unwrap();
    assert_eq!((output.exit, servers.copies()), (Exit::Code(3), 2));
    assert_eq!(
        (&*output.stdout, &*output.stderr),
        (&b"in /usr\n"[..], &b"7[]\n"[..])
    );

    command.cwd = Some("/no/such/folder".into());
    assert!(command.run(&Limits::default()).is_err());
    command.cwd = None;
    command.env.set("OTHER", "environment");
    assert_eq!(command.run(&Limits::default()).unwrap().exit, Exit::Code(3));
    assert_eq!(servers.copies(), 2);
}

#[test]
fn a_copy_crashes_and_is_killed_like_any_child() {
    let (servers, sh) = warmed();
    assert_eq!(
        sh("kill -SEGV $$").run(&Limits::default()).unwrap().exit,
        Exit::Signal(11)
    );
    let limits = Limits::timeout(Duration::from_secs(1));
    let output = sh("sleep 600 & echo $!; wait").run(&limits).unwrap();
    assert_eq!((output.exit, servers.copies()), (Exit::TimedOut, 3));
    assert_dies(&output.stdout);
}

#[test]
#[ignore = "needs the toolchain"]
fn programs_that_could_tell_are_spawned() {
    let folder = tempfile::tempdir().unwrap();
    for (index, (constructor, copies)) in [
        ("", 3),
        ("write(1, \"x\", 1);", 0),
        ("open(\"/dev/null\", 0);", 0),
        ("getcwd(0, 0);", 0),
        ("fopen(\"tool.rc\", \"r\");", 0),
        ("access(\"/no/such/home/.toolrc\", 0);", 0),
        ("openat(AT_FDCWD, \"tool.rc\", 0);", 0),
        ("close(open(\"/proc/cpuinfo\", 0));", 3),
        ("pthread_t t; pthread_create(&t, 0, (void *)pause, 0);", 0),
    ]
    .into_iter()
    .enumerate()
    {
        let source = format!(
            "#include <fcntl.h>\n#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>\n\
             __attribute__((constructor)) void early(void) {{ {constructor} }}\n\
             int main(int argc, char **argv) {{ return argc; }}"
        );
        let program = folder.path().join(index.to_string());
        let mut cc = Command::new("cc")
            .args(["-xc", "-", "-pthread", "-o"])
            .arg(&program);
        cc.stdin = Input::Bytes(source.as_bytes());
        assert!(cc.run(&Limits::default()).unwrap().exit.success());
        let servers = Arc::new(ForkServers::new(&[]));
        for _ in 0..5 {
            let output = served(&servers, &program, &["a"]).run(&Limits::default());
            assert_eq!(output.unwrap().exit, Exit::Code(2));
        }
        assert_eq!(servers.copies(), copies, "{constructor}");
    }
}
