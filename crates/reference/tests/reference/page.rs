//! Keeps docs/operations.md the same as the tables that lowering uses.

use std::path::Path;

const HEAD: &str = "# Operations of the reference device

This page is generated from the device's own tables: `CROSSLIT_BLESS=1 cargo test -p crosslit-reference page` rewrites it.
A module that uses an operation which is not implemented is `UNRESOLVED`, and the message names the operation. Most of those
belong to vendors' extensions, to ray tracing pipelines or to stages that the device does not run. The device also runs each of
LLVM's instructions that DXIL allows.
";

fn paragraph(names: &[&str]) -> String {
    let mut lines = vec![String::new()];
    for name in names {
        match lines.last_mut() {
            Some(line) if line.len() + name.len() < 120 => *line += &format!("{name}, "),
            _ => lines.push(format!("{name}, ")),
        }
    }
    lines
        .iter()
        .map(|line| line.trim_end())
        .collect::<Vec<_>>()
        .join("\n")
        .trim_end_matches(',')
        .to_owned()
}

#[test]
fn the_page_of_operations_is_current() {
    let mut page = HEAD.to_owned();
    for set in crosslit_reference::operations() {
        page += &format!("\n## {}\n", set.name);
        for (title, wanted) in [("Implemented", true), ("Not implemented", false)] {
            let names: Vec<_> = set
                .operations
                .iter()
                .filter(|(_, implemented)| *implemented == wanted)
                .map(|(name, _)| &name[..])
                .collect();
            if !names.is_empty() {
                page += &format!("\n**{title} ({})**\n\n{}\n", names.len(), paragraph(&names));
            }
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/operations.md");
    if std::env::var_os("CROSSLIT_BLESS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(
        stored.lines().eq(page.lines()),
        "docs/operations.md is out of date; its head says how to rewrite it"
    );
}
