//! Builds the libraries that prime compilers' fork servers, which the crate embeds.

fn main() {
    process::shim::build("shim/glslang_primer.rs");
    process::shim::build("shim/slang_primer.rs");
}
