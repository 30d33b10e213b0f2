//! Names and tool output that look like markup, escapes or commands stay text in all that we write.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use crate::sandbox::{DOUBLE, Finished, SHELL_COMPILER, Sandbox};

/// A file's name, so it has no `/`.
const NAME: &str = "-<img src=x onerror=f()>&amp;]]>\"'`|*a*[l](u) $(echo>hit);%0A,\\\x1b[2J\u{202e}\n::error::x.test";
const OUTPUT: &str = "</script></pre></details></failure><!--<script>f()</script>]]>&lt;\x1b]0;t\x07\x00\x08\r\
    \u{9b}2J\u{ffff}\n```\n# RUN: echo>hit\n````\n::add-mask::e\n##[error]e\n![i](u) @all";

/// A failure and an expected failure, whose reason and compiler's name are hostile too.
fn run(reports: &str) -> (Sandbox, Finished) {
    let sandbox = Sandbox::new();
    let test = "#--- source.sh\ncat \"$SANDBOX/.output\"; exit 1";
    let rule = "[[expect]]\ntests = 'known.test'\nverdict = 'xfail'\n\
                reason = \"<script>f()</script>\\u001b[2J\"\nlink = 'javascript:f()'";
    sandbox
        .file("crosslit.toml", SHELL_COMPILER)
        .file("expectations.toml", rule)
        .file(".output", [OUTPUT.as_bytes(), b"\xff\xfe"].concat())
        .file(NAME, test)
        .file("known.test", test);
    let run = sandbox.run(&format!("-v {reports}"));
    run.exits(1);
    (sandbox, run)
}

#[track_caller]
fn assert_inert(text: &str) {
    let acts = |c: char| c.is_control() && c != '\n' && c != '\t' || "\u{202e}\u{ffff}".contains(c);
    assert!(!text.contains(acts), "{text:?}");
}

/// The name with its control characters spelt out.
fn shown() -> String {
    report::printable(NAME).replace('\n', "\\n")
}

fn failure(run: &Finished) -> &Value {
    (run.results().iter().find(|it| it["verdict"] == "FAIL")).unwrap()
}

#[test]
fn in_the_terminal() {
    let (sandbox, run) = run("");
    sandbox.file(".new", run.json.to_string());
    sandbox.file(".old", r#"{"format": 1, "results": []}"#);
    for output in [
        run,
        sandbox.crosslit("list"),
        sandbox.crosslit("report .new .new --baseline .old"),
    ] {
        assert_inert(&output.says(&shown()).text);
    }
}

#[test]
fn in_the_other_commands() {
    let sandbox = Sandbox::new();
    sandbox.file(
        NAME,
        format!("{DOUBLE}// CEHCK: \x1b[2J\n// CHECK: \x1b[2J\n"),
    );
    assert_inert(&sandbox.crosslit("lint .").says("<img src=x").text);
    sandbox.file(NAME, format!("{DOUBLE}// CHECK: \x1b[2J\n"));
    for command in ["coverage . --markdown .md", "bless . --reason x"] {
        assert_inert(&sandbox.crosslit(command).says("<img src=x").text);
    }
    assert_inert(&sandbox.read(".md"));
    // The rule that `bless` wrote names the test, whatever a glob would make of its name.
    assert_eq!(sandbox.run("").exits(0).results()[0]["verdict"], "XFAIL");
}

#[test]
fn in_json() {
    let (sandbox, run) = run("");
    assert_eq!(failure(&run)["test"], NAME);
    assert!(failure(&run)["message"].as_str().unwrap().contains(OUTPUT));
    sandbox.crosslit("run --json .r");
    assert_inert(&sandbox.read(".r"));
}

#[test]
fn in_junit() {
    let (sandbox, _) = run("--junit r.xml");
    let xml = sandbox.read("r.xml");
    assert_inert(&xml);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let elements = Vec::from_iter(document.descendants().filter(|node| node.is_element()));
    let failure = (elements.iter().find(|it| it.has_tag_name("failure"))).unwrap();
    assert_eq!(elements.len(), 6, "{xml}");
    assert_eq!(failure.parent().unwrap().attribute("name"), Some(&*shown()));
    assert!((failure.text().unwrap()).contains("</failure><!--<script>f()</script>]]>&lt;"));
    // The report is among the tests, and quotes a RUN line.
    assert!(!sandbox.crosslit("list").text.contains("r.xml"));
}

#[test]
fn in_markdown() {
    let (sandbox, run) = run("");
    sandbox.file(".new", run.json.to_string());
    sandbox.file(".old", r#"{"format": 1, "results": []}"#);
    sandbox.crosslit("report .new .new --baseline .old --markdown r.md");
    let markdown = sandbox.read("r.md");
    assert_inert(&markdown);
    let mut text = String::new();
    for event in Parser::new_ext(
        &markdown,
        Options::all() - Options::ENABLE_SMART_PUNCTUATION,
    ) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                for tag in html.split('<').skip(1) {
                    let name = tag.trim_start_matches('/').split('>').next().unwrap();
                    assert!(
                        ["details", "summary", "b", "code"].contains(&name),
                        "{html}"
                    );
                }
            }
            Event::Start(tag @ (Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis)) => {
                panic!("{tag:?} in\n{markdown}")
            }
            Event::Text(piece) => text += &piece,
            _ => {}
        }
    }
    assert!(
        text.contains(&shown()) && text.contains("![i](u) @all"),
        "{text}"
    );
}

#[test]
fn in_annotations() {
    let (_, run) = run("--github-annotations");
    assert_inert(&run.text);
    let (before, rest) = run.text.split_once("::stop-commands::").unwrap();
    let token = rest.lines().next().unwrap();
    let (_, live) = rest.split_once(&format!("\n::{token}::\n")).unwrap();
    assert!(!before.contains("::"), "{before}");
    let [annotation] = Vec::from_iter(live.lines())[..] else {
        panic!("{live}")
    };
    let (properties, message) = annotation["::error ".len()..].split_once("::").unwrap();
    assert_eq!(properties.split(',').count(), 3, "{properties}");
    assert!(properties.contains("%250A%2C") && message.contains("%0A  ::add-mask::e%0A"));
}

#[test]
fn in_the_page() {
    let (sandbox, _) = run("--html r.html");
    let page = sandbox.read("r.html");
    assert_inert(&page);
    let (_, records) = page.split_once("id=\"records\">").unwrap();
    let (records, end) = records.split_once('<').unwrap();
    assert_eq!(end, "/script>\n</html>\n");
    let records: Vec<Value> = serde_json::from_str(records).unwrap();
    assert!(records.contains(&shown().into()));
}

#[test]
fn in_the_commands_that_reproduce_a_failure() {
    let (sandbox, run) = run("--keep .kept");
    std::os::unix::fs::symlink(crate::sandbox::CROSSLIT, sandbox.path(".bin/crosslit")).unwrap();
    let kept = sandbox.path(failure(&run)["kept"].as_str().unwrap());
    let mut by_line = sandbox.command("sh");
    by_line.args(["-c", failure(&run)["reproduce"].as_str().unwrap()]);
    for mut command in [by_line, sandbox.command(kept.join("reproduce.sh"))] {
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(
            text.contains("1 result in") && text.contains("1 FAIL"),
            "{text}"
        );
        assert!(!sandbox.path("hit").exists() && !kept.join("hit").exists());
    }
}
