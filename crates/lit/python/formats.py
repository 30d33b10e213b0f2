"""The tests of the formats that do not have one for each file."""

from __future__ import annotations

import os
import pickle
import shlex
import subprocess
import sys
from typing import Any, Iterator, Tuple

from objects import LitConfig, TestingConfig

# A test's path from its folder, and what `src/config/mod.rs` needs to run it.
Entry = Tuple[str, Any]

# The most tests of one GoogleTest program that run in one process.
SHARD_SIZE = 512


def launcher_of(test_format: Any, program: str) -> list[str]:
    """The words that go before a GoogleTest program."""
    under = test_format.run_under or []
    words = shlex.split(under) if isinstance(under, str) else list(under)
    return words + [sys.executable] * program.endswith(".py")


def is_google_test(test_format: Any, path: str) -> bool:
    name = os.path.basename(path)
    prefixes = getattr(test_format, "test_prefixes", None) or [""]
    return (
        os.path.isfile(path)
        and not name.startswith(".")
        and name.startswith(tuple(prefixes))
        and name.endswith(tuple(test_format.test_suffixes))
    )


def google_programs(test_format: Any, folder: str) -> Iterator[str]:
    """Their paths from `folder`."""
    for inner in test_format.test_sub_dirs:
        path = os.path.join(folder, inner)
        for name in sorted(os.listdir(path)) if os.path.isdir(path) else []:
            if is_google_test(test_format, os.path.join(path, name)):
                yield f"{inner}/{name}"


def google_shards(
    name: str, program: str, config: TestingConfig, lit_config: LitConfig
) -> list[Entry]:
    """lit names them NAME/INDEX/COUNT. A program that cannot list its tests gets one, which fails."""
    command = [*launcher_of(config.test_format, program), program]
    origin = {"kind": "google", "program": program, "command": command}
    listing = [*command, "--gtest_list_tests", "--gtest_filter=-*DISABLED_*"]
    try:
        lines = subprocess.check_output(
            listing, env=config.environment, stdin=subprocess.DEVNULL
        ).splitlines()
    except (OSError, subprocess.CalledProcessError) as error:
        why = f"unable to discover google-tests in {program!r}: {error}"
        lit_config.warning(why)
        origin = {"kind": "broken", "why": why}
        return [(f"{name}/failed_to_discover_tests_from_gtest", origin)]
    if not lit_config.gtest_sharding:
        return [(name, {**origin, "shard": None})]
    tests = sum(line.startswith(b"  ") for line in lines)
    cores, size = sys.modules["lit.util"].usable_core_count(), SHARD_SIZE
    while (count := -(-tests // size)) < cores and size > 1:
        size //= 2
    return [
        (f"{name}/{index}/{count}", {**origin, "shard": [index, count]})
        for index in range(count)
    ]


def for_python(tests: list[Any], lit_config: LitConfig, file: str) -> list[Any]:
    """Stores lit's own test objects for `execute.py`. lit pickles them for its workers too."""
    try:
        with open(file, "wb") as stream:
            # These must be in place before the format's class can be imported.
            pickle.dump((sys.path, dict(os.environ)), stream)
            pickle.dump((tests, lit_config), stream)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        why = f"Its config cannot be given to another process, by lit or by crosslit: {error}"
        return [{"kind": "unsendable", "why": why}] * len(tests)
    return [{"kind": "python", "file": file, "index": at} for at in range(len(tests))]
