"""Runs one test by its format's own `execute`, and prints the result.

The request is one line of JSON on stdin. `src/foreign.rs` reads the answer.
"""

from __future__ import annotations

import importlib
import json
import os
import pickle
import sys
import traceback
from typing import Any


def execute(request: dict[str, Any]) -> dict[str, Any]:
    with open(request["file"], "rb") as stream:
        sys.path[:], environment = pickle.load(stream)
        os.environ.update(environment)
        for name in ("lit.formats", "lit.util", "lit.TestRunner"):
            importlib.import_module(name)
        tests, lit_config = pickle.load(stream)
    test = tests[request["index"]]
    test.config.environment.update(request["environment"])
    # crosslit keeps the time, and kills this process with all that it has started.
    lit_config.maxIndividualTestTime = 0
    result = test.config.test_format.execute(test, lit_config)
    code, output = result if isinstance(result, tuple) else (result.code, result.output)
    return {
        "code": code.name,
        "is_failure": code.isFailure,
        "is_expected_to_fail": test.isExpectedToFail(),
        "output": str(output).encode(errors="replace").decode(),
    }


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    try:
        answer = execute(request)
    except Exception:  # noqa: BLE001
        answer = {
            "code": "UNRESOLVED",
            "is_failure": True,
            "is_expected_to_fail": False,
            "output": f"Exception during script execution:\n{traceback.format_exc()}",
        }
    print(request["marker"] + json.dumps(answer), flush=True)


main()
