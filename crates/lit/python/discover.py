"""Evaluates a run's configs, finds its tests, and prints both as plain data.

The request is one line of JSON on stdin. `src/config/mod.rs` reads the answer. The
process then waits for stdin to close, so that what the configs set up outlasts the run.
"""

from __future__ import annotations

import atexit
import copy
import importlib.util
import json
import os
import shutil
import sys
import tempfile
import types
from typing import Any, Tuple

import formats
import standin
from objects import LitConfig, TestingConfig

Parts = Tuple[str, ...]

# A format that overrides one of these decides for itself what a test is or does.
BEHAVIOUR = {"execute", "getTestsInDirectory", "getTestsForPath"}


class Suite:
    def __init__(self, config: TestingConfig, folder: str) -> None:
        self.config = config
        self.name = str(config.name)
        self.source_root = os.path.realpath(config.test_source_root or folder)
        self.exec_root = os.path.realpath(config.test_exec_root or folder)
        self.local_configs: dict[Parts, TestingConfig] = {}
        self.for_lit: Any = None

    def as_lits(self) -> Any:
        if self.for_lit is None:
            roots = self.source_root, self.exec_root
            self.for_lit = lit_tests().TestSuite(self.name, *roots, self.config)
        return self.for_lit


class Discovery:
    def __init__(self, lit_config: LitConfig) -> None:
        self.lit_config = lit_config
        self.suite_of_folder: dict[str, Suite | None] = {}
        self.suites: dict[Suite, int] = {}
        self.configs: dict[TestingConfig, int] = {}
        self.folders: list[dict[str, Any]] = []
        self.google_programs: set[str] = set()
        self.scratch = ""

    def add(self, argument: str) -> None:
        before = len(self.folders)
        folder = os.path.abspath(argument)
        parts: Parts = ()
        while (suite := self.suite_at(folder)) is None:
            folder, name = os.path.split(folder)
            if not name:
                self.lit_config.warning(f"unable to find test suite for {argument!r}")
                return
            parts = (name, *parts)
        path = os.path.join(suite.source_root, *parts)
        if os.path.isdir(path):
            self.walk(suite, parts, ())
        elif os.path.exists(path):
            self.add_files(suite, parts[:-1], (), [parts[-1]])
        if len(self.folders) == before:
            self.lit_config.warning(f"input {argument!r} contained no tests")

    def config_file(self, folder: str, kind: str) -> str | None:
        stem = os.path.join(folder, f"{self.lit_config.config_prefix}{kind}.cfg")
        return next(filter(os.path.exists, (f"{stem}.py", stem)), None)

    def suite_at(self, folder: str) -> Suite | None:
        """The suite whose config is in this very folder."""
        real = os.path.realpath(folder)
        if real not in self.suite_of_folder:
            suite = None
            path = self.config_file(folder, ".site") or self.config_file(folder, "")
            if path:
                # llvm-lit maps each source tree's config to its build tree's.
                mapped = self.lit_config.params.get("config_map") or {}
                path = mapped.get(path) or mapped.get(os.path.realpath(path)) or path
                config = TestingConfig(self.lit_config)
                suite = Suite(self.lit_config.load_config(config, path), folder)
            self.suite_of_folder[real] = suite
        return self.suite_of_folder[real]

    def config_at(self, suite: Suite, parts: Parts) -> TestingConfig:
        if parts not in suite.local_configs:
            config = self.config_at(suite, parts[:-1]) if parts else suite.config
            path = self.config_file(os.path.join(suite.source_root, *parts), ".local")
            if path:
                config = self.lit_config.load_config(copy.deepcopy(config), path)
            suite.local_configs[parts] = config
        return suite.local_configs[parts]

    def walk(self, suite: Suite, parts: Parts, walked: Parts) -> None:
        config = self.config_at(suite, parts)
        if config.standalone_tests:
            return
        kind = format_of(config)["kind"]
        if kind == "other":
            # Only the format knows its tests, so the folder stands for them.
            self.record(suite, parts, walked, [("", None)])
            return
        source = os.path.join(suite.source_root, *parts)
        entries = sorted((entry.name, entry.is_dir()) for entry in os.scandir(source))
        if kind == "google":
            programs = formats.google_programs(config.test_format, source)
            self.add_files(suite, parts, walked, list(programs))
        elif kind == "python":
            arguments = suite.as_lits(), parts, self.lit_config, config
            tests = config.test_format.getTestsInDirectory(*arguments)
            self.add_for_python(suite, parts, walked, list(tests))
        elif config.test_format is not None:
            files = [name for name, is_folder in entries if not is_folder]
            self.add_files(suite, parts, walked, files)
        skipped = config.excludes | {"Output", ".git", ".svn"}
        for name in (name for name, is_folder in entries if is_folder):
            if name in skipped:
                continue
            built = os.path.join(suite.exec_root, *parts, name)
            inner = self.suite_at(built) or self.suite_at(os.path.join(source, name))
            if inner is None:
                self.walk(suite, (*parts, name), (*walked, name))
            elif inner is not suite:
                self.walk(inner, (), (*walked, name))

    def add_files(
        self, suite: Suite, at: Parts, walked: Parts, names: list[str]
    ) -> None:
        config = self.config_at(suite, at)
        kind = format_of(config)["kind"]
        if kind == "google":
            self.add_google_programs(suite, at, walked, names)
            return
        if kind == "python":
            tests = [it for name in names for it in self.tests_in(suite, (*at, name))]
            self.add_for_python(suite, at, walked, tests)
            return
        if kind != "other" and config.test_format and not config.standalone_tests:
            suffixes = tuple(config.suffixes)
            names = [name for name in names if name.endswith(suffixes)]
            names = [n for n in names if n[0] != "." and n not in config.excludes]
        self.record(suite, at, walked, [(name, None) for name in names])

    def add_google_programs(
        self, suite: Suite, at: Parts, walked: Parts, names: list[str]
    ) -> None:
        config = self.config_at(suite, at)
        for name in names:
            program = os.path.join(suite.source_root, *at, name)
            real = os.path.realpath(program)
            if (
                formats.is_google_test(config.test_format, program)
                and real not in self.google_programs
            ):
                self.google_programs.add(real)
                shards = formats.google_shards(name, program, config, self.lit_config)
                self.record(suite, at, walked, shards)

    def tests_in(self, suite: Suite, file: Parts) -> list[Any]:
        """lit's objects for a file that the user has named."""
        config = self.config_at(suite, file[:-1])
        if config.standalone_tests or not hasattr(
            config.test_format, "getTestsForPath"
        ):
            return [lit_tests().Test(suite.as_lits(), file, config)]
        arguments = suite.as_lits(), file, self.lit_config, config
        return list(config.test_format.getTestsForPath(*arguments))

    def add_for_python(
        self, suite: Suite, at: Parts, walked: Parts, tests: list[Any]
    ) -> None:
        if not self.scratch:
            self.scratch = tempfile.mkdtemp(prefix="lit-tests-")
            atexit.register(shutil.rmtree, self.scratch, ignore_errors=True)
        file = os.path.join(self.scratch, str(len(self.folders)))
        origins = formats.for_python(tests, self.lit_config, file)
        names = ["/".join(test.path_in_suite[len(at) :]) for test in tests]
        self.record(suite, at, walked, list(zip(names, origins)))

    def record(
        self, suite: Suite, at: Parts, walked: Parts, entries: list[formats.Entry]
    ) -> None:
        if not entries:
            return
        names, origins = zip(*entries)
        config = self.config_at(suite, at)
        group = config.parallelism_group
        if callable(group):
            groups = [group(describe_test(suite, config, (*at, n))) for n in names]
        else:
            groups = [group] * len(names)
        self.configs.setdefault(suite.config, len(self.configs))
        self.folders.append(
            {
                "suite": self.suites.setdefault(suite, len(self.suites)),
                "config": self.configs.setdefault(config, len(self.configs)),
                "path": at,
                "walked": walked,
                "tests": list(zip(names, groups, origins)),
            }
        )

    def answer(self) -> dict[str, Any]:
        lit_config = self.lit_config
        return {
            "suites": [
                {
                    "name": suite.name,
                    "source_root": suite.source_root,
                    "exec_root": suite.exec_root,
                    "config": self.configs[suite.config],
                }
                for suite in self.suites
            ],
            "configs": [describe_config(config, lit_config) for config in self.configs],
            "folders": self.folders,
            "timeout": lit_config.maxIndividualTestTime,
            "parallelism_groups": lit_config.parallelism_groups,
            "bash": lit_config.getBashPath() or "/bin/sh",
            "python": sys.executable,
            "warnings": lit_config.numWarnings,
        }


