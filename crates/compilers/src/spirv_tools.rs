//! spirv-val's own library, which validates a small module in a twentieth of the program's time.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use libloading::Library;

use crate::worker::Answer;

/// The library that was installed with a spirv-val, and so has the same rules.
pub(crate) fn library_beside(spirv_val: &Path) -> Option<PathBuf> {
    let program = spirv_val.canonicalize().ok()?;
    let name = libloading::library_filename("SPIRV-Tools-shared");
    let places = ["../lib", "../lib64", "."].map(|folder| program.with_file_name(folder));
    let mut files = places.into_iter().map(|folder| folder.join(&name));
    files.find(|file| file.is_file())
}

#[repr(C)]
struct Binary {
    code: *const u32,
    words: usize,
}

#[repr(C)]
struct Diagnostic {
    /// Line, column and instruction.
    position: [usize; 3],
    error: *const c_char,
    is_text: bool,
}

type Handle = *mut c_void;

/// The libraries that a worker has loaded.
#[derive(Default)]
pub(crate) struct Libraries(HashMap<PathBuf, Result<Library, String>>);

impl Libraries {
    pub(crate) fn validate(&mut self, path: PathBuf, environment: &str, module: &[u8]) -> Answer {
        let library = self.0.entry(path).or_insert_with_key(|path| {
            // SAFETY: the library's initialisers are those that spirv-val itself runs.
            unsafe { Library::new(path) }.map_err(|error| error.to_string())
        });
        let verdict = library.as_ref().map_err(String::clone).and_then(|library| {
            validate(library, environment, module).map_err(|error| error.to_string())
        });
        match verdict {
            Ok(None) => Answer::Valid,
            Ok(Some(message)) => Answer::Refused(message),
            Err(error) => Answer::Unable(error),
        }
    }
}

/// What is wrong with a module, if anything.
fn validate(
    library: &Library,
    environment: &str,
    module: &[u8],
) -> Result<Option<String>, Box<dyn std::error::Error>> {
    let (words, _) = module.as_chunks();
    let words: Vec<u32> = words.iter().map(|&word| u32::from_ne_bytes(word)).collect();
    let binary = Binary {
        code: words.as_ptr(),
        words: words.len(),
    };
    let name = CString::new(environment)?;
    type Validate = unsafe extern "C" fn(Handle, Handle, &Binary, &mut *mut Diagnostic) -> c_int;
    // SAFETY: the signatures and layouts are those of libspirv.h, whose C interface is stable.
    // Each object is used only between its creation and its destruction.
    unsafe {
        let parse_environment = library
            .get::<unsafe extern "C" fn(*const c_char, &mut c_int) -> bool>("spvParseTargetEnv")?;
        let new_context =
            library.get::<unsafe extern "C" fn(c_int) -> Handle>("spvContextCreate")?;
        let new_options =
            library.get::<unsafe extern "C" fn() -> Handle>("spvValidatorOptionsCreate")?;
        let allow_scalar_layout = library
            .get::<unsafe extern "C" fn(Handle, bool)>("spvValidatorOptionsSetScalarBlockLayout")?;
        let run = library.get::<Validate>("spvValidateWithOptions")?;
        let destructor = |name: &str| library.get::<unsafe extern "C" fn(Handle)>(name);
        let drop_context = destructor("spvContextDestroy")?;
        let drop_options = destructor("spvValidatorOptionsDestroy")?;
        let drop_diagnostic = destructor("spvDiagnosticDestroy")?;

        let mut code = 0;
        let known = parse_environment(name.as_ptr(), &mut code);
        let context = known.then(|| new_context(code)).filter(|c| !c.is_null());
        let context = context.ok_or("unknown target environment")?;
        let options = new_options();
        allow_scalar_layout(options, true);
        let mut diagnostic = ptr::null_mut();
        let status = run(context, options, &binary, &mut diagnostic);
        let message = diagnostic.as_ref().map(|diagnostic| {
            let text = CStr::from_ptr(diagnostic.error).to_string_lossy();
            format!("error: line {}: {text}", diagnostic.position[2])
        });
        drop_diagnostic(diagnostic.cast());
        drop_options(options);
        drop_context(context);
        Ok((status != 0).then(|| message.unwrap_or_else(|| format!("error {status}"))))
    }
}
