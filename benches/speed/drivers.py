"""Prints what reusing a Vulkan driver's workers saves, and crosslit's own share of a small test.

    benches/run speed/drivers CORPUS/amber [DEVICE]

Every figure is processor time, of crosslit and all that it starts.
"""

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import CROSSLIT, DEVICES, children_cpu_seconds

PR_SET_CHILD_SUBREAPER = 36
COPIES = 1000
SMALL = """//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { r[i] = a[i] * 3; }
//--- pipeline.yaml
Buffers:
  - { Name: a, Format: UInt32, Data: [1, 2, 3, 4] }
  - { Name: r, Format: UInt32, Expect: [3, 6, 9, 12] }
"""
# The worker refuses this at the last moment, just before the driver would compile the module.
TOO_MANY_GROUPS = "DispatchParameters: { DispatchGroupCount: [1, 1, 4000000000] }\n"


def seconds(command: list[str]) -> float:
    before = children_cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if " result" not in done.stdout:
        sys.exit(done.stdout + done.stderr)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return children_cpu_seconds() - before


def each_further(run: list[str], text: str) -> float:
    """The milliseconds that a test takes once the driver is warm."""
    with TemporaryDirectory() as folder:
        for index in range(COPIES):
            Path(folder, f"{index}.test").write_text(text)
        first = seconds([*run, f"{folder}/0.test"])
        return 1000 * (seconds([*run, folder]) - first) / (COPIES - 1)


def main(corpus: str, device: str = "lavapipe") -> None:
    # A worker that is reaped by no one else is counted too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    run = [CROSSLIT, "run", "-j1", *DEVICES, "--backend", f"*/{device}"]
    whole, ours = (each_further(run, it) for it in (SMALL, SMALL + TOO_MANY_GROUPS))
    print(
        f"a small test: {whole:.2f} ms, of which {ours:.2f} ms are not the driver's work"
    )
    scripts = sorted(Path(corpus).rglob("*.amber"))
    reused = seconds([*run, corpus])
    apart = sum(seconds([*run, str(script)]) for script in scripts)
    print(
        f"{len(scripts)} scripts: {reused:.1f} s with reused workers, "
        f"{apart:.1f} s with a process each; ratio {reused / apart:.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
