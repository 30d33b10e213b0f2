//! Runs the files of `tests/passes`. `docs/ir.md` has their format.

use std::fs;
use std::path::Path;

use super::*;

const PASSES: &str = "; passes:";
const AFTER: &str = "\n; after:\n";

/// `None` where the pass gives up.
fn run(pass: &str, program: &mut Program) -> Option<()> {
    match pass {
        "order" => order::order_blocks(program).ok()?,
        "join" => order::join_blocks(program),
        "skip" => order::skip_empty_blocks(program),
        "promote" => _ = promote::promote_variables(program).ok()?,
        "provenance" => provenance::trace_pointers(program),
        "forward" => cleanup::forward_copies(program),
        "dead-code" => cleanup::remove_dead_code(program),
        "ignored-atomics" => cleanup::note_ignored_atomics(program),
        "usage" => usage::record_usage(program),
        "fuse" => {
            let results = (0..program.register_count() as u32).map(crate::ir::Register);
            program.notes.contractible.extend(results);
            fuse::fuse(program);
        }
        "ssa" => ssa::to_ssa(program)?,
        "simplify" => simplify::simplify(program)?,
        "flatten" => _ = flatten::flatten_branches(program)?,
        "unroll" => _ = unroll::unroll_loops(program)?,
        "aggregates" => aggregates::elide_copies(program)?,
        "hoist" => hoist::hoist_invariants(program)?,
        "combine" => combine::combine_instructions(program),
        "nans" => nans::loosen_nans(program),
        "coalesce" => coalesce::coalesce_moves(program)?,
        "allocate" => {
            let liveness = Liveness::new(program)?;
            registers::allocate(program, Some(&liveness));
        }
        _ => panic!("there is no pass `{pass}`"),
    }
    Some(())
}

fn outcome(before: &str) -> Result<String, String> {
    let passes = before.lines().find_map(|line| line.strip_prefix(PASSES));
    let mut program: Program = before.parse()?;
    for pass in passes.ok_or("it names no passes")?.split_whitespace() {
        if run(pass, &mut program).is_none() {
            return Ok(format!("; {pass} gives up\n"));
        }
        program.verify()?;
    }
    let text = program.to_string();
    let again = text.parse::<Program>()?.to_string();
    (again == text)
        .then_some(text)
        .ok_or(format!("it prints as\n{again}\nonce it is parsed"))
}

#[test]
fn each_file_has_what_its_passes_make_of_it() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    assert!(!paths.is_empty());
    for path in paths {
        let (text, name) = (fs::read_to_string(&path).unwrap(), path.display());
        let text = text.replace("\r\n", "\n");
        let (before, wanted) = text.split_once(AFTER).unwrap_or((&text, ""));
        let after = outcome(before).unwrap_or_else(|problem| panic!("{name}: {problem}"));
        if std::env::var_os("CROSSLIT_BLESS").is_some() {
            fs::write(&path, format!("{before}{AFTER}{after}")).unwrap();
        } else {
            assert!(
                after == wanted,
                "{name} gives\n{after}\nCROSSLIT_BLESS=1 accepts that"
            );
        }
    }
}

#[test]
fn every_kind_of_line_prints_as_it_is_written() {
    let text = include_str!("../../tests/syntax.ir").replace("\r\n", "\n");
    assert_eq!(text.parse::<Program>().unwrap().to_string(), text);
}

#[test]
fn a_line_that_cannot_be_read_is_named() {
    let problem = "block0:\n  v1 = Integer(Plus) v0\n"
        .parse::<Program>()
        .unwrap_err();
    assert_eq!(problem, "line 2: cannot read `v1 = Integer(Plus) v0` here");
}

#[test]
fn the_verifier_says_what_is_wrong() {
    for (lines, problem) in [
        ("jump", "it has 0 edges, and needs 1"),
        ("jump -> block3", "there is no block3"),
        ("jump -> block0", "it closes a loop without `repeat`"),
        ("v0 = v1", "v0 is fixed, but is written"),
        (
            "v1 = Integer(Less) v0",
            "v1 has the wrong width for Integer(Less)",
        ),
        ("v1/0 = Integer(Add) v0/0", "v0 cannot have 0 bits"),
        ("v1 = load v0[v0] size=0 align=1", "an access has 0 bytes"),
        (
            "v1 = load v0[v0] align=3",
            "an access is aligned to 3 bytes",
        ),
        ("v1 = load v0[v0] in o1+2", "there is no object o2"),
        ("reset o2", "there is no object o2"),
        (
            "barrier Group -> block0(v1 = v0)",
            "the edge of a barrier has moves",
        ),
    ] {
        let program: Program = format!("block0:\n{lines}").parse().unwrap();
        assert_eq!(program.verify(), Err(format!("block0: {problem}")));
    }
}
