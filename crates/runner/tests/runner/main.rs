//! Whole runs on devices whose answers each test writes out, so that every path to a verdict is
//! taken with no driver.

mod executing;
mod expecting;
mod inspecting;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use compilers::Tools;
use crosslit_runner::event::{Event, Reporter, Summary, TestResult};
use crosslit_runner::suite::{DeviceSettings, Devices, Driver, Plan, RunOptions, Selection};
use pipeline::device::{Api, Contents, Device, DeviceError, Execution, Options};
use pipeline::job::{Job, Step};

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

/// The one byte of every buffer that is read back, or why there is none.
type Answer = Result<u8, DeviceError>;

/// Gives its answers in order, to first executions and to confirmations alike.
struct Scripted {
    name: &'static str,
    answers: Mutex<VecDeque<Answer>>,
    options: Mutex<Option<Options>>,
}

impl Device for Scripted {
    fn name(&self) -> &str {
        self.name
    }

    fn serves(&self, api: Api) -> bool {
        api == Api::Vulkan
    }

    fn features(&self, _: Api) -> Result<Vec<String>, DeviceError> {
        Ok(Vec::new())
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution, DeviceError> {
        *self.options.lock().unwrap() = Some(options.clone());
        let answer = self.answers.lock().unwrap().pop_front();
        let contents = Contents {
            bytes: vec![answer.expect("an execution too many")?],
            undefined: Vec::new(),
        };
        let reads = job.steps.iter().filter(|it| matches!(it, Step::Read(_)));
        Ok(Execution {
            reads: vec![contents; reads.count()],
            ..Execution::default()
        })
    }

    fn confirm(&self, job: &Job, options: &Options) -> Option<Result<Execution, DeviceError>> {
        Some(self.execute(job, options))
    }
}

struct Machine {
    reference: Arc<Scripted>,
    driver: Arc<Scripted>,
}

impl Devices for Machine {
    fn reference(&self) -> Arc<dyn Device> {
        self.reference.clone()
    }

    fn configured(&self, _: &str, _: &DeviceSettings) -> Driver {
        unreachable!("no test has a [device] table")
    }

    fn installed(&self) -> Vec<Driver> {
        vec![Driver {
            device: self.driver.clone(),
            environment: Vec::new(),
        }]
    }
}

#[derive(Default)]
struct Results(Vec<TestResult>, Summary);

impl Reporter for Results {
    fn event(&mut self, event: Event<'_>) -> std::io::Result<()> {
        if let Event::Result(result) = event {
            self.0.push(result.clone());
        }
        Ok(())
    }
}

impl Results {
    /// Each result as its verdict, its failed stages and its finding.
    fn verdicts(&self) -> Vec<String> {
        let words = |result: &TestResult| {
            let stages = result.stages.iter().map(|stage| format!(" {stage}"));
            let finding = result.finding.map(|finding| format!(" {finding}"));
            result.verdict.to_string() + &String::from_iter(stages.chain(finding))
        };
        self.0.iter().map(words).collect()
    }
}

impl Machine {
    fn answering(reference: &[Answer], driver: &[Answer]) -> Self {
        let device = |name, answers: &[Answer]| {
            Arc::new(Scripted {
                name,
                answers: Mutex::new(answers.iter().cloned().collect()),
                options: Mutex::default(),
            })
        };
        Self {
            reference: device("reference", reference),
            driver: device("driver", driver),
        }
    }

    /// Runs one test, which must use up every answer. SPIR-V goes unvalidated, so that nothing
    /// depends on whether spirv-val is installed.
    #[track_caller]
    fn run(&self, test: &str, settings: &[(&str, &str)]) -> Results {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("a.test", test)].iter().chain(settings) {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let selection = Selection {
            paths: vec![folder.path().into()],
            ..Selection::default()
        };
        let tools = Arc::new(Tools::new(process::Command::new("no-worker")));
        let mut options = RunOptions {
            no_validate: test.contains("source.spvasm"),
            ..RunOptions::default()
        };
        options.schedule.jobs = Some(NonZeroUsize::MIN);
        let mut results = Results::default();
        let plan = Plan::new(&selection, &tools, self).unwrap();
        results.1 = plan.run(&options, &mut results).unwrap();
        for device in [&self.reference, &self.driver] {
            let left = device.answers.lock().unwrap().len();
            assert_eq!(left, 0, "{}: {:?}", device.name, results.verdicts());
        }
        results
    }
}
