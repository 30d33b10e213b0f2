//! For build scripts: compiles a library that goes into a fork server.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Builds one `no_std` file, `NAME.rs`, as `NAME.so` in `OUT_DIR`. Returns whether the target has
/// fork servers, which need Linux and glibc; if not, the library is an empty file.
///
/// # Panics
///
/// If the library cannot be built.
pub fn build(source: &str) -> bool {
    println!("cargo::rerun-if-changed={source}");
    let variable = |name| env::var(name).unwrap_or_default();
    let name = Path::new(source).with_extension("so");
    let library = PathBuf::from(variable("OUT_DIR")).join(name.file_name().unwrap_or_default());
    let target = variable("TARGET");
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        std::fs::write(library, []).expect("a build script may write in OUT_DIR");
        return false;
    }
    let status = Command::new(variable("RUSTC"))
        .args([source, "--edition=2024", "--crate-type=cdylib"])
        .args(["-Cpanic=abort", "-Copt-level=s", "-Clto", "-Cstrip=symbols"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(["--target", &target, "-o"])
        .arg(library)
        .status();
    let is_built = status.is_ok_and(|status| status.success());
    assert!(is_built, "cannot build {source}");
    true
}
