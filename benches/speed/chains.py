"""Prints the time that each link of a chain adds, outside its programs.

benches/run speed/chains CORPUS/offload
"""

import sys
import tempfile
from pathlib import Path

from harness import run_backend

CHAINS = [
    "spirv-opt",
    "spirv-opt+spirv-opt+spirv-opt",
    "spirv-cross-glsl+glslang-spirv",
]


def write_small_tests(folder: Path) -> None:
    """Each has its own source, so that no compile is shared."""
    for number in range(300):
        (folder / f"{number}.test").write_text(
            "//--- source.hlsl\nRWStructuredBuffer<uint> r : register(u0);\n"
            f"[numthreads(1, 1, 1)] void main() {{ r[0] += {number + 1}; }}\n//--- pipeline.yaml\n"
            f"Buffers: [{{ Name: r, Format: UInt32, Data: [1], Expect: [{number + 2}] }}]\n"
        )


def measure(name: str, tests: str) -> None:
    alone = run_backend(tests, "dxc-spirv/reference")
    for rest in CHAINS:
        chained = run_backend(tests, f"dxc-spirv+{rest}/reference")
        both = [
            it
            for it in alone
            if alone[it]["verdict"] == chained[it]["verdict"] == "PASS"
        ]
        own = [
            sum(run[it]["seconds"] - run[it]["tool_seconds"] for it in both)
            for run in (alone, chained)
        ]
        each = 1000 * (own[1] - own[0]) / len(both) / len(rest.split("+"))
        print(f"{name}, +{rest}: {each:.2f} ms a link, over {len(both)} tests")


def main(corpus: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_small_tests(Path(folder))
        measure("small tests", folder)
    measure("the offload suite", corpus)


if __name__ == "__main__":
    main(sys.argv[1])
