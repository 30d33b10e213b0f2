//! `crosslit hunt`. Its faults are planted by a link after naga, and a rule knows naga's own.

use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{CROSSLIT, Sandbox, interrupt, wait_until};

const HUNT: &str = "hunt -j1 --reduce-time 0 --json .results.json --expectations naga.toml";
const FAULTY: &str = "--backend naga-spirv/reference --backend naga-spirv+planted/reference";

fn with_faults(script: &str) -> Sandbox {
    let (sed, sandbox) = (process::which("sed").unwrap(), Sandbox::new());
    sandbox.tool(
        "plant",
        &format!("'{CROSSLIT}' dis \"$1\" | '{}' '{script}'", sed.display()),
    );
    let link =
        "[compiler.planted]\nlanguage = 'spirv'\ntarget = 'spirv'\ncommand = 'plant {source}'\n";
    sandbox.file("crosslit.toml", format!("validate = false\n{link}"));
    let rule = "[[expect]]\nbackends = 'naga-spirv/*'\nverdict = 'xfail'\nreason = 'known'\nstage = ['compile', 'capabilities']\n";
    sandbox.file("naga.toml", rule);
    sandbox
}

/// The tests of the planted link's faults.
fn planted(json: &Value) -> Vec<String> {
    let faults = json["faults"].as_array().unwrap().iter();
    let faults = faults.filter(|it| it["culprits"][0] == "planted");
    faults
        .map(|it| format!("out/{}", it["test"].as_str().unwrap()))
        .collect()
}

fn record(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("out/hunt.json")).unwrap()
}

#[test]
fn a_fault_becomes_one_small_test_in_every_language() {
    let sandbox = with_faults("s/OpISub/OpIAdd/");
    let hunt = HUNT.replace("--reduce-time 0", "--reduce-time 60");
    let run = sandbox.crosslit(&format!("{hunt} -o out --count 30 {FAULTY}"));
    run.exits(1).says("at fault: the compiler, at planted");
    let tests = planted(&run.json);
    assert!(
        run.json["backends"]["naga-spirv+planted/reference"]["failed"]
            .as_u64()
            .unwrap()
            > 3
    );
    assert!((1..=3).contains(&tests.len()), "{}", run.text);
    let text = sandbox.read(&tests[0]);
    let start =
        "// Fails on naga-spirv+planted/reference at compare. At fault is the compiler, at planted";
    assert!(
        text.starts_with(start) && text.contains(" from seed ") && text.contains("naga "),
        "{text}"
    );
    assert!(
        ["hlsl", "wgsl", "comp", "cl"]
            .iter()
            .all(|it| text.contains(&format!("//--- source.{it}\n"))),
        "{text}"
    );
    assert!(text.lines().count() < 60, "{text}");
    let rerun = sandbox.run(&format!("{} {FAULTY}", tests[0]));
    let verdicts = Vec::from_iter(rerun.results().iter().map(|it| &it["verdict"]));
    assert_eq!(verdicts, ["PASS", "FAIL"]);
}

/// The link refuses whatever uses the result of `OpBitCount`, and names that instruction.
#[test]
fn a_fault_whose_message_names_any_operation_becomes_few_tests() {
    let sandbox = with_faults("");
    // The rule would know every refusal.
    sandbox.file("naga.toml", "");
    let awk = process::which("awk").unwrap();
    let script = r#"
        $3 == "OpBitCount" { bad[$1] = 1; next }
        $3 ~ /^Op(IAdd|ISub|IMul|Bitwise|Not|ExtInst)/ {
            for (i = 5; i <= NF; i++) if ($i in bad) {
                print "error: bad operand of", $3 > "/dev/stderr"; exit 1
            }
        }"#;
    let check = format!("'{CROSSLIT}' dis \"$1\" | '{}' '{script}'", awk.display());
    sandbox.tool("plant", &format!("{check} && '{CROSSLIT}' dis \"$1\""));
    let run = sandbox.crosslit(&format!("{HUNT} -o out --count 100 {FAULTY}"));
    let [test] = &planted(&run.json)[..] else {
        panic!("{}", run.text);
    };
    assert!(sandbox.read(test).contains("max("), "{}", run.text);
}

#[test]
fn a_fault_of_nearly_every_program_hides_no_other() {
    let sandbox = with_faults("s/OpBitwiseXor/OpBitwiseOr/; s/OpNot /OpSNegate /");
    let run = sandbox.crosslit(&format!("{HUNT} -o out --count 25 {FAULTY}"));
    let patterns = Vec::from_iter(
        run.json["faults"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["patterns"][0].to_string()),
    );
    for feature in ["xor", "complement"] {
        assert!(
            patterns.iter().any(|it| it.contains(feature)),
            "{patterns:?}"
        );
    }
}

