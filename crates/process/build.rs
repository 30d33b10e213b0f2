//! Builds the fork server's library, which the crate embeds.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(fork_server)");
    if shim::build("shim/fork_server.rs") {
        println!("cargo::rustc-cfg=fork_server");
    }
}
