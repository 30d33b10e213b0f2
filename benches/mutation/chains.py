"""Plants a fault in each link of a chain, and counts the new failures that name that link.

benches/run mutation/chains CORPUS/offload
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import passing, run_backend
from mutants import change_last, swap_opcode, write_wrapper

CHAINS = ["dxc-spirv+spirv-opt+spirv-opt", "dxc-spirv+spirv-cross-glsl+glslang-spirv"]
# Pairs of SPIR-V opcodes that take the same operands.
SWAPS = {
    128: 130,  # IAdd, ISub
    129: 131,  # FAdd, FSub
    132: 128,  # IMul, IAdd
    133: 129,  # FMul, FAdd
    170: 171,  # IEqual, INotEqual
    176: 172,  # ULessThan, UGreaterThan
    177: 173,  # SLessThan, SGreaterThan
    184: 186,  # FOrdLessThan, FOrdGreaterThan
    197: 199,  # BitwiseOr, BitwiseAnd
    199: 197,
}
# The preset that each mutant adjusts, and its program.
MUTANTS = {
    "dxc-spirv": "dxc",
    "spirv-opt": "spirv-opt",
    "spirv-cross-glsl": "spirv-cross",
    "glslang-spirv": "glslang",
}


def change_one_operation(source: Path, target: Path) -> None:
    change_last(source, target, lambda words: swap_opcode(words, SWAPS))


def be_a_mutant(program: str, arguments: list[str]) -> int:
    if program == "spirv-cross":
        at = arguments.index("--output") - 1
        changed = Path(arguments[at] + ".changed")
        change_one_operation(Path(arguments[at]), changed)
        arguments[at] = str(changed)
        return subprocess.call([program, *arguments])
    status = subprocess.call([program, *arguments])
    if status == 0:
        output = Path(
            arguments[arguments.index("-Fo" if program == "dxc" else "-o") + 1]
        )
        change_one_operation(output, output)
    return status


def measure(corpus: str, chain: str, folder: Path) -> None:
    tests, links = passing(corpus, f"{chain}/reference"), chain.split("+")
    for place, preset in enumerate(links):
        wrapper = folder / f"mutant-{MUTANTS[preset]}"
        write_wrapper(wrapper, __file__, MUTANTS[preset])
        table = f"[compiler.mutant]\npreset = '{preset}'\nprogram = '{wrapper}'\n"
        backend = "+".join([*links[:place], "mutant", *links[place + 1 :]])
        results = run_backend(corpus, f"{backend}/reference", table)
        new = [results[test] for test in tests if results[test]["verdict"] != "PASS"]
        blamed = [it.get("attribution") or {} for it in new]
        parties = Counter(it["party"] for it in blamed if it.get("link") == "mutant")
        print(
            f"{backend}: {parties.total()} of {len(new)} new failures name it",
            dict(parties),
        )
        for result, attribution in zip(new, blamed):
            if attribution.get("link") != "mutant":
                print(" ", result["test"], result["verdict"], attribution)


if __name__ == "__main__":
    if sys.argv[1] == "--as":
        sys.exit(be_a_mutant(sys.argv[2], sys.argv[3:]))
    with tempfile.TemporaryDirectory() as scratch:
        for chain in CHAINS:
            measure(sys.argv[1], chain, Path(scratch))
