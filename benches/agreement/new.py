"""Measures `crosslit new` on shaders that come with no pipeline.

    benches/run agreement/new offload CORPUS/offload          the source of each test, by itself
    benches/run agreement/new files SHADER... [-- FLAG...]    any shaders, with further flags for `new`

The tests are left in $KEEP, if that is set.
"""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import CROSSLIT, children_cpu_seconds, output_folder

TARGETS = ["dxc-dxil/reference", "dxc-spirv/reference"]


def offload_sources(corpus: Path, folder: Path) -> list[Path]:
    """The sources that DXC compiles to either target with the flags of their RUN lines."""
    sources = []
    for test in sorted(corpus.rglob("*.test")):
        text = test.read_text()
        section = re.search(r"(?ms)^(?:#|//)--- source.hlsl\n(.*?)^(?:#|//)--- ", text)
        command = re.search(r"RUN: *%dxc_target (.*)", text)
        if not (section and command):
            continue
        name = "-".join(test.relative_to(corpus).with_suffix(".hlsl").parts)
        source = folder / name
        source.write_text(section[1])
        words = shlex.split(re.sub(r"%if.*?%}|-Fo *\S+|\S*%t\S*", "", command[1]))
        compile_it = ["dxc", *words, str(source), "-Fo", os.devnull]
        spirv = ["-spirv", "-fspv-target-env=vulkan1.3"]
        runs = (
            subprocess.run(compile_it + more, capture_output=True, check=False)
            for more in ([], spirv)
        )
        if any(run.returncode == 0 for run in runs):
            sources.append(source)
    return sources


def measure(shaders: list[Path], flags: list[str], folder: Path) -> None:
    counts: Counter[str] = Counter()
    times = []
    for shader in shaders:
        test = folder / f"{shader.stem}.test"
        before = children_cpu_seconds()
        command = [CROSSLIT, "new", str(shader), "-o", str(test), "--force", *flags]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        times.append(children_cpu_seconds() - before)
        verdicts = re.findall(r"(?m)^([A-Z]+): \S+ \[(\S+)\](.*)", run.stdout)
        others = [" ".join(it) for it in verdicts if it[0] != "PASS"]
        passes = run.returncode == 0 and not others
        counts["written"] += test.exists()
        counts["pass on every backend"] += passes
        counts["of which expect no value"] += passes and "no result that" in run.stderr
        if not passes:
            why = "; ".join(others) or run.stderr.strip().partition("\n")[0]
            print(f"{shader.name}: {why}"[:200])
    print(
        f"{len(shaders)} shaders:", ", ".join(f"{n} {it}" for it, n in counts.items())
    )
    times.sort()
    print(f"CPU time: median {times[len(times) // 2]:.2f} s, worst {times[-1]:.1f} s")


def main() -> None:
    mode, *arguments = sys.argv[1:]
    with output_folder() as folder:
        if mode == "offload":
            flags = [f"--backend={it}" for it in TARGETS]
            measure(offload_sources(Path(arguments[0]), folder), flags, folder)
        else:
            end = arguments.index("--") if "--" in arguments else len(arguments)
            measure([Path(it) for it in arguments[:end]], arguments[end + 1 :], folder)


if __name__ == "__main__":
    main()
