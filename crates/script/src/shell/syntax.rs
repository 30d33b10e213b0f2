//! The grammar of lit's internal shell. It has no variables, subshells or comments, and `&&`,
//! `||` and `;` all bind alike, from the left.

use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

/// Pipelines, each with the condition on which it runs.
pub(super) type Sequence = Vec<(When, Vec<Simple>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum When {
    Always,
    AfterSuccess,
    AfterFailure,
}

/// One command of a pipeline. It has at least one word.
#[derive(Debug, Default)]
pub(super) struct Simple {
    pub(super) words: Vec<Word>,
    pub(super) redirects: Vec<(Redirect, Word)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub(super) text: String,
    /// The word as a glob, with its quoted parts escaped.
    pattern: String,
    is_glob: bool,
}

/// A redirection's operator, with the descriptor written before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Redirect {
    pub(super) descriptor: Option<u32>,
    pub(super) operator: &'static str,
}

enum Token {
    Word(Word),
    Control(&'static str),
    Redirect(Redirect),
}

/// The words of each command in a line, without redirections; or what is wrong with its syntax.
pub fn commands(line: &str) -> Result<Vec<Vec<String>>, String> {
    let simples = parse(line)?.into_iter().flat_map(|(_, pipeline)| pipeline);
    let words = |simple: Simple| simple.words.into_iter().map(|word| word.text).collect();
    Ok(simples.map(words).collect())
}

pub(super) fn parse(line: &str) -> Result<Sequence, String> {
    let mut lexer = Lexer(line.chars().peekable());
    let mut sequence = Sequence::new();
    let (mut when, mut pipeline, mut command) = (When::Always, Vec::new(), Simple::default());
    loop {
        let control = match lexer.token() {
            Some(Token::Word(word)) => {
                command.words.push(word);
                continue;
            }
            Some(Token::Redirect(redirect)) => match lexer.token() {
                Some(Token::Word(target)) if !command.words.is_empty() => {
                    command.redirects.push((redirect, target));
                    continue;
                }
                _ => return Err(format!("syntax error near '{}'", redirect.operator)),
            },
            Some(Token::Control(control)) => Some(control),
            None => None,
        };
        if command.words.is_empty() {
            return match control {
                Some(control) => Err(format!("a command is missing before '{control}'")),
                None if sequence.is_empty() && pipeline.is_empty() => Ok(sequence),
                None => Err("a command is missing at the end".to_owned()),
            };
        }
        pipeline.push(std::mem::take(&mut command));
        if control != Some("|") {
            sequence.push((when, std::mem::take(&mut pipeline)));
        }
        when = match control {
            None => return Ok(sequence),
            Some("|") => when,
            Some("&&") => When::AfterSuccess,
            Some("||") => When::AfterFailure,
            Some(";") => When::Always,
            Some(other) => return Err(format!("unsupported shell operator: '{other}'")),
        };
    }
}

impl Word {
    /// The files that the word matches, sorted; or the word, if it is no glob or matches none.
    pub(super) fn expand(&self, cwd: &Path) -> Vec<String> {
        let mut matches = Vec::new();
        if self.is_glob {
            let folder = glob::Pattern::escape(&cwd.to_string_lossy());
            let pattern = Path::new(&folder).join(&self.pattern);
            let options = glob::MatchOptions {
                require_literal_leading_dot: true,
                ..glob::MatchOptions::new()
            };
            let paths = glob::glob_with(&pattern.to_string_lossy(), options);
            let paths = paths.into_iter().flatten().flatten();
            matches.extend(paths.map(|path| path.display().to_string()));
            matches.sort();
        }
        if matches.is_empty() {
            matches.push(self.text.clone());
        }
        matches
    }

    fn push(&mut self, character: char) {
        self.text.push(character);
        self.is_glob |= matches!(character, '*' | '?');
        // `**` is no more than `*` here.
        if character != '*' || !self.pattern.ends_with('*') {
            self.pattern.push(character);
        }
    }

    fn push_quoted(&mut self, character: char) {
        self.text.push(character);
        match character {
            '*' | '?' | '[' | ']' => self.pattern.extend(['[', character, ']']),
            _ => self.pattern.push(character),
        }
    }
}

struct Lexer<'a>(Peekable<Chars<'a>>);

impl Lexer<'_> {
    fn token(&mut self) -> Option<Token> {
        while self.0.next_if(|c| c.is_whitespace()).is_some() {}
        match self.0.peek()? {
            ';' | '|' | '&' | '<' | '>' => self.operator(None),
            _ => self.word(),
        }
    }

    fn operator(&mut self, descriptor: Option<u32>) -> Option<Token> {
        let first = self.0.next()?;
        let mut then = |second| self.0.next_if_eq(&second).is_some();
        let operator = match first {
            '|' if then('|') => return Some(Token::Control("||")),
            '|' => return Some(Token::Control("|")),
            '&' if then('&') => return Some(Token::Control("&&")),
            '&' if then('>') => "&>",
            '&' => return Some(Token::Control("&")),
            '>' if then('&') => ">&",
            '>' if then('>') => ">>",
            '>' => ">",
            '<' if then('&') => "<&",
            '<' => "<",
            _ => return Some(Token::Control(";")),
        };
        Some(Token::Redirect(Redirect {
            descriptor,
            operator,
        }))
    }

    fn word(&mut self) -> Option<Token> {
        let mut word = Word::default();
        let ends_word = |c: char| c.is_whitespace() || "|&;<>".contains(c);
        while let Some(character) = self.0.next_if(|&c| !ends_word(c)) {
            match character {
                '\'' | '"' => self.quoted(character, &mut word),
                // lit keeps a backslash that starts a word, and on Windows all of them.
                '\\' if word.text.is_empty() || cfg!(windows) => word.push_quoted('\\'),
                '\\' => self.0.next().into_iter().for_each(|c| word.push_quoted(c)),
                _ => word.push(character),
            }
        }
        let redirected = matches!(self.0.peek(), Some('<' | '>'));
        match word.text.parse() {
            Ok(descriptor) if redirected && !word.text.starts_with('+') => {
                self.operator(Some(descriptor))
            }
            _ => Some(Token::Word(word)),
        }
    }

    /// As in lit, the end of the line closes a quote that was left open.
    fn quoted(&mut self, quote: char, word: &mut Word) {
        while let Some(character) = self.0.next().filter(|&c| c != quote) {
            let escapes = quote == '"' && character == '\\';
            let escaped = self.0.next_if(|&c| escapes && "\"\\$".contains(c));
            word.push_quoted(escaped.unwrap_or(character));
        }
    }
}
