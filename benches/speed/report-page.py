"""Times the opening of an HTML report of 100,000 results in the system's Chromium.

    benches/run speed/report-page FOLDER

The pages are made in FOLDER, unless they are there. Their results are copies of a real pass and a
real failure, each with a name, a message and a listing of its own.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from harness import CROSSLIT, ROOT, Result, run

RESULTS = 100_000
# A run gathers no more exhibits after about this many of the failure's size.
ILLUSTRATED = 20_000
# The backends, and one result in how many fails.
SHAPES = [(10, 50), (1, 50), (10, 1)]
SMOKE = ROOT / "suite/smoke"
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def make_page(page: Path, backends: int, period: int) -> None:
    file = page.with_suffix(".json")
    real = {it["verdict"]: it for it in run(SMOKE, "--backend=naga-spirv/reference")}
    passed = json.dumps(real["PASS"])
    failure: Result = real["XFAIL"] | {"verdict": "FAIL", "reason": None, "rule": None}
    failure["failures"][0]["message"] += " (@@)"
    failure["message"] += " (@@)"
    failure["reproduce"] = "crosslit run @@"
    failure["exhibits"]["listings"][0]["text"] += "; @@"
    failed = [json.dumps(failure), json.dumps(failure | {"exhibits": {}})]
    with file.open("w") as out:
        out.write('{"format": 1, "results": [')
        for index in range(RESULTS):
            test, backend = divmod(index, backends)
            name = f"builtins/group-{test % 97}/case-{test}.test"
            text = passed if index % period else failed[index >= ILLUSTRATED * period]
            result = json.loads(text.replace("@@", f"{name} {backend}"))
            result |= {"test": name, "id": name, "backend": f"c{backend}/reference"}
            out.write(("," if index else "") + json.dumps(result))
        out.write("]}")
    report = [CROSSLIT, "report", "-q", f"{file}", f"--html={page}"]
    assert subprocess.run(report, capture_output=True, check=False).returncode == 1
    file.unlink()


def cpu_seconds(page: Page) -> float:
    """What the page's own process has used, on all its threads."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(it["value"] for it in metrics if it["name"] == "ProcessTime")


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    print("backends  failing    MB  open s  its CPU s  search s   (medians of 3)")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for backends, period in SHAPES:
            file = folder / f"{backends}-{period}.html"
            if not file.exists():
                make_page(file, backends, period)
            opening, working, searching = [], [], []
            for _ in range(3):
                with browser.new_page() as page:
                    start = time.perf_counter()
                    page.goto(file.as_uri())
                    page.evaluate(NEXT_FRAME)
                    opening.append(time.perf_counter() - start)
                    working.append(cpu_seconds(page))
                    assert "100,000 results" in page.inner_text("#totals")
                    assert page.locator(".row").count() > 10
                    start = time.perf_counter()
                    page.fill("#search", "case-777")
                    page.evaluate(NEXT_FRAME)
                    searching.append(time.perf_counter() - start)
            size = file.stat().st_size / 1e6
            opens, works, finds = map(statistics.median, (opening, working, searching))
            print(
                f"{backends:8}  {1 / period:7.0%} {size:5.0f} {opens:7.2f} {works:10.2f} {finds:9.2f}"
            )


if __name__ == "__main__":
    main()