def lit_tests() -> Any:
    return importlib.import_module("lit.Test")


def format_of(config: TestingConfig) -> dict[str, Any]:
    test_format = config.test_format
    if test_format is None:
        return {"kind": "none"}
    overrides = {*vars(test_format)}
    for each in type(test_format).__mro__:
        if BEHAVIOUR & overrides:
            break
        if each.__module__.startswith(("lit.formats", "standin")):
            if each.__name__ == "ExecutableTest":
                return {"kind": "executable"}
            if each.__name__ == "GoogleTest":
                return {"kind": "google"}
            if each.__name__ == "ShTest":
                return {
                    "kind": "script",
                    "external": bool(test_format.execute_external),
                    "preamble": list(getattr(test_format, "preamble_commands", [])),
                }
        overrides |= {*vars(each)}
    if hasattr(sys.modules["lit"], "__file__"):
        return {"kind": "python"}
    return {"kind": "other", "name": type(test_format).__name__}


def describe_test(suite: Suite, config: TestingConfig, parts: Parts) -> Any:
    """What a `parallelism_group` function looks at."""
    path = os.path.join(suite.source_root, *parts)
    return types.SimpleNamespace(
        suite=suite,
        config=config,
        path_in_suite=parts,
        file_path=path,
        getSourcePath=lambda: path,
        getFullName=lambda: f"{suite.name} :: {'/'.join(parts)}",
    )


