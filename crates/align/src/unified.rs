//! The unified diff of two texts.

use std::hash::Hash;
use std::ops::Range;

use crate::{Stop, common};

/// How many unchanged lines stand before and after each change.
const CONTEXT: usize = 3;

/// Changes that are near each other, with the unchanged lines around them.
pub struct Hunk<'a, L> {
    /// The lines that it covers on each side, from 0.
    pub ranges: [Range<usize>; 2],
    /// Each line after its mark: a space, `-` or `+`.
    pub lines: Vec<(char, &'a L)>,
}

/// The stretches of the two sides that a common subsequence leaves out.
pub fn gaps(pairs: &[(usize, usize)], lengths: (usize, usize)) -> Vec<[Range<usize>; 2]> {
    let starts = [(0, 0)]
        .into_iter()
        .chain(pairs.iter().map(|(a, b)| (a + 1, b + 1)));
    let ends = pairs.iter().copied().chain([lengths]);
    let gaps = starts.zip(ends).filter(|(start, end)| start != end);
    gaps.map(|(start, end)| [start.0..end.0, start.1..end.1])
        .collect()
}

/// The hunks that turn `old` into `new`, each with up to `context` unchanged lines at its ends.
pub fn hunks<'a, L: Hash + Eq>(
    old: &'a [L],
    new: &'a [L],
    context: usize,
    stop: Stop<'_>,
) -> Vec<Hunk<'a, L>> {
    let gaps = gaps(&common(old, new, stop), (old.len(), new.len()));
    let hunk = |gaps: &[[Range<usize>; 2]]| {
        let (first, last) = (&gaps[0], &gaps[gaps.len() - 1]);
        let before = context.min(first[0].start);
        let after = context.min(old.len() - last[0].end);
        let ranges = [0, 1].map(|side| first[side].start - before..last[side].end + after);
        let mut lines = Vec::new();
        let mut add = |mark, more: &'a [L]| lines.extend(more.iter().map(|line| (mark, line)));
        let mut shown = ranges[0].start;
        for [removed, added] in gaps {
            add(' ', &old[shown..removed.start]);
            add('-', &old[removed.clone()]);
            add('+', &new[added.clone()]);
            shown = removed.end;
        }
        add(' ', &old[shown..ranges[0].end]);
        Hunk { ranges, lines }
    };
    let near = gaps.chunk_by(|[a, _], [b, _]| b.start - a.end <= context.saturating_mul(2));
    near.map(hunk).collect()
}

/// The hunks of two texts, with no file names. It is empty if they are equal.
pub fn unified(old: &str, new: &str, stop: Stop<'_>) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut text = String::new();
    for Hunk { ranges, lines } in hunks(&old, &new, CONTEXT, stop) {
        let [from, to] = ranges.map(|it| format!("{},{}", it.start + 1, it.len()));
        text += &format!("@@ -{from} +{to} @@\n");
        for (mark, line) in lines {
            text.push(mark);
            text.extend([*line, if line.ends_with('\n') { "" } else { "\n" }]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn changes_that_are_far_apart_get_a_hunk_each() {
        let lines = |text: &str| String::from_iter(text.chars().flat_map(|c| [c, '\n']));
        let diff = super::unified(&lines("abcdefghijk"), &lines("aXcdefghijkl"), &|| false);
        let hunks = "@@ -1,5 +1,5 @@\n a\n-b\n+X\n c\n d\n e\n@@ -9,3 +9,4 @@\n i\n j\n k\n+l\n";
        assert_eq!(diff, hunks);
        assert_eq!(super::unified("a\n", "a\n", &|| false), "");
    }
}
