//! The fork server: a library that is preloaded into an unmodified program, stops it just before
//! `main`, and starts a copy of it for each request. `src/unix/warm/server.rs` is the other side.
//!
//! Its stdin is a packet socket. Each reply is one `int`, and the first is unasked: 0 if the
//! program can be served. A request is a letter and then strings, each ended by NUL:
//!
//! | Request | Reply |
//! |---|---|
//! | `L` library | 0 once it is loaded |
//! | `P` | 0 once a preloaded primer's `crosslit_prime` has returned |
//! | `R` directory, report, `NAME=value`..., an empty string, argv... | the copy's process id |
//!
//! `R` comes with the copy's three streams. If `report` names a file, the copy lists there the
//! libraries that it has loaded. A negative reply is a refusal.
//!
//! It has no standard library, so that it brings nothing into the program but itself. All of it
//! is a foreign interface: each call follows its manual page, for 64-bit Linux with glibc.

#![no_std]
#![allow(unsafe_op_in_unsafe_fn)]

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::mem::transmute;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
type Opaque = *mut c_void;

const CHANNEL: c_int = 0;
const REQUEST_LIMIT: usize = 64 << 10;
const RTLD_NEXT: Opaque = usize::MAX as Opaque;
const RTLD_NOW: c_int = 2;
const O_WRONLY_APPEND: usize = 0o2001;
const PR_GET_TID_ADDRESS: c_int = 40;
const SYS_CLONE: c_long = if cfg!(target_arch = "x86_64") {
    56
} else {
    220
};
const SIGCHLD: c_long = 17;
const CLONE_PARENT: c_long = 0x8000;
const CLONE_CHILD_CLEARTID: c_long = 0x20_0000;
const CLONE_CHILD_SETTID: c_long = 0x100_0000;

/// `struct msghdr`.
#[repr(C)]
struct Message {
    name: [usize; 2],
    parts: *mut [usize; 2],
    part_count: usize,
    control: *mut Streams,
    control_length: usize,
    flags: c_int,
}

/// `struct cmsghdr`, with three descriptors.
#[repr(C)]
struct Streams {
    header: [usize; 2],
    descriptors: [c_int; 3],
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
struct Library {
    address: usize,
    name: *const c_char,
}

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    static environ: *mut *mut c_char;
    fn __cxa_atexit(handler: unsafe extern "C" fn(Opaque), data: Opaque, owner: Opaque) -> c_int;
    fn _exit(status: c_int) -> !;
    fn calloc(count: usize, size: usize) -> Opaque;
    fn chdir(path: *const c_char) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    fn dl_iterate_phdr(
        each: unsafe extern "C" fn(&Library, usize, &c_int) -> c_int,
        data: &c_int,
    ) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> Opaque;
    fn dlsym(library: Opaque, name: *const c_char) -> Opaque;
    fn dprintf(descriptor: c_int, format: *const c_char, ...) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn getpid() -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
    fn putenv(assignment: *mut c_char) -> c_int;
    fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    fn setpgid(process: c_int, group: c_int) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn unsetenv(name: *const c_char) -> c_int;
    fn write(descriptor: c_int, bytes: *const c_void, length: usize) -> isize;
}

// The server has one thread, and a copy writes these only before `main`.
static mut PROGRAM: Option<Main> = None;
static mut REQUEST: [c_char; REQUEST_LIMIT] = [0; REQUEST_LIMIT];
static mut REPORT: *const c_char = c"".as_ptr();
static mut IS_COPY: bool = false;
static mut SAW_FILES: bool = false;

#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_start_main(
    main: Main,
    argc: c_int,
    argv: Opaque,
    init: Opaque,
    fini: Opaque,
    loader_fini: Opaque,
    stack_end: Opaque,
) -> c_int {
    type Start = unsafe extern "C" fn(Main, c_int, Opaque, Opaque, Opaque, Opaque, Opaque) -> c_int;
    PROGRAM = Some(main);
    unsetenv(c"LD_PRELOAD".as_ptr());
    unsetenv(c"LD_BIND_NOW".as_ptr());
    let start: Start = transmute(real(c"__libc_start_main"));
    start(serve, argc, argv, init, fini, loader_fini, stack_end)
}

/// A constructor that asks for the directory would keep the server's.
#[unsafe(no_mangle)]
unsafe extern "C" fn getcwd(buffer: Opaque, size: usize) -> Opaque {
    if !IS_COPY {
        SAW_FILES = true;
    }
    transmute::<Opaque, unsafe extern "C" fn(Opaque, usize) -> Opaque>(real(c"getcwd"))(
        buffer, size,
    )
}

/// Stands in for functions whose argument number `$index` is a path. A constructor that reads a
/// file, or only looks for one, would keep what the server found there. Both architectures pass six
/// integers in registers, to a variadic function too, so one signature serves for all.
macro_rules! watch {
    ($index:literal: $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            type Real = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            if !IS_COPY {
                see_path([a, b][$index] as *const c_char);
            }
            if REAL.load(Relaxed).is_null() {
                let name = concat!(stringify!($name), "\0");
                REAL.store(dlsym(RTLD_NEXT, name.as_ptr().cast()), Relaxed);
            }
            transmute::<Opaque, Real>(REAL.load(Relaxed))(a, b, c, d, e, f)
        }
    )*};
}

