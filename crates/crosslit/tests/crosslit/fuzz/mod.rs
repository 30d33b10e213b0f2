//! No input makes a parser, or what works on its output, panic or hang.
//!
//! Each test tries a few hundred mutants, the same every time. With `FUZZ_SECONDS` it goes on for so
//! long, and `FUZZ_SEED` picks other mutants. An input that fails is left under `target/tmp/fuzz`.

mod engine;
mod mutate;
mod seeds;

use std::path::Path;
use std::time::{Duration, Instant};

use evaluate::BackendName;
use pipeline::device::{Api, Contents, Execution};
use pipeline::job::{self, Step};
use pipeline::{Origin, Pipeline};
use plan::Config;
use plan::expectations::Expectations;
use script::{Directives, Features, RunLine, Shell, Substitutions};
use spirv::{AssembleOptions, Environment, Module, capabilities};
use testfile::table::Table;
use testfile::{Body, Test};

use self::engine::fuzz;
use self::seeds::{named, seeds};
use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox, expecting};

type Answer = Result<String, Box<dyn std::error::Error>>;

fn answer(work: impl FnOnce() -> Answer) -> String {
    work().unwrap_or_else(|error| error.to_string())
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// Makes the pipeline's jobs, and judges a device that changed every other byte.
fn use_pipeline(pipeline: &Pipeline) -> Answer {
    let module = job::Module {
        target: job::Target::SpirV,
        bytes: [].into(),
    };
    let modules = vec![module; pipeline.entries().len()];
    let jobs =
        [Api::DirectX, Api::OpenCl, Api::Vulkan].map(|api| pipeline.job(api, modules.clone()));
    let job = jobs.into_iter().reduce(Result::or).unwrap()?;
    if job.resources.iter().map(|it| it.bytes.len()).sum::<usize>() > 1 << 16 {
        return Ok("large".into());
    }
    let reads = job.steps.iter().filter_map(|step| match step {
        Step::Read(resource) => {
            let bytes = job.resources[resource.0]
                .bytes
                .iter()
                .zip([0, 0xc1].iter().cycle());
            Some(Contents {
                bytes: bytes.map(|(byte, change)| byte ^ change).collect(),
                ..Contents::default()
            })
        }
        _ => None,
    });
    let execution = Execution {
        reads: reads.collect(),
        ..Execution::default()
    };
    for mismatch in pipeline.compare(&execution, &[]).mismatches {
        pipeline.difference(&mismatch, &execution);
    }
    pipeline.with_reference(&execution);
    pipeline.print(&execution);
    Ok("a pipeline".into())
}

fn use_test(text: &str, file: &str) -> Answer {
    let test = Test::parse(text, file)?;
    let features = Features::from(["Vulkan".to_owned()]);
    test.exclusion(&features);
    test.directives.expected_failure(&features);
    match &test.body {
        Body::Program(program) => match (program.variants.first())
            .and_then(|it| program.load_pipeline(it, file, ".".as_ref()))
        {
            Some(loaded) => use_pipeline(&loaded?),
            None => Ok("no pipeline".into()),
        },
        Body::Script(_) => Ok("a script".into()),
    }
}

#[test]
fn test_files() {
    let seeds = seeds(|name, text| name.ends_with(".test") || text.contains("//--- source."));
    fuzz("test", seeds, |it| answer(|| use_test(&text(it), "a.test")));
}

#[test]
fn pipelines() {
    let seeds = seeds(|name, text| name.ends_with(".yaml") && text.contains("Buffers:"));
    fuzz("pipeline", seeds, |bytes| {
        let (file, first_line) = ("a.test", 1);
        answer(|| use_pipeline(&Pipeline::parse(&text(bytes), Origin { file, first_line })?))
    });
}

#[test]
fn amber_scripts() {
    let seeds = seeds(|name, _| name.ends_with(".amber") || name.ends_with(".vkscript"));
    fuzz("amber", seeds, |it| {
        answer(|| use_test(&text(it), "a.amber"))
    });
}

#[test]
fn tables() {
    // The largest take too long for a test that is to be quick.
    let is_small = |seed: &Vec<u8>| seed.len() < 1500 || std::env::var("FUZZ_SECONDS").is_ok();
    let seeds = named(".table").into_iter().filter(is_small).collect();
    fuzz("table", seeds, |bytes| {
        let read = |path: &Path| match path.ends_with("mutant.table") {
            true => Ok(text(bytes).into()),
            false => seeds::included(path),
        };
        answer(|| {
            let table = Table::load("mutant.table".as_ref(), &read)?;
            let Some(member) = table
                .members()
                .get(bytes.len() % table.members().len().max(1))
            else {
                return Ok("no test".into());
            };
            table.outline(member)?;
            use_test(&table.text(member)?, &member.name)
        })
    });
}

/// For the parsers that read a file.
fn with_file(bytes: &[u8], work: impl FnOnce(&Path) -> Answer) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.toml");
    std::fs::write(&file, bytes).unwrap();
    answer(|| work(&file)).replace(&*folder.path().to_string_lossy(), "")
}

#[test]
fn configurations() {
    let seeds = seeds(|name, text| name.ends_with(".toml") && !text.contains("[[expect]]"));
    fuzz("config", seeds, |bytes| {
        with_file(bytes, |file| {
            Config::load(Some(file), &[file.into()])?;
            Ok("a configuration".into())
        })
    });
}

