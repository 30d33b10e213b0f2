//! What a kernel prints. A driver writes that to its process's standard output.

use std::io::{Read, Seek};

use pipeline::device::Execution;
use pipeline::job::{Job, Step};
use spirv::{Module, Op, OpenClOp};

use crate::Result;

/// More than any driver keeps.
const MOST_BYTES: u64 = 1 << 24;

/// Runs a job, and gives its execution what it printed, if that has a fixed order.
pub(super) fn keep(
    job: &Job,
    modules: &[Module],
    run: impl FnOnce() -> Result<Execution>,
) -> Result<Execution> {
    let prints = |module: &Module| {
        let mut calls = module.instructions().filter(|it| it.opcode == Op::ExtInst);
        calls.any(|it| it.operands.get(1) == Some(&OpenClOp::printf.0))
    };
    if !modules.iter().any(prints) {
        let printed = Some(String::new());
        return run().map(|it| Execution { printed, ..it });
    }
    let is_alone = |step: &Step| match step {
        Step::Dispatch(it) => {
            let declared = modules[it.shader.module.0].entry_points();
            let mut sizes =
                declared.map(|entry| modules[it.shader.module.0].group_size(entry.function));
            it.indirect.is_none()
                && it.range.size.unwrap_or(it.groups) == [1; 3]
                && it.group_size.is_none_or(|it| it == [1; 3])
                && sizes.all(|it| matches!(it, None | Some(spirv::GroupSize::Literals([1, 1, 1]))))
        }
        _ => true,
    };
    if !job.steps.iter().all(is_alone) {
        return run();
    }
    let (execution, file) = process::with_stdout_in_file(run);
    let mut bytes = Vec::new();
    let read = file.and_then(|mut it| {
        it.rewind()
            .and_then(|()| it.take(MOST_BYTES).read_to_end(&mut bytes))
            .ok()
    });
    let printed = read.map(|_| String::from_utf8_lossy(&bytes).into());
    execution.map(|it| Execution { printed, ..it })
}
