"""Times the commands and formats that no other script does, on small and large inputs.

    benches/run speed/commands CORPUS MODULES [EARLIER]

MODULES is from inputs/spirv-modules. EARLIER is another build of crosslit, such as the last
release. The two then take turns, so that a change in the machine's speed falls on both. They get
the same inputs, which are the suites that EARLIER ships.

Each time is the median by the clock.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import CROSSLIT, ROOT

NAGA = "--backend naga-spirv/reference"
# A command runs at least LEAST_RUNS times, and then until it has had SECONDS.
LEAST_RUNS = 5
SECONDS = 2


@dataclass
class Contender:
    """A program, and the folder in which it runs."""

    program: str
    folder: Path

    def seconds(self, arguments: str) -> float:
        started = time.perf_counter()
        ended = subprocess.run(
            [self.program, *arguments.split()],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
        )
        seconds = time.perf_counter() - started
        # Status 1 is for tests that fail, and for modules that differ.
        if ended.returncode not in (0, 1):
            raise SystemExit(
                f"{self.program} {arguments} exited with {ended.returncode}"
            )
        return seconds


def remove_output(folder: Path) -> None:
    shutil.rmtree(folder / "output", ignore_errors=True)


def remove_goldens(folder: Path) -> None:
    for golden in (folder / "all").rglob("*.golden"):
        golden.unlink()


def measure(
    contenders: list[Contender],
    arguments: str,
    prepare: Callable[[Path], None] = remove_output,
) -> None:
    times: list[list[float]] = [[] for _ in contenders]
    while len(times[0]) < LEAST_RUNS or sum(times[0]) < SECONDS:
        for own, contender in zip(times, contenders, strict=True):
            prepare(contender.folder)
            own.append(contender.seconds(arguments))
    medians = [1000 * median(own) for own in times]
    ratios = [f"{medians[0] / other:5.2f} times" for other in medians[1:]]
    print(*(f"{it:9.2f} ms" for it in medians), *ratios, "", arguments, flush=True)


def furnish(folder: Path, program: str, corpus: Path, modules: Path) -> Path:
    """Makes a folder of inputs, with the suites of `program`."""
    folder.mkdir()
    for name, target in ("corpus", corpus), ("modules", modules):
        (folder / name).symlink_to(target.resolve())
    (folder / "lit-suite").symlink_to(ROOT / "tools/lit-suite")
    (folder / "goldens.toml").write_text('goldens = ["**"]\n')
    for arguments in "init demo", "init all --suite all":
        Contender(program, folder).seconds(arguments)
    return folder


def main(corpus: Path, modules: Path, programs: list[str], scratch: Path) -> None:
    contenders = [
        Contender(
            program, furnish(scratch / str(number), programs[-1], corpus, modules)
        )
        for number, program in enumerate(programs)
    ]

    def first(folder: str, pattern: str) -> str:
        return f"corpus/{min((corpus / folder).rglob(pattern)).relative_to(corpus)}"

    for arguments in "--version", "init output", "init output --suite all", "doctor":
        measure(contenders, arguments)
    for tests in first("offload", "*.test"), "corpus/offload":
        measure(contenders, f"list {tests} --backend dxc-dxil/reference")
    for tests in first("amber", "*.amber"), "corpus/amber":
        for command in "list", "run":
            measure(contenders, f"{command} {tests} --backend */reference")

    lit = f"--show-tests -Dtests={corpus.resolve()}/dxc-spirv -Dout={scratch}/out lit-suite"
    measure(contenders, f"lit {lit}")
    print("lit itself:")
    measure([Contender("lit", contenders[0].folder)], lit)

    measure(contenders, f"run demo/remainder.test {NAGA}")
    for table in "pack", "float":
        measure(contenders, f"expand all/builtins/{table}.table output")
    for suite in "demo", "all":
        measure(contenders, f"lint {suite}")
    for tests in "all/builtins/pack.table", "all/builtins":
        selection = f"{tests} {NAGA} --config goldens.toml"
        measure(contenders, f"bless {selection}", remove_goldens)
        measure(contenders, f"run {selection} --json results.json")
        for kind in "junit", "html", "markdown":
            measure(contenders, f"report results.json --{kind} report")
    for tests in "corpus/opencl-cts/spv1.4", "modules":
        measure(contenders, f"coverage {tests}")


if __name__ == "__main__":
    earlier = [str(Path(it).resolve()) for it in sys.argv[3:]]
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), [CROSSLIT, *earlier], Path(folder))