#[test]
fn a_second_run_goes_on_and_repeats_no_fault_until_its_test_is_deleted() {
    let sandbox = with_faults("s/OpNot /OpSNegate /");
    let hunt = |more: &str| sandbox.crosslit(&format!("{HUNT} -o out --count 12 {more}"));
    let tests = planted(&hunt(FAULTY).json);
    assert_eq!(tests.len(), 1);
    assert_eq!(hunt(FAULTY).json["next_seed"], 24);
    // Other backends start again from the first seed.
    let again = hunt("--backend naga-spirv+planted/reference");
    again.exits(0).says("0 new faults. The next seed is 12.");
    std::fs::remove_file(sandbox.path(&tests[0])).unwrap();
    assert_eq!(planted(&hunt(&format!("{FAULTY} --seed 1")).json).len(), 1);
}

#[test]
fn a_fault_that_a_rule_knows_is_not_reported() {
    let sandbox = with_faults("s/OpNot /OpSNegate /");
    let hunt = |rule: &str| {
        sandbox.file(
            "out/expectations.toml",
            format!("[[expect]]\nverdict = 'xfail'\nreason = 'known'\n{rule}"),
        );
        sandbox.crosslit(&format!("{HUNT} -o out --count 12 {FAULTY}"))
    };
    hunt("tests = 'other.test'\nmessage = 'values? (is|are) wrong'\n").exits(0);
    hunt("stage = 'compare'\n").exits(0);
    // This one says nothing of which fault it means.
    assert!(!planted(&hunt("tests = 'other.test'\nstage = 'compare'\n").json).is_empty());
}

#[test]
fn ctrl_c_keeps_what_was_found_and_how_far_it_came() {
    let sandbox = with_faults("s/OpNot /OpSNegate /");
    let mut command = sandbox.command(CROSSLIT);
    command.args(format!("{HUNT} -o out {FAULTY}").split(' '));
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("a fault is found", || {
        sandbox.path("out/hunt.json").exists() && !planted(&record(&sandbox)).is_empty()
    });
    interrupt(&child);
    let run = sandbox.finished(child.wait_with_output().unwrap());
    run.exits(130);
    assert!(
        sandbox
            .read(&planted(&record(&sandbox))[0])
            .contains("//--- pipeline.yaml")
    );
    let next = sandbox.crosslit(&format!("{HUNT} -o out --count 3 {FAULTY}"));
    assert_eq!(
        next.json["next_seed"],
        run.json["next_seed"].as_u64().unwrap() + 3
    );
}

#[test]
fn shards_share_the_seeds_and_generated_programs_are_ordinary_tests() {
    let sandbox = with_faults("");
    for shard in ["1/2", "2/2"] {
        let run = sandbox.crosslit(&format!(
            "hunt --generate-only -o out --seed 3 --count 4 --shard {shard}"
        ));
        run.exits(0).says("Wrote 2 tests in out.");
    }
    let run = sandbox.run("out --backend naga-spirv/reference");
    assert!(
        run.results().iter().any(|it| it["verdict"] == "PASS"),
        "{}",
        run.text
    );
    assert!((3..7).all(|it| sandbox.path(&format!("out/seed-{it}.test")).exists()));
    let programs = |more: &str| {
        sandbox.crosslit(&format!("{HUNT} --count 9 {more}")).json["programs"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(
        programs("-o parts --shard 1/2") + programs("-o parts --shard 2/2"),
        programs("-o whole")
    );
}

#[test]
fn bad_input_is_an_error_and_loses_no_file() {
    let sandbox = Sandbox::new();
    sandbox.file("out/hunt.json", "[1]");
    sandbox
        .crosslit("hunt -o out --count 1")
        .exits(2)
        .says("is not a record of a hunt");
    sandbox
        .crosslit("hunt -o out/hunt.json --count 1")
        .exits(2)
        .says("cannot make the folder");
    assert_eq!(sandbox.read("out/hunt.json"), "[1]");
    sandbox
        .crosslit("hunt -o new --json new/hunt.json")
        .exits(2)
        .says("its own record");
    sandbox
        .crosslit("hunt -o new --backend spirv-asm/reference")
        .exits(2)
        .says("no compiler");
    sandbox
        .crosslit("hunt -o new --generate-only")
        .exits(2)
        .says("--count");
    sandbox
        .crosslit("hunt -o new --count 0")
        .exits(2)
        .says("no program was checked");
}
