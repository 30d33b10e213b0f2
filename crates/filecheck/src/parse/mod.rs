//! Reads the check file, `-D` and `--implicit-check-not` into patterns.

mod blocks;
mod expression;
mod scan;
mod sheet;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::expression::Name;
pub use self::scan::{Directive, directives};
use self::scan::{Found, Scanner, Suffix};
pub(crate) use self::sheet::Sheet;
use crate::number::{Format, NoValue};
use crate::pattern::{Kind, Pattern, Variables};
use crate::report::{Messages, Severity};
use crate::text::{Reader, lossy};
use crate::{Checked, Options, Status};

/// Everything that the input must satisfy.
pub(crate) struct Checks<'a> {
    pub(crate) sheet: &'a Sheet<'a>,
    /// In order. The last is never a `NOT` or a `DAG`.
    pub(crate) patterns: Vec<Pattern<'a>>,
    /// These come before each pattern's own `NOT` and `DAG` lines.
    pub(crate) implicit_nots: Vec<Pattern<'a>>,
    /// The values from `-D`.
    pub(crate) variables: Variables<'a>,
}

/// A mistake in the checks.
struct Mistake<'a> {
    /// Starts at the mistake.
    place: &'a [u8],
    message: Vec<u8>,
    sort: Sort,
}

/// FileCheck reports mistakes in three slightly different ways.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Plain,
    /// In a name or a number: an empty line follows.
    Spaced,
    /// A stray `]`: the exit status is that of a mismatch.
    Bracket,
}

impl Mistake<'_> {
    fn spaced(self) -> Self {
        Self {
            sort: Sort::Spaced,
            ..self
        }
    }
}

type Parsed<'a, T> = Result<T, Mistake<'a>>;

fn mistake<'a, T>(place: &'a [u8], message: impl Into<Vec<u8>>) -> Parsed<'a, T> {
    Err(Mistake {
        place,
        message: message.into(),
        sort: Sort::Plain,
    })
}

/// What is known of the variables, from the patterns so far.
struct Parser<'a> {
    options: &'a Options,
    strings: FxHashSet<&'a [u8]>,
    /// Each numeric variable's format, and the line that first defined it.
    numbers: FxHashMap<&'a [u8], (Format, Option<usize>)>,
    /// The number of groups in each regex that has been found valid.
    regexes: FxHashMap<&'a [u8], usize>,
    /// The line being read; `None` for the command line.
    line: Option<usize>,
}

impl<'a> Checks<'a> {
    pub(crate) fn parse(sheet: &'a Sheet<'a>, options: &'a Options) -> Result<Self, Checked> {
        let mut parser = Parser::new(options);
        let report = |mistakes: Vec<Mistake<'a>>| {
            let mut messages = Messages::new(sheet, options.color);
            for mistake in &mistakes {
                messages.about_check(mistake.place, Severity::Error, &mistake.message);
                if mistake.sort == Sort::Spaced {
                    messages.empty_line();
                }
            }
            Checked {
                status: match mistakes[0].sort {
                    Sort::Bracket => Status::Failed,
                    Sort::Plain | Sort::Spaced => Status::Invalid,
                },
                diagnostics: messages.into_bytes(),
            }
        };

        let mut variables = Variables::default();
        let defined = sheet
            .defines()
            .map(|define| parser.define(define, &mut variables));
        let mistakes: Vec<_> = defined
            .filter_map(Result::err)
            .map(Mistake::spaced)
            .collect();
        if !mistakes.is_empty() {
            return Err(report(mistakes));
        }
        let implicit =
            |source| parser.pattern(Pattern::new(Kind::Not, "IMPLICIT-CHECK", source, None));
        let implicit_nots: Parsed<'_, Vec<_>> = sheet.implicit_nots().map(implicit).collect();
        let implicit_nots = implicit_nots.map_err(|mistake| report(vec![mistake]))?;

        let mut scanner = Scanner::new(sheet.check_file(), options);
        let mut patterns: Vec<Pattern<'_>> = Vec::new();
        let mut has_previous = false;
        for found in &mut scanner {
            let pattern = parser.directive(&found, has_previous);
            let pattern = pattern.map_err(|mistake| report(vec![mistake]))?;
            has_previous |= !matches!(pattern.kind, Kind::Not | Kind::Dag);
            patterns.push(pattern);
        }
        if implicit_nots.is_empty() || !options.check_prefixes.is_empty() {
            require_prefixes(&patterns, options).map_err(Checked::invalid)?;
        }
        let trailing = |last: &Pattern<'_>| matches!(last.kind, Kind::Not | Kind::Dag);
        if !implicit_nots.is_empty() || patterns.last().is_some_and(trailing) {
            let place = &sheet.check_file()[scanner.position..];
            patterns.push(Pattern::new(Kind::End, "", place, Some(scanner.line + 1)));
        }
        Ok(Self {
            sheet,
            patterns,
            implicit_nots,
            variables,
        })
    }
}

