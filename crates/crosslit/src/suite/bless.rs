//! `crosslit bless`.

use std::fmt::{self, Write};
use std::process::ExitCode;

use bless::{BlessError, BlessOptions, Blessing, Change, LineChange};
use events::Status;
use report::{Detail, Terminal, counted, printable};

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;
use crate::files;

/// More goldens than this are summed up, and not listed.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Bless {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Record each new failure as expected, for this reason
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: Option<String>,
    /// Where the fault is tracked
    #[arg(long, value_name = "URL", requires = "reason")]
    link: Option<String>,
    /// Fill in `Expect` where two independent compilers agree on the reference device
    #[arg(long)]
    expect: bool,
    /// Show the changes, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// List every golden, however many change
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

fn reason(text: &str) -> Result<String, &'static str> {
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    text.map(String::from).ok_or("say why the tests fail")
}

impl Bless {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let run = self.evaluation.options(&self.selection)?;
        let plan = (self.selection).plan(&self.evaluation.devices.machine()?, Vec::new())?;
        if !self.evaluation.no_validate {
            plan.check_validators()?;
        }
        let options = BlessOptions {
            reason: self.reason.clone(),
            link: self.link.clone(),
            expect: self.expect,
        };
        let selection = self.selection.selection(Vec::new());
        let mut progress = Terminal::new(Detail::Progress);
        let blessing = match bless::bless(plan, &selection, &run, &options, &mut progress) {
            Err(error @ BlessError::Interrupted) => {
                crate::complain(&error.into());
                return Ok(ExitCode::from(Status::Interrupted as u8));
            }
            blessing => blessing?,
        };
        if !self.dry_run {
            blessing.write()?;
        }
        files::print(&printable(&self.describe(&blessing)?))?;
        Ok(ExitCode::from(u8::from(!blessing.refusals.is_empty())))
    }

    fn describe(&self, blessing: &Blessing) -> Result<String, fmt::Error> {
        let mut text = String::new();
        let is_written = |change: &&Change| change.is_golden() && change.new.is_some();
        let goldens = Vec::from_iter(blessing.changes.iter().filter(is_written));
        let is_brief = goldens.len() > LISTED && !self.verbose;
        let changes = blessing.changes.iter();
        for change in changes.filter(|change| !(is_brief && is_written(change))) {
            let verb = match (&change.old, &change.new) {
                (None, _) => "new",
                (_, None) => "removed",
                _ => "changed",
            };
            writeln!(text, "{verb}: {}", change.shown().display())?;
            for note in &change.notes {
                writeln!(text, "  {note}")?;
            }
            if self.dry_run && change.new.is_some() {
                text += &change.diff().replace("\r\n", "\n");
            }
        }
        if goldens.len() > LISTED {
            sum_up(&goldens, &blessing.digest(), &mut text)?;
        }
        for refusal in &blessing.refusals {
            writeln!(text, "not accepted: {refusal}")?;
        }
        let tense = if self.dry_run {
            "would change"
        } else {
            "changed"
        };
        write!(text, "{} {tense}", counted(blessing.changes.len(), "file"))?;
        match blessing.refusals.len() {
            0 => writeln!(text, ".")?,
            count => writeln!(text, "; {count} not accepted.")?,
        }
        Ok(text)
    }
}

fn sum_up(goldens: &[&Change], digest: &[LineChange<'_>], text: &mut String) -> fmt::Result {
    let changed = goldens.iter().filter(|it| it.old.is_some()).count();
    if changed < goldens.len() {
        writeln!(text, "new: {}", counted(goldens.len() - changed, "golden"))?;
    }
    if changed > 0 {
        writeln!(
            text,
            "changed: {}, by lines such as these",
            counted(changed, "golden")
        )?;
    }
    for LineChange {
        line,
        forms,
        goldens,
    } in digest
    {
        write!(text, "{:>7}  {line}", goldens.len())?;
        if *forms > 1 {
            write!(text, "  (one of {forms} forms)")?;
        }
        writeln!(text, "\n{:11}in {}", "", goldens[0].display())?;
    }
    Ok(())
}
