//! Preloaded into a fork server of slangc, this makes Slang's global session, which takes most of a
//! small compile, and compiles one shader with it. Each copy's own `main` is then handed that session.
//!
//! The function that makes a session is internal to Slang. Where the library lacks it, or slangc asks
//! for another kind of session, a copy makes its own. All of this is a foreign interface, after
//! `slang.h` and `slang-internal.h`.

#![no_std]
#![allow(unsafe_op_in_unsafe_fn)]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute_copy;
use core::ptr::{null, null_mut};

type Handle = *mut c_void;
type Text = *const c_char;
type Create = unsafe extern "C" fn(&Description, &bool, &mut Handle) -> c_int;

/// `SlangGlobalSessionDesc`.
#[repr(C)]
#[derive(PartialEq)]
struct Description {
    size: u32,
    api_version: u32,
    language_version: u32,
    enables_glsl: bool,
    reserved: [u32; 16],
}

/// What slangc asks for.
const USUAL: Description = Description {
    size: size_of::<Description>() as u32,
    api_version: 0,
    language_version: 2025,
    enables_glsl: true,
    reserved: [0; 16],
};

const RTLD_NEXT: Handle = usize::MAX as Handle;
const CREATE: &CStr = c"_Z29slang_createGlobalSessionImplPK22SlangGlobalSessionDescPKN5Slang25GlobalSessionInternalDescEPPN5slang14IGlobalSessionE";
/// `SLANG_SOURCE_LANGUAGE_HLSL`, `SLANG_STAGE_COMPUTE` and `SLANG_SPIRV`.
const HLSL: c_int = 2;
const COMPUTE: c_int = 6;
const SPIRV: c_int = 6;
const SHADER: &CStr = c"StructuredBuffer<float4> a; RWStructuredBuffer<float> r;
[numthreads(1, 1, 1)] void main(uint3 i : SV_DispatchThreadID) { r[i.x] = dot(a[0], abs(a[1])) + 1; }";

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    fn _exit(status: c_int) -> !;
    fn dlsym(library: Handle, name: Text) -> Handle;
}

// The server has one thread, and a copy makes its session before it starts another.
static mut KEPT: Handle = null_mut();

#[unsafe(no_mangle)]
unsafe extern "C" fn crosslit_prime() {
    let mut session = null_mut();
    if function::<Create>(CREATE).is_some_and(|create| create(&USUAL, &false, &mut session) >= 0) {
        KEPT = session;
        compile(session);
    }
}

/// Has the session load the parts of its core module that most shaders need.
unsafe fn compile(session: Handle) -> Option<()> {
    type Set = unsafe extern "C" fn(Handle, c_int);
    let begin: unsafe extern "C" fn(Handle) -> Handle = function(c"spCreateCompileRequest")?;
    let set_target: Set = function(c"spSetCodeGenTarget")?;
    let set_optimisation: Set = function(c"spSetOptimizationLevel")?;
    let add_unit: unsafe extern "C" fn(Handle, c_int, Text) -> c_int =
        function(c"spAddTranslationUnit")?;
    let add_source: unsafe extern "C" fn(Handle, c_int, Text, Text) =
        function(c"spAddTranslationUnitSourceString")?;
    let add_entry: unsafe extern "C" fn(Handle, c_int, Text, c_int) -> c_int =
        function(c"spAddEntryPoint")?;
    let run: unsafe extern "C" fn(Handle) -> c_int = function(c"spCompile")?;
    let end: unsafe extern "C" fn(Handle) = function(c"spDestroyCompileRequest")?;
    let request = begin(session);
    set_target(request, SPIRV);
    set_optimisation(request, 0);
    let unit = add_unit(request, HLSL, null());
    add_source(request, unit, c"primer.hlsl".as_ptr(), SHADER.as_ptr());
    add_entry(request, unit, c"main".as_ptr(), COMPUTE);
    run(request);
    end(request);
    Some(())
}

#[unsafe(export_name = "_Z29slang_createGlobalSessionImplPK22SlangGlobalSessionDescPKN5Slang25GlobalSessionInternalDescEPPN5slang14IGlobalSessionE")]
unsafe extern "C" fn create(
    wanted: &Description,
    is_bootstrap: &bool,
    session: &mut Handle,
) -> c_int {
    let kept = KEPT;
    if kept.is_null() || *wanted != USUAL || *is_bootstrap {
        return function::<Create>(CREATE)
            .map_or(-1, |create| create(wanted, is_bootstrap, session));
    }
    // A program that asks for a second session gets a new one.
    (*session, KEPT) = (kept, null_mut());
    // The second method of a COM object adds a reference. Ours is never released, since tearing the
    // session down takes as long as the compile.
    let methods = *kept.cast::<&[unsafe extern "C" fn(Handle) -> u32; 2]>();
    methods[1](kept);
    0
}

unsafe fn function<F>(name: &CStr) -> Option<F> {
    let address = dlsym(RTLD_NEXT, name.as_ptr());
    (!address.is_null()).then(|| transmute_copy(&address))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: `_exit` has no requirements.
    unsafe { _exit(127) }
}
