"""Uses the HTML report as a reader would, in the system's Chromium.

browser.py CROSSLIT [unittest's arguments]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

CROSSLIT = str(Path(sys.argv.pop(1)).resolve())
HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'<!--<script>\x1b[2J\u202e"
SHOWN = HOSTILE.replace("\x1b", "\\u{1b}").replace("\u202e", "\\u{202e}")

CONFIG = """
goldens = ["golden.test"]
backends = ["naga-spirv/reference", "one", "two"]
[compiler]
one = { language = "sh", target = "text", command = "sh {source} 1" }
two = { language = "sh", target = "text", command = "sh {source} 2" }
"""
RULES = """
[[expect]]
tests = "known.test"
verdict = "xfail"
reason = "<b>not yet</b>"
link = "javascript:alert(1)"
"""
MORE_RULES = """
[[expect]]
tests = "two-stages.test"
verdict = "xfail"
finding = "data-race"
reason = "a known race"
[[expect]]
tests = "half-mended*"
verdict = "xfail"
reason = "half mended"
"""
IMAGE = """//--- source.wgsl
@group(0) @binding(0) var r: texture_storage_2d<r32float, write>;
@compute @workgroup_size(2)
fn main(@builtin(local_invocation_id) p: vec3u) { textureStore(r, p.xy, vec4f(1)); }
//--- pipeline.yaml
Buffers:
  - { Name: r, Format: Float32, Channels: 1, Expect: [1, 0], OutputProps: { Width: 2, Height: 1, Depth: 1 } }
"""


def shader(body: str, expected: str = "[0, 3]") -> str:
    return f"""//--- source.wgsl
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}
//--- pipeline.yaml
Buffers:
  - {{ Name: r, Format: UInt32, Expect: {expected} }}
