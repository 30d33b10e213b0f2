//! A failure that `--keep` has kept is repeated where its suite is gone.

use std::fs;

use crate::goldens::bless;
use crate::sandbox::{DOUBLE, Finished, Sandbox, expecting};

/// Moves what was kept, removes the suite, and runs the script.
fn reproduce(sandbox: &Sandbox, kept: &str) -> Finished {
    fs::rename(sandbox.path(kept), sandbox.path("moved")).unwrap();
    fs::remove_dir_all(sandbox.path("suite")).unwrap();
    let output = sandbox.command("sh").arg("moved/reproduce.sh").output();
    sandbox.finished(output.unwrap())
}

#[test]
fn it_has_the_headers_that_it_includes_and_no_others() {
    let sandbox = Sandbox::new();
    // It prints the headers that it finds, and fails.
    let compiler =
        r#"for word; do case $word in -I*) cat "${word#-I}"/*.h >&2;; esac; done; exit 1"#;
    sandbox
        .tool("dxc", compiler)
        .file(
            "suite/crosslit.toml",
            "[compiler.dxc-dxil]\nargs = ['-Isystem']",
        )
        .file("suite/system/c.h", "third\n")
        .file("suite/common/a.h", "first\n#include \"b.h\"\n")
        .file("suite/common/b.h", "second\n")
        .file("suite/common/private.h", "secret\n")
        .file(
            "suite/deep/a.test",
            "// FLAGS(*): -I%S/../common\n//--- source.hlsl\n#include <a.h>\n#include <c.h>\n",
        );
    sandbox
        .run("suite --backend dxc-dxil --keep kept")
        .exits(1)
        .says("secret");
    let again = reproduce(&sandbox, "kept/deep/a.test/dxc-dxil");
    again.exits(1).says("FAIL: a.test [dxc-dxil] at compile");
    for word in ["first", "second", "third"] {
        assert_eq!(again.text.matches(word).count(), 2, "{}", again.text);
    }
    assert!(!again.text.contains("secret"));
}

#[test]
fn it_has_its_golden_and_its_allowances() {
    let sandbox = Sandbox::new();
    let racing =
        |factor| DOUBLE.replace("r[i] = 2", &format!("r[0] = {factor}")) + &expecting("[_, _]");
    sandbox
        .validator()
        .file("suite/crosslit.toml", "goldens = ['codegen/**']")
        .file("suite/expectations.toml", "[[expect]]\nallow = 'data-race'")
        .file("suite/codegen/a.test", racing(2));
    bless(&sandbox, "suite");
    sandbox
        .file("suite/codegen/a.test", racing(3))
        .run("suite --keep kept")
        .exits(1);
    let again = reproduce(&sandbox, "kept/codegen/a.test/naga-spirv@reference");
    again
        .exits(1)
        .says("[naga-spirv/reference] at golden\n")
        .says("the output has changed");
}

#[test]
fn it_is_no_test_of_a_later_run_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 9]"));
    for _ in 0..2 {
        sandbox
            .run("--keep kept")
            .gives(&["a.test naga-spirv/reference FAIL compare"]);
    }
    let kept = fs::read_dir(sandbox.path("kept/a.test")).unwrap();
    assert_eq!(kept.count(), 2);
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 8]"));
    sandbox.run("").gives(&["a.test naga-spirv/reference PASS"]);
}
