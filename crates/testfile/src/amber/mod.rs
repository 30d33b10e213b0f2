//! AmberScript and VkScript. Each dialect has a parser, and both give a
//! [`Recipe`]. Where Amber's manual is silent, a script means what it means to Amber.

mod amberscript;
mod files;
mod graphics;
mod layout;
mod lexer;
mod probe;
mod recipe;
mod shader;
#[cfg(test)]
mod tests;
mod vkscript;

use std::path::Path;

use crate::{Program, TestError};
use recipe::Recipe;

/// Why a script gives no pipeline.
#[derive(Debug)]
enum Refusal {
    Invalid(TestError),
    /// The script may be right, but crosslit does not do this. The message names the thing.
    Unsupported(TestError),
}

type Result<T> = std::result::Result<T, Refusal>;

fn invalid(line: usize, message: impl ToString) -> Refusal {
    Refusal::Invalid(TestError::new(line, message))
}

fn unsupported(line: usize, what: impl ToString) -> Refusal {
    Refusal::Unsupported(TestError::new(line, what))
}

/// More contents than this are worked out only once the whole script is known to be within the
/// limits, so that one which is not is refused at once.
const UNCHECKED_BYTES: usize = 16 << 20;

const SHEBANG: &str = "#!amber";

pub(crate) fn is_script(text: &str, file: &str) -> bool {
    text.starts_with(SHEBANG) || file.ends_with(".amber") || file.ends_with(".vkscript")
}

/// The files that a script names are looked for beside `file`.
pub(crate) fn parse(text: &str, file: &str) -> std::result::Result<Program, TestError> {
    parse_generating(text, file, UNCHECKED_BYTES)
}

fn parse_generating(
    text: &str,
    file: &str,
    bytes: usize,
) -> std::result::Result<Program, TestError> {
    let mut recipe = Recipe::new(
        file,
        Path::new(file).parent().unwrap_or(Path::new("")),
        bytes,
    );
    let parsed = match text.starts_with(SHEBANG) {
        true => amberscript::parse(text, &mut recipe),
        false => vkscript::parse(text, &mut recipe),
    };
    if parsed.is_ok() && !recipe.is_whole() {
        drop((parsed, recipe));
        return parse_generating(text, file, usize::MAX);
    }
    let mut stand_in = recipe.shaders.stand_in();
    match parsed.and_then(|commands| recipe.finish(&commands)) {
        Ok(program) => Ok(program),
        Err(Refusal::Invalid(error)) => Err(error),
        Err(Refusal::Unsupported(TestError { line, message })) => {
            stand_in.unsupported = Some(format!("{file}:{line}: crosslit does not run {message}"));
            Ok(stand_in)
        }
    }
}
