//! Runs the steps of a job.

use std::sync::Arc;

use pipeline::device::{Contents, DeviceError, Execution, Options, Undefined};
use pipeline::job::{Dispatch, Job, ResourceId, Step};
use rustc_hash::FxHashMap;

use crate::explain::Context;
use crate::lasting::Lasting;
use crate::lower::{Request, Source};
use crate::machine::{Halt, Memory, Plan, Records, Relation, Schedule, run_dispatch};
use crate::{limits, optimize};

pub(crate) fn execute(job: &Job, options: &Options) -> Result<Execution, DeviceError> {
    check_limits(job)?;
    let sources = job
        .modules
        .iter()
        .map(Source::parse)
        .collect::<Result<Vec<_>, _>>()?;
    // Every attempt runs the same schedule, or is thrown away, so all agree on what they find.
    let mut plan = Plan {
        schedule: Schedule::of(options.variation),
        parallel: true,
        watch: None,
    };
    loop {
        let mut attempt = Attempt::new(job, options, &sources, plan);
        let result = match attempt.run() {
            Ok(execution) => Ok(execution),
            Err(Halt::Error(error)) => Err(*error),
            Err(Halt::Interference) => {
                plan.parallel = false;
                continue;
            }
            Err(Halt::Pause) => unreachable!("a batch takes its own pauses"),
            Err(Halt::Fault(fault)) => match fault.relation {
                Some(Relation::Race { watch, .. }) if plan.watch.is_none() => {
                    plan = Plan {
                        parallel: false,
                        watch: Some(watch),
                        ..plan
                    };
                    continue;
                }
                _ => Err(DeviceError::Finding(Box::new(
                    attempt.context.finding(*fault),
                ))),
            },
        };
        if let Ok(mut trace) = options.trace_to.lock() {
            trace.push_str(&attempt.trace);
        }
        return result;
    }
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
struct Attempt<'a> {
    job: &'a Job,
    options: &'a Options,
    sources: &'a [Source],
    plan: Plan,
    memories: Vec<Memory>,
    lasting: Lasting,
    context: Context<'a>,
    execution: Execution,
    trace: String,
}

impl<'a> Attempt<'a> {
    fn new(job: &'a Job, options: &'a Options, sources: &'a [Source], plan: Plan) -> Self {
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
            plan,
            memories,
            lasting: Lasting::default(),
            context: Context::default(),
            execution,
            trace: String::new(),
        }
    }

    fn run(&mut self) -> Result<Execution, Halt> {
        for step in &self.job.steps {
            self.options.stop.check()?;
            match *step {
                Step::Dispatch(ref dispatch) => self.dispatch(dispatch)?,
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

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<(), Halt> {
        let module = dispatch.module.0;
        let source = self
            .sources
            .get(module)
            .ok_or_else(|| DeviceError::InvalidJob(format!("the job has no module {module}")))?;
        let request = Request {
            job: self.job,
            dispatch,
            options: self.options,
            number: self.context.dispatches() as u16,
        };
        let program = source
            .lower(request)
            .and_then(|(draft, shape)| optimize::finish(draft, shape));
        let mut program = program.map_err(|error| error.explain(source))?;
        (self.lasting).bind(dispatch.module, &mut program, &mut self.memories);
        let mut records = Records::default();
        let outcome = run_dispatch(
            &program,
            &self.memories,
            self.options,
            self.plan,
            &mut records,
        );
        self.context.add(source, program);
        self.context
            .write_trace(&records.observations, &mut self.trace);
        self.execution.groups_wait |= records.groups_wait;
        let runs = (0..)
            .zip(records.executed)
            .flat_map(|(start, end)| start..end);
        self.execution.executed[module].extend(runs);
        outcome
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
