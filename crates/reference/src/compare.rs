//! Executes a job with every shortcut and with none, and checks that the same comes of both.

use std::sync::Arc;

use pipeline::device::{Contents, DeviceError, Execution, Options, Shortcuts};
use pipeline::job::Job;

use crate::job;

type Ending = Result<Execution, DeviceError>;

pub(crate) fn execute(job: &Job, options: &Options) -> Ending {
    let plain = Options {
        shortcuts: Shortcuts::None,
        trace_to: Arc::default(),
        dump_ir: false,
        ..options.clone()
    };
    let quick = Options {
        shortcuts: Shortcuts::All,
        ..options.clone()
    };
    let endings = [job::execute(job, &plain), job::execute(job, &quick)];
    let difference = match &endings {
        [
            Err(stop @ (DeviceError::TimedOut | DeviceError::Cancelled)),
            _,
        ]
        | [
            _,
            Err(stop @ (DeviceError::TimedOut | DeviceError::Cancelled)),
        ] => {
            return Err(stop.clone());
        }
        [Ok(plain), Ok(quick)] => difference(plain, quick),
        _ => {
            let [plain, quick] = endings.each_ref().map(summary);
            (plain != quick).then(|| format!("without them, {plain}\nwith them, {quick}"))
        }
    };
    let [_, quick] = endings;
    difference.map_or(quick, |difference| {
        Err(DeviceError::Unresolved(format!(
            "the reference device's shortcuts change the result, which is a fault of crosslit: {difference}"
        )))
    })
}

fn summary(ending: &Ending) -> String {
    match ending {
        Ok(_) => "the job runs to its end".into(),
        Err(error) => format!("{error:?}"),
    }
}

fn difference(plain: &Execution, quick: &Execution) -> Option<String> {
    let runs = |contents: &Contents| {
        let runs = contents.undefined.iter();
        Vec::from_iter(runs.map(|run| (run.bytes.clone(), Arc::clone(&run.origin))))
    };
    for (number, (plain, quick)) in (1..).zip(plain.reads.iter().zip(&quick.reads)) {
        let mut bytes = plain.bytes.iter().zip(&quick.bytes);
        if let Some(offset) = bytes.position(|(plain, quick)| plain != quick) {
            return Some(format!("byte {offset} of read {number} differs"));
        } else if runs(plain) != runs(quick) {
            return Some(format!("the undefined parts of read {number} differ"));
        }
    }
    (plain.executed != quick.executed
        || plain.groups_wait != quick.groups_wait
        || plain.printed != quick.printed)
        .then(|| "the records of what ran differ".into())
}
