//! lit's own directives: those that lit passes over, and those that it joins or runs by surprise.

use std::collections::BTreeSet;

use slips::{Colon, Comment, comments, is_prose, is_word_character};

use crate::finding::{Findings, Kind};

const RUN: &str = "RUN:";
/// Labels with which people put a command aside.
const ASIDE: [&str; 6] = ["COM", "DISABLED", "FIXME", "SKIP", "TODO", "XXX"];

/// Whether a file has a RUN line, or a misspelling of one.
pub(crate) fn is_or_was_test(text: &str) -> bool {
    let was_run = |it: Comment<'_>| after_misspelt_run(&it).is_some_and(names_test_files);
    testfile::has_run_line(text) || text.contains("%s") && comments(text).any(was_run)
}

pub(crate) fn lint(text: &str, findings: &mut Findings) {
    let run_lines: Vec<_> = (text.lines().zip(1..))
        .take_while(|(text, _)| !text.trim_end().ends_with(" END."))
        .filter_map(|(text, line)| Some((line, text.split_once(RUN)?.1.trim())))
        .collect();
    let runs = |line| run_lines.binary_search_by_key(&line, |it| it.0).is_ok();
    let mut continued = None;
    for comment in comments(text) {
        let Comment { line, word, .. } = comment;
        if runs(line) {
            let is_aside = ASIDE.contains(&word) && comment.rest.starts_with(RUN);
            if is_aside
                || word.len() > 3 && word.ends_with("RUN") && comment.colon == Colon::Attached
            {
                let message =
                    format!("lit obeys `RUN:` anywhere in a line, so `{word}` disables nothing");
                findings.add(line, Kind::StillRuns, message);
            }
        } else if continued == Some(line) {
            continued = comment.text.ends_with('\\').then_some(line + 1);
        } else if is_disabled(&comment, runs(line - 1) || runs(line + 1)) {
            let message = "this command is not run: only `RUN:` starts one";
            findings.add(line, Kind::DisabledRun, message);
            continued = comment.text.ends_with('\\').then_some(line + 1);
        }
    }
    lint_continuations(&run_lines, findings);
}

fn is_disabled(comment: &Comment<'_>, is_beside_a_run_line: bool) -> bool {
    if let Some(command) = after_misspelt_run(comment) {
        let is_shouted = comment.word.starts_with("RUN") && comment.colon != Colon::Missing;
        return is_shouted && comment.marked && !is_prose(command)
            || is_command(command)
            || is_beside_a_run_line
                && comment.marked
                && comment.word == "RUN"
                && !is_prose(command);
    }
    match comment.colon {
        _ if !comment.marked => false,
        Colon::Attached if ASIDE.contains(&comment.word) => is_command(comment.rest),
        Colon::Attached => false,
        _ => is_beside_a_run_line && is_command(comment.text),
    }
}

/// What follows `RUNx:`, `R/U/N:`, `RNU:`, `run :` and the like.
fn after_misspelt_run<'a>(comment: &Comment<'a>) -> Option<&'a str> {
    let is_run = |label: &str| {
        let mut letters = label.to_ascii_uppercase().into_bytes();
        letters.retain(u8::is_ascii_alphabetic);
        let is_near = |word: &str| strsim::osa_distance(word, "RUN") <= 1;
        letters.len() <= 4 && str::from_utf8(&letters).is_ok_and(is_near)
    };
    let word = comment.word;
    let spelt_out = || {
        let (label, command) = comment.text.split_once(':')?;
        (label.len() <= 6 && label.starts_with(['R', 'r']) && is_run(label)).then_some(command)
    };
    let has_colon = comment.colon != Colon::Missing;
    match word == "RUN" || has_colon && (word.starts_with("RUN") || word.contains("-RUN-")) {
        true => Some(comment.rest).filter(|_| !word.starts_with("RUNTIME")),
        false => spelt_out().map(str::trim_start),
    }
}

/// Whether some text has `%s`, `%S` or `%t` as a word, or at the start of a path.
fn names_test_files(text: &str) -> bool {
    text.split([' ', '<', '>', '=']).any(|word| {
        let mut rests = ["%s", "%S", "%t"]
            .into_iter()
            .filter_map(|it| word.strip_prefix(it));
        rests.any(|rest| !rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == ','))
    })
}

fn is_command(text: &str) -> bool {
    let starts_well = |c: char| c.is_ascii_lowercase() || "%|".contains(c);
    let is_sentence = text.split_whitespace().take(3).any(is_prose);
    (text.starts_with(starts_well) || text.starts_with("FileCheck"))
        && names_test_files(text)
        && !text.contains(" = ")
        && !is_sentence
}

/// A backslash joins a RUN line to the next one, however far away that is.
fn lint_continuations(run_lines: &[(usize, &str)], findings: &mut Findings) {
    fn first_word(text: &str) -> &str {
        text.split_whitespace().next().unwrap_or_default()
    }
    let mut programs = BTreeSet::new();
    let mut starts = true;
    for (index, &(line, text)) in run_lines.iter().enumerate() {
        programs.extend(starts.then(|| first_word(text)));
        starts = !text.ends_with('\\');
        let Some(text) = text.strip_suffix('\\').map(str::trim_end) else {
            continue;
        };
        let Some(&(next_line, next)) = run_lines.get(index + 1) else {
            let message = "this RUN line ends with `\\`, but no RUN line follows";
            return findings.add(line, Kind::DanglingRun, message);
        };
        let last_stage = text.rsplit('|').next().unwrap_or(text);
        let is_complete = first_word(last_stage) == "FileCheck" && names_test_files(last_stage);
        let word = first_word(next);
        let is_program =
            word.starts_with(char::is_alphabetic) && word.chars().all(is_word_character);
        let starts_anew = programs.contains(word) || is_program && names_test_files(next);
        if starts_anew && !text.ends_with(['|', '&', ';']) && (is_complete || next_line > line + 1)
        {
            let message = format!(
                "this RUN line ends with `\\`, so the command on line {next_line} becomes its arguments"
            );
            findings.add(line, Kind::DanglingRun, message);
        }
    }
}
