//! Comments that were meant as directives, such as `REQUIRE:` and `XFAIL *`.

use std::collections::BTreeSet;

use crate::comments::{Colon, Comment, comments, is_prose};
use crate::spelling::intended;
use crate::{Slip, SlipKind};

/// lit's directives, other than `RUN`.
pub(crate) const KEYWORDS: [&str; 6] = [
    "DEFINE",
    "REDEFINE",
    "REQUIRES",
    "UNSUPPORTED",
    "XFAIL",
    "ALLOW_RETRIES",
];
/// Those that crosslit adds, which only a test with no RUN lines is sure to mean as such.
pub const OWN_KEYWORDS: [&str; 5] = ["ENTRY", "FLAGS", "ALLOW", "TIMEOUT", "OPT"];

/// `further` are the test's keywords beside lit's, and `prefixes` those of its check lines.
pub fn in_keywords(text: &str, further: &[&str], prefixes: &BTreeSet<String>) -> Vec<Slip> {
    let slip = |comment: Comment<'_>| {
        let Comment { word, rest, .. } = comment;
        let is_long = word.len() > 3 || further.contains(&word);
        let is_shouted = is_long && !word.contains(|c: char| c.is_ascii_lowercase());
        if !is_shouted || rest.is_empty() || prefixes.contains(word) || is_prose(rest) {
            return None;
        }
        let fits = |keyword: &&str| match *keyword {
            "DEFINE" | "REDEFINE" => rest.starts_with("%{"),
            "OPT" => rest.chars().all(|c| "0123, ".contains(c)),
            _ => true,
        };
        let keywords = KEYWORDS.iter().chain(further).copied().filter(fits);
        let has_glob = rest.starts_with('(') && rest.contains("):");
        let keyword = intended(word, keywords).filter(|&keyword| match comment.colon {
            // `FAIL:` is a common prefix.
            Colon::Attached => !word.ends_with(keyword) && word != "FAIL",
            Colon::AfterSpace => true,
            Colon::Missing if keyword == "FLAGS" && has_glob => word != keyword,
            Colon::Missing => word == keyword && may_be_value(keyword, rest),
        })?;
        Some(Slip {
            line: comment.line,
            kind: SlipKind::Misspelt,
            message: format!("this line has no effect: write `{keyword}:`"),
        })
    };
    let marked = comments(text).filter(|comment| comment.marked);
    marked.filter_map(slip).collect()
}

/// A heading such as "ENTRY POINT" or "FLAGS bit 0" starts with a keyword too.
fn may_be_value(keyword: &str, text: &str) -> bool {
    match keyword {
        "ENTRY" => {
            text.split_whitespace().count() <= 2 && !text.to_lowercase().starts_with("point")
        }
        "FLAGS" => text.starts_with(['-', '/', '(']),
        "ALLOW" => text.starts_with('(') || text.split(' ').all(|word| word.contains('-')),
        "TIMEOUT" => text.starts_with(|c: char| c == '(' || c.is_ascii_digit()),
        _ => true,
    }
}
