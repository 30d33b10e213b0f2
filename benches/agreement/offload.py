"""Counts the offload suite's tests that pass by their own lines, with no expectations file.

benches/run agreement/offload CORPUS/offload ARGUMENT...
"""

import sys

from harness import run


def main(arguments: list[str]) -> None:
    results = run(*arguments)
    for backend in sorted({result["backend"] for result in results}):
        own = [
            result
            for result in results
            if result["backend"] == backend
            and result["verdict"] != "UNSUPPORTED"
            and "compile" not in result["stages"]
        ]
        verdicts = [result["verdict"] for result in own]
        good = verdicts.count("PASS") + verdicts.count("XFAIL")
        only = sum(
            result["verdict"] == "FAIL" and result["stages"] == ["capabilities"]
            for result in own
        )
        print(
            f"{backend}: {len(own)} allowed and compiled; {verdicts.count('PASS')} PASS; "
            f"{good} PASS or XFAIL ({good / len(own):.1%}); {only} fail only at capabilities; "
            f"{verdicts.count('UNRESOLVED')} UNRESOLVED"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
