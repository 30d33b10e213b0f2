//! Runs the steps of a job, as many times as the race detector needs.

use std::cell::RefCell;
use std::sync::Arc;

use pipeline::device::{Contents, DeviceError, Execution, Options, Shortcuts, Trace, Undefined};
use pipeline::finding::{Finding, FindingKind};
use pipeline::job::{Dispatch, Job, ResourceId, Step};
use rustc_hash::FxHashMap;

use crate::explain::Context;
use crate::lasting::Lasting;
use crate::limits;
use crate::lower::{Request, Source};
use crate::machine::{
    Guesses, Halt, Lockstep, Memory, Records, Schedule, Strategy, Suspicions, run_dispatch,
};
use crate::programs::Programs;

pub(crate) fn execute(job: &Job, options: &Options) -> Result<Execution, DeviceError> {
    check_limits(job)?;
    let sources = job
        .modules
        .iter()
        .map(Source::parse)
        .collect::<Result<Vec<_>, _>>()?;
    let parsed = ParsedJob {
        job,
        options,
        sources: &sources,
        programs: &RefCell::default(),
    };
    let mut conclusion = parsed.conclude();
    if let (Ok(execution), Some(beside)) = (&conclusion.result, conclusion.beside.take()) {
        conclusion.result = match parsed.depends_on_order(execution) {
            Ok(false) => conclusion.result,
            Ok(true) => Err(DeviceError::Finding(Box::new(beside))),
            Err(error) => Err(error),
        };
    }
    if let Ok(mut trace) = options.trace_to.lock() {
        trace.text += &conclusion.trace.text;
        trace.values.append(&mut conclusion.trace.values);
    }
    conclusion.result
}

/// A job whose modules have been parsed.
#[derive(Clone, Copy)]
struct ParsedJob<'a> {
    job: &'a Job,
    options: &'a Options,
    sources: &'a [Source],
    programs: &'a RefCell<Programs>,
}

/// What came of the run that left the race detector in no doubt.
struct Conclusion {
    result: Result<Execution, DeviceError>,
    /// A load beside an atomic, which is a race if another order changes the result.
    beside: Option<Finding>,
    trace: Trace,
}

impl ParsedJob<'_> {
    /// Every run takes the same schedule, or is thrown away, so each sees what the last one saw.
    fn conclude(self) -> Conclusion {
        let schedule = Schedule::of(self.options.variation);
        let mut suspicions = Suspicions::default();
        let mut parallel = self.options.shortcuts != Shortcuts::None;
        let may_guess = parallel && schedule == Schedule::Forward && self.options.trace.is_none();
        let mut guesses = if may_guess {
            Guesses::All
        } else {
            Guesses::None
        };
        loop {
            let mut run = JobRun::new(self);
            let ending = run.steps(Strategy {
                schedule,
                lockstep: match schedule {
                    Schedule::Forward => Lockstep::Batch,
                    Schedule::Backward | Schedule::Interleaved => Lockstep::Subgroup,
                },
                parallel,
                guesses,
                suspicions: Some(&suspicions),
            });
            parallel &= !matches!(ending, Err(Halt::Interference));
            guesses = match ending {
                _ if !run.fresh.is_empty() => Guesses::None,
                Err(Halt::WrongGuess(fewer)) => fewer,
                _ => guesses,
            };
            match run.result(ending) {
                Some(result) if run.fresh.is_empty() => {
                    let (beside, trace) = (run.beside, run.trace);
                    return Conclusion {
                        result,
                        beside,
                        trace,
                    };
                }
                _ => suspicions.include(run.fresh),
            }
        }
    }

    /// Whether the job reads back something else when its invocations run in other orders.
    fn depends_on_order(self, execution: &Execution) -> Result<bool, DeviceError> {
        for schedule in [Schedule::Forward, Schedule::Backward, Schedule::Interleaved] {
            let mut run = JobRun::new(self);
            let ending = run.steps(Strategy {
                schedule,
                lockstep: Lockstep::Least,
                parallel: false,
                guesses: Guesses::None,
                suspicions: None,
            });
            match run.result(ending) {
                Some(Ok(other)) if !other.reads.iter().zip(&execution.reads).all(same_contents) => {
                    return Ok(true);
                }
                // A wait need not end under an order that no device promises to avoid.
                Some(Err(DeviceError::Finding(it))) if it.kind == FindingKind::StepLimit => {}
                Some(Err(DeviceError::Finding(_))) => return Ok(true),
                Some(Err(error)) => return Err(error),
                Some(Ok(_)) | None => {}
            }
        }
        Ok(false)
    }
}

/// Whether the same bytes are defined in both, and equal.
fn same_contents((a, b): (&Contents, &Contents)) -> bool {
    let defined = |contents: &Contents| {
        let mut bytes = Vec::from_iter(contents.bytes.iter().copied().map(Some));
        for run in &contents.undefined {
            bytes[run.bytes.clone()].fill(None);
        }
        bytes
    };
    defined(a) == defined(b)
}

fn check_limits(job: &Job) -> Result<(), DeviceError> {
    let refuse = |message| Err(DeviceError::Unresolved(message));
    if let Some(resource) = job
        .resources
        .iter()
        .find(|resource| resource.bytes.len() as u64 > limits::OBJECT_BYTES)
    {
        return refuse(format!(
            "`{}` is past the limit of {} bytes",
            resource.name,
            limits::OBJECT_BYTES
        ));
    }
    if job
        .steps
        .iter()
        .filter(|step| matches!(step, Step::Dispatch(_)))
        .count()
        > limits::DISPATCHES
    {
        return refuse(format!(
            "the number of dispatches is past the limit of {}",
            limits::DISPATCHES
        ));
    }
    Ok(())
}

