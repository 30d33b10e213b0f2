"""Sets `crosslit caps` against spirv-val, on every module of some folders that spirv-val accepts.

    benches/run agreement/spirv-caps FOLDER...    reads *.spvasm and *.spv

It lists what `caps` calls missing in them, removes each declared capability and extension in turn,
and validates what `--fix` writes. It fails if spirv-val catches a removal that `caps` does not, or
rejects a mended module.
"""

import json
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import CROSSLIT

OP_EXTENSION, OP_MEMORY_MODEL, OP_CAPABILITY = 10, 14, 17
OPENCL_MEMORY_MODEL = 2
VULKAN_FOR_MINOR = ["1.1", "1.1", "1.1", "1.1", "1.1spv1.4", "1.2", "1.3"]


def preamble(module: bytes) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and end of each instruction, up to OpMemoryModel."""
    start, opcode = 20, 0
    while start < len(module) and opcode != OP_MEMORY_MODEL:
        opcode, words = struct.unpack_from("<HH", module, start)
        yield opcode, start, start + 4 * words
        start += 4 * max(words, 1)


def environment(module: bytes) -> str:
    _, start, _ = list(preamble(module))[-1]
    if module[start + 8 : start + 9] == bytes([OPENCL_MEMORY_MODEL]):
        return f"spv1.{module[5]}"
    return "vulkan" + VULKAN_FOR_MINOR[module[5]]


def rejected(modules: dict[str, bytes]) -> set[str]:
    """The names of those that spirv-val rejects."""
    by_environment = defaultdict(list)
    for name, module in modules.items():
        by_environment[environment(module)].append(name)
    found: set[str] = set()
    for env, names in by_environment.items():
        with tempfile.TemporaryDirectory() as folder:
            for number, name in enumerate(names):
                Path(folder, f"{number}.spv").write_bytes(modules[name])
            flags = ["--scalar-block-layout", "--target-env", env]
            run = subprocess.run(
                ["spirv-val", *flags, folder], capture_output=True, check=False
            )
            assert run.returncode in (0, 1), "spirv-val crashed"
            numbers = re.findall(rb"^error: \S*/(\d+)\.spv", run.stderr, re.MULTILINE)
            found |= {names[int(number)] for number in numbers}
    return found


def crosslit(module: bytes, *arguments: str) -> bytes:
    command = [CROSSLIT, *arguments, "-"]
    return subprocess.run(
        command, input=module, capture_output=True, check=False
    ).stdout


def caps(module: bytes) -> Any:
    env = environment(module)
    return json.loads(crosslit(module, "caps", "--env", env, "--json", "-"))


def load(path: Path) -> Iterator[tuple[str, bytes]]:
    """A text that states no version is tried at 1.3 as well as at the latest."""
    data = path.read_bytes()
    if path.suffix == ".spv":
        yield path.name, data
        return
    yield path.name, crosslit(data, "asm", "-o", "-")
    if b"; Version:" not in data:
        yield f"{path.name} at 1.3", crosslit(data, "asm", "-o-", "--spirv-version=1.3")


def main() -> int:
    paths = (
        path for folder in sys.argv[1:] for path in sorted(Path(folder).rglob("*.spv*"))
    )
    modules = {
        name: data for path in paths for name, data in load(path) if len(data) > 20
    }
    invalid = rejected(modules)
    valid = {name: module for name, module in modules.items() if name not in invalid}
    print(f"{len(valid)} of {len(modules)} modules are valid")

    reports = {name: caps(module) for name, module in valid.items()}
    missing = defaultdict(list)
    for name, report in reports.items():
        for capability in report["missing"]:
            missing[capability].append(name)
    for capability, names in sorted(missing.items()):
        print(f"missing {capability} in {len(names)}: {' '.join(names)}")

    removals, removed = {}, {}
    for name, module in valid.items():
        for opcode, start, end in preamble(module):
            if opcode in (OP_CAPABILITY, OP_EXTENSION):
                key = f"{name} without byte {start}"
                removals[key] = module[:start] + module[end:]
                removed[key] = name
    theirs, tally = rejected(removals), Counter[tuple[bool, bool]]()
    for key, module in removals.items():
        # What was missing before may be what would mend this too, as Float16 does for Float16Buffer.
        known = [] if key in theirs else reports[removed[key]]["missing"]
        ours = not set(caps(module)["missing"]) <= set(known)
        tally[key in theirs, ours] += 1
        if key in theirs and not ours:
            print(f"only spirv-val catches: {key}")
    print(
        f"of {len(removals)} removals, both catch {tally[True, True]}, "
        f"only caps {tally[False, True]}, and only spirv-val {tally[True, False]}"
    )

    mended = {
        name: crosslit(module, "caps", "--env", environment(module), "--fix", "-")
        for name, module in (valid | removals).items()
        if name in removals or reports[name]["missing"] or reports[name]["unneeded"]
    }
    broken = rejected(mended)
    print("".join(f"invalid once mended: {name}\n" for name in sorted(broken)), end="")
    print(f"{len(mended) - len(broken)} of {len(mended)} mended modules are valid")
    return int(bool(broken or tally[True, False]))


if __name__ == "__main__":
    sys.exit(main())
