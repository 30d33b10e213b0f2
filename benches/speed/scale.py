"""Prints the time and memory of runs of many tests, each compiled by naga and executed.

benches/run speed/scale [COUNT...]
"""

import sys
import tempfile
import time
from pathlib import Path

from harness import CROSSLIT, cost

TEST = """//--- source.wgsl
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {{ r[i] = {0}u + i; }}
// CHECK: LocalSize 2 1 1
//--- pipeline.yaml
Buffers:
  - {{ Name: r, Format: UInt32, Expect: [{0}, {1}] }}
"""
RULE = """[[expect]]
tests = "{}"
backends = "naga-*/*"
verdict = "xfail"
stage = "compare"
reason = "wrong on purpose"
"""


def write_suite(root: Path, count: int) -> None:
    """One test in twenty fails, and has a rule of its own."""
    rules = []
    for index in range(count):
        name, fails = f"{index // 500}/{index}.test", index % 20 == 0
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(TEST.format(index, index + 1 + fails))
        rules += [RULE.format(name)] * fails
    (root / "expectations.toml").write_text("".join(rules))


def measure(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_suite(Path(scratch, "tests"), count)
        command = [CROSSLIT, "run", "-q"]
        command += [f"{scratch}/tests", "--backend", "naga-spirv/reference"]
        for report in ["json", "junit", "html"]:
            command += [f"--{report}", f"{scratch}/results.{report}"]
        start = time.monotonic()
        cpu, peak = cost(command)
        seconds = time.monotonic() - start
    print(
        f"{count} tests: {seconds:.1f} s, {1000 * seconds / count:.3f} ms a test "
        f"({1000 * cpu / count:.3f} ms of CPU), {peak:.0f} MiB"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["10000", "100000"]:
        measure(int(argument))
