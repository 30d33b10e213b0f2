//! Tests with no RUN lines: which targets read each source's checks, and whether anything is
//! checked at all.

use std::collections::BTreeMap;

use compilers::{Definition, with_translators};
use evaluate::{BackendName, check_options, flags, output_options};
use pipeline::ParseError;
use plan::pattern::BackendPattern;
use plan::{Config, Found};
use slips::Enabled;
use testfile::{Body, Program, Test, Variant};

use crate::finding::{Findings, Kind};
use crate::named_features;

/// A test that names one of these has said which targets it is for.
const APIS: [&str; 3] = ["DirectX", "Vulkan", "OpenCL"];

pub(crate) fn lint(
    test: &Test,
    found: &Found,
    config: &Config,
    findings: &mut Findings,
) -> Enabled {
    let mut enabled = Enabled {
        prefixes: ["CHECK".to_owned()].into(),
        nobody: "no compiler of this source",
        ..Enabled::default()
    };
    let Body::Program(program) = &test.body else {
        return enabled;
    };
    if program.unsupported.is_some() {
        return enabled;
    }
    let has_chain_flags = program.flags.iter().any(|it| it.compilers.contains('+'));
    let chains = (has_chain_flags || !program.target_checks.is_empty())
        .then(|| with_translators(&config.compilers));
    let chains = Vec::from_iter(chains.into_iter().flatten());
    let compilers = Vec::from_iter(config.compilers.iter().chain(&chains));
    lint_parts(program, config, &compilers, findings);
    let has_golden = (config.goldens.as_ref()).is_some_and(|it| it.matches(&found.path));
    let named = named_features(&test.directives);
    let is_named = |feature: &str| named.iter().any(|&(_, name)| name == feature);
    let mut is_deliberate = has_golden || APIS.into_iter().any(is_named);
    // By language, then by target: how many check lines apply, and where their source starts.
    let mut counts: BTreeMap<String, BTreeMap<&str, (usize, usize)>> = BTreeMap::new();
    for &compiler in &compilers {
        let Some(variant) = variant_for(program, compiler) else {
            continue;
        };
        is_deliberate |= compiler.features.iter().any(|feature| is_named(feature));
        for source in &variant.sources {
            let checks = &source
                .checks
                .as_ref()
                .map(|it| it.text())
                .unwrap_or_default();
            let mut count = 0;
            for link in 0..compiler.links().len() {
                let options = check_options(compiler, link);
                if !options.check_prefixes.is_empty() {
                    count += enabled.add(checks, &options);
                    findings.add_malformed_checks(checks, &options);
                }
            }
            if program.pipeline_of(variant).is_some() {
                enabled.add(checks, &output_options());
                findings.add_malformed_checks(checks, &output_options());
            }
            if is_selected(compiler, config) {
                let of_language = counts.entry(variant.language.to_string()).or_default();
                let (most, _) = of_language
                    .entry(compiler.target.name())
                    .or_insert((0, header_line(variant)));
                *most = count.max(*most);
            }
        }
    }
    let has_checks = has_golden || !enabled.lines.is_empty();
    for variant in &program.variants {
        let line = header_line(variant);
        let lacks = match program.load_pipeline(variant, &found.shown(), found.folder()) {
            Some(Err(ParseError::Invalid { line, message, .. })) => {
                findings.add(line, Kind::MalformedTest, message);
                break;
            }
            Some(Ok(pipeline)) if pipeline.expectations().is_empty() => "expects no values",
            None => "has no pipeline",
            Some(_) => {
                // Execution checks every target.
                is_deliberate = true;
                continue;
            }
        };
        if !has_checks && test.directives.xfail.is_empty() {
            let message = format!("the test {lacks}, and has no check line and no golden");
            findings.add(line, Kind::ChecksNothing, message);
            break;
        }
    }

    for targets in counts.values().filter(|_| !is_deliberate) {
        let checked = targets.iter().find(|(_, (count, _))| *count > 0);
        let unchecked = targets.iter().find(|(_, (count, _))| *count == 0);
        if let (Some((checked, _)), Some((unchecked, &(_, line)))) = (checked, unchecked) {
            let [checked, unchecked] = [checked, unchecked].map(|name| name.to_uppercase());
            let message = format!(
                "this source is checked as {checked}, but not as {unchecked}; add a \
                 `CHECK-{unchecked}:` line, or say with `REQUIRES:` what the test is for"
            );
            findings.add(line, Kind::OneTarget, message);
        }
    }
    enabled
}

fn variant_for<'a>(program: &'a Program, compiler: &Definition) -> Option<&'a Variant> {
    let kinds = Vec::from_iter(program.variants.iter().map(Variant::kind));
    Some(&program.variants[compiler.choose(&kinds)?])
}

/// Sources, flags and pipelines that no compiler, installed or not, would use.
fn lint_parts(program: &Program, config: &Config, all: &[&Definition], findings: &mut Findings) {
    let mut unused = |line, message: String| findings.add(line, Kind::UnusedPart, message);
    let pairs = all.iter().filter(|it| variant_for(program, it).is_some());
    let compilers = Vec::from_iter(pairs.copied());
    for error in compilers::unread_parts(program, &config.compilers) {
        unused(error.line, error.message);
    }
    for flags in &program.flags {
        let glob = &flags.compilers;
        let is_for = |it: &Definition| flags::link_for(flags, it).is_ok_and(|link| link.is_some());
        if !compilers.iter().any(|it| is_for(it)) {
            unused(
                flags.line,
                format!("`{glob}` matches no compiler of this test"),
            );
        }
    }
}

fn header_line(variant: &Variant) -> usize {
    (variant.sources.first()).map_or(1, |source| source.first_line.max(2) - 1)
}

fn is_selected(compiler: &Definition, config: &Config) -> bool {
    let Some((patterns, _)) = &config.backends else {
        return compiler.runs_unasked;
    };
    let names: Vec<_> = config.compilers.iter().map(|it| it.name.clone()).collect();
    let mut patterns = patterns
        .iter()
        .flat_map(|it| BackendPattern::parse(it, &names));
    patterns
        .any(|pattern| pattern.asks_for(compiler) && pattern.selects(&BackendName::of(compiler)))
}
