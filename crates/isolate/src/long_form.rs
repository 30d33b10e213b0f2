//! The first candidate of a test whose RUN lines compile one source with `%dxc_target`.

use std::path::Path;

use evaluate::Backend;
use pipeline::{Origin, Pipeline};
use reduce::{Candidate, Directive};
use script::{Substitution, Substitutions};
use testfile::{Language, Script, Section, without_directives};
use verdict::Stage;

use crate::Error;
use crate::bench::Bench;
use crate::panel::Panel;
use crate::short_form::{check_lines, declare, flags_line};

/// Flags that the short form gives by itself. Each has a value, joined to it or not.
const OWN_FLAGS: [&str; 4] = ["T", "E", "Fo", "Fc"];
/// What `%s` stands for while the commands are read.
const WHOLE_FILE: &str = "test-file.hlsl";

/// The lines that every candidate starts with, and the first candidate.
pub(crate) fn read(
    bench: &Bench<'_>,
    script: &Script,
    panel: &Panel,
) -> Result<(Vec<String>, Candidate), Error> {
    let (original, commands) = (&bench.original, Commands::of(bench, &panel.subject)?);
    if panel.symptom.signature.stage == Stage::Script {
        return Err(Error::Form(
            "the command that fails is neither `%dxc_target`, `%offloader` nor FileCheck".into(),
        ));
    }
    let source = section_in(script, &commands.compile);
    let text = source.map_or(original.text, |it| &it.text);
    let mut candidate = Candidate::new(Language::HLSL, without_directives(text));
    let (entry, needs) = compilers::asked_of_dxc(&commands.compile);
    let head = declare(&[entry], original.test, &mut candidate);
    if needs.shader_model > 5 {
        let (keyword, words) = (
            "REQUIRES".into(),
            vec![format!("SM_6_{}", needs.shader_model)],
        );
        candidate.directives.push(Directive { keyword, words });
    }
    for backend in [&panel.subject].into_iter().chain(&panel.witnesses) {
        let name = backend
            .compiler
            .as_ref()
            .map_or("*", |it| &it.links()[0].definition.name);
        let line = flags_line(name, flags(script, Commands::of(bench, backend)?.compile));
        if !line.words.is_empty() && !candidate.directives.contains(&line) {
            candidate.directives.push(line);
        }
    }
    if let Some(words) = &commands.execute {
        let Section {
            text, first_line, ..
        } = section_in(script, words)
            .ok_or(Error::Form("its pipeline is no section of it".into()))?;
        let (file, first_line) = (original.name, *first_line);
        let pipeline = Pipeline::parse_in(original.folder, &[], text, Origin { file, first_line });
        let blanked = pipeline
            .map_err(|it| it.to_string())
            .and_then(|it| it.blanked());
        candidate.pipeline = Some(blanked.map_err(Error::Form)?);
    }
    if panel.symptom.signature.stage == Stage::Check {
        candidate.directives.extend(check_lines(original.text));
    }
    candidate.includes = script
        .sections
        .iter()
        .map(|it| (it.name.clone(), it.text.clone()))
        .collect();
    Ok((head, candidate))
}

/// The arguments of the script's commands on one backend.
struct Commands {
    compile: Vec<String>,
    execute: Option<Vec<String>>,
}

impl Commands {
    fn of(bench: &Bench<'_>, backend: &Backend) -> Result<Self, Error> {
        let directives = &bench.original.test.directives;
        let mut substitutions = Substitutions::new(Path::new(WHOLE_FILE), Path::new("test"));
        for (name, text) in bench.setup.substitutions.iter().rev() {
            substitutions.push(Substitution::literal(name, text.clone()));
        }
        let folder = std::path::absolute(bench.original.folder.join(".")).unwrap_or_default();
        let folder = shlex::try_quote(&folder.to_string_lossy())
            .unwrap_or_default()
            .into_owned();
        substitutions.push(Substitution::literal("%S", folder));
        let features = backend
            .features(bench.setup, directives)
            .map_err(|it| Error::Setup(it.to_string()))?;
        let lines = directives
            .expand(&substitutions, features)
            .map_err(|it| Error::Form(it.to_string()))?;
        let arguments = |program: &str| {
            let mut all = Vec::from_iter(lines.iter().filter_map(|line| {
                let words = shlex::split(&line.text)?
                    .into_iter()
                    .skip_while(|it| !it.starts_with(program));
                let is_operator = |word: &String| {
                    word.trim_start_matches('2')
                        .starts_with(['|', '>', '<', '&', ';'])
                };
                Some(Vec::from_iter(
                    words.skip(1).take_while(|it| !is_operator(it)),
                ))
                .filter(|it| !it.is_empty())
            }));
            all.dedup();
            match all.len() {
                0 | 1 => Ok(all.pop()),
                _ => Err(Error::Form(format!(
                    "it runs `{program}` in several ways; leave it the RUN lines that fail"
                ))),
            }
        };
        let compile =
            arguments("%dxc_target")?.ok_or(Error::Form("no RUN line has `%dxc_target`".into()))?;
        let execute = arguments("%offloader")?;
        Ok(Self { compile, execute })
    }
}

fn is_file_of(section: &Section, word: &str) -> bool {
    word.strip_suffix(&section.name)
        .is_some_and(|it| it.ends_with(['/', '\\']))
}

fn section_in<'s>(script: &'s Script, words: &[String]) -> Option<&'s Section> {
    script
        .sections
        .iter()
        .find(|section| words.iter().any(|it| is_file_of(section, it)))
}

/// The arguments of a compile that a `FLAGS` line must give.
fn flags(script: &Script, arguments: Vec<String>) -> Vec<String> {
    let (mut flags, mut words) = (Vec::new(), arguments.into_iter());
    while let Some(word) = words.next() {
        let is_source =
            word.ends_with(WHOLE_FILE) || script.sections.iter().any(|it| is_file_of(it, &word));
        match OWN_FLAGS
            .iter()
            .find_map(|own| word.strip_prefix(['-', '/'])?.strip_prefix(own))
        {
            _ if is_source => {}
            Some("") => _ = words.next(),
            Some(_) => {}
            None => flags.push(word),
        }
    }
    flags
}
