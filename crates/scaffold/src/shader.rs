//! Reads a shader and the files that it includes, and finds its entry point.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use testfile::{Entry, Language, ShaderStage, ShortForm, without_directives};

use crate::{Error, entry};

pub(crate) const EXTENSIONS: &str =
    ".hlsl, .slang, .wgsl, .comp, .vert, .frag, .glsl, .cl, .ll, .spvasm or .spv";
/// glslang's extensions for the other stages.
const OTHER_STAGES: [&str; 8] = [
    "geom", "tesc", "tese", "mesh", "task", "rgen", "rchit", "rmiss",
];
/// The most files that a shader may include, and the most bytes of each.
const FILES_LIMIT: usize = 500;
const BYTES_LIMIT: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub entry: Option<String>,
    /// Where included files are looked for, after the folder of the file that includes them.
    pub folders: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub macros: Vec<String>,
}

pub struct Shader {
    pub(crate) language: Language,
    /// `None` is the module's only one.
    pub(crate) entry: Option<Entry>,
    /// The file of each section.
    paths: Vec<PathBuf>,
    /// A test that only compiles it.
    pub(crate) form: ShortForm,
}

impl Shader {
    pub fn read(path: &Path, request: &Request) -> Result<Self, Error> {
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let language = match extension.as_str() {
            "hlsl" | "slang" | "wgsl" | "comp" | "vert" | "frag" | "glsl" | "cl" | "ll"
            | "spvasm" => Language::new(&extension),
            "spv" => Language::SPIRV_ASSEMBLY,
            stage if OTHER_STAGES.contains(&stage) => {
                return Err(Error::Stage(format!("this is a .{stage} shader")));
            }
            _ => return Err(Error::Language),
        };
        let mut files = Files {
            folders: &request.folders,
            paths: vec![path.into()],
            form: ShortForm::default(),
        };
        files.form.sections.push(Default::default());
        let mut next = 0;
        while next < files.paths.len() {
            files.form.sections[next].1 = files.read(&files.paths[next].clone())?;
            next += 1;
        }
        let mut shader = Self {
            language,
            entry: None,
            paths: files.paths,
            form: files.form,
        };
        let named = ShaderStage::of_extension(&extension);
        shader.entry = entry::choose(
            &shader.language,
            &shader.code(),
            named,
            request.entry.as_deref(),
        )?;
        shader.form.sections[0].0 = shader.language.section(shader.stage());
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| c.is_control() || c == ':', " ");
        let head = &mut shader.form.head;
        head.push(format!(
            "A test of {name}. Its expected values are those on which the compilers agreed."
        ));
        head.extend(
            shader
                .entry
                .iter()
                .filter(|it| it.name != "main")
                .map(|it| format!("ENTRY: {} {}", it.name, it.stage)),
        );
        if !request.macros.is_empty() {
            if shader.language == Language::WGSL || shader.language == Language::SPIRV_ASSEMBLY {
                return Err(Error::Form(format!(
                    "-D gives macros, and a .{extension} file has none"
                )));
            }
            let words = request
                .macros
                .iter()
                .map(|it| testfile::flag_word(&format!("-D{it}")));
            head.push(format!("FLAGS(*): {}", Vec::from_iter(words).join(" ")));
        }
        // glslc, for which many shaders are written, needs no extension for `#include`.
        if shader.language == Language::GLSL
            && shader.form.sections.len() > 1
            && !shader.code().contains("_include")
        {
            let flag = testfile::flag_word("-P#extension GL_GOOGLE_include_directive : require");
            shader
                .form
                .head
                .push(format!("FLAGS(glslang-spirv): {flag}"));
        }
        if testfile::Test::parse(&shader.form.to_string(), "").is_err() {
            shader.form.head.push("NOLINT: misspelt-directive".into());
        }
        Ok(shader)
    }

    /// A test that pairs with the same backends as the finished one will.
    pub fn sketch(&self) -> String {
        let buffers = pipeline::Yaml::map([("Buffers", pipeline::Yaml::List(Vec::new()))]);
        self.form.with_pipeline(&buffers).to_string()
    }

    /// A message about the test `name`, which has `head` lines before its sections, with the shader's
    /// own files and lines.
    pub(crate) fn relocate(&self, message: &str, name: &str, head: usize) -> String {
        let place = pattern(&format!(r"{}:(\d+)", regex::escape(name)));
        let relocated = place.replace_all(message, |found: &regex::Captures<'_>| {
            let mut line = found[1].parse::<usize>().unwrap_or(0).saturating_sub(head);
            for ((_, text), path) in self.form.sections.iter().zip(&self.paths) {
                match line.checked_sub(text.trim_end().lines().count().max(1) + 1) {
                    Some(rest @ 1..) => line = rest,
                    _ if line > 1 => return format!("{}:{}", path.display(), line - 1),
                    _ => return path.display().to_string(),
                }
            }
            found[0].to_owned()
        });
        relocated.into()
    }

    /// The text of all its files, without comments.
    pub(crate) fn code(&self) -> String {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"//.*|/\*(?s:.*?)\*/"));
        String::from_iter(
            self.form
                .sections
                .iter()
                .map(|(_, text)| COMMENT.replace_all(text, " ")),
        )
    }

    pub(crate) fn stage(&self) -> ShaderStage {
        (self.entry.as_ref()).map_or(ShaderStage::Compute, |it| it.stage)
    }
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// Each file becomes a section, so that the test needs no other.
struct Files<'a> {
    folders: &'a [PathBuf],
    /// One for each section of `form`.
    paths: Vec<PathBuf>,
    form: ShortForm,
}

