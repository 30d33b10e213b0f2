//! Writes out includes, conditions and macros, since no other pass can see through them.
//!
//! The compilers' own preprocessors are not used: a user's command has none, and each of the others
//! writes something different. A macro that a compiler defines is unknown here, and if that
//! matters, the judge refuses the result.

use rustc_hash::{FxHashMap, FxHashSet};
use testfile::Language;

use super::conditions;
use super::edit::Edit;
use super::tokens::{self, Class, Token, closing, separated, span_of};
use crate::Candidate;

/// How deep includes, and macros within macros, are followed.
const NESTING_LIMIT: usize = 32;
/// A text that would grow past this is left as it is.
const BYTES_LIMIT: usize = 16 << 20;

/// The name and the rest of a line such as `# define A 1`.
fn directive(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim().strip_prefix('#')?.trim_start();
    let (name, rest) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_alphabetic())
            .unwrap_or(rest.len()),
    );
    Some((name, rest.trim()))
}

pub(super) fn with_includes(candidate: &Candidate) -> Candidate {
    let mut text = String::new();
    include(
        &candidate.source,
        candidate,
        &mut Vec::new(),
        &mut FxHashSet::default(),
        &mut text,
    );
    super::layout::without_comments(&candidate.with_source(text))
}

/// `open` has the files that are being read, and `once` those that have had `#pragma once`.
fn include<'a>(
    from: &'a str,
    candidate: &'a Candidate,
    open: &mut Vec<&'a str>,
    once: &mut FxHashSet<&'a str>,
    text: &mut String,
) {
    for line in from.lines() {
        let file = |rest: &str| {
            let name = rest.split(['"', '<', '>']).nth(1)?;
            let mut files = candidate.includes.iter();
            let is_in_a_folder =
                |own: &str| own.strip_suffix(name).is_some_and(|it| it.ends_with('/'));
            files
                .clone()
                .find(|(own, _)| own == name)
                .or_else(|| files.find(|(own, _)| is_in_a_folder(own)))
        };
        match directive(line) {
            Some(("pragma", "once")) => once.extend(open.last()),
            Some(("include", rest)) if let Some((name, file)) = file(rest) => {
                let is_too_much = open.len() >= NESTING_LIMIT || text.len() > BYTES_LIMIT;
                if !(is_too_much || once.contains(name.as_str()) || open.contains(&name.as_str())) {
                    open.push(name);
                    include(file, candidate, open, once, text);
                    open.pop();
                }
            }
            _ => text.extend([line, "\n"]),
        }
    }
}

struct Macro {
    parameters: Option<Vec<String>>,
    body: String,
}

#[derive(Default)]
struct Macros(FxHashMap<String, Macro>);

/// Where the text is in one `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Awaited,
    Done,
}

pub(super) fn preprocessed(candidate: &Candidate) -> Candidate {
    if [Language::WGSL, Language::LLVM_IR].contains(&candidate.language) {
        return candidate.clone();
    }
    let (mut macros, mut branches) = (Macros::of_flags(candidate), Vec::new());
    // A macro's arguments may take several lines, so the code between directives is expanded whole.
    let (mut text, mut code) = (String::new(), String::new());
    for line in candidate.source.lines() {
        let is_live = branches.iter().all(|it| *it == Branch::Taken);
        let Some((name, rest)) = directive(line) else {
            code.extend(is_live.then_some([line, "\n"]).into_iter().flatten());
            continue;
        };
        text += &macros.expand(&std::mem::take(&mut code), &mut Vec::new());
        let choose = |holds| {
            if holds {
                Branch::Taken
            } else {
                Branch::Awaited
            }
        };
        match (name, branches.last_mut()) {
            ("if", _) => branches.push(choose(is_live && macros.holds(rest))),
            ("ifdef" | "ifndef", _) => {
                branches.push(choose(macros.0.contains_key(rest) == (name == "ifdef")))
            }
            ("elif" | "else", Some(last @ Branch::Awaited)) => {
                *last = choose(name == "else" || macros.holds(rest))
            }
            ("elif" | "else", Some(last)) => *last = Branch::Done,
            ("endif", _) => _ = branches.pop(),
            _ if !is_live => {}
            ("define", _) => macros.define(rest),
            ("undef", _) => _ = macros.0.remove(rest),
            _ => text.extend([line, "\n"]),
        }
    }
    candidate.with_source(text + &macros.expand(&code, &mut Vec::new()))
}

