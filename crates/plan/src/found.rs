//! A test that discovery has found: its names, and how to read its text again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use testfile::{Language, Test, limits};

use crate::document::shorten;

pub struct Found {
    /// Relative to the path that the user gave.
    pub name: String,
    /// Relative to the test's repository, else to its configuration, else absolute.
    pub id: String,
    /// Absolute. It is what expectations and `%s` see.
    pub path: PathBuf,
    pub text: Text,
}

/// Where a test's text comes from.
pub enum Text {
    File,
    /// The test is one of many that the file at `from` makes.
    Generated {
        from: Arc<Path>,
        make: Box<MakeText>,
    },
}

/// Given the languages that will be compiled, it may leave off what only others need.
type MakeText = dyn Fn(Option<&[&Language]>) -> io::Result<String> + Send + Sync;

impl Found {
    /// The path that messages show.
    pub fn shown(&self) -> String {
        shorten(&self.path).display().to_string()
    }

    /// The real folder of the file that holds or makes the test.
    pub fn folder(&self) -> &Path {
        self.file().parent().unwrap_or(self.file())
    }

    /// The file that is the test, or that makes it.
    pub fn file(&self) -> &Path {
        match &self.text {
            Text::File => &self.path,
            Text::Generated { from, .. } => from,
        }
    }

    /// The file that holds just this test, if there is one.
    pub fn own_file(&self) -> Option<&Path> {
        matches!(self.text, Text::File).then_some(&self.path)
    }

    pub fn read(&self) -> io::Result<String> {
        self.read_for(None)
    }

    fn read_for(&self, languages: Option<&[&Language]>) -> io::Result<String> {
        match &self.text {
            Text::File => read(&self.path),
            Text::Generated { make, .. } => make(languages),
        }
    }

    /// The error has the file and the line.
    pub fn parse(&self) -> Result<Test, String> {
        self.load_for(None).map(|(_, test)| test)
    }

    /// The text and the test. It may lack its last variants, if they are in none of `languages`.
    pub(crate) fn load_for(
        &self,
        languages: Option<&[&Language]>,
    ) -> Result<(String, Test), String> {
        let shown = self.shown();
        let text =
            (self.read_for(languages)).map_err(|error| format!("cannot read {shown}: {error}"))?;
        let test = Test::parse(&text, &shown);
        Ok((
            text,
            test.map_err(|error| format!("{shown}:{}: {error}", error.line))?,
        ))
    }
}

pub(crate) fn read(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() > limits::BYTES {
        let limit = limits::BYTES >> 20;
        return Err(io::Error::other(format!("a test has at most {limit} MiB")));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