/// One run of the job from its start.
struct JobRun<'a> {
    job: &'a Job,
    options: &'a Options,
    sources: &'a [Source],
    programs: &'a RefCell<Programs>,
    memories: Vec<Memory>,
    lasting: Lasting,
    context: Context<'a>,
    execution: Execution,
    trace: Trace,
    /// What the race detector wants the next run to look at.
    fresh: Suspicions,
    beside: Option<Finding>,
}

impl<'a> JobRun<'a> {
    fn new(
        ParsedJob {
            job,
            options,
            sources,
            programs,
        }: ParsedJob<'a>,
    ) -> Self {
        let memories = job
            .resources
            .iter()
            .map(|resource| Memory::from_bytes(&resource.bytes, !resource.poisoned))
            .collect();
        let execution = Execution {
            executed: vec![Vec::new(); sources.len()],
            ..Execution::default()
        };
        Self {
            job,
            options,
            sources,
            programs,
            memories,
            lasting: Lasting::default(),
            context: Context::default(),
            execution,
            trace: Trace::default(),
            fresh: Suspicions::default(),
            beside: None,
        }
    }

    /// `None` if the run has to be made again.
    fn result(&self, ending: Result<Execution, Halt>) -> Option<Result<Execution, DeviceError>> {
        Some(match ending {
            Ok(execution) => Ok(execution),
            Err(Halt::Error(error)) => Err(*error),
            Err(Halt::Fault(fault)) => {
                Err(DeviceError::Finding(Box::new(self.context.finding(*fault))))
            }
            Err(Halt::Interference | Halt::WrongGuess(_) | Halt::Doubt) => return None,
            Err(Halt::Pause) => unreachable!("a batch takes its own pauses"),
        })
    }

    fn steps(&mut self, strategy: Strategy) -> Result<Execution, Halt> {
        for step in &self.job.steps {
            self.options.stop.check()?;
            match *step {
                Step::Dispatch(ref dispatch) => self.dispatch(dispatch, strategy)?,
                Step::Copy { from, to, offset } => {
                    let (source, target) = (self.memory(from)?, self.memory(to)?);
                    if source.size().saturating_add(offset) > target.size() {
                        let [from, to] = [from, to].map(|id| &self.job.resources[id.0].name);
                        return Err(DeviceError::InvalidJob(format!(
                            "`{from}` does not fit in `{to}`"
                        ))
                        .into());
                    }
                    target.copy_from(source, offset as u32);
                }
                Step::Read(resource) => {
                    let contents = self.read(resource)?;
                    self.execution.reads.push(contents);
                }
            }
        }
        for executed in &mut self.execution.executed {
            executed.sort_unstable();
            executed.dedup();
        }
        Ok(std::mem::take(&mut self.execution))
    }

    fn memory(&self, id: ResourceId) -> Result<&Memory, DeviceError> {
        self.memories
            .get(id.0)
            .ok_or_else(|| DeviceError::InvalidJob(format!("the job has no resource {}", id.0)))
    }

    fn dispatch(&mut self, dispatch: &Dispatch, strategy: Strategy) -> Result<(), Halt> {
        let module = dispatch.module.0;
        let source = self
            .sources
            .get(module)
            .ok_or_else(|| DeviceError::InvalidJob(format!("the job has no module {module}")))?;
        let request = Request {
            job: self.job,
            dispatch,
            options: self.options,
        };
        let number = self.context.dispatches() as u16;
        let (program, mut launch) = self.programs.borrow_mut().launch(source, request, number)?;
        if self.options.dump_ir {
            self.trace.text += &format!("; dispatch {}\n{program}\n", number + 1);
        }
        let original = self.job.original(dispatch.module);
        (self.lasting).bind(original, &mut launch, &mut self.memories);
        let mut records = Records::default();
        let ending = run_dispatch(
            &program,
            &launch,
            &self.memories,
            self.options,
            strategy,
            &mut records,
        );
        self.context.add(source, &program, launch);
        self.context
            .write_trace(&records.trace_lines, &mut self.trace);
        self.fresh.include(records.doubts.fresh);
        if let (None, Some(fault)) = (&self.beside, records.doubts.beside) {
            self.beside = Some(self.context.finding(fault));
        }
        self.execution.groups_wait |= records.groups_wait;
        let runs = (0..)
            .zip(records.executed)
            .flat_map(|(start, end)| start..end);
        self.execution.executed[module].extend(runs);
        ending
    }

    fn read(&self, id: ResourceId) -> Result<Contents, DeviceError> {
        let memory = self.memory(id)?;
        let mut origins = FxHashMap::default();
        let undefined = memory.undefined_runs().into_iter().map(|(bytes, origin)| {
            let origin = origins.entry(origin).or_insert_with(|| {
                Arc::new(self.context.origin(origin, &self.job.resources[id.0].name))
            });
            Undefined {
                bytes,
                origin: Arc::clone(origin),
            }
        });
        Ok(Contents {
            undefined: undefined.collect(),
            bytes: memory.to_bytes(),
        })
    }
}
