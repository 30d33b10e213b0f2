"""Times the reference device beside lavapipe and Oclgrind.

    benches/run speed/reference [WORKLOAD...] [--only lavapipe|oclgrind|growth]

Every test of workloads/ and shapes/ runs on lavapipe. Those that have an OpenCL kernel run on
Oclgrind too, which needs a C compiler. Times are CPU time without compilation.
"""

import argparse
import re
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml  # type: ignore[import-untyped]

from harness import CROSSLIT, DEVICES, TOOLCHAIN, cost

HERE = Path(__file__).resolve().parent
COMPILERS = {
    "kernel": "clang-22 --target=spirv64v1.2 -O2 -c source.cl -o kernel",
    "shader": "dxc -T cs_6_5 -spirv -fspv-target-env=vulkan1.3 source.hlsl -Fo shader",
    "dxil": "dxc -T cs_6_5 source.hlsl -Fo dxil",
    "glsl": "glslang --quiet -V --target-env vulkan1.3 source.comp -o glsl",
}
FOLDERS = ["workloads", "shapes/tuned", "shapes/untuned"]
# Further dispatches must take this many seconds, or the noise of lavapipe's start would drown them.
ENOUGH = 0.15
STREAM = """
StructuredBuffer<uint> a : register(t0);
RWStructuredBuffer<uint> r : register(u1);
[numthreads(256, 1, 1)]
void main(uint id : SV_DispatchThreadID) { r[id] += a[id]; }
"""

Pipeline = dict[str, Any]
Result = TypeVar("Result")


def execute(folder: Path, module: str, *flags: str) -> tuple[float, float]:
    """The least CPU seconds and megabytes of several executions of one or more modules."""
    command = [CROSSLIT, "exec", "--quiet", *flags, "pipeline.yaml", *module.split()]
    return min(cost(command, folder) for _ in range(3))


def compile_as(folder: Path, module: str) -> str:
    command = COMPILERS[module].split()
    subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
    return module


def unpack(test: Path, folder: Path) -> Pipeline:
    _, *parts = re.split(r"^//--- (.*)\n", test.read_text(), flags=re.MULTILINE)
    for name, text in zip(parts[::2], parts[1::2]):
        (folder / name).write_text(text)
    pipeline: Pipeline = yaml.safe_load((folder / "pipeline.yaml").read_text())
    return pipeline


def packed(buffer: Pipeline, key: str) -> bytes:
    code = "f" if buffer["Format"] == "Float32" else "I"
    return b"".join(struct.pack(code, value) for value in buffer.get(key, []))


def oclgrind(folder: Path, pipeline: Pipeline) -> float:
    source = HERE / "oclgrind-host.c"
    devices = TOOLCHAIN / "devices"
    libraries = [f"-L{devices}/lib", f"-Wl,-rpath,{devices}/lib", "-lOpenCL"]
    build = ["cc", str(source), f"-I{devices}/include", *libraries, "-o", "host"]
    subprocess.run(build, cwd=folder, check=True)
    arguments = []
    for buffer in pipeline["Buffers"]:
        size = buffer.get("FillSize", len(packed(buffer, "Expect")))
        (folder / buffer["Name"]).write_bytes(packed(buffer, "Data") or bytes(size))
        image = buffer.get("OutputProps")
        kind = f"image:{image['Width']}" if image else "buffer"
        arguments.append(f"{kind}:{buffer['Name']}")
    arguments += ["sampler" for _ in pipeline.get("Samplers", [])]
    groups = pipeline["DispatchParameters"]["DispatchGroupCount"][0]
    [size] = re.findall(r"group_size\((\d+)", (folder / "source.cl").read_text())
    checks = ["oclgrind", "--data-races", "--uninitialized"]
    command = [*checks, "./host", "source.cl", str(groups), size, *arguments]
    # Oclgrind takes every sample for uninitialised, and says so a thousand times.
    output = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    for buffer in pipeline["Buffers"]:
        expected = packed(buffer, "Expect")
        if expected and expected != (folder / buffer["Name"]).read_bytes():
            raise SystemExit(f"Oclgrind got {buffer['Name']} wrong")
    return float(output)


