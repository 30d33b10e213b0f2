//! Runs the steps of a job, as many times as the race detector needs.

use std::cell::RefCell;
use std::sync::Arc;

use pipeline::device::{Contents, DeviceError, Execution, Options, Shortcuts, Trace, Undefined};
use pipeline::finding::{Finding, FindingKind, Place};
use pipeline::job::{Dispatch, Job, ResourceId, Step};
use rustc_hash::FxHashMap;

use crate::draw;
use crate::explain::Context;
use crate::lasting::Lasting;
use crate::launcher::Launcher;
use crate::limits;
use crate::lower::{Request, Source};
use crate::machine::{Guesses, Halt, Lockstep, Memory, Schedule, Spares, Strategy, Suspicions};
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
        spares: &Arc::default(),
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
    spares: &'a Arc<Spares>,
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
            let mut run = JobRun::new(
                self,
                Strategy {
                    schedule,
                    lockstep: match schedule {
                        Schedule::Forward => Lockstep::Batch,
                        Schedule::Backward | Schedule::Interleaved => Lockstep::Subgroup,
                    },
                    parallel,
                    guesses,
                    suspicions: Some(&suspicions),
                    spares: self.spares,
                },
            );
            let ending = run.steps();
            let Launcher {
                fresh,
                beside,
                trace,
                ..
            } = run.launcher;
            parallel &= !matches!(ending, Err(Halt::Interference));
            guesses = match ending {
                _ if !fresh.is_empty() => Guesses::None,
                Err(Halt::WrongGuess(fewer)) => fewer,
                _ => guesses,
            };
            match result(ending) {
                Some(result) if fresh.is_empty() => {
                    return Conclusion {
                        result,
                        beside,
                        trace,
                    };
                }
                _ => suspicions.include(fresh),
            }
        }
    }

    /// Whether the job reads back something else when its invocations run in other orders.
    fn depends_on_order(self, execution: &Execution) -> Result<bool, DeviceError> {
        for schedule in [Schedule::Forward, Schedule::Backward, Schedule::Interleaved] {
            let mut run = JobRun::new(
                self,
                Strategy {
                    schedule,
                    lockstep: Lockstep::Least,
                    parallel: false,
                    guesses: Guesses::None,
                    suspicions: None,
                    spares: self.spares,
                },
            );
            let ending = run.steps();
            match result(ending) {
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
    let mut launches = 0;
    for step in &job.steps {
        match step {
            Step::Dispatch(_) => launches += 1,
            Step::Draw(draw) => {
                draw.check(&job.resources)
                    .map_err(DeviceError::InvalidJob)?;
                draw::lack(job, draw).map_or(Ok(()), |why| Err(DeviceError::Unsupported(why)))?;
                launches += 3;
            }
            Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => {}
        }
    }
    if launches > limits::DISPATCHES {
        return refuse(format!(
            "the number of dispatches is past the limit of {}",
            limits::DISPATCHES
        ));
    }
    Ok(())
}

/// `None` if the run has to be made again.
fn result(ending: Result<Execution, Halt>) -> Option<Result<Execution, DeviceError>> {
    Some(match ending {
        Ok(execution) => Ok(execution),
        Err(Halt::Error(error)) => Err(*error),
        Err(Halt::Interference | Halt::WrongGuess(_) | Halt::Doubt) => return None,
        Err(Halt::Fault(_) | Halt::Pause) => unreachable!("neither leaves its launch"),
    })
}

/// One run of the job from its start.
struct JobRun<'a> {
    job: &'a Job,
    memories: Vec<Memory>,
    lasting: Lasting,
    launcher: Launcher<'a>,
}

impl<'a> JobRun<'a> {
    fn new(parsed: ParsedJob<'a>, strategy: Strategy<'a>) -> Self {
        let ParsedJob {
            job,
            options,
            sources,
            programs,
            ..
        } = parsed;
        let memories = job
            .resources
            .iter()
            .map(|resource| Memory::from_bytes(&resource.bytes, !resource.poisoned))
            .collect();
        let launcher = Launcher {
            job,
            options,
            sources,
            programs,
            strategy,
            context: Context::default(),
            execution: Execution {
                executed: vec![Vec::new(); sources.len()],
                ..Execution::default()
            },
            trace: Trace::default(),
            printed: String::new(),
            fresh: Suspicions::default(),
            beside: None,
        };
        Self {
            job,
            memories,
            lasting: Lasting::default(),
            launcher,
        }
    }

    fn steps(&mut self) -> Result<Execution, Halt> {
        let (mut dispatches, mut draws) = (0, 0);
        for step in &self.job.steps {
            self.launcher.options.stop.check()?;
            match *step {
                Step::Dispatch(ref dispatch) => {
                    dispatches += 1;
                    self.dispatch(dispatch, dispatches)?;
                }
                Step::Draw(ref draw) => {
                    draws += 1;
                    draw::run(&mut self.launcher, &self.memories, draw, draws)?;
                }
                Step::Clear(ref clear) => draw::clear(self.job, &self.memories, clear)?,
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
                    self.launcher.execution.reads.push(contents);
                }
            }
        }
        for executed in &mut self.launcher.execution.executed {
            executed.sort_unstable();
            executed.dedup();
        }
        self.launcher.execution.printed = Some(std::mem::take(&mut self.launcher.printed));
        Ok(std::mem::take(&mut self.launcher.execution))
    }

    fn memory(&self, id: ResourceId) -> Result<&Memory, DeviceError> {
        self.memories
            .get(id.0)
            .ok_or_else(|| DeviceError::InvalidJob(format!("the job has no resource {}", id.0)))
    }

    fn dispatch(&mut self, dispatch: &Dispatch, number: usize) -> Result<(), Halt> {
        let resolved = dispatch.indirect.map(|id| self.indirect(dispatch, id));
        let resolved = resolved.transpose()?;
        let dispatch = resolved.as_ref().unwrap_or(dispatch);
        let request = Request::of_dispatch(self.job, dispatch, self.launcher.options);
        let (program, mut launch) = self.launcher.prepare(request)?;
        let original = self.job.original(dispatch.shader.module);
        (self.lasting).bind(original, &mut launch, &mut self.memories);
        let label = format!("dispatch {number}");
        (self.launcher).run(request, &program, launch, &self.memories, (label, None))
    }

    fn indirect(&self, dispatch: &Dispatch, id: ResourceId) -> Result<Dispatch, DeviceError> {
        let (memory, name) = (self.memory(id)?, &self.job.resources[id.0].name);
        if memory.size() < 12 {
            return Err(DeviceError::InvalidJob(format!(
                "`{name}` has no room for three numbers"
            )));
        }
        let counts = [0, 4, 8].map(|address| memory.number(address, 4));
        if let Some(origin) = counts.iter().find_map(|(_, origin)| *origin) {
            return Err(DeviceError::Finding(Box::new(Finding {
                kind: FindingKind::UndefinedValue,
                message: format!(
                    "the size of an indirect dispatch depends on an undefined value in `{name}`"
                ),
                place: Place::default(),
                related: Some(self.launcher.context.origin(origin, name)),
                rule: "the three numbers of an indirect dispatch must have been written".into(),
                printed: self.launcher.printed.clone(),
            })));
        }
        dispatch.with_indirect_groups(counts.map(|(count, _)| count))
    }

    fn read(&self, id: ResourceId) -> Result<Contents, DeviceError> {
        let memory = self.memory(id)?;
        let mut origins = FxHashMap::default();
        let undefined = memory.undefined_runs().into_iter().map(|(bytes, origin)| {
            let origin = origins.entry(origin).or_insert_with(|| {
                Arc::new(
                    self.launcher
                        .context
                        .origin(origin, &self.job.resources[id.0].name),
                )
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