impl Files<'_> {
    fn read(&mut self, path: &Path) -> Result<String, Error> {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?m)^[ \t]*(?:#[ \t]*include[ \t]*["<]([^">\n]+)[">]|import[ \t]+([\w.]+)[ \t]*;)"#,
            )
        });
        let unreadable = |error| Error::Read(path.into(), error);
        if path.metadata().map_err(unreadable)?.len() > BYTES_LIMIT
            || self.paths.len() > FILES_LIMIT
        {
            return Err(Error::Form(format!(
                "a shader has at most {FILES_LIMIT} files, each of at most {BYTES_LIMIT} bytes"
            )));
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        if spirv::Module::is_binary(&bytes) {
            let module =
                spirv::Module::parse(&bytes).map_err(|error| Error::Form(error.to_string()))?;
            return Ok(spirv::disassemble(&module));
        }
        let text =
            without_directives(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        let text = INCLUDE.replace_all(&text, |found: &regex::Captures<'_>| {
            let new = match (found.get(1), found.get(2)) {
                (Some(name), _) => self
                    .section_of(name.as_str(), path)
                    .map(|it| format!("#include \"{it}\"")),
                (_, module) => {
                    let name =
                        module.map_or(String::new(), |it| it.as_str().replace('.', "/") + ".slang");
                    let section = self
                        .section_of(&name, path)
                        .or_else(|| self.section_of(&name.replace('_', "-"), path));
                    section.map(|it| {
                        format!(
                            "import {};",
                            it.trim_end_matches(".slang").replace('-', "_")
                        )
                    })
                }
            };
            // The compiler may have the file itself, or never come to the line.
            new.unwrap_or_else(|| found[0].into())
        });
        Ok(text.into())
    }

    fn section_of(&mut self, name: &str, includer: &Path) -> Option<String> {
        let folders = includer
            .parent()
            .into_iter()
            .chain(self.folders.iter().map(PathBuf::as_path));
        let path = folders
            .map(|it| it.join(name.replace('\\', "/")))
            .find(|it| it.is_file())?
            .canonicalize()
            .ok()?;
        let index = self
            .paths
            .iter()
            .position(|it| *it == path)
            .unwrap_or_else(|| {
                let own = path
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace(char::is_whitespace, "_");
                let is_free = |name: &String| {
                    let is_reserved = name.starts_with("source.")
                        || name.starts_with("pipeline.")
                        || name == "end";
                    !is_reserved
                        && self
                            .form
                            .sections
                            .iter()
                            .all(|(other, _)| !other.eq_ignore_ascii_case(name))
                };
                let mut names = [own.clone()]
                    .into_iter()
                    .chain((2..).map(|number| format!("file{number}_{own}")));
                self.form
                    .sections
                    .push((names.find(is_free).unwrap_or_default(), String::new()));
                self.paths.push(path.clone());
                self.paths.len() - 1
            });
        Some(self.form.sections[index].0.clone())
    }
}
