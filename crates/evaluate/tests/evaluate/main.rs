//! Evaluations on devices whose answers each test writes out, so that every path to a verdict is
//! taken with no driver and no file.

mod chaining;
mod executing;
mod inspecting;
mod judging;
mod owing;
mod polling;
mod printing;
mod varying;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use compilers::{Compiler, Definition, Target, Tools};
use crosslit_evaluate::{
    AssignedDevice, Backend, BackendName, Observation, Settings, Setup, StandIns, StoredGolden,
    Subject, Trial, evaluate,
};
use pipeline::device::{Api, Contents, Device, DeviceError, Execution, Options};
use pipeline::finding::{Finding, FindingKind, Place, Related};
use pipeline::job::{Job, Step};
use pipeline::variation::Variation;
use testfile::{Body, Test, Variant};
use verdict::attribution::{Attribution, Party, Role};
use verdict::{Expect, Expected, Failure, Outcome, Stage, Verdict};

/// A shader with the entry points `main` and `other`.
const SOURCE: &str = r#";--- source.spvasm
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpEntryPoint GLCompute %main "other"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%start = OpLabel
OpReturn
OpFunctionEnd
"#;
const ONE: &str = "Format: UInt8, Expect: [1]";
const ASSEMBLER: &str = "preset = 'spirv-asm'";
const THEN: &str = "\n+\n";

/// A test with these directives, and these keys for its buffer `r`.
fn test(directives: &str, keys: &str) -> String {
    format!("{directives}\n{SOURCE};--- pipeline.yaml\nBuffers:\n  - {{ Name: r, {keys} }}\n")
}

/// The table of a compiler that copies SPIR-V assembly. Those of two numbers are independent.
fn copier(number: usize) -> String {
    let dashes = " -u".repeat(number);
    format!("language = 'spvasm'\ntarget = 'spirv'\ncommand = 'cat{dashes} {{source}}'")
}

/// The first compiler is to have a golden, and has none yet.
fn missing_golden() -> StoredGolden {
    StoredGolden {
        compiler: "c0".into(),
        name: "a.golden".into(),
        text: Ok(None),
        bless: String::new(),
    }
}

/// The bytes of every buffer that is read back, from the lowest, or why there are none.
type Answer = Result<u32, DeviceError>;

fn race() -> Answer {
    finding(FindingKind::DataRace, None)
}

fn finding(kind: FindingKind, related: Option<Related>) -> Answer {
    Err(DeviceError::Finding(Box::new(Finding {
        printed: String::new(),
        kind,
        message: String::new(),
        place: Place::default(),
        related,
        rule: String::new(),
    })))
}

fn crash() -> Answer {
    Err(DeviceError::Failed("it crashed".into()))
}

fn lacks() -> Answer {
    Err(DeviceError::Unsupported("no Half".into()))
}

/// Gives its answers in order, to first executions and to confirmations alike.
#[derive(Default)]
struct Scripted {
    name: &'static str,
    answers: Mutex<VecDeque<Answer>>,
    /// Those of each execution so far.
    options: Mutex<Vec<Options>>,
    variations: Vec<Variation>,
    subgroup_size: Option<u32>,
    /// What each execution prints, if the device can tell.
    printed: Option<String>,
}

impl Device for Scripted {
    fn name(&self) -> &str {
        self.name
    }

    fn serves(&self, api: Api) -> bool {
        api == Api::Vulkan
    }

    fn features(&self, _: Api) -> Result<Vec<String>, DeviceError> {
        Ok(vec!["WaveSize_4".into(), "WaveSize_8".into()])
    }

    fn subgroup_size(&self) -> Option<u32> {
        self.subgroup_size
    }

