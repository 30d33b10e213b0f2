//! The largest test that is read.

use crate::TestError;

/// The bytes of a test.
pub const BYTES: u64 = 16 << 20;
/// The sections of a short-form test.
pub(crate) const SECTIONS: usize = 256;
/// The `ENTRY`, `FLAGS`, `ALLOW` or `TIMEOUT` lines of a test, each.
pub(crate) const DIRECTIVES: usize = 1 << 10;
/// The bytes of one such line.
pub(crate) const DIRECTIVE_BYTES: usize = 1 << 12;

/// All of `items`, unless there are more than `most`.
pub(crate) fn at_most<T>(
    most: usize,
    what: &str,
    items: impl IntoIterator<Item = T>,
    line: impl Fn(&T) -> usize,
) -> Result<Vec<T>, TestError> {
    let items: Vec<_> = items.into_iter().take(most + 1).collect();
    match items.get(most) {
        Some(extra) => Err(TestError::new(
            line(extra),
            format!("a test has at most {most} {what}"),
        )),
        None => Ok(items),
    }
}