def describe_config(config: TestingConfig, lit_config: LitConfig) -> dict[str, Any]:
    extra = getattr(config.test_format, "extra_substitutions", [])
    retries = getattr(config, "test_retry_attempts", None)
    if retries is None:
        retries = lit_config.maxRetriesPerTest
    return {
        "format": format_of(config),
        "unsupported": bool(config.unsupported),
        "pipefail": bool(config.pipefail),
        "features": sorted(map(str, config.available_features)),
        "limit_to_features": sorted(config.limit_to_features),
        "environment": {name: str(text) for name, text in config.environment.items()},
        "substitutions": [
            (pattern, str(value), type(value).__name__ == "SubstituteCaptures")
            for pattern, value in [*extra, *config.substitutions]
        ],
        "recursion_limit": config.recursiveExpansionLimit,
        "retries": retries or 0,
    }


def adopt_launcher(script: str) -> dict[str, Any]:
    """Runs a lit script up to its call of `main`. That makes its `lit` package
    importable, and gives the parameters that are built into it."""
    params: dict[str, Any] = {}
    fake = sys.modules["lit.main"] = types.ModuleType("lit.main")
    vars(fake)["main"] = lambda builtin_params={}: params.update(builtin_params)
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec")
        exec(code, {"__name__": "__main__", "__file__": script})  # noqa: S102
    except SystemExit:
        pass
    del sys.modules["lit.main"]
    return params


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if request["launcher"]:
        request["params"] = {**adopt_launcher(request["launcher"]), **request["params"]}
    if importlib.util.find_spec("lit") is None:
        standin.install()
    # Under lit these are loaded before any config is, and configs rely on that.
    for name in ("lit.formats", "lit.util", "lit.TestingConfig"):
        importlib.import_module(name)

    discovery = Discovery(LitConfig(request))
    for argument in request["paths"]:
        discovery.add(argument)
    if discovery.lit_config.numErrors:
        sys.exit(f"{discovery.lit_config.numErrors} errors, exiting.")
    print(request["marker"] + json.dumps(discovery.answer()), flush=True)
    sys.stdin.buffer.read()


main()
