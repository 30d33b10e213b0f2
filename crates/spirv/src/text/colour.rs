//! The terminal's escape sequences, as SPIRV-Tools uses them.

pub(crate) const RESET: &str = "\x1b[0m";
pub(crate) const GREY: &str = "\x1b[1;30m";
pub(crate) const RED: &str = "\x1b[31m";
pub(crate) const GREEN: &str = "\x1b[32m";
pub(crate) const YELLOW: &str = "\x1b[33m";
pub(crate) const BLUE: &str = "\x1b[34m";

/// The bytes of a line that are in no escape sequence.
pub(crate) fn visible_length(line: &[u8]) -> usize {
    let mut pieces = line.split(|byte| *byte == 0x1b);
    let first = pieces.next().map_or(0, <[u8]>::len);
    let after_sequence = |piece: &[u8]| piece.iter().skip_while(|it| **it != b'm').skip(1).count();
    first + pieces.map(after_sequence).sum::<usize>()
}
