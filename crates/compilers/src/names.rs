//! How a compiler's name shows its links and its level, as `dxc-spirv@O3+spirv-opt` does.

const LEVEL_MARK: &str = "@O";

/// The parts of a chain's name, or of a pattern for one. The `+` of `clang++` joins nothing.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    let joins = |&(at, _): &(usize, &str)| {
        at > 0 && name[at + 1..].starts_with(|next: char| !"+-._@".contains(next))
    };
    let ends = name.match_indices('+').filter(joins).map(|(at, _)| at);
    let mut start = 0;
    (ends.chain([name.len()])).map(move |end| &name[std::mem::replace(&mut start, end + 1)..end])
}

/// One part, without its level.
pub fn without_level(part: &str) -> &str {
    part.split_once(LEVEL_MARK).map_or(part, |(name, _)| name)
}

/// One part with no level, and then with each.
pub fn at_each_level(part: &str) -> impl Iterator<Item = String> {
    let levels = testfile::LEVELS.map(move |level| format!("{part}{LEVEL_MARK}{level}"));
    std::iter::once(part.into()).chain(levels)
}

/// Whether `name` has a part for each of `patterns`, and each `fits` with or without its level.
pub fn matches<P>(patterns: &[P], name: &str, fits: impl Fn(&P, &str) -> bool) -> bool {
    let mut parts = parts(name);
    let fits = |pattern, part| {
        let plain = without_level(part);
        fits(pattern, plain) || plain.len() < part.len() && fits(pattern, part)
    };
    (patterns.iter()).all(|pattern| parts.next().is_some_and(|part| fits(pattern, part)))
        && parts.next().is_none()
}

/// Marks the part for the link at `index`. One part may stand for several links.
pub(crate) fn with_level(name: &str, index: usize, level: u8) -> String {
    let mut parts = Vec::from_iter(parts(name).map(String::from));
    let index = index.min(parts.len() - 1);
    parts[index] += &format!("{LEVEL_MARK}{level}");
    parts.join("+")
}

/// The prefix of the check lines for the compiler that has this feature. A compiler named `next`
/// has none, since `CHECK-NEXT` has a meaning already.
pub(crate) fn check_prefix(feature: &str) -> Option<String> {
    let prefix = format!("CHECK-{}", feature.to_uppercase());
    let is_word = (prefix.chars()).all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (is_word && slips::prefix_of(&prefix) == prefix).then_some(prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plus_between_two_names_joins_them() {
        for (name, expected) in [
            ("a+b+*", "a b *"),
            ("clang++", "clang++"),
            ("clang++-22+opt", "clang++-22 opt"),
            ("clang+++opt", "clang++ opt"),
        ] {
            assert_eq!(Vec::from_iter(parts(name)).join(" "), expected);
        }
    }

    #[test]
    fn a_pattern_with_no_level_matches_every_level() {
        let matches = |pattern, name| {
            matches(&Vec::from_iter(parts(pattern)), name, |own, part| {
                *own == part
            })
        };
        assert!(matches("a+b", "a@O3+b") && matches("a@O3+b", "a@O3+b"));
        assert!(!matches("a@O0+b", "a@O3+b") && !matches("a@O3", "a") && !matches("a", "a+b"));
    }

    #[test]
    fn a_name_takes_no_prefix_that_filecheck_has() {
        assert_eq!(check_prefix("tint").as_deref(), Some("CHECK-TINT"));
        for name in ["next", "dxc-not", "dxc-1.8", "count-2"] {
            assert_eq!(check_prefix(name), None, "{name}");
        }
    }
}