impl Macros {
    fn of_flags(candidate: &Candidate) -> Self {
        let mut macros = Self::default();
        let mut words = candidate
            .directives
            .iter()
            .flat_map(|it| &it.words)
            .map(|it| it.trim_matches('\''));
        while let Some(word) = words.next() {
            let definition = match word.strip_prefix("-D") {
                Some("") => words.next(),
                joined => joined,
            };
            if let Some((name, value)) =
                definition.map(|it| it.split_once('=').unwrap_or((it, "1")))
            {
                macros.define(&format!("{name} {value}"));
            }
        }
        macros
    }

    fn define(&mut self, text: &str) {
        let tokens = tokens::split(text);
        let Some(name) = tokens.first() else {
            return;
        };
        let close = closing(&tokens, 1).filter(|_| text[name.end()..].starts_with('('));
        let names = |close: usize| tokens[2..close].iter().filter(|it| it.class == Class::Word);
        let parameters = close.map(|close| names(close).map(|it| it.text.into()).collect());
        let body = text[tokens[close.unwrap_or(0)].end()..].trim().into();
        self.0.insert(name.text.into(), Macro { parameters, body });
    }

    fn holds(&self, condition: &str) -> bool {
        let tokens = tokens::split(condition);
        let tests = tokens
            .iter()
            .enumerate()
            .filter(|(_, it)| it.text == "defined");
        let answers = tests.filter_map(|(at, word)| {
            let (name, last) =
                closing(&tokens, at + 1).map_or((at + 1, at + 1), |close| (at + 2, close));
            let answer = u8::from(self.0.contains_key(tokens.get(name)?.text));
            Some(Edit::replace(
                word.start..tokens[last].end(),
                answer.to_string(),
            ))
        });
        conditions::holds(&self.expand(&Edit::from_iter(answers).apply(condition), &mut Vec::new()))
    }

    /// `active` has the macros whose bodies the text comes from.
    fn expand<'m>(&'m self, text: &str, active: &mut Vec<&'m str>) -> String {
        let (tokens, mut edit, mut at, mut added) = (tokens::split(text), Edit::default(), 0, 0);
        while let Some(token) = tokens
            .get(at)
            .filter(|_| active.len() < NESTING_LIMIT && added < BYTES_LIMIT)
        {
            let known = self
                .0
                .get_key_value(token.text)
                .filter(|(name, _)| !active.contains(&name.as_str()));
            if let Some((name, it)) = known
                && let Some((body, last)) = self.substitute(it, text, &tokens, at, active)
            {
                active.push(name);
                let new = self.expand(&body, active);
                active.pop();
                added += new.len();
                edit = edit.and(Edit::replace(token.start..tokens[last].end(), new));
                at = last;
            }
            at += 1;
        }
        edit.apply(text)
    }

    /// The body of the macro that is used at `tokens[at]`, and the index of the use's last token.
    fn substitute<'m>(
        &'m self,
        it: &Macro,
        text: &str,
        tokens: &[Token<'_>],
        at: usize,
        active: &mut Vec<&'m str>,
    ) -> Option<(String, usize)> {
        let Some(parameters) = &it.parameters else {
            // It may stand for the name of a macro that takes the arguments after it.
            let is_alias = self
                .0
                .get(&it.body)
                .is_some_and(|it| it.parameters.is_some());
            let last = closing(tokens, at + 1).filter(|_| is_alias).unwrap_or(at);
            return Some((
                [&it.body, &text[tokens[at].end()..tokens[last].end()]].concat(),
                last,
            ));
        };
        let close = closing(tokens, at + 1).filter(|_| tokens[at + 1].text == "(")?;
        let arguments = separated(&tokens[at + 2..close], false);
        let (body, mut result) = (tokens::split(&it.body), String::new());
        for (index, token) in body.iter().enumerate().filter(|(_, it)| it.text != "##") {
            let before = index.checked_sub(1).map(|it| &body[it]);
            let is_paste = |it: Option<&Token<'_>>| it.is_some_and(|it| it.text == "##");
            if before.is_some_and(|it| it.end() < token.start) && !is_paste(before) {
                result.push(' ');
            }
            let argument = parameters
                .iter()
                .position(|it| it == token.text)
                .map(|place| {
                    let span = arguments.get(place).and_then(|it| span_of(it));
                    &text[span.unwrap_or_default()]
                });
            match argument {
                Some(argument) if is_paste(before) || is_paste(body.get(index + 1)) => {
                    result += argument
                }
                Some(argument) => result += &self.expand(argument, active),
                None => result += token.text,
            }
        }
        Some((result, close))
    }
}
