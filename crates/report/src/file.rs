//! A report's file, which is a whole document at every moment of a run.
//!
//! It has a head, a body that grows, and a tail. A run that is killed, or that fills the disk, leaves
//! a file that parses and says that the run has not finished.

use std::io;
use std::path::{Path, PathBuf};

use events::{Event, Reporter, Shard, Summary, TestResult};
use files::Growing;

/// The text of a kind of report.
pub(crate) trait Format: Send {
    fn start(&mut self, planned: usize, shard: Option<&Shard>) -> io::Result<String>;

    /// What a result adds to the body.
    fn result(&mut self, result: &TestResult) -> io::Result<String>;

    /// The tail for as long as the run goes on. It must say that the run has not finished.
    fn unfinished(&self) -> &str;

    fn finish(&mut self, summary: &Summary) -> io::Result<String>;

    /// A text of the same length to put in place of the head, if the head holds totals.
    fn head(&self) -> Option<String> {
        None
    }
}

pub(crate) struct ReportFile<F> {
    path: PathBuf,
    format: F,
    file: Option<Growing>,
}

impl<F: Format> ReportFile<F> {
    /// The file is created when the run starts.
    pub(crate) fn new(path: &Path, format: F) -> Self {
        Self {
            path: path.into(),
            format,
            file: None,
        }
    }

    fn write(&mut self, event: Event<'_>) -> io::Result<()> {
        let is_last = matches!(event, Event::Finished(_));
        let text = match event {
            Event::Started { results, shard, .. } => {
                let head = self.format.start(results, shard)?;
                let tail = self.format.unfinished();
                self.file = Some(Growing::create(
                    &self.path,
                    head.as_bytes(),
                    tail.as_bytes(),
                )?);
                return Ok(());
            }
            Event::Result(result) => self.format.result(result)?,
            Event::Finished(summary) => self.format.finish(summary)?,
        };
        let Some(file) = self.file.as_mut().filter(|_| is_last || !text.is_empty()) else {
            return Ok(());
        };
        let tail = if is_last {
            ""
        } else {
            self.format.unfinished()
        };
        file.append(text.as_bytes(), tail.as_bytes())?;
        if let Some(head) = self.format.head() {
            file.rewrite_head(head.as_bytes())?;
        }
        self.file
            .take_if(|_| is_last)
            .map_or(Ok(()), Growing::finish)
    }
}

impl<F: Format> Reporter for ReportFile<F> {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        self.write(event).map_err(|error| {
            let message = format!("cannot write {}: {error}", self.path.display());
            io::Error::new(error.kind(), message)
        })
    }
}
