//! Builds the library that primes glslang's fork servers, which the crate embeds.

fn main() {
    process::shim::build("shim/glslang_primer.rs");
}
