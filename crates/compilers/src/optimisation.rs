//! How each family of presets is told how far to optimise, and whether it did.

use std::path::Path;

use crate::preset::Family;

/// Whether a flag sets the level, as `-O2`, `/Od` and `-Os` do.
fn is_level(flag: &str) -> bool {
    let level = flag.strip_prefix("-O").or(flag.strip_prefix("/O"));
    level.is_some_and(|level| level.len() <= 1 || level == "fast")
}

impl Family {
    /// The flag for a level from 0 to 3. A compiler that is built in has no optimiser.
    pub(crate) fn level_flag(self, level: u8) -> Option<String> {
        Some(match (self, level) {
            (Self::Assembler | Self::Naga, _) => return None,
            (Self::Dxc | Self::ClangHlsl | Self::Glslang, 0) => "-Od".into(),
            (Self::Glslang, _) => "-Os".into(),
            _ => format!("-O{level}"),
        })
    }

    /// Replaces the levels among `flags` with `level`.
    pub(crate) fn set_level(self, level: u8, flags: &mut Vec<String>) {
        flags.retain(|flag| !is_level(flag) && !flag.starts_with("-Oconfig="));
        flags.extend(self.level_flag(level));
    }

    /// Whether a compile with these arguments is sure to be unoptimised.
    pub(crate) fn is_unoptimised(self, arguments: &[String]) -> bool {
        if arguments.iter().any(|it| it.starts_with("-Oconfig=")) {
            return false;
        }
        match arguments.iter().rfind(|flag| is_level(flag)) {
            Some(flag) => matches!(&flag[2..], "0" | "d"),
            // glslang optimises GLSL only for `-Os`.
            None => self == Self::Glslang || self.level_flag(0).is_none(),
        }
    }
}

/// Slang optimises SPIR-V with the library `slang-glslang`, which some builds lack.
pub(crate) fn slang_has_optimiser(slangc: &Path) -> bool {
    let program = slangc.canonicalize().unwrap_or_else(|_| slangc.into());
    let folders = [".", "../lib", "../lib64"].map(|folder| program.with_file_name(folder));
    let mut files = folders
        .iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    files.any(|file| file.file_name().to_string_lossy().contains("slang-glslang"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_decides_and_can_be_replaced() {
        for (family, flags, is_unoptimised) in [
            (Family::Dxc, "-T cs_6_5", false),
            (Family::Dxc, "-O3 -Od", true),
            (Family::Dxc, "-O0 -Oconfig=--ccp", false),
            (Family::ClangOpenCl, "-O0 -O2", false),
            (Family::Glslang, "-V", true),
            (Family::Glslang, "-Os", false),
            (Family::Naga, "", true),
        ] {
            let mut flags = Vec::from_iter(flags.split(' ').map(String::from));
            assert_eq!(family.is_unoptimised(&flags), is_unoptimised);
            family.set_level(0, &mut flags);
            assert!(family.is_unoptimised(&flags), "{flags:?}");
        }
    }

    #[test]
    fn slangs_optimiser_is_looked_for_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        for name in ["bin", "lib"] {
            std::fs::create_dir(at(name)).unwrap();
        }
        assert!(!slang_has_optimiser(&at("bin/slangc")));
        std::fs::write(at("lib/libslang-glslang-2026.1.so"), "").unwrap();
        assert!(slang_has_optimiser(&at("bin/slangc")));
    }
}
