"""Measures `crosslit reduce` on one core, and checks each result by running it.

    benches/run mutation/reduce planted CHECKOUTS
    benches/run mutation/reduce cases TEST...

`planted` puts a known fault in each shader of PLANTED. `cases` takes tests whose first line is
`// Fails on BACKEND at STAGE. Passes on: BACKEND`, where the last may be `-`. The results are left
in $KEEP, if that is set.
"""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from harness import CROSSLIT, DEVICES, children_cpu_seconds, output_folder, use_one_core


class Plant(NamedTuple):
    """`new` takes the place of `old` in the shader, and `flags` are for `crosslit new`."""

    shader: str
    flags: list[str]
    old: str
    new: str
    subject: str
    witness: str


MINI = "DirectX-Graphics-Samples/MiniEngine/Core/Shaders"
PLANTED = [
    Plant(
        f"{MINI}/TemporalBlendCS.hlsl",
        [],
        "float4(TemporalColor, 1) *",
        "float4(TemporalColor, 1 + (abs(ST.x | 0xc0000000u) >> 31)) *",
        "dxc-spirv/reference",
        "dxc-dxil/reference",
    ),
    Plant(
        f"{MINI}/GenerateHistogramCS.hlsl",
        [],
        "GI * 4, g_TileHistogram[GI]",
        "GI * 4, g_TileHistogram[GI] + msad4(1u, uint2(GI << 8, 0u), uint4(0, 0, 0, 0)).y",
        "dxc-spirv/reference",
        "dxc-dxil/reference",
    ),
    Plant(
        "ggml/src/ggml-opencl/kernels/im2col_f32.cl",
        [],
        "dst[offset_dst] = 0.0f;",
        "dst[offset_dst] = mad_sat(i + 1, -129L, (long)((ulong)(IC | 1) << 63)) >> 60;",
        "clang-opencl/intel-cpu",
        "clang-opencl/reference",
    ),
    Plant(
        "ggml/src/ggml-vulkan/vulkan-shaders/pool2d.comp",
        ["-DA_TYPE=float", "-DD_TYPE=float"],
        "] = res;",
        "] = res + float(uint(floor(double(idx) + 16777217.5lf)) & 3u);",
        "glslang-spirv+spirv-cross-hlsl+dxc-dxil/reference",
        "glslang-spirv/reference",
    ),
    Plant(
        "GPUPrefixSums/GPUPrefixSumsWebGPUapis/SharedShaders/init.wgsl",
        [],
        "scan_in[i] = 1u;",
        "scan_in[i] = select(7u, 11u, unpack4x8snorm((i << 8u) | 128u).x < -1.004);",
        "naga-dxil/reference",
        "naga-spirv/reference",
    ),
]


def crosslit(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [CROSSLIT, *map(str, arguments), *DEVICES]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def tokens(test: Path) -> int:
    """Those of its sections before the pipeline. Each sign of an operator counts as one."""
    sections = test.read_text().split("//--- pipeline")[0].partition("//--- ")[2]
    code = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", "//" + sections)
    return len(re.findall(r"\w+|\S", code))


def measure(test: Path, subject: str, stage: str, witness: str, folder: Path) -> None:
    backends = [f"--backend={it}" for it in (witness, subject) if it != "-"]
    small = folder / f"{test.stem}.small.test"
    before, started = children_cpu_seconds(), time.monotonic()
    run = crosslit("reduce", test, "-o", small, "-j1", *backends)
    cpu, elapsed = children_cpu_seconds() - before, time.monotonic() - started
    if run.returncode != 0:
        print(f"{test.name}: {run.stderr.strip()}")
        return
    verdicts = crosslit("run", "-v", "--vary", small, *backends).stdout
    holds = f"[{subject}] at {stage}" in verdicts and (
        witness == "-" or re.search(rf"PASS: .* \[{re.escape(witness)}\]", verdicts)
    )
    tries = re.findall(r"in (\d+) tries", run.stdout)[0]
    print(
        f"{test.name}: {tokens(test)} to {tokens(small)} tokens, {tries} tries, {cpu:.1f} s of CPU,",
        f"{elapsed:.1f} s elapsed;",
        "fails alike" if holds else "DOES NOT FAIL ALIKE",
        flush=True,
    )


def plant(it: Plant, checkouts: Path, folder: Path) -> Path:
    original = checkouts / it.shader
    shader, test = folder / original.name, folder / f"{original.stem}.test"
    text = original.read_text()
    assert it.old in text, f"{original} has changed"
    shader.write_text(text.replace(it.old, it.new, 1))
    backends = [f"--backend={it.witness}", f"--backend={it.subject}"]
    crosslit(
        "new",
        shader,
        "-I",
        original.parent,
        "-o",
        test,
        "--force",
        *backends,
        *it.flags,
    )
    return test


def main() -> None:
    mode, *arguments = sys.argv[1:]
    use_one_core()
    with output_folder() as folder:
        for it in PLANTED if mode == "planted" else []:
            test = plant(it, Path(arguments[0]), folder)
            measure(test, it.subject, "compare", it.witness, folder)
        for test in map(Path, arguments if mode == "cases" else []):
            words = test.read_text().split(maxsplit=9)
            measure(test, words[3], words[5].rstrip("."), words[8], folder)


if __name__ == "__main__":
    main()
