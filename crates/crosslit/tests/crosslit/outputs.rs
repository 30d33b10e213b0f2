//! No command destroys one of its inputs.

use crate::sandbox::{EMPTY_MODULE, Sandbox, assemble};

#[test]
fn an_output_does_not_replace_an_input() {
    let sandbox = Sandbox::new();
    let module = assemble(EMPTY_MODULE);
    sandbox.file("a.spvasm", EMPTY_MODULE);
    sandbox.file("a.spv", &module).file("b.spv", &module);
    for command in [
        "asm a.spvasm -o ./a.spvasm",
        "dis a.spv -o a.spv",
        "caps a.spv --json a.spv",
        "caps --json a.spv b.spv",
        "caps a.spv --json out --fix out",
        "coverage --json a.spv b.spv",
        "coverage --markdown a.spvasm .",
        "coverage a.spv --json out --markdown ./out",
    ] {
        sandbox.crosslit(command).exits(2);
        assert_eq!(sandbox.read("a.spvasm"), EMPTY_MODULE);
        assert_eq!(std::fs::read(sandbox.path("a.spv")).unwrap(), module);
    }
    sandbox.crosslit("caps a.spv --fix a.spv").exits(0);
    let listed = sandbox.crosslit("dis a.spv -o /dev/stdout");
    listed.exits(0).says("OpEntryPoint");
}

/// The shell's limit on the size of files stands in for a full disk.
#[test]
fn a_full_disk_tears_no_file() {
    let sandbox = Sandbox::new();
    let cramped = |arguments: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 4; exec \"$0\" {arguments}");
        let mut sh = sandbox.command("/bin/sh");
        let output = sh.args(["-c", &script, crate::sandbox::CROSSLIT]).output();
        assert_eq!(output.unwrap().status.code(), Some(2), "{arguments}");
    };
    cramped("init all --suite all");
    sandbox.crosslit("init all --suite all").exits(0);

    for number in 0..40 {
        sandbox.file(&format!("t/{number}.test"), "RUN: echo");
    }
    cramped("run t --json r.json --junit r.xml");
    let json: serde_json::Value = serde_json::from_str(&sandbox.read("r.json")).unwrap();
    assert!(json["results"].as_array().unwrap().len() < 40);
    roxmltree::Document::parse(&sandbox.read("r.xml")).unwrap();
}