    fn variations(&self, _: &Job, _: &Options) -> Vec<Variation> {
        self.variations.clone()
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution, DeviceError> {
        self.options.lock().unwrap().push(options.clone());
        let answer = self.answers.lock().unwrap().pop_front();
        let bytes = answer.expect("an execution too many")?.to_le_bytes();
        let read = |step: &Step| match step {
            Step::Read(id) => Some(Contents {
                bytes: bytes[..job.resources[id.0].bytes.len()].into(),
                undefined: Vec::new(),
            }),
            _ => None,
        };
        Ok(Execution {
            reads: job.steps.iter().filter_map(read).collect(),
            printed: self.printed.clone(),
            ..Execution::default()
        })
    }

    fn confirm(&self, job: &Job, options: &Options) -> Option<Result<Execution, DeviceError>> {
        Some(self.execute(job, options))
    }
}

/// Each compiler runs on `reference` and then on `driver`, if the test has a pipeline. A script
/// runs on the host, and on `driver`.
struct Machine {
    reference: Scripted,
    driver: Scripted,
    /// Their tables. They are named `c0`, `c1` and so on. In a chain, [`THEN`] comes before the table
    /// of each later link, and those are named `l1`, `l2` and so on.
    compilers: Vec<String>,
    /// The table of `s0`, which is installed and not selected.
    stand_in: Option<String>,
    /// Whether to ask for the runs of the last result's module under each variation.
    asks_for_variations: bool,
    /// The backends that get no result.
    unwanted: &'static [&'static str],
    goldens: Vec<StoredGolden>,
    /// A rule expects a failure at this stage.
    expected_stage: Option<Stage>,
    waives_validation: bool,
    settings: Settings,
}

struct Judged {
    verdict: Verdict,
    outcome: Outcome,
    attribution: Option<Attribution>,
}

struct Results {
    all: Vec<Judged>,
    reference: Vec<Options>,
    driver: Vec<Options>,
    voters: Vec<String>,
    observations: Vec<Observation>,
    varied: Option<Vec<Observation>>,
}

impl Results {
    /// Each result as its verdict, its failed stages and its finding.
    fn verdicts(&self) -> Vec<String> {
        let words = |Judged {
                         verdict, outcome, ..
                     }: &Judged| {
            let stages = outcome
                .failed_stages()
                .into_iter()
                .map(|it| format!(" {it}"));
            let finding = outcome.failures.iter().find_map(Failure::finding);
            verdict.to_string()
                + &String::from_iter(stages.chain(finding.map(|it| format!(" {it}"))))
        };
        self.all.iter().map(words).collect()
    }

    fn party(&self, index: usize) -> Option<Party> {
        self.all[index].attribution.as_ref().map(|it| it.party)
    }

    fn link(&self, index: usize) -> Option<&str> {
        self.all[index].attribution.as_ref()?.link.as_deref()
    }

    fn evidence(&self, index: usize) -> &str {
        (self.all[index].attribution.as_ref()).map_or("", |it| &it.evidence)
    }

    fn message(&self, index: usize) -> String {
        let outcome = &self.all[index].outcome;
        let failures = outcome.failures.iter().map(|it| it.message.clone());
        Vec::from_iter(failures.chain(outcome.remark())).join("\n")
    }
}

impl Machine {
    /// SPIR-V goes unvalidated, so that nothing depends on whether spirv-val is installed.
    fn answering(reference: &[Answer], driver: &[Answer]) -> Self {
        let device = |name, answers: &[Answer]| Scripted {
            name,
            answers: Mutex::new(answers.iter().cloned().collect()),
            ..Scripted::default()
        };
        Self {
            reference: device("reference", reference),
            driver: device("driver", driver),
            compilers: vec![ASSEMBLER.into()],
            stand_in: None,
            asks_for_variations: false,
            unwanted: &[],
            goldens: Vec::new(),
            expected_stage: None,
            waives_validation: false,
            settings: Settings {
                no_validate: true,
                program: "crosslit".into(),
                ..Settings::default()
            },
        }
    }

    fn definition(name: &str, table: &str) -> Definition {
        let mut settings = compilers::Settings::default();
        settings.overlay(toml::from_str(table).unwrap(), ".".as_ref());
        Definition::configure(name, settings).unwrap()
    }

