//! How each family of presets is told not to optimise, and whether it was.

use crate::definition::Target;
use crate::preset::Family;

/// Whether a flag sets the level, as `-O2`, `/Od` and `-Os` do.
fn is_level(flag: &str) -> bool {
    let level = flag.strip_prefix("-O").or(flag.strip_prefix("/O"));
    level.is_some_and(|level| level.len() <= 1 || level == "fast")
}

impl Family {
    /// The flag that turns the optimiser off. A compiler that is built in has none to turn off.
    fn no_optimisation(self, target: &Target) -> Option<&'static str> {
        match self {
            Self::Assembler => None,
            Self::Naga if *target != Target::Dxil => None,
            Self::Naga | Self::Dxc | Self::ClangHlsl | Self::Glslang => Some("-Od"),
            Self::Slang | Self::ClangOpenCl | Self::Llc => Some("-O0"),
        }
    }

    /// Replaces the levels among `flags` with the one that does not optimise.
    pub(crate) fn unoptimise(self, target: &Target, flags: &mut Vec<String>) {
        flags.retain(|flag| !is_level(flag) && !flag.starts_with("-Oconfig="));
        flags.extend(self.no_optimisation(target).map(String::from));
    }

    /// Whether a compile with these arguments is sure to be unoptimised.
    pub(crate) fn is_unoptimised(self, target: &Target, arguments: &[String]) -> bool {
        if arguments.iter().any(|it| it.starts_with("-Oconfig=")) {
            return false;
        }
        match arguments.iter().rfind(|flag| is_level(flag)) {
            Some(flag) => matches!(&flag[2..], "0" | "d"),
            // glslang optimises GLSL only for `-Os`.
            None => self == Self::Glslang || self.no_optimisation(target).is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_decides_and_can_be_replaced() {
        for (family, target, flags, is_unoptimised) in [
            (Family::Dxc, Target::Dxil, "-T cs_6_5", false),
            (Family::Dxc, Target::SpirV, "-O3 -Od", true),
            (Family::Dxc, Target::SpirV, "-O0 -Oconfig=--ccp", false),
            (Family::ClangOpenCl, Target::SpirV, "-O0 -O2", false),
            (Family::Glslang, Target::SpirV, "-V", true),
            (Family::Glslang, Target::SpirV, "-Os", false),
            (Family::Naga, Target::SpirV, "", true),
            (Family::Naga, Target::Dxil, "", false),
        ] {
            let mut flags = Vec::from_iter(flags.split(' ').map(String::from));
            assert_eq!(family.is_unoptimised(&target, &flags), is_unoptimised);
            family.unoptimise(&target, &mut flags);
            assert!(family.is_unoptimised(&target, &flags), "{flags:?}");
        }
    }
}