#[test]
fn expectations() {
    let seeds = seeds(|name, text| name.ends_with(".toml") && text.contains("[[expect]]"));
    fuzz("expectations", seeds, |bytes| {
        with_file(bytes, |file| {
            let rules = Expectations::new(&[file.into()], vec!["dxc-spirv".into()])?;
            let backend = BackendName {
                compiler: Some("dxc-spirv".into()),
                device: Some("reference".into()),
                ..BackendName::default()
            };
            let test = file.with_file_name("a/b.test");
            let expected = rules.resolve(&test, "a/b.test", &backend, Default::default());
            Ok(format!("{:?}", expected.verdict))
        })
    });
}

/// Does all that the commands do with a module.
fn use_module(module: &Module) -> Answer {
    let other = spirv::assemble(EMPTY_MODULE, &AssembleOptions::default())?;
    spirv::disassemble(module);
    let complete = module.check_complete().and(module.check_operands());
    for environment in [Environment::of(module), "vulkan1.0".parse()?] {
        capabilities::analyse(module, environment).render(module);
    }
    spirv::coverage::Usage::of(module, &Vec::from_iter(0..module.len() as u32));
    spirv::diff::diff(&other, module).map(|it| it.to_string());
    let mended = capabilities::mend(module, Environment::of(module))?;
    spirv::diff::diff(module, &mended).map(|it| it.to_string());
    let golden = spirv::golden::write(module, None);
    spirv::golden::write(&mended, Some(&golden));
    complete?;
    Ok("a module".into())
}

#[test]
fn spirv_text() {
    fuzz("spirv-text", named(".spvasm"), |bytes| {
        answer(|| use_module(&spirv::assemble(bytes, &AssembleOptions::for_test(None))?))
    });
}

#[test]
fn spirv_binaries() {
    let assemble = |text| spirv::assemble(text, &AssembleOptions::default()).ok();
    let modules = named(".spvasm").into_iter().filter_map(assemble);
    let seeds = modules.map(|module| module.to_bytes()).collect();
    fuzz("spirv", seeds, |it| {
        answer(|| use_module(&Module::parse(it)?))
    });
}

#[test]
fn check_lines() {
    let mut seeds = seeds(|_, text| text.contains("CHECK") && text.len() < 4000);
    seeds.extend(std::iter::repeat_n(
        include_bytes!("seeds/checks.txt").into(),
        seeds.len(),
    ));
    fuzz("filecheck", seeds, |bytes| {
        let options = filecheck::Options {
            match_full_lines: bytes.len() % 5 == 0,
            ignore_case: bytes.len() % 7 == 0,
            ..Default::default()
        };
        // A pattern may take long by its nature, so long as it heeds the test's time limit.
        let limit = Instant::now() + Duration::from_millis(200);
        let source = filecheck::Source::new("a", bytes);
        let outcome = filecheck::check_until(source, source, &options, &|| Instant::now() > limit);
        outcome.text().into()
    });
}

#[test]
fn run_lines() {
    let mut seeds = seeds(|_, text| text.contains("RUN:") && text.len() < 4000);
    seeds.extend(std::iter::repeat_n(
        include_bytes!("seeds/script.txt").into(),
        seeds.len(),
    ));
    fuzz("shell", seeds, |bytes| {
        answer(|| {
            let substitutions = Substitutions::new("/a/b.test".as_ref(), "/c/b.test".as_ref());
            let features = Features::from(["fast".to_owned()]);
            let lines = Directives::scan(bytes)?.expand(&substitutions, &features)?;
            Ok(parse_without_running(lines))
        })
    });
}

/// The shell runs no line unless all parse, and the line that is added here does not.
fn parse_without_running(mut lines: Vec<RunLine>) -> String {
    let (line, text) = (0, "echo |".to_owned());
    lines.push(RunLine { line, text });
    let parse = |lines: &[RunLine]| match Shell::new("/absent").run(lines, &mut script::NoHost).end
    {
        script::End::Syntax { message, .. } => message,
        _ => panic!("a script with a syntax error was run"),
    };
    // A harmless script proves that first.
    let (line, text) = (0, "count 1".to_owned());
    parse(&[RunLine { line, text }, lines[lines.len() - 1].clone()]);
    parse(&lines)
}

#[test]
fn results() {
    let sandbox = Sandbox::new();
    let racy = DOUBLE.replace("r[i]", "r[0]");
    sandbox
        .file("a.test", DOUBLE.to_owned() + &expecting("[6, 9]"))
        .file("b.test", "XFAIL: *\nRUN: not echo")
        .file("c.test", racy + &expecting("[6, 8]"));
    let runs = ["", "--shard 1/2", "--shard 2/2", "b.test"].map(|it| sandbox.run(it).json);
    let seeds = runs.map(|json| format!("{json:#}").into_bytes());
    fuzz("results", seeds.into(), |bytes| {
        with_file(&[], |file| {
            let read = || report::Results::parse("a".as_ref(), bytes);
            let copies = (0..1 + bytes.len() % 2).map(|_| read());
            let mut merged = report::Merged::of(copies.collect::<Result<_, _>>()?);
            let fewer = merged.results.get(1..).unwrap_or_default();
            merged.summary.baseline = Some(report::compare(&read()?, fewer));
            let reports = report::Reports {
                json: Some(file.with_extension("json")),
                junit: Some(file.with_extension("xml")),
                html: Some(file.with_extension("html")),
                markdown: Some(file.with_extension("md")),
                github_annotations: false,
            };
            merged.replay(&mut reports.with_screen(Vec::new()))?;
            roxmltree::Document::parse(&std::fs::read_to_string(file.with_extension("xml"))?)
                .unwrap();
            report::Results::read(&file.with_extension("json")).unwrap();
            Ok(merged.summary.errors.concat())
        })
    });
}
