//! A file that is a whole document at every moment while it grows.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::Draft;

/// A body that grows, and a tail that closes the document. Each addition overwrites the tail and
/// writes a new one in a single call. If that fails, the file is as it was, and takes no more.
pub struct Growing(State);

enum State {
    File {
        file: File,
        body: u64,
        tail: Vec<u8>,
    },
    /// A pipe or a device cannot be rewritten, so it gets the whole document at the end.
    Held(Draft, Vec<u8>),
    Failed(io::ErrorKind),
}

impl Growing {
    /// Replaces the file at `path` with `body` and `tail`.
    pub fn create(path: &Path, body: &[u8], tail: &[u8]) -> io::Result<Self> {
        let mut draft = Draft::new(path)?;
        if draft.is_stream() {
            return Ok(Self(State::Held(draft, body.into())));
        }
        draft.write_all(&[body, tail].concat())?;
        Ok(Self(State::File {
            file: draft.commit_open()?,
            body: body.len() as u64,
            tail: tail.into(),
        }))
    }

    pub fn append(&mut self, text: &[u8], new_tail: &[u8]) -> io::Result<()> {
        match &mut self.0 {
            State::Failed(kind) => return Err((*kind).into()),
            State::Held(_, body) => body.extend(text),
            State::File { file, body, tail } => {
                if let Err(error) = replace_tail(file, *body, tail, &[text, new_tail].concat()) {
                    self.0 = State::Failed(error.kind());
                    return Err(error);
                }
                *body += text.len() as u64;
                *tail = new_tail.into();
            }
        }
        Ok(())
    }

    /// Puts `head`, which is no longer than the body, in place of the body's first bytes.
    pub fn rewrite_head(&mut self, head: &[u8]) -> io::Result<()> {
        match &mut self.0 {
            State::Failed(kind) => Err((*kind).into()),
            State::Held(_, body) => body.as_mut_slice().write_all(head),
            State::File { file, .. } => write_at(file, 0, head),
        }
    }

    /// Ends a document whose last addition had an empty tail.
    pub fn finish(self) -> io::Result<()> {
        match self.0 {
            State::Failed(kind) => Err(kind.into()),
            State::Held(mut draft, body) => draft.write_all(&body).and_then(|()| draft.commit()),
            State::File { .. } => Ok(()),
        }
    }
}

fn write_at(file: &mut File, start: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(start))?;
    file.write_all(bytes)
}

fn replace_tail(file: &mut File, start: u64, old: &[u8], new: &[u8]) -> io::Result<()> {
    let mut written = write_at(file, start, new);
    if written.is_ok() && new.len() < old.len() {
        written = file.set_len(start + new.len() as u64);
    }
    if written.is_err() {
        // The old tail's space is still the file's, so this works on a full disk.
        _ = file.set_len(start + old.len() as u64);
        _ = write_at(file, start, old);
    }
    written
}

/// Overwrites a file that cannot be replaced. The part that needs more space goes first, so that a
/// full disk leaves the old contents.
pub(crate) fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let (within, beyond) = bytes.split_at(old_length.min(bytes.len() as u64) as usize);
    replace_tail(file, old_length, &[], beyond)?;
    write_at(file, 0, within)?;
    file.set_len(bytes.len() as u64)
}
