//! Whether one word is a slip for another.

pub(crate) const MOST_SLIPS: usize = 2;

/// The candidate that `word` most likely stands for. Case, and `_` for `-`, cost nothing; a longer
/// word may hold more slips. Words that differ only in their numbers are different words.
pub fn intended<S: AsRef<str>>(word: &str, candidates: impl Iterator<Item = S>) -> Option<S> {
    let plain = |text: &str| text.to_ascii_uppercase().replace('_', "-");
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let word = plain(word);
    let cost = |candidate: &str| {
        let allowed = match candidate.len() {
            ..4 => 0,
            4..12 => 1,
            12.. => MOST_SLIPS,
        };
        let candidate =
            (candidate.len().abs_diff(word.len()) <= allowed).then(|| plain(candidate))?;
        let slips = strsim::osa_distance(&word, &candidate);
        (slips == 0 || slips <= allowed && letters(&word) != letters(&candidate)).then_some(slips)
    };
    let near = candidates.filter_map(|candidate| Some((cost(candidate.as_ref())?, candidate)));
    near.min_by_key(|&(cost, _)| cost).map(|(_, best)| best)
}
