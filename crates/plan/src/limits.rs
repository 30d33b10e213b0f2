//! The largest configuration and file of rules that are read.

pub(crate) const CONFIG_BYTES: u64 = 1 << 20;
pub(crate) const RULES_BYTES: u64 = 4 << 20;
/// The `[compiler.NAME]` tables of a configuration.
pub(crate) const COMPILERS: usize = 256;
pub(crate) const GLOB_BYTES: usize = 1 << 10;
/// The globs with wildcards in one list or one file of rules. Plain names cost little.
pub(crate) const WILDCARD_GLOBS: usize = 10_000;
/// The patterns of `backends`, and the different backend patterns or `message`s of a file of rules.
pub(crate) const PATTERNS: usize = 1000;
/// The parts of a chain's name, and the chains that the patterns of a run match.
pub(crate) const LINKS: usize = 8;
pub(crate) const CHAINS: usize = 256;
