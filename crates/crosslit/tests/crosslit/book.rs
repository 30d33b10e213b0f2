//! The manual as a book: its contents, its links, and the page that is generated from `--help`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

const COMMANDS: &str = "# Commands

This page has what `crosslit COMMAND --help` prints, for every command. It is generated:
`CROSSLIT_BLESS=1 cargo test -p crosslit book` rewrites it.
";

fn docs() -> PathBuf {
    Path::new(ROOT).join("docs")
}

fn pages_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md"))
}

/// The text of a page, without its fenced blocks.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("\n```").step_by(2).collect()
}

/// The targets of a page's links to files of the repository.
fn links(page: &Path) -> Vec<String> {
    let without_code: String = prose(page).split('`').step_by(2).collect();
    let targets = without_code.split("](").skip(1);
    let targets = targets.map(|rest| rest.split(')').next().unwrap().to_owned());
    targets.filter(|it| !it.starts_with("http")).collect()
}

/// The name that GitHub and mdBook both give a heading.
fn anchor(heading: &str) -> String {
    let mut name = heading.trim_start_matches(['#', ' ']).to_lowercase();
    name.retain(|it| it.is_alphanumeric() || " -_".contains(it));
    name.replace(' ', "-")
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, section) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    let is_named = |line: &str| line.starts_with('#') && anchor(line) == section;
    // The book has only the files of its own folder.
    !file.starts_with("..")
        && target.exists()
        && (section.is_empty() || prose(&target).lines().any(is_named))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages_in(Path::new(ROOT)).chain(pages_in(&docs())) {
        let links = links(&page).into_iter();
        let links = links.filter(|link| !leads_somewhere(&page, link));
        broken.extend(links.map(|link| format!("{} links to {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_is_in_the_contents() {
    let contents = docs().join("SUMMARY.md");
    let listed = Vec::from_iter(links(&contents).iter().map(|it| docs().join(it)));
    for page in pages_in(&docs()).filter(|page| *page != contents) {
        assert!(listed.contains(&page), "SUMMARY.md lacks {page:?}");
    }
}

#[test]
fn the_page_of_commands_is_what_the_program_prints() {
    let sandbox = Sandbox::new();
    let help = |command: &str| {
        let run = sandbox.crosslit(&format!("{command} --help"));
        let lines = run.exits(0).text.trim_end().lines().map(str::trim_end);
        Vec::from_iter(lines).join("\n")
    };
    let overview = help("");
    let mut page = format!("{COMMANDS}\n```text\n{overview}\n```\n");
    let list = overview.lines().skip_while(|it| *it != "Commands:").skip(1);
    let commands = list.map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|it| *it != "help") {
        let text = help(command);
        page += &format!("\n## crosslit {command}\n\n```text\n{text}\n```\n");
    }
    let path = docs().join("commands.md");
    if std::env::var_os("CROSSLIT_BLESS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap().lines().eq(page.lines()),
        "docs/commands.md is out of date; its head says how to rewrite it"
    );
}
