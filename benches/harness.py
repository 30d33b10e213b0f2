"""What the Python scripts share: the programs that benches/run names, and ways to run and time them."""

import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(os.environ["ROOT"])
CROSSLIT = os.environ["CROSSLIT"]
TOOLCHAIN = Path(os.environ["TOOLCHAIN"])
# The arguments that make the toolchain's drivers known to crosslit.
DEVICES = ["--config", str(TOOLCHAIN / "devices.toml")]

Result = dict[str, Any]


def read_results(file: str | Path) -> list[Result]:
    results: list[Result] = json.loads(Path(file).read_text())["results"]
    return results


def run(*arguments: str | Path) -> list[Result]:
    """The results of `crosslit run`."""
    with tempfile.NamedTemporaryFile() as file:
        command = [CROSSLIT, "run", "--json", file.name, *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return read_results(file.name)


def run_backend(tests: str | Path, backend: str, config: str = "") -> dict[str, Result]:
    """Each test's result on one backend, run one at a time. `config` is TOML."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "config.toml")
        file.write_text(config)
        results = run("-j1", tests, "--backend", backend, "--config", file)
    return {it["test"]: it for it in results}


def passing(tests: str, backend: str) -> list[str]:
    results = run_backend(tests, backend)
    return [test for test, it in results.items() if it["verdict"] == "PASS"]


def cpu_seconds(usage: resource.struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


def children_cpu_seconds() -> float:
    """What all the processes that have been waited for have used."""
    return cpu_seconds(resource.getrusage(resource.RUSAGE_CHILDREN))


def cost(command: list[str], folder: Path | None = None) -> tuple[float, float]:
    """The CPU seconds and the peak MiB of a command, which must succeed."""
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return cpu_seconds(usage), usage.ru_maxrss / 1024


def use_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@contextmanager
def output_folder() -> Iterator[Path]:
    """$KEEP if that is set, or else a temporary folder."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("KEEP", scratch))
        folder.mkdir(exist_ok=True)
        yield folder
