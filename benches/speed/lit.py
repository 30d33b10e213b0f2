"""Times one lit suite under several runners, and compares their verdicts.

    benches/run speed/lit SUITE RUNNER... [-j N] [--runs N] [--keep DIR] [-D PARAM]

SUITE is a corpus that tools/lit-suite knows, or `echo`: 2,000 tests of `echo | FileCheck`.
Ratios and verdicts are against the first runner. With --keep, a runner whose results are in
DIR is not run again.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import CROSSLIT, ROOT, TOOLCHAIN, children_cpu_seconds

RUNNERS = {
    "lit": ["lit"],
    "lit+filecheck": ["lit", "-Dpath={work}/bin"],  # with our FileCheck
    "cold": [CROSSLIT, "lit"],
    "warm": [CROSSLIT, "lit", "--warm"],
    "external": [CROSSLIT, "lit", "--external=FileCheck,not,count,split-file"],
    "bare": [],  # the commands that `cold` ran, without FileCheck, from `sh` scripts
}
ECHO_CONFIG = """import lit.formats
config.name, config.suffixes = "echo", [".txt"]
config.test_format = lit.formats.ShTest()
config.test_exec_root = lit_config.params["out"]
"""


def suite_arguments(suite: str, work: Path) -> list[str]:
    if suite != "echo":
        return [f"-Dtests={suite}", str(ROOT / "tools/lit-suite")]
    (work / "echo").mkdir()
    (work / "echo/lit.cfg.py").write_text(ECHO_CONFIG)
    for n in range(2000):
        text = f"RUN: echo value {n} | FileCheck %s\nCHECK: value {n}\n"
        (work / f"echo/{n}.txt").write_text(text)
    return [str(work / "echo")]


def timed(commands: list[list[str]], folder: Path | None) -> tuple[float, float]:
    """Wall and CPU seconds."""
    start, before = time.perf_counter(), children_cpu_seconds()
    null = subprocess.DEVNULL
    processes = [
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, cwd=folder)
        for command in commands
    ]
    for process in processes:
        process.wait()
    cpu = children_cpu_seconds() - before
    return time.perf_counter() - start, cpu


def bare_scripts(
    tests: list[Any], suite: str, jobs: int, work: Path
) -> list[list[str]]:
    """One script for each job, with equal shares of the time."""
    path = (
        f"{TOOLCHAIN}/llvm19:" * (Path(suite).name == "translator")
        + f"{TOOLCHAIN}/bin:/usr/bin"
    )
    loads, scripts = [0.0] * jobs, [f"export PATH={path}\n"] * jobs
    for test in sorted(tests, key=lambda test: -test["elapsed"]):
        job = loads.index(min(loads))
        loads[job] += test["elapsed"]
        for line in re.findall(
            r"^# RUN: at line \d+\n(.*)", test["output"], re.MULTILINE
        ):
            line = re.sub(r"(^|\|)\s*(not )?FileCheck\b.*", "", line)
            scripts[job] += re.sub(r"^not ", "", line) + "\n"
    for job, script in enumerate(scripts):
        (work / f"{job}.sh").write_text(script)
    return [["sh", str(work / f"{job}.sh")] for job in range(jobs)]


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite")
    parser.add_argument("runners", nargs="+", choices=RUNNERS)
    parser.add_argument("-j", type=int, default=2)
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("--runs", type=int, default=1, help="the fastest counts")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    results: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "bin").mkdir()
        (work / "bin/FileCheck").symlink_to(CROSSLIT)
        keep = (options.keep or work).resolve()
        keep.mkdir(parents=True, exist_ok=True)
        shared = suite_arguments(options.suite, work) + [f"-D{p}" for p in options.D]
        for runner in options.runners:
            file = keep / f"{runner}.json"
            if not file.exists():
                if runner == "bare":
                    tests = json.loads((keep / "cold.json").read_text())["tests"]
                    commands = bare_scripts(tests, options.suite, options.j, work)
                else:
                    start = [word.format(work=work) for word in RUNNERS[runner]]
                    flags = [
                        "-q",
                        f"-j{options.j}",
                        f"-Dout={keep}/{runner}",
                        f"-o{file}",
                    ]
                    commands = [start + flags + shared]
                folder = work if runner == "bare" else None
                wall, cpu = min(timed(commands, folder) for _ in range(options.runs))
                result = {} if runner == "bare" else json.loads(file.read_text())
                file.write_text(json.dumps({**result, "wall": wall, "cpu": cpu}))
            results[runner] = json.loads(file.read_text())

    first, status = results[options.runners[0]], 0
    for runner, result in results.items():
        line = f"{runner:14}"
        for clock in ("wall", "cpu"):
            ratio = first[clock] / result[clock]
            line += f"  {clock} {result[clock]:6.2f} s {ratio:6.2f}x"
        if "tests" in result and "tests" in first:
            own, base = (
                {(t["name"], t["code"]) for t in r["tests"]} for r in (result, first)
            )
            line += f"  {len(own & base)} of {len(base)} verdicts agree"
            line += "".join(f"\n  {code}: {name}" for name, code in sorted(own - base))
            status |= own != base
        print(line)
    return status


if __name__ == "__main__":
    sys.exit(main())