    fn compiler(index: usize, tables: &str, tools: &Arc<Tools>) -> Arc<Compiler> {
        let links = tables
            .split(THEN)
            .enumerate()
            .map(|(link, table)| match link {
                0 => Self::definition(&format!("c{index}"), table),
                _ => Self::definition(&format!("l{link}"), table),
            });
        let chain = links.reduce(|chain, next| chain.then(&next)).unwrap();
        chain.locate(tools).unwrap().into()
    }

    /// Runs one test, which must use up every answer.
    #[track_caller]
    fn run(self, text: &str) -> Results {
        let [reference, driver] = [self.reference, self.driver].map(Arc::new);
        let mut setup = Setup::new(AssignedDevice::reference(reference.clone()));
        setup.waives_validation = self.waives_validation;
        let tools = Arc::new(Tools::new(process::Command::new("no-worker")));
        setup.stand_ins = (self.stand_in.as_ref())
            .map(|table| StandIns::new(&[Self::definition("s0", table)], tools.clone()));
        let as_driver = AssignedDevice {
            device: driver.clone(),
            role: Role::Driver,
            environment: vec![("KEY".into(), "madeup123".into())],
        };
        let test = Test::parse(text, "a.test").unwrap();
        let (kinds, mut backends) = match &test.body {
            Body::Program(program) => (
                program.variants.iter().map(Variant::kind).collect(),
                Vec::new(),
            ),
            Body::Script(_) => (
                Vec::new(),
                vec![
                    Backend::new(None, None, 0, None),
                    Backend::new(None, Some(as_driver.clone()), 0, None),
                ],
            ),
        };
        for (index, table) in self.compilers.iter().enumerate() {
            let compiler = Self::compiler(index, table, &tools);
            let variant = compiler.definition.choose(&kinds).unwrap_or(0);
            let api = (compiler.definition.target == Target::SpirV).then_some(Api::Vulkan);
            let devices =
                match api.is_some() && text.contains("pipeline.yaml") && !text.contains("fragment")
                {
                    true => vec![Some(setup.reference.clone()), Some(as_driver.clone())],
                    false => vec![None],
                };
            backends.extend(
                devices
                    .into_iter()
                    .map(|it| Backend::new(Some(compiler.clone()), it, variant, api)),
            );
        }
        let trials = Vec::from_iter(backends.iter().map(|backend| Trial {
            backend,
            is_wanted: !self.unwanted.contains(&&*backend.name.to_string()),
        }));
        let rules = |_: &BackendName, own| match self.expected_stage.clone() {
            Some(stage) => Expected {
                verdict: Expect::XFail,
                stages: vec![stage],
                ..own
            },
            None => own,
        };
        let subject = Subject {
            rules: &rules,
            goldens: &self.goldens,
            ..Subject::new(&test, text, "a.test")
        };
        let mut evaluation = evaluate(subject, &trials, &setup, &self.settings);
        let parties = evaluation.judge();
        let varied = match self.asks_for_variations {
            true => evaluation.variations(parties.len() - 1).map(Vec::from),
            false => None,
        };
        let all = evaluation
            .results()
            .zip(parties)
            .map(|(it, attribution)| Judged {
                verdict: it.verdict(),
                outcome: it.observation.outcome.clone(),
                attribution,
            });
        let results = Results {
            all: all.collect(),
            varied,
            observations: Vec::from_iter(evaluation.results().map(|it| it.observation.clone())),
            voters: evaluation.voters().map(String::from).collect(),
            reference: reference.options.lock().unwrap().clone(),
            driver: driver.options.lock().unwrap().clone(),
        };
        for device in [reference, driver] {
            let left = device.answers.lock().unwrap().len();
            assert_eq!(left, 0, "{}: {:?}", device.name, results.verdicts());
        }
        results
    }
}
