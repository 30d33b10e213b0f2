//! Reads the little that is needed of a name in the Itanium C++ mangling.

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mangled<'a> {
    pub name: &'a str,
    /// The first parameter is a signed integer, a vector of them, or a pointer to either.
    pub is_signed: bool,
}

/// Splits off a name that has its length before it.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

pub(super) fn demangle(symbol: &str) -> Option<Mangled<'_>> {
    let (name, mut rest) = counted(symbol.strip_prefix("_Z")?)?;
    loop {
        rest = if let Some(after) = rest.strip_prefix(['P', 'V', 'K', 'r']) {
            after
        } else if let Some(qualifier) = rest.strip_prefix('U') {
            counted(qualifier)?.1
        } else if let Some(vector) = rest.strip_prefix("Dv") {
            vector.split_once('_')?.1
        } else {
            // OpenCL's `char` is signed.
            let is_signed = rest.starts_with(['a', 'c', 's', 'i', 'l', 'x']);
            return Some(Mangled { name, is_signed });
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_is_found_behind_pointers_qualifiers_and_vectors() {
        for (symbol, name, is_signed) in [
            ("_Z10atomic_minPU3AS1Vii", "atomic_min", true),
            (
                "_Z16atomic_fetch_minPU3AS4VU7_Atomicmm",
                "atomic_fetch_min",
                false,
            ),
            ("_Z14convert_half16Dv16_c", "convert_half16", true),
            ("_Z14convert_half16Dv16_h", "convert_half16", false),
        ] {
            assert_eq!(demangle(symbol), Some(Mangled { name, is_signed }));
        }
        for symbol in ["helper", "_Z", "_Z9short", "_Z1fPU9x", "_Z1fDv4"] {
            assert_eq!(demangle(symbol), None, "{symbol}");
        }
    }
}