"""


def run_crosslit(folder: Path, arguments: str, status: int) -> None:
    words = [CROSSLIT, *arguments.split()]
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    run = subprocess.run(words, cwd=folder, env=env, capture_output=True, check=False)
    assert run.returncode == status, run


def write_reports(folder: Path) -> None:
    def write(name: str, text: str) -> None:
        (folder / "tests" / name).write_text(text, encoding="utf-8")

    def crosslit(arguments: str, status: int) -> None:
        run_crosslit(folder, arguments, status)

    (folder / "tests").mkdir()
    write("crosslit.toml", CONFIG)
    write("expectations.toml", RULES)
    write("known.test", "RUN: not echo")
    write("golden.test", "#--- source.sh\necho old")
    write("golden.test.one.golden", "old\n")
    write("golden.test.two.golden", "old\n")
    write("right.test", shader("r[i] = i * 3;"))
    crosslit("run tests --json old.json", 0)
    write("golden.test", "#--- source.sh\necho new")
    write("wrong.test", shader("r[i] = i * 5;"))
    write("race.test", shader("r[0] = i;"))
    write("image.test", IMAGE)
    write("z-differs.test", '#--- source.sh\ntest "$1" = 1 && echo fine')
    write(f"{HOSTILE}.test", "RUN: not cat %S/output")
    write("output", f"</script>{HOSTILE}")
    for index in range(300):
        write(f"pass-{index:03}.test", "RUN: echo")
    for shard in (1, 2):
        crosslit(f"run tests --shard {shard}/2 --json {shard}.json", 1)
    crosslit("report 1.json 2.json --baseline old.json --html whole.html", 1)
    crosslit("report 1.json --html half.html", 2)


def write_further_reports(folder: Path) -> None:
    """more.html has the rarer kinds of result, and compiled.html a run that executes nothing."""
    every_eighth = [int(index % 8 == 0) for index in range(104)]
    long_body = "\n" * 40 + "r[0] = i;"
    files = {
        "crosslit.toml": CONFIG.replace('goldens = ["golden.test"]', ""),
        "expectations.toml": MORE_RULES,
        "two-stages.test": "// CHECK: OpAbsent\n" + shader(long_body),
        "half-mended-with-a-long-name.test": '#--- source.sh\ntest "$1" = 2 && echo fine',
        "thirteen.test": shader(
            "for (var k = i; k < 104; k += 2) { r[k] = 0; }", f"{every_eighth}"
        ),
        "typo.table": "axes.n = [1]\n---\n" + shader("\nr[i] = absent;\n"),
        "right.test": shader("r[i] = i * 3;"),
    }
    (folder / "more").mkdir()
    for name, text in files.items():
        (folder / "more" / name).write_text(text)
    run_crosslit(folder, "run more --json more.json", 1)
    # Only a real driver alters a module.
    run = json.loads((folder / "more.json").read_text())
    [right] = (it for it in run["results"] if it["test"] == "right.test")
    right["alterations"] = [HOSTILE]
    (folder / "more.json").write_text(json.dumps(run))
    run_crosslit(folder, "report more.json --baseline old.json --html more.html", 1)
    (folder / "compiled.test").write_text(shader("").partition("//--- pipeline")[0])
    run_crosslit(
        folder, "run compiled.test --backend naga-spirv --html compiled.html", 0
    )


class Report(unittest.TestCase):
    folder: Path
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        write_reports(cls.folder)
        write_further_reports(cls.folder)
        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = chromium.launch(executable_path=shutil.which("chromium"))

    def setUp(self) -> None:
        self.page: Page = self.enterContext(self.browser.new_page())
        self.panel = self.page.locator("#panel")
        self.names = self.page.locator(".row .name")
        mishaps: list[object] = []
        self.page.on("pageerror", lambda error: mishaps.append(error))
        self.page.on("console", lambda message: mishaps.append(message.text))
        self.page.on("dialog", lambda dialog: mishaps.append(dialog.message))
        self.page.context.set_offline(True)
        self.addCleanup(self.assertEqual, mishaps, [])
        self.visit("whole.html")

    def visit(self, name: str, state: str = "") -> None:
        self.page.goto((self.folder / name).as_uri() + state)

    def open(self, test: str) -> Locator:
        self.page.fill("#search", test)
        self.page.locator(".row .slot .badge").first.click()
        return self.panel

    def test_tests_that_differ_come_first(self) -> None:
        expect(self.page.locator("h1")).to_have_text("7 unexpected results")
        expect(self.names.first).to_have_text("z-differs.test")

    def test_only_the_rows_in_view_exist(self) -> None:
        self.assertLess(self.names.count(), 60)
        self.page.evaluate("document.getElementById('matrix').scrollTop = 1e6")
        expect(self.names.last).to_have_text("right.test")

    def test_filters(self) -> None:
        self.page.fill("#search", "values BUFFER wrong.")
        expect(self.names).to_have_text(["wrong.test"])
        self.page.fill("#search", "")
        self.page.select_option("#cause", "data-race")
        expect(self.names).to_have_text(["race.test"])
        self.page.select_option("#cause", "")
        self.page.select_option("#backend", "two")
        expect(self.names).to_have_text(["z-differs.test", "golden.test"])
        self.page.click("#verdicts .XFAIL")
        expect(self.page.locator("#rows")).to_have_text("No result matches.")

    def test_a_finding_is_marked_in_the_listing_and_the_source(self) -> None:
        panel = self.open("race.test")
        expect(panel.locator(".line.bad").first).to_contain_text("OpStore")
        expect(panel.locator(".line.bad").last).to_contain_text("r[0] = i;")
        expect(panel.locator(".note.bad")).to_contain_text(["data-race", "data-race"])
        expect(panel).to_contain_text("At fault: undefined behaviour")
        expect(panel).to_contain_text("crosslit run tests/race.test --backend")

    def test_a_buffer_shows_its_wrong_values(self) -> None:
        panel = self.open("wrong.test")
        expect(panel.locator("td.good, td.bad")).to_have_text(["3", "5"])
        expect(panel.locator(".line.bad")).to_contain_text("Expect: [0, 3]")

    def test_images_are_side_by_side(self) -> None:
        canvases = self.open("image.test").locator("canvas")
        second = (
            "all => all.map(it => it.getContext('2d').getImageData(1, 0, 1, 1).data[0])"
        )
        self.assertEqual(canvases.evaluate_all(second), [0, 255, 229])

    def test_a_golden_has_its_diff(self) -> None:
        lines = self.open("golden.test").locator(".diff .bad, .diff .good")
        expect(lines).to_have_text(["-old", "+new"])

    def test_hostile_text_stays_text(self) -> None:
        panel = self.open("onerror")
        expect(panel.locator("h2")).to_have_text(f"{SHOWN}.test")
        expect(panel).to_contain_text(f"</script>{SHOWN}")
        expect(self.open("known.test")).to_contain_text("<b>not yet</b> javascript:")
        expect(self.page.locator("img, a")).to_have_count(0)

    def test_keys_and_the_address(self) -> None:
        self.page.keyboard.press("ArrowDown")
        expect(self.panel.locator(".top p")).to_contain_text("two")
        self.page.keyboard.press("ArrowLeft")
        self.page.reload()
        expect(self.panel.locator(".top p")).to_contain_text("one")
        self.page.keyboard.press("Escape")
        expect(self.panel).to_be_hidden()
        self.page.keyboard.type("/race.")
        self.page.keyboard.press("Enter")
        expect(self.panel.locator("h2")).to_have_text("race.test")

    def test_the_other_views(self) -> None:
        view = self.page.locator("#list")
        self.page.click("#views >> text=Changes")
        view.locator(".entry").first.click()
        expect(self.panel).to_contain_text("In the baselinePASS")
        self.page.click("#views >> text=Expected failures")
        expect(view.locator("summary")).to_contain_text("<b>not yet</b>")
        expect(view.locator(".entry")).to_contain_text("known.test")
        self.page.click("#views >> text=Coverage")
        view.get_by_text("SPIR-V 1.0").click()
        expect(view.locator(".good", has_text="OpIMul")).to_have_count(1)
        expect(view.locator(".warning", has_text="OpImageWrite")).to_have_count(1)

    def test_back_returns_to_the_previous_view(self) -> None:
        search, start = self.page.locator("#search"), self.page.url
        search.press_sequentially("golden")
        self.page.select_option("#cause", "golden")
        self.page.locator(".row .slot .badge").first.click()
        self.page.keyboard.press("ArrowRight")
        self.page.keyboard.press("ArrowLeft")
        self.page.keyboard.press("ArrowRight")
        self.page.click("#views >> text=Coverage")
        self.page.go_back()
        expect(self.names).to_have_text(["golden.test"])
        expect(self.panel.locator(".top p")).to_contain_text("two")
        self.page.go_back()
        expect(self.panel.locator(".top p")).to_contain_text("one")
        self.page.go_back()
        expect(self.panel).to_be_hidden()
        self.page.go_back()
        expect(self.page.locator("#cause")).to_have_value("")
        expect(search).to_have_value("golden")
        self.page.go_back()
        expect(search).to_have_value("")
        self.assertEqual(self.page.url, start)
        self.page.go_forward()
        expect(search).to_have_value("golden")

    def test_a_panel_that_covers_the_page_has_the_keyboard(self) -> None:
        self.page.set_viewport_size({"width": 800, "height": 700})
        keyboard = self.page.keyboard
        expect(self.open("golden.test")).to_be_focused()
        keyboard.press("ArrowRight")
        expect(self.panel.locator(".top p")).to_contain_text("one")
        for _ in range(12):
            keyboard.press("Tab")
            behind = self.page.locator("#stage :focus, header :focus")
            expect(behind).to_have_count(0)
        self.panel.focus()
        keyboard.press("Escape")
        expect(self.panel).to_be_hidden()
        expect(self.page.locator("#matrix")).to_be_focused()
        self.open("race.test")
        keyboard.press("/")
        expect(self.panel).to_be_hidden()
        expect(self.page.locator("#search")).to_be_focused()

    def test_escape_closes_a_result_from_the_search_box(self) -> None:
        self.open("race.test")
        self.page.keyboard.press("/")
        self.page.keyboard.press("Escape")
        expect(self.panel).to_be_hidden()
        expect(self.page.locator("#search")).to_have_value("race.test")

    def test_the_focus_is_shown_and_kept(self) -> None:
        self.visit("more.html")
        matrix = self.page.locator("#matrix")
        self.page.keyboard.type("/two-stages\n")
        expect(matrix).to_have_css("outline-style", "solid")
        self.panel.get_by_role("button", name="Show").first.press("Enter")
        expect(self.panel.locator(":focus .line").first).to_be_attached()
        self.panel.get_by_role("button", name="Close").press("Enter")
        expect(matrix).to_be_focused()
        self.page.click("#views >> text=Changes")
        entry = self.page.locator("#list button.entry").first
        entry.click()
        self.panel.get_by_role("button", name="Close").click()
        expect(entry).to_be_focused()

    def test_names_keep_their_width_beside_a_result(self) -> None:
        self.page.set_viewport_size({"width": 1024, "height": 700})
        for view in ("changes", "expected"):
            self.visit("more.html", f"#view={view}")
            self.page.locator("#list button.entry").first.click()
            expect(self.panel).to_be_visible()
            names = self.page.locator("#list .grow:visible")
            widths = names.evaluate_all("all => all.map(it => it.offsetWidth)")
            self.assertGreaterEqual(min(widths), 200)

    def test_a_cell_names_the_failure_that_was_not_expected(self) -> None:
        self.visit("more.html")
        panel = self.open("two-stages")
        expect(self.page.locator(".row .slot .badge")).to_have_text("check")
        expect(panel.locator(".stages .FAIL")).to_have_text(["check"])
        expect(panel.locator(".stages .XFAIL")).to_have_text(["execute"])

    def test_what_no_longer_holds_comes_first_within_a_reason(self) -> None:
        self.visit("more.html", "#view=expected")
        group = self.page.locator("details", has_text="half mended")
        expect(group.locator(".entry .badge")).to_contain_text(["XPASS", "XFAIL"])

    def test_results_are_chosen_by_the_party_at_fault(self) -> None:
        self.page.select_option("#party", "undefined behaviour")
        expect(self.names).to_have_text(["race.test"])
        self.page.select_option("#party", "")
        self.page.fill("#search", "undefined behaviour")
        expect(self.names).to_have_text(["race.test"])

    def test_a_link_from_another_run_leaves_no_filter_behind(self) -> None:
        state = "#backend=gone&cause=%3Cb%3E&party=nobody&verdicts=TIMEOUT,XFAIL"
        self.visit("whole.html", state)
        expect(self.names).to_have_text(["known.test"])
        notices = self.page.locator("#notices")
        expect(notices).to_contain_text("left out: gone, <b>, nobody, TIMEOUT")
        self.page.click("#verdicts .XFAIL")
        expect(self.names.first).to_have_text("z-differs.test")
        expect(self.page.locator("#absent")).to_be_hidden()

    def test_a_table_says_that_it_has_only_some_wrong_values(self) -> None:
        expect(self.open("wrong.test").locator(".values p")).to_have_count(0)
        self.visit("more.html")
        values = self.open("thirteen").locator(".values")
        expect(values.locator("td.bad")).to_have_count(6)
        expect(values).to_contain_text("the first 6 of 13 wrong values")

    def test_coverage_says_why_nothing_counts_as_executed(self) -> None:
        self.visit("compiled.html", "#view=coverage")
        view = self.page.locator("#list")
        expect(view).to_contain_text("Only the reference device records")
        expect(view).not_to_contain_text("not executed")

    def test_a_compile_error_marks_its_own_line(self) -> None:
        self.visit("more.html")
        expect(self.open("typo").locator(".line.bad")).to_have_text(["r[i] = absent;"])

    def test_a_pass_says_what_was_altered_for_the_driver(self) -> None:
        self.visit("more.html")
        expect(self.page.locator("#notices")).to_contain_text(f"1 result: {SHOWN}")
        expect(self.open("right")).to_contain_text(f"Altered for the driver{SHOWN}")

    def test_both_themes(self) -> None:
        body = self.page.locator("body")
        expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
        self.page.emulate_media(color_scheme="dark")
        expect(body).to_have_css("background-color", "rgb(22, 25, 31)")
        self.page.click("#theme")
        expect(body).to_have_css("background-color", "rgb(255, 255, 255)")

    def test_an_incomplete_run_says_so(self) -> None:
        self.visit("half.html")
        expect(self.page.locator("#notices")).to_contain_text("shard 2/2 is missing")
        # What a killed run leaves is the page without its last record.
        start, summary = (self.folder / "whole.html").read_text().rsplit(",\n", 1)
        record, end = summary.split("\n", 1)
        self.assertIn("summary", json.loads(record))
        (self.folder / "killed.html").write_text(start + end)
        self.visit("killed.html")
        expect(self.page.locator("#notices")).to_contain_text("did not finish")


if __name__ == "__main__":
    unittest.main()
