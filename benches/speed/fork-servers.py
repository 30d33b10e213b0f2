"""Times suite/builtins with fork servers and with `--cold`, and compares the verdicts.

    benches/run speed/fork-servers [PARTS]

It runs one part in PARTS of the suite, by default all of it. Times are by the clock, on every core.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import CROSSLIT, ROOT

COMPILERS = ["slang-spirv", "slang-dxil", "clang-opencl", "glslang-spirv"]


def run(compiler: str, *flags: str) -> tuple[float, dict[str, str]]:
    """The seconds, and the verdict of each test."""
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.json")
        command = [CROSSLIT, "run", str(ROOT / "suite/builtins"), f"--json={results}"]
        command += [f"--backend={compiler}/reference", *flags]
        started = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - started
        found = json.loads(results.read_text())["results"]
    return seconds, {it["id"]: it["verdict"] for it in found}


def main() -> None:
    shard = f"--shard=1/{sys.argv[1] if sys.argv[1:] else 1}"
    for compiler in COMPILERS:
        warm, verdicts = run(compiler, shard)
        cold, cold_verdicts = run(compiler, shard, "--cold")
        agreement = "the same" if verdicts == cold_verdicts else "DIFFERENT"
        print(
            f"{compiler:14} {len(verdicts)} tests: {warm:.1f} s, cold {cold:.1f} s,",
            f"{cold / warm:.1f}x, {agreement} verdicts",
            flush=True,
        )


if __name__ == "__main__":
    main()
