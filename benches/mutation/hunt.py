"""Plants faults after glslang, and measures how soon `crosslit hunt` finds each, on one core.

    benches/run mutation/hunt [COUNT]

Each fault changes one SPIR-V operation for another of its family. COUNT of them, by default 40, are
drawn from FAMILIES with a fixed seed. $CROSSLIT names the program.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import CROSSLIT

SECONDS = 60
TOKENS = 250

# The operations of the grammar's arithmetic, bit, relational, conversion and atomic classes that
# glslang writes and that can stand in for each other, and those of GLSL.std.450 that are exact.
# They were not chosen by what the generator has.
FAMILIES = """
    OpIAdd OpISub OpIMul | OpUDiv OpSDiv | OpUMod OpSMod | OpSNegate OpNot
    OpFAdd OpFSub OpFMul OpFDiv OpFMod | OpIAddCarry OpISubBorrow | OpUMulExtended OpSMulExtended
    OpShiftRightLogical OpShiftRightArithmetic OpShiftLeftLogical
    OpBitwiseOr OpBitwiseXor OpBitwiseAnd | OpBitFieldSExtract OpBitFieldUExtract
    OpBitReverse OpBitCount | OpAny OpAll | OpIsNan OpIsInf
    OpLogicalEqual OpLogicalNotEqual | OpLogicalOr OpLogicalAnd | OpIEqual OpINotEqual
    OpUGreaterThan OpSGreaterThan | OpUGreaterThanEqual OpSGreaterThanEqual
    OpULessThan OpSLessThan | OpULessThanEqual OpSLessThanEqual | OpFOrdEqual OpFUnordNotEqual
    OpFOrdLessThan OpFOrdLessThanEqual | OpFOrdGreaterThan OpFOrdGreaterThanEqual
    OpConvertFToU OpConvertFToS | OpConvertSToF OpConvertUToF | OpUConvert OpSConvert
    OpAtomicSMin OpAtomicUMin | OpAtomicSMax OpAtomicUMax
    OpAtomicIAdd OpAtomicAnd OpAtomicOr OpAtomicXor OpAtomicExchange
    SMin UMin | SMax UMax | SClamp UClamp | FMin FMax | SAbs SSign | FAbs FSign
    FindSMsb FindUMsb FindILsb | Floor Ceil Trunc RoundEven
"""


def draw(count: int) -> list[tuple[str, str]]:
    chance = random.Random(2)
    families = [text.split() for text in FAMILIES.replace("\n", "|").split("|")]
    chosen = chance.sample([(old, it) for it in families for old in it], count)
    return [
        (old, chance.choice([it for it in family if it != old]))
        for old, family in chosen
    ]


def hunt(old: str, new: str, folder: Path) -> tuple[float, int] | None:
    """The seconds until the first test of the planted fault is finished, and its tokens."""
    (folder / "crosslit.toml").write_text(
        "[compiler.planted]\nlanguage = 'spirv'\ntarget = 'spirv'\n"
        f"command = \"{CROSSLIT} dis {{source}} | sed 's/ {old} / {new} /'\"\n"
    )
    backends = [f"--backend=glslang-spirv{it}/reference" for it in ("", "+planted")]
    command = [
        CROSSLIT,
        "hunt",
        "-j1",
        "-o",
        str(folder),
        f"--time={SECONDS}",
        *backends,
    ]
    started, seconds = time.monotonic(), None
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        for line in child.stdout:
            if seconds is None and line.startswith("FAIL") and "/planted-" in line:
                seconds = time.monotonic() - started
                child.send_signal(signal.SIGINT)
    faults = json.loads((folder / "hunt.json").read_text())["faults"]
    tokens = [it["tokens"] for it in faults if it["culprits"] == ["planted"]]
    return (seconds, tokens[0]) if seconds else None


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    faults, found = draw(int(sys.argv[1]) if sys.argv[1:] else 40), []
    for old, new in faults:
        with tempfile.TemporaryDirectory() as folder:
            result = hunt(old, new, Path(folder))
        shown = f"{result[0]:.1f} s, {result[1]} tokens" if result else "not found"
        print(f"{old} as {new}: {shown}", flush=True)
        if result and result[0] <= SECONDS and result[1] <= TOKENS:
            found.append(result)
    print(f"{len(found)} of {len(faults)} within {SECONDS} s and {TOKENS} tokens")
    for name, values in zip(("seconds", "tokens"), zip(*found), strict=False):
        ordered = sorted(values)
        print(
            f"{name}: median {ordered[len(ordered) // 2]:.0f}, most {ordered[-1]:.0f}"
        )


if __name__ == "__main__":
    main()
