"""Prints the lines of its test that each finding of a run cites, for a reader to judge.

benches/run agreement/source-lines RESULTS.json    in the folder in which the tests ran
"""

import re
import sys
from collections import Counter
from pathlib import Path

from harness import read_results


def main() -> None:
    findings: Counter[str] = Counter()
    cited: Counter[str] = Counter()
    for result in read_results(sys.argv[1]):
        if not result.get("finding"):
            continue
        lines = Path(result["file"]).read_text().splitlines()
        numbers = re.findall(r"(?m)^ +from .*:(\d+)$", result["message"])
        print(result["test"], result["backend"], result["finding"])
        for number in numbers:
            print(f"  {number}: {lines[int(number) - 1].strip()}")
        findings[result["backend"]] += 1
        cited[result["backend"]] += bool(numbers)
    for backend, count in sorted(findings.items()):
        print(f"{backend}: {cited[backend]} of {count} cite a line of the source")


if __name__ == "__main__":
    main()
