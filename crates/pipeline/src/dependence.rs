//! `Affects`: a buffer on whose contents another's must depend. It shows that the operation under
//! test is still in the module, and was not folded away or left out of the source.

use crate::Pipeline;
use crate::device::{Contents, DeviceError, Execution, Options};
use crate::finding::FindingKind;
use crate::job::{Job, ResourceId};

#[derive(Clone, Debug)]
pub(crate) struct Dependence {
    pub(crate) line: usize,
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) resources: Vec<ResourceId>,
    /// The output's final contents, as indices into [`Execution::reads`].
    pub(crate) reads: Vec<usize>,
}

/// Each gives an input other contents. The first keeps its values, and so stays within the range
/// for which the operation is defined. The others are for results that ignore their order.
const CHANGES: [fn(&mut [u8]); 3] = [
    |bytes| bytes.rotate_left(bytes.len() / 16 * 8),
    |bytes| bytes.iter_mut().for_each(|byte| *byte = !*byte),
    |bytes| bytes.fill(0),
];

/// A changed input may break these rules elsewhere in the program. That must not hide the output.
const HARMLESS: [FindingKind; 5] = [
    FindingKind::DataRace,
    FindingKind::NonUniformIndex,
    FindingKind::OutOfBounds,
    FindingKind::UndefinedOperation,
    FindingKind::UndefinedValue,
];

/// What came of changing the input of one `Affects`.
#[derive(Debug)]
pub enum Influence {
    Shown,
    /// Every changed job ran to its end, and the output stayed the same. The message says so.
    Absent(String),
    /// No change had an effect, but one was not executed to its end. That proves nothing.
    Unknown {
        message: String,
        cause: DeviceError,
    },
}

impl Pipeline {
    pub fn has_dependences(&self) -> bool {
        !self.dependences.is_empty()
    }

    /// The influence of each input that has `Affects`. `first` is what came of `job`, and `execute`
    /// runs a changed job.
    pub fn influences(
        &self,
        job: &Job,
        first: &Execution,
        options: &Options,
        execute: impl Fn(&Job, &Options) -> Result<Execution, DeviceError>,
    ) -> Vec<Influence> {
        let influence = |dependence: &Dependence| {
            let (mut error, mut options) = (None, options.clone());
            options.allow.extend(HARMLESS.map(Into::into));
            for change in CHANGES {
                let mut changed = job.clone();
                for id in &dependence.resources {
                    change(&mut changed.resources[id.0].bytes);
                }
                match execute(&changed, &options) {
                    Ok(again) if dependence.differs(first, &again) => return Influence::Shown,
                    Ok(_) => {}
                    Err(cause) => error = Some(cause),
                }
            }
            let Dependence { input, output, .. } = dependence;
            let place = format!("{}:{}", self.file, dependence.line);
            match error {
                None => Influence::Absent(format!(
                    "{place}: buffer {output} does not depend on buffer {input}: the operation \
                     under test has vanished"
                )),
                Some(cause) => Influence::Unknown {
                    message: format!(
                        "{place}: cannot tell whether buffer {output} depends on buffer {input}: \
                         with other values in {input}, {cause}"
                    ),
                    cause,
                },
            }
        };
        self.dependences.iter().map(influence).collect()
    }
}

impl Dependence {
    /// A byte that becomes undefined has changed too.
    fn differs(&self, one: &Execution, other: &Execution) -> bool {
        fn state(contents: &Contents) -> (&[u8], Vec<&std::ops::Range<usize>>) {
            let undefined = contents.undefined.iter().map(|run| &run.bytes);
            (&contents.bytes, undefined.collect())
        }
        let differs =
            |&read: &usize| one.reads.get(read).map(state) != other.reads.get(read).map(state);
        self.reads.iter().any(differs)
    }
}
