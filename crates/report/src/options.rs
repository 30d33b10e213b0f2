//! The options that choose reports, which are the same in every command that has results.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use events::{Event, Reporter, Summary};

use crate::file::{Format, ReportFile};
use crate::github::Annotations;
use crate::html::Html;
use crate::json::Json;
use crate::junit::Junit;
use crate::markdown::Markdown;

const NOTHING_PLANNED: Event<'_> = Event::Started {
    results: 0,
    jobs: 1,
    shard: None,
};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a page that shows every result, and needs no other file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a summary in Markdown, as for $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Print failures as annotations for GitHub Actions
    #[arg(long)]
    pub github_annotations: bool,
}

impl Reports {
    /// The files that will be written.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.json, &self.junit, &self.html, &self.markdown]
            .into_iter()
            .flatten()
    }

    /// Whether some report shows failures' exhibits and coverage, or keeps them for one that will.
    pub fn are_illustrated(&self) -> bool {
        self.json.is_some() || self.html.is_some()
    }

    /// Fails if a report would replace one of `inputs`, another report, or what is plainly no report.
    /// `--html *.test` names a test that is not among the inputs.
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> io::Result<()> {
        let checked = files::check_outputs(self.files(), inputs);
        checked.map_err(|clash| io::Error::new(io::ErrorKind::InvalidInput, clash))?;
        self.files().try_for_each(|file| check_replaceable(file))
    }

    /// Does a command's `work`. An earlier run's results must not pass for those of one that did
    /// not get to its first test, so from now on each file says that it has not finished, or why.
    pub fn guard<T, E: Display + From<io::Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.files_where(Path::is_file).event(NOTHING_PLANNED)?;
        work().inspect_err(|error| self.record_error(error))
    }

    /// Makes each file that of a run which ended with `error` before any result.
    pub fn record_error(&self, error: &impl Display) {
        let summary = Summary {
            errors: vec![format!("{error:#}")],
            ..Summary::default()
        };
        // The error itself matters more than that it could not be recorded.
        let mut files = self.to_files();
        _ = files.event(NOTHING_PLANNED);
        _ = files.event(Event::Finished(&summary));
    }

    /// A reporter for each file. None is touched before the run starts.
    pub fn to_files(&self) -> Vec<Box<dyn Reporter>> {
        self.files_where(|_| true)
    }

    fn files_where(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Box<dyn Reporter>> {
        fn file(path: &Path, format: impl Format + 'static) -> Box<dyn Reporter> {
            Box::new(ReportFile::new(path, format))
        }
        let [json, junit, html, markdown] = [&self.json, &self.junit, &self.html, &self.markdown]
            .map(|path| path.as_deref().filter(|path| is_wanted(path)));
        let all = [
            json.map(|path| file(path, Json::default())),
            junit.map(|path| file(path, Junit::default())),
            html.map(|path| file(path, Html::default())),
            markdown.map(|path| file(path, Markdown::default())),
        ];
        all.into_iter().flatten().collect()
    }

    /// All the reporters of a run: `files`, and `screen`, which shows the run to the user.
    pub fn together<'a>(
        &self,
        files: impl Reporter + 'a,
        screen: impl Reporter + 'a,
    ) -> Vec<Box<dyn Reporter + 'a>> {
        // The files come first: a result that has been shown is on the disk.
        let mut all: Vec<Box<dyn Reporter + 'a>> = vec![Box::new(files), Box::new(screen)];
        if self.github_annotations {
            all.push(Box::new(Annotations::new()));
        }
        all
    }

    pub fn with_screen<'a>(&self, screen: impl Reporter + 'a) -> Vec<Box<dyn Reporter + 'a>> {
        self.together(self.to_files(), screen)
    }
}

/// Fails if a file is there, and is plainly no report.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    if may_be_replaced(path) {
        return Ok(());
    }
    let why = format!(
        "a report would replace {}, which is no report; name another file, or remove it first",
        path.display()
    );
    Err(io::Error::new(io::ErrorKind::InvalidInput, why))
}

/// Whether a file is missing or empty, starts as one of our reports does, or is named as a report is
/// and has no RUN line.
fn may_be_replaced(path: &Path) -> bool {
    const STARTS: [&str; 4] = ["{", "<?xml ", "<!doctype html>", "## crosslit"];
    const EXTENSIONS: [&str; 5] = ["json", "xml", "html", "htm", "md"];
    let mut start = Vec::new();
    // A pipe or a device must not be read.
    if !path.is_file()
        || File::open(path)
            .and_then(|file| file.take(64 << 10).read_to_end(&mut start))
            .is_err()
    {
        return true;
    }
    let start = String::from_utf8_lossy(&start);
    let is_named_so = path.extension().is_none_or(|it| {
        EXTENSIONS
            .iter()
            .any(|known| it.eq_ignore_ascii_case(known))
    });
    start.is_empty()
        || STARTS.iter().any(|known| start.starts_with(known))
        || is_named_so && !start.contains("RUN:") && !start.contains("--- source.")
}
