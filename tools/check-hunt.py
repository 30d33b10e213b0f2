"""Runs a short hunt with a fixed seed, and checks that it finds the faults that it should.

    python3 tools/check-hunt.py [FLAG...]

`crosslit` must be on the PATH, with the compilers of tools/toolchain.sh. The flags go to `hunt`.
A change to the generator changes the programs: read each new test, and then update FAULTS.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS = 120
COMPILERS = ["naga-spirv", "dxc-spirv", "dxc-dxil"]

# Each test that the hunt writes, and the test of suite/findings that has the same fault.
FAULTS = {
    "naga-spirv-2.test": "builtins/naga-workgroup-layout",
    "naga-spirv-5.test": "hunt/naga-member-pointer",
    "naga-spirv-22.test": "hunt/naga-fold-16",
    "dxc-spirv-3.test": "builtins/dxc-sign-width",
    "dxc-spirv-55.test": "hunt/dxc-swizzle-of-swizzle",
    "dxc-dxil-65.test": "hunt/dxc-static-struct-order",
    "dxc-dxil-85.test": "hunt/dxc-const-array-from-static",
}


def main() -> None:
    backends = [f"--backend={name}/reference" for name in COMPILERS]
    with tempfile.TemporaryDirectory() as scratch:
        found, summary = Path(scratch, "found"), Path(scratch, "summary.json")
        command = ["crosslit", "hunt", f"--output={found}", f"--json={summary}"]
        repeatable = [f"--count={SEEDS}", "-j1", "--reduce-time=0", "--cold"]
        hunt = subprocess.run(
            [*command, *repeatable, *backends, *sys.argv[1:]], check=False
        )
        if hunt.returncode != 1:
            sys.exit(f"hunt should exit with 1, and exited with {hunt.returncode}")
        tallies = json.loads(summary.read_text())["backends"]
        written = {test.name for test in found.glob("*.test")}
    if written != FAULTS.keys():
        new, lost = sorted(written - FAULTS.keys()), sorted(FAULTS.keys() - written)
        sys.exit(f"tests that are not in FAULTS: {new}; no longer written: {lost}")
    for backend, tally in tallies.items():
        if tally["unresolved"] or tally["passed"] < SEEDS / 2:
            sys.exit(f"{backend} checked too little: {tally}")


if __name__ == "__main__":
    main()
