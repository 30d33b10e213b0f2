//! `imgdiff`: the stage `compare` of a test that writes its result as an image.

use clap::Parser;
use pipeline::{Distance, Extent, ImageComparison};
use process::Output;
use script::Call;
use verdict::End;
use verdict::attribution::Values;

use super::{Abort, Tools};
use crate::imgdiff::{Arguments, Incomparable, marked};
use crate::observation::digest;
use crate::offloader::with_double_dash;

pub(super) fn is_imgdiff(argv: &[String]) -> bool {
    argv.first().is_some_and(|program| program == "imgdiff")
}

/// What `imgdiff` last refused. It counts unless `not` or `||` absorbs the failure.
pub(super) struct WrongImage {
    name: String,
    fault: String,
    /// There is none of two images of different sizes.
    comparison: Option<ImageComparison>,
}

impl Tools<'_> {
    pub(super) fn compare_images(&mut self, call: &Call<'_>) -> Result<Output, Abort> {
        self.imgdiff(call).map_err(|why| {
            let message = format!("{}: imgdiff: {why}", self.context.place(call.line));
            self.outcome.end = End::Unresolved(self.workspace.shorten(&message));
            Abort
        })
    }

    /// The error is for a fault of the test, such as an image that is missing.
    fn imgdiff(&mut self, call: &Call<'_>) -> Result<Output, String> {
        let words = call.argv.iter().map(|word| with_double_dash(word));
        let mut arguments = Arguments::try_parse_from(words).map_err(|why| why.to_string())?;
        // The offload suite's tests give the two images in the other order.
        if self.written_image == Some(call.path(&arguments.expected)) {
            std::mem::swap(&mut arguments.expected, &mut arguments.actual);
        }
        let (fault, comparison) = match arguments.compare(|file| Ok(call.read(file)?.into())) {
            Ok(comparison) => (comparison.fault(), Some(comparison)),
            Err(Incomparable::Sizes(why)) => (Some(why), None),
            Err(Incomparable::Unreadable(why)) => return Err(why),
        };
        if let Some((file, comparison)) = arguments.output.as_ref().zip(comparison.as_ref()) {
            let written = marked(comparison).and_then(|png| std::fs::write(call.path(file), png));
            written.map_err(|why| format!("cannot write {file}: {why}"))?;
        }
        let Some(fault) = fault else {
            return Ok(Output::new(0, [], []));
        };
        let said = format!("{fault}\n");
        let stem = std::path::Path::new(&arguments.actual).file_stem();
        self.wrong_image = Some(WrongImage {
            name: stem.unwrap_or_default().to_string_lossy().into(),
            fault,
            comparison,
        });
        Ok(match call.merged {
            true => Output::new(1, said, []),
            false => Output::new(1, [], said),
        })
    }

    /// Holds the image that `imgdiff` refused against the execution that drew it.
    pub(super) fn blame_image(&mut self) {
        let (Some(wrong), Some(executed)) = (self.wrong_image.take(), self.executions.last_mut())
        else {
            return;
        };
        executed.values = Values::Wrong {
            digest: digest(&wrong.fault),
            distance: Distance::Unmeasured,
            is_tied: false,
        };
        let (retain, comparison) = (&self.context.settings.retain, wrong.comparison.as_ref());
        let for_report = comparison.filter(|_| retain.differences);
        (executed.differences).extend(for_report.and_then(|it| it.difference(&wrong.name)));
        let whole = comparison.filter(|_| retain.artifacts);
        let whole = whole.and_then(|it| it.picture(Extent::Whole));
        executed.pictures.extend(whole.map(|it| (wrong.name, it)));
    }
}
