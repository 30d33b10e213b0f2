//! Comments that were meant as check lines, and that FileCheck passes over.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::comments::{Colon, Comment, comments, is_pattern, is_prose, starts_as_prose};
use crate::keywords::KEYWORDS;
use crate::spelling::{MOST_SLIPS, intended};
use crate::{Slip, SlipKind};

const SUFFIXES: [&str; 7] = ["", "-NEXT", "-SAME", "-NOT", "-DAG", "-LABEL", "-EMPTY"];

/// Labels that start a remark, whatever follows them.
const REMARKS: [&str; 8] = [
    "BUG", "COM", "COMMENT", "FIXME", "NOTE", "TODO", "WARNING", "XXX",
];

/// Which of a file's check lines are read.
#[derive(Default)]
pub struct Enabled {
    pub prefixes: BTreeSet<String>,
    /// The lines that some FileCheck takes for checks.
    pub lines: BTreeSet<usize>,
    /// Other words that the test's commands hold, for a tool that may take them as prefixes.
    pub mentioned: BTreeSet<String>,
    /// Whether some command may enable prefixes that we cannot see.
    pub is_open: bool,
    /// Who would enable a prefix, as in "no RUN line".
    pub nobody: &'static str,
}

impl Enabled {
    /// Records one FileCheck's reading of `text`, and gives how many check lines it finds.
    pub fn add(&mut self, text: &str, options: &filecheck::Options) -> usize {
        let directives = filecheck::directives(text.as_bytes(), options);
        self.lines.extend(directives.iter().map(|it| it.line));
        match &options.check_prefixes[..] {
            [] => self.prefixes.extend(["CHECK".to_owned()]),
            prefixes => self.prefixes.extend(prefixes.iter().cloned()),
        }
        directives.len()
    }

    /// The directive that a word is a slip for.
    fn intended(&self, word: &str) -> Option<String> {
        // Most words are plainly none, and are spared the spelling out of every directive.
        let shares_letters = |prefix: &&String| {
            let has = |c: &char| word.chars().any(|own| own.eq_ignore_ascii_case(c));
            prefix
                .chars()
                .filter(|c| c.is_ascii_alphabetic() && !has(c))
                .count()
                <= MOST_SLIPS
        };
        let count = word.rsplit(|c: char| !c.is_ascii_digit()).next();
        let count = format!("-COUNT-{}", count.unwrap_or_default());
        let suffixes = || SUFFIXES.into_iter().chain([count.as_str()]);
        let directives = (self.prefixes.iter().filter(shares_letters))
            .flat_map(|prefix| suffixes().map(move |suffix| format!("{prefix}{suffix}")));
        intended(word, directives).filter(|directive| directive != word)
    }

    fn is_beside_a_check(&self, line: usize) -> bool {
        let mut near = self.lines.range(line.saturating_sub(2)..=line + 2);
        near.next().is_some()
    }
}

/// The comments of `text` that look like check lines, and are not among those that are `enabled`.
pub fn in_check_lines(text: &str, enabled: &Enabled) -> Vec<Slip> {
    let mut found = Vec::new();
    let mut add = |line, kind, message| {
        found.push(Slip {
            line,
            kind,
            message,
        })
    };
    let unread = |it: &Comment<'_>| !enabled.lines.contains(&it.line) && !it.word.is_empty();
    let is_lits = |it: &Comment<'_>| it.word == "RUN" || KEYWORDS.contains(&it.word);
    let comments = comments(text).filter(|it| unread(it) && !is_lits(it));
    let comments: Vec<_> = comments.collect();
    let suffixed = comments
        .iter()
        .filter(|it| it.colon == Colon::Attached && has_suffix(it));
    let suffixed: BTreeSet<_> = suffixed.map(|it| prefix_of(it.word)).collect();
    let mut slips = HashMap::new();
    let mut unused: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for comment in &comments {
        let (word, prefix) = (comment.word, prefix_of(comment.word));
        let mut misspelt = |problem: String| {
            let message = format!("`{word}` {problem}, so this line checks nothing");
            add(comment.line, SlipKind::Misspelt, message);
        };
        if enabled.prefixes.contains(prefix) {
            match comment.colon {
                Colon::Attached => unused.entry(prefix).or_default().push(comment.line),
                Colon::AfterSpace => misspelt("has a space before its colon".into()),
                Colon::Missing if lacks_colon(comment, enabled) => misspelt("has no colon".into()),
                Colon::Missing => {}
            }
            continue;
        }
        if enabled.mentioned.contains(prefix) {
            continue;
        } else if comment.colon == Colon::Missing {
            if comment.marked && is_run_together(word, enabled) && !is_prose(comment.rest) {
                misspelt("has no colon".into());
            }
            continue;
        }
        let slip = slips.entry(word).or_insert_with(|| enabled.intended(word));
        match slip {
            Some(directive) if is_meant_as_check(comment) => {
                misspelt(format!("is not `{directive}`"));
            }
            _ if enabled.is_open => {}
            _ if suffixed.contains(prefix) || has_unused_prefix(comment, enabled) => {
                unused.entry(prefix).or_default().push(comment.line);
            }
            _ => {}
        }
    }
    for (prefix, lines) in unused {
        let lost = match lines.len() {
            1 => "this line checks".to_owned(),
            count => format!("{count} lines check"),
        };
        let nobody = enabled.nobody;
        let message = format!("{nobody} enables the prefix `{prefix}`, so {lost} nothing");
        add(lines[0], SlipKind::UnusedPrefix, message);
    }
    found
}