watch!(0: open open64 __open_2 __open64_2 creat creat64 fopen fopen64 freopen freopen64 opendir
    stat stat64 lstat lstat64 access euidaccess eaccess readlink __readlink_chk realpath
    __realpath_chk canonicalize_file_name scandir scandir64 glob glob64 mkdir unlink remove rename
    popen system);
watch!(1: openat openat64 __openat_2 __openat64_2 fstatat fstatat64 statx faccessat readlinkat
    __xstat __xstat64 __lxstat __lxstat64 posix_spawn posix_spawnp);

/// Only the system's own description of itself is the same for every test.
unsafe fn see_path(path: *const c_char) {
    if path.is_null() {
        return;
    }
    let path = CStr::from_ptr(path).to_bytes();
    let is_under = |folder: &&str| path.starts_with(folder.as_bytes());
    let is_systems = ["/proc/", "/sys/", "/etc/"].iter().any(is_under);
    let is_own = [
        "/proc/self/cmdline",
        "/proc/self/environ",
        "/proc/self/cwd",
        "/proc/self/fd",
    ];
    SAW_FILES |= !is_systems || is_own.iter().any(is_under);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: Opaque) -> c_int {
    report(null_mut());
    transmute::<Opaque, unsafe extern "C" fn(Opaque) -> c_int>(real(c"dlclose"))(library)
}

unsafe fn real(name: &CStr) -> Opaque {
    dlsym(RTLD_NEXT, name.as_ptr())
}

/// Stands in for `main`, and returns only in a copy.
unsafe extern "C" fn serve(_: c_int, _: *mut *mut c_char, _: *mut *mut c_char) -> c_int {
    // glibc keeps the thread's id here, and a copy needs its own.
    let mut thread_id: *mut c_int = null_mut();
    reply_whether(prctl(PR_GET_TID_ADDRESS, &raw mut thread_id) == 0);
    let request = (&raw mut REQUEST).cast::<c_char>();
    loop {
        let mut streams = Streams {
            header: [0; 2],
            descriptors: [-1; 3],
        };
        let mut message = Message {
            name: [0; 2],
            parts: &mut [request as usize, REQUEST_LIMIT],
            part_count: 1,
            control: &mut streams,
            control_length: size_of::<Streams>(),
            flags: 0,
        };
        let length = recvmsg(CHANNEL, &mut message, 0);
        if length <= 0 {
            _exit(0);
        } else if *request == b'L' as c_char {
            reply_whether(!dlopen(request.add(1), RTLD_NOW).is_null());
            continue;
        } else if *request == b'P' as c_char {
            reply_whether(prime());
            continue;
        }
        // The copy is a child of our parent, which waits for it as for any other. The two
        // architectures take the id's address in different places.
        let flags = SIGCHLD | CLONE_PARENT | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
        match syscall(SYS_CLONE, flags, 0usize, 0usize, thread_id, thread_id) {
            0 => return run(request.add(1), request.offset(length), streams.descriptors),
            ..0 => reply(-1),
            _ => {}
        }
        for descriptor in streams.descriptors {
            close(descriptor);
        }
    }
}

/// A primer answers for the files that it has the program read.
unsafe fn prime() -> bool {
    type Prime = Option<unsafe extern "C" fn()>;
    let prime: Prime = transmute(dlsym(null_mut(), c"crosslit_prime".as_ptr()));
    let is_primed = prime.map(|prime| prime()).is_some();
    SAW_FILES = false;
    is_primed
}

/// Makes this copy the process that was asked for, and calls the program's `main`.
unsafe fn run(mut next: *mut c_char, end: *mut c_char, streams: [c_int; 3]) -> c_int {
    IS_COPY = true;
    let mut strings = core::iter::from_fn(move || {
        let string = (next < end).then_some(next)?;
        next = next.add(CStr::from_ptr(string).count_bytes() + 1);
        Some(string)
    });
    let (Some(directory), Some(report_path), Some(main)) =
        (strings.next(), strings.next(), PROGRAM)
    else {
        _exit(127)
    };
    setpgid(0, 0);
    if chdir(directory) != 0 {
        reply(-getpid());
        _exit(127);
    }
    reply(getpid());
    for (stream, number) in streams.into_iter().zip(0..) {
        dup2(stream, number);
        close(stream);
    }
    for assignment in strings.by_ref().take_while(|&string| *string != 0) {
        putenv(assignment);
    }
    let argv = calloc(strings.clone().count() + 1, size_of::<Opaque>()).cast::<*mut c_char>();
    let mut argc = 0;
    for argument in strings {
        *argv.add(argc) = argument;
        argc += 1;
    }
    REPORT = report_path;
    __cxa_atexit(report, null_mut(), null_mut());
    main(argc as c_int, argv, environ)
}

unsafe extern "C" fn report(_: Opaque) {
    unsafe extern "C" fn list(library: &Library, _: usize, file: &c_int) -> c_int {
        dprintf(*file, c"%s\n".as_ptr(), library.name);
        0
    }
    if *REPORT != 0 {
        let file = open(REPORT as usize, O_WRONLY_APPEND, 0, 0, 0, 0) as c_int;
        dl_iterate_phdr(list, &file);
        close(file);
    }
}

unsafe fn reply_whether(good: bool) {
    reply(if good && !SAW_FILES { 0 } else { -1 });
}

unsafe fn reply(number: c_int) {
    write(CHANNEL, (&raw const number).cast(), size_of::<c_int>());
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: `_exit` has no requirements.
    unsafe { _exit(127) }
}
