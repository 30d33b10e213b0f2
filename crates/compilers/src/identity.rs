//! Which programs a compiler really runs, so that one program is not counted as two opinions.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use template::tool_commands;

use crate::preset::{Family, Method};
use crate::{Compiler, Link, Target};

/// How much of each end of a program is read to tell it from others.
const SAMPLE_BYTES: u64 = 64 << 10;
/// How many scripts deep a wrapper is followed.
const WRAPPER_LIMIT: usize = 4;

/// Equal for two compilers that give a source to one program, for one target, whatever their names
/// and flags. A link to a program, a copy of it and a script that wraps it are all that program.
/// Chains that start alike are equal, since a fault of their first link misleads them all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    reader: Code,
    target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Code {
    /// Any build of a known project, such as LLVM. In an [`Identity`], the one that is built in.
    Project(&'static str),
    /// A hash of a program's length and its two ends.
    Program(u64),
    /// A command that runs only such programs as `cat`.
    Command(String),
}

impl Compiler {
    /// The first call reads the programs' files.
    pub fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| self.links[0].identity())
    }

    /// Whether the two share no code, so that one fault cannot mislead both. That asks more than a
    /// different [`Identity`]: two builds of DXC, or one for two targets, are not independent.
    pub fn is_independent_of(&self, other: &Self) -> bool {
        let code = |it: &Self| Vec::from_iter(it.links.iter().flat_map(Link::code));
        let theirs = code(other);
        !code(self).iter().any(|own| theirs.contains(own))
    }
}

impl Link {
    /// It reads the programs' files.
    pub fn identity(&self) -> Identity {
        Identity {
            reader: self.reader(&self.programs()),
            target: self.definition.target.clone(),
        }
    }

    fn reader(&self, programs: &[PathBuf]) -> Code {
        match (&self.definition.method, programs.first()) {
            (Method::Family(family @ (Family::Naga | Family::Assembler)), _) => {
                Code::Project(family.project())
            }
            (_, Some(program)) => fingerprint(program),
            (Method::Command(template), None) => Code::Command(template.text().into()),
            (method, None) => Code::Project(method.feature().unwrap_or_default()),
        }
    }

    fn code(&self) -> Vec<Code> {
        let (definition, programs) = (&self.definition, self.programs());
        let named = programs.iter().filter_map(|it| Family::of_program(it));
        let mut families =
            Vec::from_iter(named.chain(definition.preset.and_then(|it| it.method.family())));
        let ends_in_dxc = |family: &Family| matches!(family, Family::Naga | Family::Slang);
        if definition.target == Target::Dxil && families.iter().any(ends_in_dxc) {
            families.push(Family::Dxc);
        }
        let projects = families.iter().map(|it| Code::Project(it.project()));
        let files = programs.iter().map(|it| fingerprint(it));
        projects
            .chain(files)
            .chain([self.reader(&programs)])
            .collect()
    }

    /// The programs that it runs, in order.
    fn programs(&self) -> Vec<PathBuf> {
        let direct = match &self.definition.method {
            Method::Command(template) => template.programs(),
            Method::Family(_) | Method::Translator(_) => Vec::from_iter(self.program.clone()),
        };
        let real = |program| unwrap(program, WRAPPER_LIMIT);
        direct.into_iter().flat_map(real).collect()
    }
}

/// What a shell script runs, if that is a known compiler or gets all its arguments; else the program.
fn unwrap(program: PathBuf, depth: usize) -> Vec<PathBuf> {
    let start = sample(&program).map_or_else(|_| Vec::new(), |(_, bytes)| bytes);
    let script = str::from_utf8(&start).unwrap_or_default();
    let is_shell = |line: &str| line.starts_with("#!") && line.contains("sh");
    if depth == 0 || !script.lines().next().is_some_and(is_shell) {
        return vec![program];
    }
    let locate = |words: Vec<String>| {
        // A folder that the script works out is most often its own.
        let name = Path::new(words.first()?);
        process::which(name).or_else(|| process::which(program.with_file_name(name.file_name()?)))
    };
    let run = |text: &str| Vec::from_iter(tool_commands(text).into_iter().filter_map(locate));
    let forwards = |line: &&str| line.contains("$@");
    let forwarded = run(&Vec::from_iter(script.lines().filter(forwards)).join("\n"));
    let mut inner = run(script);
    inner.retain(|it| Family::of_program(it).is_some() || forwarded.contains(it));
    inner.truncate(WRAPPER_LIMIT);
    if inner.is_empty() {
        return vec![program];
    }
    let real = |program| unwrap(program, depth - 1);
    inner.into_iter().flat_map(real).collect()
}

fn fingerprint(program: &Path) -> Code {
    let mut hasher = DefaultHasher::new();
    match sample(program) {
        Ok(sample) => sample.hash(&mut hasher),
        Err(_) => program.canonicalize().ok().hash(&mut hasher),
    }
    Code::Program(hasher.finish())
}

/// A file's length, and its two ends.
fn sample(path: &Path) -> io::Result<(u64, Vec<u8>)> {
    let mut file = File::open(path)?;
    let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
    (&file).take(SAMPLE_BYTES).read_to_end(&mut bytes)?;
    let end = length.saturating_sub(SAMPLE_BYTES).max(SAMPLE_BYTES);
    file.seek(SeekFrom::Start(end))?;
    file.take(SAMPLE_BYTES).read_to_end(&mut bytes)?;
    Ok((length, bytes))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::sync::Arc;

    use crate::{Definition, Settings, Tools};

    #[test]
    fn one_program_is_one_opinion_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        let wrapper = "#!/bin/sh\nexec \"$(dirname \"$0\")/one\" -x \"$@\"\n";
        let programs = [
            ("one", "1"),
            ("copy", "1"),
            ("two", "2"),
            ("wrapper", wrapper),
        ];
        for (name, text) in programs.into_iter().chain([("dxc", "3"), ("dxc-new", "4")]) {
            std::fs::write(at(name), text).unwrap();
            std::fs::set_permissions(at(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
        symlink("one", at("link")).unwrap();
        let tools = Arc::new(Tools::new(process::Command::new("unused")));
        let compiler = |command: &str| {
            let table = format!("language = 'hlsl'\ntarget = 'spirv'\ncommand = \"{command}\"");
            let mut settings = Settings::default();
            settings.overlay(toml::from_str(&table).unwrap(), folder.path());
            let definition = Definition::configure("mine", settings).unwrap();
            definition.locate(&tools).unwrap()
        };
        for (first, second, is_same, is_independent) in [
            ("./one", "./link -O3", true, false),
            ("./one", "./copy", true, false),
            ("./one", "./wrapper", true, false),
            ("./one", "env A=1 ./one > x && cat x", true, false),
            ("./one", "sh -c './one | ./two'", true, false),
            ("./two", "./one | ./two", false, false),
            ("./dxc", "./dxc-new", false, false),
            ("sh -c ./one | cat", "sh -c ./two | cat", false, true),
        ] {
            let [a, b] = [first, second].map(compiler);
            assert_eq!(a.identity() == b.identity(), is_same, "{second}");
            assert_eq!(a.is_independent_of(&b), is_independent, "{second}");
        }
    }
}
