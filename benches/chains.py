#!/usr/bin/env python3
"""Measures chains of compilers and external devices on the offload suite's tests.

    benches/chains.py CORPUS/offload [passes|external|blame|cost]...    $CROSSLIT names the program

For `blame` it is also the link that changes one operation: it then runs under the name of the program that it wraps.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Result = dict[str, Any]

GLSL = "spirv-cross-glsl+glslang-spirv"
HLSL = "spirv-cross-hlsl+dxc-dxil"
FEATURES = [
    *("Half", "Int16", "Int64", "Double", "SM_6_9", "DerivativesInCompute"),
    *("Int64GroupSharedAtomics", "Int64TypedResourceAtomics", "WaveSize_32"),
]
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
    """Changes the last instruction that has a partner in SWAPS."""
    data = source.read_bytes()
    words = list(struct.unpack(f"<{len(data) // 4}I", data))
    at, last = 5, None
    while at < len(words):
        if words[at] & 0xFFFF in SWAPS:
            last = at
        at += words[at] >> 16
    if last is not None:
        words[last] = words[last] & ~0xFFFF | SWAPS[words[last] & 0xFFFF]
    target.write_bytes(struct.pack(f"<{len(words)}I", *words))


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


class Bench:
    def __init__(self, corpus: str, work: Path) -> None:
        self.corpus, self.work = corpus, work
        self.program = str(
            Path(os.environ.get("CROSSLIT", "target/release/crosslit")).resolve()
        )

    def run(self, backend: str, config: str = "", tests: str = "") -> dict[str, Result]:
        (self.work / "config.toml").write_text(config)
        results = self.work / "results.json"
        results.unlink(missing_ok=True)
        command = [
            self.program,
            "run",
            "-j1",
            tests or self.corpus,
            "--backend",
            backend,
        ]
        command += ["--config", str(self.work / "config.toml"), "--json", str(results)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return {it["test"]: it for it in json.loads(results.read_text())["results"]}

    def passing(self, backend: str) -> list[str]:
        return [
            test for test, it in self.run(backend).items() if it["verdict"] == "PASS"
        ]

    def share(self, tests: list[str], backend: str, config: str = "") -> None:
        results = self.run(backend, config)
        verdicts = Counter(results[test]["verdict"] for test in tests)
        print(
            f"{backend}: {verdicts['PASS'] / len(tests):.1%} of {len(tests)}",
            dict(verdicts),
        )

    def passes(self) -> None:
        tests = self.passing("dxc-spirv/reference")
        for rest in ("spirv-opt", GLSL, HLSL):
            self.share(tests, f"dxc-spirv+{rest}/reference")

    def external(self) -> None:
        for compiler, api in (("dxc-dxil", "directx"), ("dxc-spirv", "vulkan")):
            features = FEATURES + ["VulkanInt64BufferAtomics"] * (api == "vulkan")
            command = json.dumps(f"'{self.program}' exec {{pipeline}} {{modules}}")
            table = f"[device.exec]\napi = '{api}'\ncommand = {command}\nfeatures = {features}\n"
            self.share(self.passing(f"{compiler}/reference"), f"{compiler}/exec", table)

    def blame(self) -> None:
        for chain in ("dxc-spirv+spirv-opt+spirv-opt", f"dxc-spirv+{GLSL}"):
            tests, links = self.passing(f"{chain}/reference"), chain.split("+")
            for place, preset in enumerate(links):
                wrapper = self.work / f"mutant-{MUTANTS[preset]}"
                shutil.copy(__file__, wrapper)
                table = (
                    f"[compiler.mutant]\npreset = '{preset}'\nprogram = '{wrapper}'\n"
                )
                backend = "+".join([*links[:place], "mutant", *links[place + 1 :]])
                results = self.run(f"{backend}/reference", table)
                new = [
                    results[test]
                    for test in tests
                    if results[test]["verdict"] != "PASS"
                ]
                blamed = [it.get("attribution") or {} for it in new]
                parties = Counter(
                    it["party"] for it in blamed if it.get("link") == "mutant"
                )
                print(
                    f"{backend}: {parties.total()} of {len(new)} new failures name it",
                    dict(parties),
                )
                for result, attribution in zip(new, blamed):
                    if attribution.get("link") != "mutant":
                        print(" ", result["test"], result["verdict"], attribution)

    def cost(self) -> None:
        """The time outside tools. Each test has its own source, so that no compile is shared."""
        tests = self.work / "tests"
        tests.mkdir(exist_ok=True)
        for number in range(300):
            (tests / f"{number}.test").write_text(
                "//--- source.hlsl\nRWStructuredBuffer<uint> r : register(u0);\n"
                f"[numthreads(1, 1, 1)] void main() {{ r[0] += {number + 1}; }}\n//--- pipeline.yaml\n"
                f"Buffers: [{{ Name: r, Format: UInt32, Data: [1], Expect: [{number + 2}] }}]\n"
            )
        for name, folder in (
            ("small tests", str(tests)),
            ("the offload suite", self.corpus),
        ):
            alone = self.run("dxc-spirv/reference", tests=folder)
            for rest in ("spirv-opt", "spirv-opt+spirv-opt+spirv-opt", GLSL):
                chained = self.run(f"dxc-spirv+{rest}/reference", tests=folder)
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


def main(arguments: list[str]) -> int:
    name = Path(sys.argv[0]).name
    if name.startswith("mutant-"):
        return be_a_mutant(name.removeprefix("mutant-"), arguments)
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(arguments[0], Path(work))
        sections = {
            it.__name__: it
            for it in (bench.passes, bench.external, bench.blame, bench.cost)
        }
        for section in arguments[1:] or sections:
            sections[section]()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
