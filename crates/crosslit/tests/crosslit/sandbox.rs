//! A folder of tests, and a PATH that has no compiler but the mocks that a test puts there.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const CROSSLIT: &str = env!("CARGO_BIN_EXE_crosslit");

/// A compiler whose source is a shell script, and whose output is what that prints.
pub(crate) const SHELL_COMPILER: &str = r#"
[compiler.mock]
language = "sh"
target = "text"
command = "sh {source} {flags}"
"#;

/// Stores `2 * a[i]` in `r[i]`, for two invocations.
pub(crate) const DOUBLE: &str = "//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) { r[i] = 2 * a[i]; }
";

/// A shader that does nothing.
pub(crate) const EMPTY_MODULE: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%start = OpLabel
OpReturn
OpFunctionEnd
"#;

/// The pipeline for [`DOUBLE`], on the inputs 3 and 4.
pub(crate) fn expecting(values: &str) -> String {
    format!(
        "//--- pipeline.yaml\nBuffers:\n  - {{ Name: a, Format: UInt32, Data: [3, 4] }}\n  \
         - {{ Name: r, Format: UInt32, Expect: {values} }}\n"
    )
}

pub(crate) fn assemble(text: &str) -> Vec<u8> {
    let module = spirv::assemble(text, &spirv::AssembleOptions::for_test(None));
    module.unwrap().to_bytes()
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What Ctrl-C does.
pub(crate) fn interrupt(child: &Child) {
    let signal = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &signal])
            .status()
            .unwrap()
            .success()
    );
}

pub(crate) struct Sandbox {
    root: TempDir,
    /// Takes the place of the user's cache folder.
    cache: TempDir,
    has_toolchain: bool,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self {
            root: TempDir::with_prefix("a suite é").unwrap(),
            cache: TempDir::new().unwrap(),
            has_toolchain: false,
        };
        fs::create_dir(sandbox.path(".bin")).unwrap();
        fs::create_dir(sandbox.path(".tmp")).unwrap();
        for tool in ["sh", "cat", "cp", "dirname", "grep", "sleep", "test"] {
            let link = sandbox.path(".bin").join(tool);
            symlink(process::which(tool).unwrap(), link).unwrap();
        }
        sandbox
    }

    /// With the caller's PATH and drivers.
    pub(crate) fn with_toolchain() -> Self {
        Self {
            has_toolchain: true,
            ..Self::new()
        }
    }

    /// With the toolchain, and with no space in its path, which lit would not quote.
    pub(crate) fn for_lit() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join(".tmp")).unwrap();
        Self {
            root,
            cache: TempDir::new().unwrap(),
            has_toolchain: true,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Puts a shell script on PATH. In it, `$SANDBOX` is this folder.
    pub(crate) fn tool(&self, name: &str, script: &str) -> &Self {
        self.file(".script", format!("#!/bin/sh\n{script}\n"));
        let (script, tool) = (self.path(".script"), self.path(".bin").join(name));
        // A file that this process has had open for writing may be busy in another thread's fork.
        let copied = Command::new("cp").arg(script).arg(&tool).status();
        assert!(copied.unwrap().success());
        fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Puts a spirv-val on PATH that accepts every module.
    pub(crate) fn validator(&self) -> &Self {
        self.tool("spirv-val", "exit 0")
    }

    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.root.path());
        for variable in [
            "NO_COLOR",
            "CLICOLOR_FORCE",
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
        ] {
            command.env_remove(variable);
        }
        command.env("SANDBOX", self.root.path());
        command.env("XDG_CACHE_HOME", self.cache.path());
        command.env("TMPDIR", self.path(".tmp"));
        if !self.has_toolchain {
            command.env("PATH", self.path(".bin"));
            command.env("VK_DRIVER_FILES", self.path(".tmp/none.json"));
            command.env("OCL_ICD_VENDORS", self.path(".tmp/none"));
        }
        command
    }

    /// Runs crosslit with arguments that spaces separate.
    pub(crate) fn crosslit(&self, arguments: &str) -> Finished {
        let mut command = self.command(CROSSLIT);
        self.finished(command.args(arguments.split_whitespace()).output().unwrap())
    }

    pub(crate) fn run(&self, arguments: &str) -> Finished {
        self.crosslit(&format!("run --json .results.json {arguments}"))
    }

    pub(crate) fn finished(&self, output: Output) -> Finished {
        let left: Vec<_> = fs::read_dir(self.path(".tmp")).unwrap().collect();
        assert!(left.is_empty(), "scratch files were left: {left:?}");
        let json = fs::read(self.path(".results.json")).ok();
        _ = fs::remove_file(self.path(".results.json"));
        Finished {
            status: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            json: json.map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap()),
        }
    }
}

pub(crate) struct Finished {
    pub(crate) status: i32,
    /// Standard output, then standard error.
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Finished {
    #[track_caller]
    pub(crate) fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, words: &str) -> &Self {
        assert!(self.text.contains(words), "no `{words}` in\n{}", self.text);
        self
    }

    pub(crate) fn results(&self) -> &[Value] {
        self.json["results"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Each result is `TEST BACKEND VERDICT`, then its failed stages and its finding.
    #[track_caller]
    pub(crate) fn gives(&self, expected: &[&str]) -> &Self {
        let line = |result: &Value| {
            let start = ["test", "backend", "verdict"].map(|key| &result[key]);
            let stages = result["stages"].as_array().unwrap();
            let words = start.into_iter().chain(stages).chain([&result["finding"]]);
            Vec::from_iter(words.filter_map(Value::as_str)).join(" ")
        };
        let mut actual: Vec<_> = self.results().iter().map(line).collect();
        let mut expected = expected.to_vec();
        actual.sort();
        expected.sort();
        assert_eq!(actual, expected, "{}", self.text);
        self
    }

    /// The party that a backend's only result blames.
    pub(crate) fn blames(&self, backend: &str) -> &str {
        let result = self.results().iter().find(|it| it["backend"] == backend);
        result.unwrap()["attribution"]["party"].as_str().unwrap()
    }
}
