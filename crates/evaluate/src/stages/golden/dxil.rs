//! DXC's listing, with numbers that stay as they are while the code around them changes.
//!
//! LLVM numbers values, metadata and attribute groups in order, so one new instruction changes
//! every later line. Here a definition keeps the number of its counterpart in the golden that is
//! being replaced, and a new one takes a number that the golden never had. The renumbering is one
//! to one, so it hides no change.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use align::Stop;

const LABEL: &str = "; <label>:";

/// The numbers that are counted together: a sigil, and for `%` the function's name.
type Series<'a> = (u8, &'a str);
type Name<'a> = (Series<'a>, u64);

#[derive(Default)]
struct Line<'a> {
    /// The text before each number, and then the rest.
    pieces: Vec<&'a str>,
    names: Vec<Name<'a>>,
    /// The first name is what the line defines.
    defines: bool,
}

impl<'a> Line<'a> {
    fn definition(&self) -> Option<Name<'a>> {
        self.names.first().copied().filter(|_| self.defines)
    }
}

pub(super) fn normalise(listing: &str, previous: &str, stop: Stop<'_>) -> String {
    let (old, new) = (parse(previous), parse(listing));
    let defined: HashSet<_> = new.iter().filter_map(Line::definition).collect();
    // No line defines a parameter or the entry block. Their numbers come before all others.
    let implicit = names(&new).filter(|name| !defined.contains(name));
    let mut numbers: HashMap<Name<'_>, u64> = implicit.map(|name| (name, name.1)).collect();
    let mut taken: HashSet<_> = numbers.keys().copied().collect();
    for (before, after) in line_up(&old, &new, stop) {
        if let (Some(was), Some(name)) = (old[before].definition(), new[after].definition())
            && !numbers.contains_key(&name)
            && taken.insert((name.0, was.1))
        {
            numbers.insert(name, was.1);
        }
    }
    let mut unused = HashMap::<Series<'_>, u64>::new();
    for (series, number) in names(&old).chain(taken) {
        let next = unused.entry(series).or_default();
        *next = (number + 1).max(*next);
    }
    for name in new.iter().filter_map(Line::definition) {
        numbers.entry(name).or_insert_with(|| {
            let next = unused.entry(name.0).or_default();
            std::mem::replace(next, *next + 1)
        });
    }
    let mut text = String::with_capacity(listing.len());
    for line in &new {
        for (piece, name) in line.pieces.iter().zip(&line.names) {
            _ = write!(text, "{piece}{}", numbers[name]);
        }
        _ = writeln!(text, "{}", line.pieces[line.names.len()]);
    }
    text
}

fn names<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = Name<'a>> {
    lines.iter().flat_map(|line| line.names.iter().copied())
}

/// The lines, less what tells of the compiler's build or repeats what other lines say. What LLVM
/// lists in order of first use comes last, sorted.
fn parse(listing: &str) -> Vec<Line<'_>> {
    let identity = (listing.lines()).find_map(|line| line.strip_prefix("!llvm.ident = !{"));
    let identity = identity.map(|node| format!("{} = ", node.trim_end_matches('}')));
    let dropped = [
        "; shader hash:",
        "; shader debug name:",
        "; Function Attrs:",
        "!llvm.ident = ",
    ];
    let dropped = Vec::from_iter(dropped.into_iter().chain(identity.as_deref()));
    let mut lines = Vec::from_iter(listing.lines());
    lines.retain(|line| !dropped.iter().any(|start| line.starts_with(start)));
    lines.sort_by_key(|&line| match line.split_once(' ') {
        Some(("declare", rest)) => (1, rest.split_once('@').map(|(_, name)| name)),
        Some(("attributes", rest)) => (2, rest.split_once('=').map(|(_, list)| list)),
        _ => (0, None),
    });
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    let mut function = "";
    let parsed = lines.into_iter().map(|line| {
        if line.starts_with("define ") {
            function = line.split(['@', '(']).nth(1).unwrap_or_default();
        }
        let line = (line.split_once("; preds = ")).map_or(line, |(label, _)| label.trim_end());
        parse_line(line, function)
    });
    parsed.collect()
}

