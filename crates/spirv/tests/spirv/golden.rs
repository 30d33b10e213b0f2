use crosslit_spirv::Module;
use crosslit_spirv::diff::diff;
use crosslit_spirv::golden::{read, write};

use crate::{SAMPLE, edited, module, mutants, renumbered};

#[test]
fn a_golden_does_not_depend_on_the_numbering() {
    let sample = module(SAMPLE);
    let golden = write(&sample, None);
    for factor in [2, 37, 100] {
        assert_eq!(write(&renumbered(&sample, factor), None), golden);
        assert_eq!(write(&renumbered(&sample, factor), Some(&golden)), golden);
    }
}

#[test]
fn a_golden_reads_back_as_its_module_whatever_that_holds() {
    let sample = module(SAMPLE);
    let previous = write(&sample, None);
    let awkward = [
        edited("a \\\"quoted", "a\r\nb\n"),
        edited("0x1p+128", "!0x7fa00001"),
        module("OpSourceExtension !0x62000061"),
        module("%c = OpConstant %t !7  %t = OpTypeInt 32 0"),
        module("%t = OpTypeInt 32 0  %v = OpLoad %t %p !0x40000000  OpSwitch %v %a 1 %b"),
    ];
    let defines_each_id_once = |module: &Module| {
        let mut all = module.instructions();
        all.all(|it| it.result.is_none_or(|id| module.definition(id) == Some(it)))
    };
    let mutants = mutants(&sample).into_iter().filter(defines_each_id_once);
    for module in mutants.step_by(3).chain(awkward) {
        let golden = write(&module, Some(&previous));
        for text in [golden.replace('\n', "\r\n"), golden] {
            let read = read(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert!(diff(&module, &read).is_none(), "{text}");
        }
    }
}

#[test]
fn an_insertion_changes_only_its_own_lines() {
    let old = write(&module(SAMPLE), None);
    let new = edited(
        "%lane = OpLoad",
        "%again = OpLoad %uint %index\n%lane = OpLoad",
    );
    let new = write(&new, Some(&old));
    assert!(old.lines().all(|line| new.contains(line)), "{new}");
    assert_eq!(new.lines().count(), old.lines().count() + 1);
}
