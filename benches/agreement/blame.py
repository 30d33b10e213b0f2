"""Counts the results that blame a driver or a compiler, by the second source that bears each out.

    benches/run agreement/blame RESULTS.json...

The first source is the evidence that crosslit gives. A second one is another result of the same run that does not
rest on that evidence, or else the reason in a rule that traces the failure. Results with neither are listed.
"""

import sys
from collections import Counter, defaultdict

from harness import Result, read_results

WORKS = ("PASS", "FLAKYPASS", "XPASS")
BUILDING = {"compile", "validate", "capabilities"}


def halves(result: Result) -> tuple[str, str]:
    compiler, _, device = result["backend"].partition("/")
    return compiler, device


def is_on_a_driver(result: Result) -> bool:
    return halves(result)[1] not in ("", "reference")


def is_right(result: Result) -> bool:
    return "compare" in result["ran"] and not {"execute", "compare"} & set(
        result["stages"]
    )


def is_built(result: Result) -> bool:
    return "execute" in result["ran"] and not BUILDING & set(result["stages"])


def second_source(result: Result, others: list[Result]) -> str | None:
    compiler = halves(result)[0]
    own = [other for other in others if halves(other)[0] == compiler]
    foreign = [other for other in others if halves(other)[0] != compiler]
    stages = set(result["stages"])
    if result["attribution"]["party"] == "driver":
        if any(is_on_a_driver(other) and is_right(other) for other in own):
            return "the module is right on another driver"
    elif any(stage.startswith(("validate", "capabilities")) for stage in stages):
        if any(other["verdict"] in WORKS for other in foreign):
            return "the test passes through another compiler"
    elif stages & {"compile", "check"}:
        if (
            len({halves(other)[0] for other in foreign if other["verdict"] in WORKS})
            > 1
        ):
            return "the test passes through two other compilers"
    elif any(
        is_on_a_driver(other) and "compare" in other["stages"]
        for other in [result, *own]
    ):
        return "the module is wrong on a driver too"
    elif any(is_on_a_driver(other) and is_right(other) for other in foreign):
        return "another compiler's module is right on a driver"
    if (
        stages & BUILDING
        and len({halves(other)[0] for other in foreign if is_built(other)}) > 1
    ):
        return "two other compilers make a valid module of the source"
    return "a rule traces it" if result["verdict"] == "XFAIL" else None


def main() -> int:
    tests: dict[str, list[Result]] = defaultdict(list)
    for name in sys.argv[1:]:
        for result in read_results(name):
            tests[result["id"]].append(result)
    counts: Counter[tuple[str, str]] = Counter()
    unconfirmed = 0
    for results in tests.values():
        for result in (it for it in results if "attribution" in it):
            party, source = result["attribution"]["party"], ""
            if party in ("compiler", "driver"):
                source = (
                    second_source(result, [it for it in results if it is not result])
                    or "NONE"
                )
            counts[party, source] += 1
            if source == "NONE":
                unconfirmed += 1
                print(
                    f"{result['id']} [{result['backend']}]: {party}: {result['attribution']['evidence']}"
                )
    print(f"{sum(map(len, tests.values()))} results of {len(tests)} tests")
    for (party, source), count in sorted(counts.items()):
        print(f"{count:7} {party}{source and ': '}{source}")
    return 1 if unconfirmed else 0


if __name__ == "__main__":
    sys.exit(main())
