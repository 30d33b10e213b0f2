//! The first candidate of a test that has no RUN lines: the short form, a table's test, or Amber.

use evaluate::{Backend, Subject};
use reduce::{Candidate, Directive};
use testfile::{
    Entry, Language, Program, ShaderStage, Source, Test, flag_word, stage_of, without_directives,
};
use verdict::Stage;

use crate::Error;
use crate::panel::Panel;

/// The lines that every candidate starts with, and the first candidate.
pub(crate) fn read(
    subject: &Subject<'_>,
    program: &Program,
    panel: &Panel,
) -> Result<(Vec<String>, Candidate), Error> {
    let variant = &program.variants[panel.subject.variant];
    let staged = |source: &Source| {
        let mut text = without_directives(&source.text);
        let version = source.spirv_version;
        if let Some(version) = version.filter(|_| source.language == Language::SPIRV_ASSEMBLY) {
            text.insert_str(0, &format!("; SPIR-V\n; Version: {version}\n"));
        }
        (
            stage_of(&source.file_name).unwrap_or(ShaderStage::Compute),
            text,
        )
    };
    let mut others = Vec::from_iter(variant.sources.iter().map(staged));
    // The last stage goes first, since what it ceases to read can then go from the others.
    others.sort_by_key(|(stage, _)| stage.execution_model());
    let is_one_each = others.windows(2).all(|it| it[0].0 != it[1].0);
    let Some((stage, text)) = others.pop().filter(|_| is_one_each) else {
        return Err(Error::Form(
            "it has several shaders of one stage, and the short form has one".into(),
        ));
    };
    let mut candidate = Candidate {
        stage,
        others,
        ..Candidate::new(variant.language.clone(), text)
    };
    let entries = variant.sources.iter().flat_map(|it| it.entries.clone());
    let entries = Vec::from_iter(entries);
    let mut head = declare(&entries, subject.test, &mut candidate);
    if let Some(pipeline) = program.load_pipeline(variant, subject.name, subject.folder) {
        let pipeline = pipeline.map_err(|it| Error::Form(it.to_string()))?;
        candidate.entries.extend(
            pipeline
                .entries()
                .iter()
                .flat_map(|it| &it.name)
                .filter(|it| !entries.iter().any(|own| own.name == **it))
                .cloned(),
        );
        candidate.pipeline = Some(pipeline.blanked().map_err(Error::Form)?);
    }
    if !program.levels.is_empty() {
        head.push(format!(
            "OPT: {}",
            Vec::from_iter(program.levels.iter().map(u8::to_string)).join(", ")
        ));
    }
    if panel.symptom.signature.stage == Stage::Check {
        let [Source { checks, .. }] = &variant.sources[..] else {
            return Err(Error::Form(
                "its check lines are for several sources".into(),
            ));
        };
        let checks = checks.as_ref().map(|it| it.text()).unwrap_or_default();
        candidate.directives.extend(check_lines(&checks));
    }
    let backends = Vec::from_iter(panel.witnesses.iter().chain([&panel.subject]));
    for flags in &program.flags {
        let is_for = |it: &&Backend| {
            let compiler = it.compiler.as_ref();
            compiler.is_some_and(|it| {
                matches!(
                    evaluate::flags::link_for(flags, &it.definition),
                    Ok(Some(_))
                )
            })
        };
        if backends.iter().any(is_for) {
            // The smaller test may be written to another folder.
            let folder = std::path::absolute(subject.folder.join(".")).unwrap_or_default();
            let words = flags
                .words
                .iter()
                .map(|it| it.replace("%S", &folder.to_string_lossy()));
            candidate
                .directives
                .push(flags_line(&flags.compilers, words));
        }
    }
    candidate.includes = program
        .includes
        .iter()
        .map(|it| (it.name.clone(), it.text.clone()))
        .collect();
    Ok((head, candidate))
}

pub(crate) fn flags_line(compilers: &str, words: impl IntoIterator<Item = String>) -> Directive {
    Directive {
        keyword: format!("FLAGS({compilers})"),
        words: words.into_iter().map(|it| flag_word(&it)).collect(),
    }
}

/// Gives the candidate what any format says of entry points and features, and returns the rest.
pub(crate) fn declare(entries: &[Entry], test: &Test, candidate: &mut Candidate) -> Vec<String> {
    candidate.entries = entries.iter().map(|it| it.name.clone()).collect();
    let line = |keyword: &str, word: String| Directive {
        keyword: keyword.into(),
        words: vec![word],
    };
    (candidate.directives).extend(
        test.directives
            .requires
            .iter()
            .map(|it| line("REQUIRES", it.to_string())),
    );
    (candidate.directives).extend(test.allow.iter().map(|it| line("ALLOW", it.to_string())));
    let named = entries
        .iter()
        .filter(|it| **it != Entry::default() || entries.len() > 1);
    let timeout = test
        .timeout
        .map(|it| format!("TIMEOUT: {}", it.as_secs_f64()));
    named
        .map(|it| format!("ENTRY: {} {}", it.name, it.stage))
        .chain(timeout)
        .collect()
}

pub(crate) fn check_lines(text: &str) -> impl Iterator<Item = Directive> {
    testfile::check_lines(text).map(|(keyword, pattern)| Directive {
        keyword: keyword.into(),
        words: vec![pattern.into()],
    })
}
