//! What is shown after the last test.

use std::path::{Component, Path, PathBuf};

use verdict::Verdict;

use super::{Code, Row};
use crate::arguments::Display;

/// The width of the histogram's bars.
const BAR: usize = 40;

/// `rows` are sorted by name.
pub(crate) fn summary(rows: &[Row<'_>], seconds: f64, display: &Display) -> String {
    let codes = [
        (Code::Excluded, "Excluded", display.show_excluded),
        (Code::Skipped, "Skipped", display.show_skipped),
        (
            Code::Ran(Verdict::Unsupported),
            "Unsupported",
            display.show_unsupported,
        ),
        (Code::Ran(Verdict::Pass), "Passed", display.show_pass),
        (
            Code::Ran(Verdict::FlakyPass),
            "Passed With Retry",
            display.show_flakypass,
        ),
        (
            Code::Ran(Verdict::XFail),
            "Expectedly Failed",
            display.show_xfail,
        ),
        (Code::Ran(Verdict::Unresolved), "Unresolved", true),
        (Code::Ran(Verdict::Timeout), "Timed Out", true),
        (Code::Ran(Verdict::Fail), "Failed", true),
        (Code::Ran(Verdict::XPass), "Unexpectedly Passed", true),
    ];
    let mut text = if display.time_tests {
        histogram(rows)
    } else {
        String::new()
    };
    let mut counts = Vec::new();
    for (code, label, listed) in codes {
        let group: Vec<_> = rows.iter().filter(|row| row.code == code).collect();
        if listed && !group.is_empty() {
            let name = |row: &&Row<'_>| match display.relative_paths {
                true => format!("  {}\n", from_here(&row.test.source()).display()),
                false => format!("  {}\n", row.test.name),
            };
            let names: String = group.iter().map(name).collect();
            text += &format!("{:*<20}\n{label} Tests ({}):\n{names}\n", "", group.len());
        }
        if !group.is_empty() && (code.is_failure() || !display.terse_summary) {
            counts.push((label, group.len()));
        }
    }
    if !display.terse_summary {
        text += &format!("\nTesting Time: {seconds:.2}s\n");
    }
    text += &format!("\nTotal Discovered Tests: {}\n", rows.len());
    let width = counts
        .iter()
        .map(|(label, _)| label.len())
        .max()
        .unwrap_or(0);
    let digits = counts
        .iter()
        .map(|(_, count)| count.to_string().len())
        .max()
        .unwrap_or(0);
    for (label, count) in counts {
        let share = 100.0 * count as f64 / rows.len() as f64;
        text += &format!("  {label:width$}: {count:digits$} ({share:.2}%)\n");
    }
    text
}

fn from_here(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let shared = here.iter().zip(path).take_while(|(a, b)| a == b).count();
    let up = here.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// `--time-tests`: the 20 slowest tests, and how many took how long.
fn histogram(rows: &[Row<'_>]) -> String {
    let mut timed: Vec<_> = rows.iter().filter(|row| row.seconds() > 0.0).collect();
    timed.sort_by(|a, b| b.seconds().total_cmp(&a.seconds()));
    let Some(longest) = timed.first().map(|row| row.seconds()) else {
        return String::new();
    };
    let rule = "-".repeat(BAR + 34);
    let mut text = format!("Slowest Tests:\n{rule}\n");
    for row in timed.iter().take(20) {
        text += &format!("{:.2}s: {}\n", row.seconds(), row.test.name);
    }

    // The largest round step that gives more than ten bins.
    let magnitude = longest.log10().ceil();
    let steps = [10.0, 5.0, 2.0, 1.0].map(|step| step * 10f64.powf(magnitude - 2.0));
    let step = steps
        .into_iter()
        .find(|step| longest / step > 10.0)
        .unwrap_or(steps[3]);
    let mut bins = vec![0; (longest / step).ceil() as usize];
    for row in &timed {
        let bin = ((row.seconds() / step) as usize).min(bins.len() - 1);
        bins[bin] += 1;
    }
    let (total, decimals) = (timed.len(), (3.0 - magnitude).max(0.0) as usize);
    let width = format!("{:.decimals$}", longest + step).len();
    let digits = total.to_string().len();
    let (range, count) = (2 * width + 3, 2 * digits + 1);
    text += &format!("\nTests Times:\n{rule}\n");
    text += &format!(
        "[{:^range$}] :: [{:^BAR$}] :: [{:^count$}]\n{rule}\n",
        "Range", "Percentage", "Count"
    );
    for (bin, count) in bins.iter().enumerate().rev() {
        let [from, to] =
            [bin, bin + 1].map(|edge| format!("{:width$.decimals$}s", edge as f64 * step));
        let bar = "*".repeat(BAR * count / total);
        text += &format!("[{from},{to}) :: [{bar:BAR$}] :: [{count:digits$}/{total}]\n");
    }
    text + &rule + "\n"
}
