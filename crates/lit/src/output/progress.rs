//! What is shown while tests run.

use std::io::{self, IsTerminal};

use events::{Event, Reporter, TestResult};
use indicatif::{ProgressBar, ProgressDrawTarget};

use super::{output_of, print};
use crate::arguments::{Display, Which};

const STARS: &str = "********************";

/// The bar that needs no terminal.
const RULER: &str = " 0.. 10.. 20.. 30.. 40.. 50.. 60.. 70.. 80.. 90.. ";

pub(crate) struct Progress<'a> {
    display: &'a Display,
    discovered: usize,
    planned: usize,
    finished: usize,
    bar: Option<ProgressBar>,
    /// How much of [`RULER`] is on the current line, if it has been started.
    ruled: Option<usize>,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(display: &'a Display, discovered: usize) -> Self {
        Self {
            display,
            discovered,
            planned: 0,
            finished: 0,
            bar: None,
            ruled: None,
        }
    }

    fn start(&mut self, results: usize, jobs: usize) -> io::Result<()> {
        self.planned = results;
        if self.display.print_result_after == Which::Off && !self.display.progress_bar {
            return Ok(());
        }
        let of = if results == self.discovered {
            String::new()
        } else {
            format!(" of {}", self.discovered)
        };
        print(&format!(
            "-- Testing: {results}{of} tests, {jobs} workers --\n"
        ))?;
        if self.display.progress_bar && io::stdout().is_terminal() {
            let length = Some(results as u64);
            self.bar = Some(ProgressBar::with_draw_target(
                length,
                ProgressDrawTarget::stdout(),
            ));
        }
        self.advance()
    }

    fn result(&mut self, result: &TestResult) -> io::Result<()> {
        self.finished += 1;
        let failed = result.verdict.is_unexpected();
        if self.display.print_result_after.includes(failed) {
            let TestResult {
                verdict,
                id,
                attempts,
                ..
            } = result;
            let attempts = if *attempts > 1 {
                format!(", {attempts} attempts")
            } else {
                String::new()
            };
            let mut text = self.end_ruler().to_owned();
            text += &format!(
                "{verdict}: {id} ({} of {}{attempts})\n",
                self.finished, self.planned
            );
            if self.display.test_output.includes(failed) {
                if failed {
                    text += &format!("{STARS} TEST '{id}' FAILED {STARS}\n");
                }
                text += &format!("{}\n{STARS}\n", output_of(result));
            }
            match &self.bar {
                Some(bar) => bar.suspend(|| print(&text))?,
                None => print(&text)?,
            }
        }
        self.advance()
    }

    fn advance(&mut self) -> io::Result<()> {
        let reached = RULER.len() * self.finished / self.planned.max(1);
        match &self.bar {
            Some(bar) => bar.set_position(self.finished as u64),
            None if self.display.progress_bar => match self.ruled.replace(reached) {
                None => print(&format!("Testing: {}", &RULER[..reached]))?,
                Some(drawn) if drawn < reached => print(&RULER[drawn..reached])?,
                Some(_) => {}
            },
            None => {}
        }
        Ok(())
    }

    fn end_ruler(&mut self) -> &'static str {
        self.ruled.take().map_or("", |_| "\n")
    }
}

impl Reporter for Progress<'_> {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Started { results, jobs, .. } => self.start(results, jobs),
            Event::Result(result) => self.result(result),
            Event::Finished(_) => {
                self.bar.iter().for_each(ProgressBar::finish_and_clear);
                print(self.end_ruler())
            }
        }
    }
}
