//! Builds the libraries that prime compilers' fork servers, which the crate embeds.

fn main() {
    shim::build("shim/glslang_primer.rs");
    shim::build("shim/slang_primer.rs");
}