fn parse_line<'a>(text: &'a str, function: &'a str) -> Line<'a> {
    let mut line = Line::default();
    let (mut done, mut is_quoted) = (0, false);
    let start = if text.starts_with(LABEL) {
        LABEL.len() - 1
    } else {
        0
    };
    for (at, byte) in text.bytes().enumerate().skip(start) {
        let series = match byte {
            b'"' => {
                is_quoted = !is_quoted;
                continue;
            }
            _ if is_quoted => continue,
            b';' => break,
            b':' if at == start => (b'%', function),
            b'%' => (byte, function),
            b'!' | b'#' => (byte, ""),
            _ => continue,
        };
        let digits = text[at + 1..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();
        let Ok(number) = text[at + 1..][..digits].parse::<u32>() else {
            continue;
        };
        line.pieces.push(&text[done..=at]);
        line.names.push((series, number.into()));
        done = at + 1 + digits;
        if line.names.len() == 1 {
            line.defines = byte == b':' || text[done..].starts_with(" = ");
        }
    }
    line.pieces.push(&text[done..]);
    line
}

/// Pairs lines that are alike: first those whose operands are alike too, and then the rest.
fn line_up(old: &[Line<'_>], new: &[Line<'_>], stop: Stop<'_>) -> Vec<(usize, usize)> {
    let (old, new) = (keys(old), keys(new));
    let mut pairs = Vec::new();
    let mut gaps = vec![(0..old[0].len(), 0..new[0].len())];
    for (old, new) in old.iter().zip(&new) {
        for (before, after) in std::mem::take(&mut gaps) {
            let common = align::common(&old[before.clone()], &new[after.clone()], stop);
            let shift = |a, b| (before.start + a, after.start + b);
            pairs.extend(common.iter().map(|&(a, b)| shift(a, b)));
            for [a, b] in align::gaps(&common, (before.len(), after.len())) {
                let (start, end) = (shift(a.start, b.start), shift(a.end, b.end));
                gaps.push((start.0..end.0, start.1..end.1));
            }
        }
    }
    pairs
}

/// For each line, hashes of: its text with that of its operands' definitions; its text; its kind.
/// An edited line keeps its number by the last, so that its users do not change with it.
fn keys(lines: &[Line<'_>]) -> [Vec<u64>; 3] {
    let shapes: Vec<_> = lines.iter().map(|line| hash(&line.pieces)).collect();
    let definitions = lines.iter().zip(&shapes);
    let definitions: HashMap<_, _> =
        (definitions.filter_map(|(line, shape)| Some((line.definition()?, shape)))).collect();
    let contents = lines.iter().zip(&shapes).map(|(line, shape)| {
        let operands = line.names.iter().map(|name| definitions.get(name));
        hash((shape, operands.collect::<Vec<_>>()))
    });
    let contents = contents.collect();
    let kinds = lines.iter().map(|line| hash(line.pieces[0]));
    [contents, shapes.clone(), kinds.collect()]
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    fn normalise(listing: &str, previous: &str) -> String {
        super::normalise(listing, previous, &|| false)
    }

    const BEFORE: &str = "\
; shader hash: 1234
define void @main() {
  %1 = call i32 @id(i32 96)
  br label %2
; <label>:2        ; preds = %2, %0
  %3 = phi i32 [ 0, %0 ], [ %4, %2 ]
  %4 = add i32 %3, %1
  br label %2, !llvm.loop !1
}
!llvm.ident = !{!0}
!0 = !{!\"dxc 1.8\"}
!1 = distinct !{!1, !\"%4 stays\"}
";
    const AFTER: &str = "\
; shader hash: 5678
define void @main() {
  %1 = call i32 @id(i32 96)
  %2 = mul i32 %1, 3, !range !1
  br label %3
; <label>:3        ; preds = %3, %0
  %4 = phi i32 [ 0, %0 ], [ %5, %3 ]
  %5 = add i32 %4, %1
  br label %3, !llvm.loop !2
}
!llvm.ident = !{!0}
!0 = !{!\"dxc 1.9\"}
!1 = !{i32 0, i32 9}
!2 = distinct !{!2, !\"%4 stays\"}
";

    #[test]
    fn only_the_new_lines_are_new() {
        let before = normalise(BEFORE, "");
        let after = normalise(AFTER, &before);
        let new: Vec<_> = (after.lines().filter(|line| !before.contains(line))).collect();
        assert_eq!(
            new,
            ["  %5 = mul i32 %1, 3, !range !1", "!1 = !{i32 0, i32 9}"]
        );
        assert_eq!(after.lines().count(), before.lines().count() + 2);
        assert_eq!(normalise(AFTER, &after), after);
    }

    #[test]
    fn another_operand_is_a_change() {
        let before = normalise(BEFORE, "");
        let edited = BEFORE.replace("add i32 %3, %1", "add i32 %1, %3");
        assert_ne!(normalise(&edited, &before), before);
    }
}