fn require_prefixes(patterns: &[Pattern<'_>], options: &Options) -> Result<(), String> {
    let prefixes = options.check_prefixes().into_iter();
    let unused = prefixes.filter(|&prefix| !patterns.iter().any(|p| p.prefix == prefix));
    let unused: BTreeSet<_> = unused.collect();
    if unused.is_empty() || (options.allow_unused_prefixes && !patterns.is_empty()) {
        return Ok(());
    }
    let plural = if unused.len() > 1 { "es" } else { "" };
    let list: Vec<_> = unused.iter().map(|prefix| format!("'{prefix}:'")).collect();
    Err(format!(
        "error: no check strings found with prefix{plural} {}\n",
        list.join(", ")
    ))
}

/// The line of each check in `text` that FileCheck would refuse, and why.
pub fn mistakes(text: &[u8], options: &Options) -> Vec<(usize, String)> {
    let sheet = Sheet::new("", text.into(), options);
    let (mut parser, mut variables) = (Parser::new(options), Variables::default());
    for define in sheet.defines() {
        // What is wrong with the command line is no mistake in the text.
        let _ = parser.define(define, &mut variables);
    }
    let mut has_previous = false;
    let mut mistakes = Vec::new();
    for found in Scanner::new(sheet.check_file(), options) {
        match parser.directive(&found, has_previous) {
            Ok(pattern) => has_previous |= !matches!(pattern.kind, Kind::Not | Kind::Dag),
            Err(mistake) => {
                has_previous = true;
                mistakes.push((found.directive.line, lossy(&mistake.message).into()));
            }
        }
    }
    mistakes
}

impl<'a> Parser<'a> {
    fn new(options: &'a Options) -> Self {
        Self {
            options,
            strings: FxHashSet::default(),
            numbers: FxHashMap::default(),
            regexes: FxHashMap::default(),
            line: None,
        }
    }

    /// `has_previous` is whether a directive that `NEXT` could follow has been seen.
    fn directive(&mut self, found: &Found<'a>, has_previous: bool) -> Parsed<'a, Pattern<'a>> {
        let Directive { prefix, line, text } = found.directive;
        let mut source = found.rest;
        let (kind, literal) = match found.suffix {
            Suffix::Valid { kind, literal } => (kind, literal),
            Suffix::Misspelled => {
                let written = lossy(&text[..text.len() - source.len()]);
                return mistake(text, format!("misspelled directive '{written}'"));
            }
            Suffix::NotCombination => {
                return mistake(
                    source,
                    format!("unsupported -NOT combo on prefix '{prefix}'"),
                );
            }
            Suffix::BadCount => {
                let message = format!("invalid count in -COUNT specification on prefix '{prefix}'");
                return mistake(source, message);
            }
        };
        if !self.keeps_blanks() {
            source.skip_blanks();
        }
        self.line = Some(line);
        let pattern = self.pattern(Pattern {
            literal,
            ..Pattern::new(kind, prefix, source, self.line)
        })?;
        let defines_string = pattern.definitions.iter().any(|d| d.format.is_none());
        match (kind, kind.suffix().unwrap_or_default()) {
            (Kind::Label, _) if defines_string || !pattern.uses.is_empty() => mistake(
                text,
                format!("found '{prefix}-LABEL:' with variable definition or use"),
            ),
            (Kind::Next | Kind::Same | Kind::Empty, suffix) if !has_previous => mistake(
                text,
                format!("found '{prefix}-{suffix}' without previous '{prefix}: line"),
            ),
            _ => Ok(pattern),
        }
    }

    /// Whether blanks at the ends of a pattern are part of it.
    fn keeps_blanks(&self) -> bool {
        self.options.strict_whitespace && self.options.match_full_lines
    }

    /// Obeys one `-D`.
    fn define(&mut self, mut text: &'a [u8], variables: &mut Variables<'a>) -> Parsed<'a, ()> {
        if text.eat("#") {
            let block = self.numeric_block(text)?;
            let value = match variables.evaluate(&block.expression) {
                Ok(value) => value,
                Err(NoValue::Undefined(names)) => {
                    return mistake(names[0], format!("undefined variable: {}", lossy(names[0])));
                }
                Err(NoValue::Overflow) if block.expression.is_empty() => {
                    return mistake(text, "missing value in numeric variable definition");
                }
                Err(NoValue::Overflow) => return mistake(text, "overflow error"),
            };
            variables
                .numbers
                .extend(block.defines.map(|name| (name, value)));
            return Ok(());
        }
        let written = text.eat_while(|byte| byte != b'=');
        let mut rest = written;
        let name = Name::parse(&mut rest)?;
        if name.is_pseudo() || !rest.is_empty() {
            let message = format!(
                "invalid name in string variable definition '{}'",
                lossy(written)
            );
            return mistake(written, message);
        }
        self.declare_string(name.0)?;
        text.eat("=");
        variables.strings.entry(name.0).or_insert(text);
        Ok(())
    }

    fn declare_string(&mut self, name: &'a [u8]) -> Parsed<'a, ()> {
        if self.numbers.contains_key(name) {
            let message = format!(
                "numeric variable with name '{}' already exists",
                lossy(name)
            );
            return mistake(name, message);
        }
        self.strings.insert(name);
        Ok(())
    }
}
