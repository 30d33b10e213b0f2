//! The one way in which crosslit writes a user's file: whole, or not at all.
//!
//! The new contents go to a hidden file beside the old one, which is then renamed over it. So a kill
//! or a full disk leaves the old file, and of two runs at once one wins. The file keeps its
//! permissions, a symbolic link stays a link, and missing folders are made.
//!
//! | To write | Use |
//! |---|---|
//! | Bytes | [`write()`] |
//! | A stream | [`Draft`] |
//! | Several files, all or none | [`Draft::seal`] each, then [`Sealed::commit`] each |
//! | A report that is read while it grows | [`Growing`] |
//!
//! A pipe or a device, such as `/dev/stdout`, cannot be replaced, and is written directly.

mod clash;
mod draft;
mod growing;
mod target;

use std::io::{self, Write};
use std::path::Path;

pub use clash::{Clash, check_outputs, same};
pub use draft::{Draft, Sealed};
pub use growing::Growing;

/// Makes `bytes` the contents of the file at `path`.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = Draft::new(path)?;
    draft.write_all(bytes.as_ref())?;
    draft.commit()
}