def each_dispatch(folder: Path, pipeline: Pipeline, module: str, device: str) -> float:
    """The CPU seconds of a further dispatch, once the device has started and has the shader."""
    buffers = [dict(buffer) for buffer in pipeline["Buffers"]]
    for buffer in buffers:
        if not buffer.keys() & {"Data", "FillSize"}:
            buffer["FillSize"] = buffer.pop("Size", len(packed(buffer, "Expect")))
        for key in ("Expect", "ULP", "Epsilon"):
            buffer.pop(key, None)
    flags = [*DEVICES, "--device", device]

    def seconds(count: int) -> float:
        steps: list[Pipeline] = [{"Dispatch": {}} for _ in range(count)]
        repeated = {**pipeline, "Buffers": buffers, "Steps": steps}
        (folder / "pipeline.yaml").write_text(yaml.safe_dump(repeated))
        return execute(folder, module, *flags)[0]

    first, further = seconds(1), 8
    while (more := seconds(1 + further) - first) < ENOUGH:
        further *= 4
    return more / further


def beside_oclgrind(test: Path, folder: Path) -> None:
    """Our times include starting the process, and Oclgrind's do not."""
    pipeline = unpack(test, folder)
    modules = [compile_as(folder, module) for module in ("kernel", "shader", "dxil")]
    times = [execute(folder, module)[0] for module in modules]
    theirs = oclgrind(folder, pipeline)
    cells = [
        f"{module} {1000 * time:5.1f} ms {theirs / time:5.0f}x"
        for module, time in zip(modules, times)
    ]
    print(f"{test.stem:9} Oclgrind {theirs:5.1f} s", *cells, sep="  ", flush=True)


def beside_lavapipe(test: Path, folder: Path) -> float:
    """Returns our time over lavapipe's, for one SPIR-V module."""
    pipeline = unpack(test, folder)
    module = compile_as(
        folder, "glsl" if (folder / "source.comp").exists() else "shader"
    )
    ours, theirs = (
        1000 * each_dispatch(folder, pipeline, module, device)
        for device in ("reference", "lavapipe")
    )
    print(
        f"{test.stem:25} {ours:6.1f} ms, on lavapipe {theirs:6.1f} ms: {ours / theirs:5.2f}",
        flush=True,
    )
    return ours / theirs


def summarize(name: str, ratios: list[float]) -> None:
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"{name}: geometric mean {mean:.2f}, worst {max(ratios):.2f}\n")


def growth(folder: Path) -> None:
    (folder / "source.hlsl").write_text(STREAM)
    module = compile_as(folder, "dxil")
    for groups in (6400, 64000):
        size = 4 * 256 * groups
        pipeline = {
            "DispatchParameters": {"DispatchGroupCount": [groups, 1, 1]},
            "Buffers": [
                {"Name": n, "Format": "UInt32", "FillSize": size} for n in "ar"
            ],
        }
        (folder / "pipeline.yaml").write_text(yaml.safe_dump(pipeline))
        seconds, megabytes = execute(folder, module)
        print(f"buffers of {2 * size >> 20} MB: {seconds:.3f} s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads; the default is all")
    sections = ["lavapipe", "oclgrind", "growth"]
    parser.add_argument("--only", choices=sections, help="print one table")
    options = parser.parse_args()
    sections = [options.only] if options.only else sections

    def measure(folder: str, how: Callable[[Path, Path], Result]) -> list[Result]:
        results = []
        for test in sorted((HERE / folder).glob("*.test")):
            if test.stem in (options.names or [test.stem]):
                with tempfile.TemporaryDirectory() as scratch:
                    results.append(how(test, Path(scratch)))
        return results

    if "lavapipe" in sections:
        every: list[float] = []
        for folder in FOLDERS:
            ratios = measure(folder, beside_lavapipe)
            summarize(folder, ratios)
            every += ratios
        summarize("all", every)
    if "oclgrind" in sections:
        measure("workloads", beside_oclgrind)
    if "growth" in sections:
        with tempfile.TemporaryDirectory() as scratch:
            growth(Path(scratch))


if __name__ == "__main__":
    main()