/// A directive without its suffix, such as `-NEXT`.
pub fn prefix_of(word: &str) -> &str {
    let uncounted = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let named = || SUFFIXES[1..].iter().find_map(|it| word.strip_suffix(it));
    let prefix = uncounted.strip_suffix("-COUNT-").or_else(named);
    prefix.unwrap_or(word)
}

fn has_suffix(comment: &Comment<'_>) -> bool {
    prefix_of(comment.word) != comment.word
}

/// A prefix also starts sentences, as in "CHECK that" and "LLVM IR was made by".
fn lacks_colon(comment: &Comment<'_>, enabled: &Enabled) -> bool {
    let Comment { word, rest, .. } = *comment;
    let is_code = comment.text[word.len()..].starts_with(['(', '.', ',', '/', '\'']);
    let is_beside = enabled.is_beside_a_check(comment.line);
    if rest.is_empty() {
        word.ends_with("-EMPTY")
    } else if is_code || rest.starts_with('=') {
        false
    } else if is_pattern(rest) {
        true
    } else if starts_as_prose(rest) || rest.starts_with('(') {
        false
    } else if has_suffix(comment) || comment.marked && word.starts_with("CHECK") {
        is_beside || !is_prose(rest) || !rest.starts_with(char::is_lowercase)
    } else {
        is_beside && !is_prose(rest)
    }
}

/// Whether a word is a directive that has lost its colon and run into its pattern.
fn is_run_together(word: &str, enabled: &Enabled) -> bool {
    let rests = enabled.prefixes.iter().filter(|it| it.starts_with("CHECK"));
    let mut rests = rests.filter_map(|prefix| word.strip_prefix(prefix));
    rests.any(|rest| rest.len() > 4 && rest.contains(char::is_lowercase))
}

/// "Check: the loop is gone" is a remark, `check:` may be a label in the code, and `Check: { ... }`
/// is a pipeline's step.
fn is_meant_as_check(comment: &Comment<'_>) -> bool {
    let is_plain_word = comment.word[1..].chars().all(|c| c.is_ascii_lowercase());
    let is_pattern = !comment.rest.is_empty() && !is_prose(comment.rest);
    let is_step = comment.rest.starts_with('{') && !comment.rest.starts_with("{{");
    !is_plain_word || comment.marked && is_pattern && !is_step
}

fn has_unused_prefix(comment: &Comment<'_>, enabled: &Enabled) -> bool {
    let word = comment.word;
    let extends = |prefix: &String| {
        word.strip_prefix(prefix)
            .is_some_and(|it| it.starts_with('-'))
    };
    let is_label = !word.contains(|c: char| c.is_ascii_lowercase()) && !REMARKS.contains(&word);
    let is_label = is_label && word.starts_with(|c: char| c.is_ascii_uppercase());
    comment.marked && (word.contains("CHECK") || is_label && is_pattern(comment.rest))
        || is_label && (word.starts_with("CHECK") || enabled.prefixes.iter().any(extends))
}
