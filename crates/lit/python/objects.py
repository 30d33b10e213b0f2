"""The two objects that a config file is given: `config` and `lit_config`."""

from __future__ import annotations

import os
import shutil
import sys
from typing import Any, NoReturn

# What a test's environment takes from the user's.
NAMES = """
    HOME TERM TMP TMPDIR TEMP TEMPDIR SOURCE_DATE_EPOCH SSH_AUTH_SOCK
    LD_LIBRARY_PATH LD_PRELOAD LIBRARY_PATH QEMU_CPU QEMU_LD_PREFIX DFLTCC
    FILECHECK_OPTS GTEST_FILTER LLVM_PROFILE_FILE LLVM_SYMBOLIZER_PATH
    CLANG CLANG_TOOLCHAIN_PROGRAM_TIMEOUT LLDB SANITIZER_IGNORE_CVE_2016_2143
    ADB ADB_SERVER_SOCKET ANDROID_SERIAL AVRLIT_BOARD AVRLIT_PORT RTSAN_OPTIONS
    SYSTEMROOT VCINSTALLDIR VCToolsinstallDir VSINSTALLDIR WindowsSdkDir
    WindowsSDKLibVersion
"""
INHERITED = NAMES.split() + [
    f"{sanitizer}SAN_{setting}"
    for sanitizer in ("A", "HWA", "L", "M", "T", "UB")
    for setting in ("OPTIONS", "SYMBOLIZER_PATH")
]

LEVELS = ["fatal", "error", "warning", "note"]


class LitConfig:
    """The settings of the whole run."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.progname = "lit"
        self.path: list[str] = request["path"]
        self.params: dict[str, Any] = request["params"]
        self.noExecute: bool = request["no_execute"]
        self.debug: bool = request["debug"]
        self.diagnostic_level: str = request["diagnostic_level"]
        self.config_prefix: str = request["config_prefix"]
        self.maxRetriesPerTest: int | None = request["retries"]
        self.maxIndividualTestTime = 0
        self.maxIndividualTestTimeIsSupported = (True, "")
        self.quiet = self.diagnostic_level == "error"
        self.isWindows = os.name == "nt"
        self.order = "smart"
        self.parallelism_groups: dict[str, int | None] = {}
        self.useValgrind = self.valgrindLeakCheck = False
        self.per_test_coverage = self.update_tests = False
        self.gtest_sharding: bool = request["gtest_sharding"]
        self.valgrindArgs: list[str] = []
        self.test_updaters: list[Any] = []
        self.numErrors = self.numWarnings = 0
        self.bashPath: str | None = None

    def load_config(self, config: TestingConfig, path: str) -> TestingConfig:
        config.load_from_path(path, self)
        return config

    def getBashPath(self) -> str:
        if self.bashPath is None:
            given = shutil.which("bash", path=os.pathsep.join(self.path))
            self.bashPath = given or shutil.which("bash") or ""
        return self.bashPath

    def getToolsPath(self, folder: str | None, paths: str, tools: list[str]) -> Any:
        given = [folder] if folder and os.path.isdir(folder) else []
        for each in given or paths.split(os.pathsep):
            if all(os.path.exists(os.path.join(each, tool)) for tool in tools):
                return each
        return None

    def substitute(self, text: str) -> str:
        try:
            return text % self.params
        except KeyError as error:
            name = error.args[0]
            self.fatal(f"unable to find {name!r} parameter, use '--param={name}=VALUE'")

    def dbg(self, message: str) -> None:
        self._say("debug", message)

    def note(self, message: str) -> None:
        self._say("note", message)

    def warning(self, message: str) -> None:
        self.numWarnings += 1
        self._say("warning", message)

    def error(self, message: str) -> None:
        self.numErrors += 1
        self._say("error", message)

    def fatal(self, message: str) -> NoReturn:
        self._say("fatal", message)
        sys.exit(2)

    def _say(self, kind: str, message: str) -> None:
        shown = LEVELS[: LEVELS.index(self.diagnostic_level) + 1]
        if kind in shown or (kind == "debug" and self.debug):
            caller = sys._getframe(2)
            file = caller.f_code.co_filename
            place = "" if file.startswith("<") else f"{file}:{caller.f_lineno}: "
            print(f"{self.progname}: {place}{kind}: {message}", file=sys.stderr)


class TestingConfig:
    """The settings of one folder of tests."""

    def __init__(self, lit_config: LitConfig) -> None:
        self.name = "<unnamed>"
        self.parent = None
        self.test_format: Any = None
        self.test_source_root: str | None = None
        self.test_exec_root: str | None = None
        self.suffixes: set[str] = set()
        self.excludes: set[str] = set()
        self.available_features: set[str] = set()
        self.limit_to_features: set[str] = set()
        self.substitutions: list[tuple[str, Any]] = []
        self.unsupported = self.standalone_tests = False
        self.pipefail = True
        self.parallelism_group: Any = None
        self.recursiveExpansionLimit: int | None = None
        self.environment = {
            "PATH": os.pathsep.join([*lit_config.path, os.environ.get("PATH", "")]),
            "LLVM_DISABLE_CRASH_REPORT": "1",
            **{name: os.environ[name] for name in INHERITED if os.environ.get(name)},
        }

    @property
    def root(self) -> TestingConfig:
        return self

    def load_from_path(self, path: str, lit_config: LitConfig) -> None:
        # Configs rely on `os` and `sys` without importing them.
        names = {"os": os, "sys": sys, "__name__": "lit.TestingConfig"}
        names.update(config=self, lit_config=lit_config, __file__=path)
        lit_config.dbg(f"loading config {path!r}")
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec"), names)  # noqa: S102
        except SystemExit as stop:
            # A bare `raise SystemExit` only ends the file.
            if stop.args:
                raise
        except Exception as error:  # noqa: BLE001
            lit_config.fatal(describe(path, error))
        self.suffixes = set(self.suffixes)
        self.excludes = set(self.excludes)
        self.substitutions = list(self.substitutions)
        self.environment = dict(self.environment)


def describe(path: str, error: Exception) -> str:
    import traceback

    frames = error.__traceback__ and error.__traceback__.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    if isinstance(error, ImportError) and str(error.name).split(".")[0] == "lit":
        trace += "This config needs lit's own Python package. Put lit on PATH or on "
        trace += "PYTHONPATH, or name its script with --lit.\n"
    return f"unable to parse config file {path!r}, traceback: {trace}"
