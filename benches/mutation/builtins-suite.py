"""Measures how many broken compilers suite/builtins catches.

    benches/run mutation/builtins-suite [EVERY]    uses one test in EVERY; the default is all

Each mutant is DXC with one instruction of its SPIR-V changed. Whether that changes a test's
result is decided without the suite's expected values: a copy of the test compares the mutant's
bytes with plain DXC's, through `Expect: reference`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CROSSLIT, ROOT, run
from mutants import Change, Words, change_last, swap_opcode, write_wrapper

EXT_INST, STORE, IMAGE_WRITE = 12, 62, 99


def successors(*cycles: list[int]) -> dict[int, int]:
    return {op: cycle[at - 1] for cycle in cycles for at, op in enumerate(cycle)}


# Each cycle has one signature. IAdd and IMul are left out, because they mostly make indices.
CORE_SWAPS = successors(
    [129, 131, 133, 136],  # FAdd FSub FMul FDiv
    [140, 141],  # FRem FMod
    [154, 155],  # Any All
    [156, 157],  # IsNan IsInf
    [166, 167],  # LogicalOr LogicalAnd
    [184, 186, 188, 190],  # the ordered comparisons
    [194, 195],  # the shifts right
    [197, 198, 199],  # BitwiseOr BitwiseXor BitwiseAnd
    [204, 205],  # BitReverse BitCount
    [229, 234, 235],  # AtomicExchange AtomicIAdd AtomicISub
    [236, 237, 238, 239],  # atomic minima and maxima
    [240, 241, 242],  # AtomicAnd AtomicOr AtomicXor
    [334, 335],  # GroupNonUniformAll and Any
    [349, 351],  # GroupNonUniformIAdd and IMul
    [350, 352, 355, 358],  # the same for floats, with FMin and FMax
    [353, 354, 356, 357],  # integer minima and maxima across a subgroup
    [359, 360, 361],  # bitwise operations across a subgroup
)
# GLSL.std.450, with neighbours that are alike.
EXTENDED_SWAPS = successors(
    [2, 3, 8, 9],  # RoundEven Trunc Floor Ceil
    [1, 4, 6, 10],  # Round FAbs FSign Fract
    [5, 7],  # SAbs SSign
    [11, 12],  # Radians Degrees
    [13, 15, 16, 18, 19, 21],  # Sin Tan Asin Atan Sinh Tanh
    [14, 17, 20],  # Cos Acos Cosh
    [27, 29],  # Exp Exp2
    [28, 30],  # Log Log2
    [31, 32],  # Sqrt InverseSqrt
    [25, 26, 48],  # Atan2 Pow Step
    [37, 40],  # FMin FMax
    [79, 80],  # NMin NMax
    [38, 39, 41, 42],  # integer minima and maxima
    [44, 45],  # UClamp SClamp
    [43, 46, 49, 50],  # FClamp FMix SmoothStep Fma
    [68, 71],  # Cross Reflect
    [73, 74, 75],  # FindILsb FindSMsb FindUMsb
)
# For each operation that does not commute, the first of two words to exchange.
CORE_OPERANDS = dict.fromkeys([130, 131, 136, 140, 141, 184, 186, 188, 190], 3) | {
    169: 4,
    230: 7,
}
EXTENDED_OPERANDS = dict.fromkeys(
    [25, 26, 46, 48, 49, 68, 70, 71, 72], 5
) | dict.fromkeys([43, 44, 45, 50], 6)


def swap_operation(words: Words) -> Words | None:
    opcode = words[0] & 0xFFFF
    if opcode == EXT_INST and words[4] in EXTENDED_SWAPS:
        return [*words[:4], EXTENDED_SWAPS[words[4]], *words[5:]]
    return swap_opcode(words, CORE_SWAPS)


def drop_store(words: Words) -> Words | None:
    return [] if words[0] & 0xFFFF in (STORE, IMAGE_WRITE) else None


def swap_operands(words: Words) -> Words | None:
    opcode = words[0] & 0xFFFF
    at = (
        EXTENDED_OPERANDS.get(words[4])
        if opcode == EXT_INST
        else CORE_OPERANDS.get(opcode)
    )
    return [*words[:at], words[at + 1], words[at], *words[at + 2 :]] if at else None


MUTANTS: dict[str, Change] = {
    "operation": swap_operation,
    "store": drop_store,
    "operands": swap_operands,
}


def compile_mutant(name: str, arguments: list[str]) -> None:
    """Runs DXC, and changes the last instruction that the mutant applies to."""
    subprocess.run(["dxc", *arguments], check=True)
    if "-Fo" not in arguments:
        return
    output = Path(arguments[arguments.index("-Fo") + 1])
    change_last(output, output, MUTANTS[name])


def against_reference(test: str) -> str:
    """The test with `Expect: reference` in place of each list of values."""

    def replace(match: re.Match[str]) -> str:
        start, values = match.groups()
        bits = re.search(r"Format: \D+(\d+)", start)
        if not bits:
            return f"{start}Expect: reference"
        count = re.sub(r"\{.*?\}", "", values).count(",") + 1
        return f"{start}Size: {count * int(bits[1]) // 8}, Expect: reference"

    return re.sub(r"^(.*)Expect: \[(.*)\]", replace, test, flags=re.MULTILINE)


def measure(every: int, folder: Path) -> None:
    suite = ROOT / "suite" / "builtins"
    for table in suite.glob("*.table"):
        command = [CROSSLIT, "expand", str(table), str(folder / "all" / table.stem)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    texts = {path: path.read_text() for path in sorted(folder.glob("all/**/*.test"))}
    runnable = [
        it for it in texts if "source.hlsl" in texts[it] and "ENTRY" not in texts[it]
    ]
    for path in runnable[::every]:
        name = "-".join(path.parts[-3:])
        for kind, text in [
            ("suite", texts[path]),
            ("bytes", against_reference(texts[path])),
        ]:
            (folder / kind).mkdir(exist_ok=True)
            (folder / kind / name).write_text(text)
    config = ""
    for mutant in MUTANTS:
        write_wrapper(folder / mutant, __file__, mutant)
        config += f'[compiler.{mutant}]\npreset = "dxc-spirv"\nprogram = "./{mutant}"\n'
    (folder / "crosslit.toml").write_text(config)

    def outcomes(kind: str) -> dict[tuple[str, str], tuple[str, bool]]:
        """For each compiler and test: the verdict, and whether the results were wrong."""
        backends = [f"--backend={name}/reference" for name in ["dxc-spirv", *MUTANTS]]
        return {
            (result["backend"].split("/")[0], result["test"]): (
                result["verdict"],
                bool({"execute", "compare"} & set(result["stages"])),
            )
            for result in run(folder / kind, *backends)
        }

    verdicts, changes = outcomes("suite"), outcomes("bytes")
    passing = [test for name, test in verdicts if name == "dxc-spirv"]
    passing = [test for test in passing if verdicts["dxc-spirv", test][0] == "PASS"]
    print(f"{len(passing)} tests that DXC passes")
    for mutant in MUTANTS:
        changed = [test for test in passing if changes[mutant, test][1]]
        missed = [test for test in changed if not verdicts[mutant, test][1]]
        share = 100 * (1 - len(missed) / len(changed))
        print(
            f"{mutant}: changes {len(changed)}, of which {share:.1f}% fail",
            *missed,
            sep="\n  ",
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        compile_mutant(sys.argv[2], sys.argv[3:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(int(sys.argv[1]) if sys.argv[1:] else 1, Path(scratch))
