//! The reference device's passes and vector code change nothing, and its IR can be seen.

use std::os::unix::fs::symlink;

use crate::sandbox::Sandbox;

/// A folder in which `dxil` has small modules of our own, with their sources and pipelines.
fn with_dxil(sandbox: Sandbox) -> Sandbox {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dxil");
    symlink(folder, sandbox.path("dxil")).unwrap();
    sandbox
}

#[test]
fn the_bundled_suites_give_the_same_with_and_without_shortcuts() {
    let sandbox = Sandbox::new();
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../suite");
    symlink(suite, sandbox.path("suite")).unwrap();
    // These need no tool. CI compares the rest, through every compiler.
    for tests in [
        "suite/smoke suite/spirv suite/resources",
        "suite/builtins --shard 1/12",
    ] {
        let run = sandbox.run(&format!("{tests} --shortcuts compare"));
        assert!(run.exits(0).results().len() > 100, "{}", run.text);
    }
}

#[test]
fn dxil_executes_with_no_tool() {
    let sandbox = with_dxil(Sandbox::new());
    let exec = |name| {
        sandbox.crosslit(&format!(
            "exec --shortcuts compare dxil/{name}.yaml dxil/{name}.dxil"
        ))
    };
    exec("arithmetic").exits(0).says("111");
    exec("group").exits(0).says("1603, 44");
    exec("texture").exits(0).says("3.5");
    exec("race")
        .exits(1)
        .says("data-race: a read at offset 4 of `tile`");
}

#[test]
#[ignore = "needs the toolchain"]
fn the_dxil_modules_are_those_of_their_sources() {
    let sandbox = with_dxil(Sandbox::with_toolchain());
    for name in ["arithmetic", "group", "texture", "race"] {
        let arguments =
            format!("-T cs_6_6 -enable-16bit-types -Qstrip_reflect dxil/{name}.hlsl -Fo new");
        let output = sandbox.command("dxc").args(arguments.split(' ')).output();
        sandbox.finished(output.unwrap()).exits(0);
        let [new, stored] = ["new".into(), format!("dxil/{name}.dxil")]
            .map(|it: String| std::fs::read(sandbox.path(&it)).unwrap());
        assert!(
            new == stored,
            "replace {name}.dxil with what `dxc {arguments}` makes"
        );
    }
}

#[test]
fn the_ir_is_shown_as_it_runs() {
    let sandbox = with_dxil(Sandbox::new());
    let dump = |shortcuts| {
        let files = "dxil/arithmetic.yaml dxil/arithmetic.dxil";
        let run = sandbox.crosslit(&format!(
            "exec --quiet --dump-ir --shortcuts {shortcuts} {files}"
        ));
        run.exits(0)
            .says("; dispatch 1\ngroup (4,1,1) subgroup 32\n");
        run.text
    };
    assert!(!dump("none").contains("Integer(Scale)"));
    assert!(dump("all").contains("Integer(Scale)"));
}
