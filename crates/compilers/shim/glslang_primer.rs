//! Preloaded into a fork server of glslang, this has the program's own library compile the shader in
//! `CROSSLIT_PRIMER`, and keeps the tables of builtins that it makes on the way. In a program
//! that is linked statically it finds no function, and does nothing.
//!
//! All of it is a foreign interface: the C functions of `ShaderLang.h`, which take no structure
//! that differs between versions.

#![no_std]
#![allow(unsafe_op_in_unsafe_fn)]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute_copy;
use core::ptr::{null, null_mut};

type Handle = *mut c_void;
type Compile = unsafe extern "C" fn(
    compiler: Handle,
    strings: &*const c_char,
    string_count: c_int,
    lengths: *const c_int,
    optimisation: c_int,
    resources: Handle,
    debug_options: c_int,
    default_version: c_int,
    is_forward_compatible: bool,
    messages: c_int,
    file_name: *const c_char,
) -> c_int;

const RTLD_DEFAULT: Handle = null_mut();
/// `EShLangVertex`. The tables of every stage are made together.
const STAGE: c_int = 0;
/// `EShOptNone`.
const OPTIMISATION: c_int = 1;
/// `EShMsgSpvRules | EShMsgVulkanRules`.
const VULKAN: c_int = 1 << 3 | 1 << 4;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    fn _exit(status: c_int) -> !;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
    fn getenv(name: *const c_char) -> *const c_char;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn crosslit_prime() {
    prime();
}

unsafe fn prime() -> Option<()> {
    let shader = Some(getenv(c"CROSSLIT_PRIMER".as_ptr())).filter(|text| !text.is_null())?;
    let initialise: unsafe extern "C" fn() -> c_int = function(c"ShInitialize")?;
    let construct: unsafe extern "C" fn(c_int, c_int) -> Handle = function(c"ShConstructCompiler")?;
    let resources: unsafe extern "C" fn() -> Handle = function(c"glslang_default_resource")?;
    let compile: Compile = function(c"ShCompile")?;
    // The library counts its clients, and this one never leaves.
    initialise();
    let (compiler, limits) = (construct(STAGE, 0), resources());
    #[rustfmt::skip]
    compile(compiler, &shader, 1, null(), OPTIMISATION, limits, 0, 100, false, VULKAN, null());
    Some(())
}

unsafe fn function<F>(name: &CStr) -> Option<F> {
    let address = dlsym(RTLD_DEFAULT, name.as_ptr());
    (!address.is_null()).then(|| transmute_copy(&address))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: `_exit` has no requirements.
    unsafe { _exit(127) }
}
