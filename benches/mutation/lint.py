"""Times `crosslit lint` on lit suites, and counts how many planted typos it finds.

    benches/run mutation/lint SUITE...

For each kind of typo, a copy of the suite gets it in one check line of every test, chosen by a
fixed seed.
"""

from __future__ import annotations

import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import CROSSLIT

CHECK_LINE = re.compile(rb"(?://|;)\s*(CHECK[-\w]*?)(-(?:NEXT|DAG|NOT|SAME|LABEL))?:")
TYPOS = {
    "CEHCK:": lambda prefix, suffix: b"CEHCK" + prefix[5:] + suffix + b":",
    "CHECK-Next:": lambda prefix, suffix: prefix + (suffix or b"-NEXT").title() + b":",
    "CHECK_NEXT:": lambda prefix, suffix: (
        prefix + b"_" + (suffix[1:] or b"NEXT") + b":"
    ),
    "CHECK :": lambda prefix, suffix: prefix + suffix + b" :",
    "no colon": lambda prefix, suffix: prefix + suffix,
}


def lint(suite: Path) -> list[str]:
    run = subprocess.run(
        [CROSSLIT, "lint"], cwd=suite, capture_output=True, check=False
    )
    return run.stdout.decode().splitlines()


def plant(suite: Path, typo: str) -> set[str]:
    """Gives the `FILE:LINE` of each."""
    places, chooser = set(), random.Random(typo)
    for file in sorted(path for path in suite.rglob("*") if path.is_file()):
        text = file.read_bytes()
        matches = list(CHECK_LINE.finditer(text))
        if matches and b"RUN:" in text and "Inputs" not in file.parts:
            match = chooser.choice(matches)
            before, after = text[: match.start(1)], text[match.end() :]
            file.write_bytes(before + TYPOS[typo](match[1], match[2] or b"") + after)
            line = before.count(b"\n") + 1
            places.add(f"{file.relative_to(suite)}:{line}")
    return places


def main() -> None:
    for suite in map(Path, sys.argv[1:]):
        start = time.perf_counter()
        findings = lint(suite)
        seconds = time.perf_counter() - start
        kinds = Counter(line.rpartition("[")[2][:-1] for line in findings)
        print(
            f"{suite.name}: {len(findings)} findings in {seconds:.2f} s: {dict(kinds)}"
        )
        for typo in TYPOS:
            with tempfile.TemporaryDirectory() as scratch:
                copy = Path(scratch) / "suite"
                shutil.copytree(suite, copy, copy_function=shutil.copyfile)
                planted = plant(copy, typo)
                missed = planted - {line.partition(": ")[0] for line in lint(copy)}
            found = f"{len(planted) - len(missed)} of {len(planted)}"
            print(f"  {typo:12} {found}", *sorted(missed)[:5])


if __name__ == "__main__":
    main()
