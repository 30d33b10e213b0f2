//! The arguments and the inputs of llvm/offload-test-suite's `imgdiff`, as both a RUN line and
//! `crosslit imgdiff` take them.

use std::io;

use pipeline::{Bitmap, Extent, ImageComparison, ImageRule, Origin};

#[derive(Debug, clap::Parser)]
#[command(name = "imgdiff")]
#[group(id = "imgdiff")]
pub struct Arguments {
    /// A PNG image
    pub expected: String,
    /// The PNG image that should look like it
    pub actual: String,
    /// How far apart the images may be, in YAML. By default no pixel may differ visibly
    #[arg(long, value_name = "FILE")]
    pub rules: Option<String>,
    /// Compare colours by their distance, or exactly
    #[arg(long, value_parser = ["cie76", "exact"], default_value = "cie76")]
    mode: String,
    /// Write an image that marks the wrong pixels here
    #[arg(short, value_name = "FILE")]
    pub output: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    /// Nothing is known of the images.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Sizes(String),
}

impl Arguments {
    pub fn compare(
        &self,
        read: impl Fn(&str) -> io::Result<Vec<u8>>,
    ) -> Result<ImageComparison, Incomparable> {
        let unreadable = |file, why| Incomparable::Unreadable(format!("cannot read {file}: {why}"));
        let image = |file| {
            let bitmap = read(file).and_then(|bytes| Bitmap::from_png(&bytes));
            bitmap.map_err(|why| unreadable(file, why))
        };
        let rules = match (&self.rules, self.mode.as_str()) {
            (_, "exact") => vec![ImageRule::Exact],
            (None, _) => vec![ImageRule::DEFAULT],
            (Some(file), _) => {
                let bytes = read(file).map_err(|why| unreadable(file, why))?;
                let first_line = 1;
                ImageRule::parse_list(
                    &String::from_utf8_lossy(&bytes),
                    Origin { file, first_line },
                )
                .map_err(|error| Incomparable::Unreadable(error.to_string()))?
            }
        };
        ImageComparison::new(&image(&self.expected)?, &image(&self.actual)?, rules)
            .map_err(Incomparable::Sizes)
    }
}

/// The PNG file that `-o` asks for.
pub fn marked(comparison: &ImageComparison) -> io::Result<Vec<u8>> {
    let picture = comparison.picture(Extent::Whole);
    let [.., (_, difference)] = picture.ok_or(io::ErrorKind::InvalidData)?.bitmaps();
    difference.to_png()
}
