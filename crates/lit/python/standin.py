"""The part of the `lit` package that simple configs import, for machines without it."""

from __future__ import annotations

import os
import shutil
import sys
import types
from typing import Any, Sequence


class TestFormat:
    pass


class FileBasedTest(TestFormat):
    pass


class ExecutableTest(FileBasedTest):
    pass


class ShTest(FileBasedTest):
    def __init__(
        self,
        execute_external: bool = False,
        extra_substitutions: Sequence[Any] = (),
        preamble_commands: Sequence[str] = (),
    ) -> None:
        self.execute_external = execute_external
        self.extra_substitutions = extra_substitutions
        self.preamble_commands = preamble_commands


class GoogleTest(TestFormat):
    def __init__(
        self,
        test_sub_dirs: Any,
        test_suffix: str,
        run_under: Any = (),
        test_prefix: str | None = None,
    ) -> None:
        self.test_sub_dirs = str(test_sub_dirs).split(";")
        self.test_suffixes = {
            test_suffix + ".exe" * (os.name == "nt"),
            f"{test_suffix}.py",
        }
        self.test_prefixes = {test_prefix or ""}
        self.run_under = run_under


class SubstituteCaptures(str):
    pass


def which(command: str, paths: str | None = None) -> str | None:
    return shutil.which(command, path=paths)


def pythonize_bool(value: Any) -> bool:
    if not isinstance(value, str):
        return bool(value)
    if value.lower() in ("1", "true", "on", "yes"):
        return True
    if value.lower() in ("", "0", "false", "off", "no"):
        return False
    raise ValueError(f"{value!r} is not a boolean")


def install() -> None:
    formats = [TestFormat, FileBasedTest, ExecutableTest, ShTest, GoogleTest]
    named_formats = {each.__name__: each for each in formats}
    contents: dict[str, dict[str, Any]] = {
        "lit": {"__version__": "22.0.0", "__versioninfo__": (22, 0, 0)},
        "lit.formats": named_formats,
        "lit.formats.base": named_formats,
        "lit.formats.shtest": named_formats,
        "lit.TestingConfig": {"SubstituteCaptures": SubstituteCaptures},
        "lit.util": {
            "which": which,
            "pythonize_bool": pythonize_bool,
            "usable_core_count": os.cpu_count,
        },
    }
    for name, members in contents.items():
        module = sys.modules[name] = types.ModuleType(name)
        module.__dict__.update(members, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
