//! The unified diff of two texts.

use std::ops::Range;

use crate::{Stop, common};

/// How many unchanged lines stand before and after each change.
const CONTEXT: usize = 3;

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

/// The hunks that turn `old` into `new`, with no file names. It is empty if they are equal.
pub fn unified(old: &str, new: &str, stop: Stop<'_>) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let gaps = gaps(&common(&old, &new, stop), (old.len(), new.len()));
    let mut text = String::new();
    for hunk in gaps.chunk_by(|[a, _], [b, _]| b.start - a.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) = (
            first[0].start.min(CONTEXT),
            CONTEXT.min(old.len() - last[0].end),
        );
        let [from, to] = [0, 1].map(|side| first[side].start - before..last[side].end + after);
        let [old_place, new_place] =
            [&from, &to].map(|it| format!("{},{}", it.start + 1, it.len()));
        text += &format!("@@ -{old_place} +{new_place} @@\n");
        let mut add = |mark: &str, lines: &[&str]| {
            for &line in lines {
                text.extend([mark, line, if line.ends_with('\n') { "" } else { "\n" }]);
            }
        };
        let mut shown = from.start;
        for [removed, added] in hunk {
            add(" ", &old[shown..removed.start]);
            add("-", &old[removed.clone()]);
            add("+", &new[added.clone()]);
            shown = removed.end;
        }
        add(" ", &old[shown..from.end]);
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
