//! Runs the shaders of one run of a job, and keeps what they have noted.

use std::cell::RefCell;
use std::rc::Rc;

use pipeline::device::{DeviceError, Execution, Options, Trace};
use pipeline::finding::Finding;
use pipeline::job::Job;

use crate::explain::Context;
use crate::ir::{Launch, Program};
use crate::lower::{Request, Source};
use crate::machine::{Halt, Memory, Printed, Records, Stage, Strategy, Suspicions, run_dispatch};
use crate::programs::Programs;

pub(crate) struct Launcher<'a> {
    pub job: &'a Job,
    pub options: &'a Options,
    pub sources: &'a [Source],
    pub programs: &'a RefCell<Programs>,
    pub strategy: Strategy<'a>,
    pub context: Context<'a>,
    pub execution: Execution,
    pub trace: Trace,
    pub printed: String,
    /// What the race detector wants the next run to look at.
    pub fresh: Suspicions,
    /// A load beside an atomic, which is a race if another order changes the result.
    pub beside: Option<Finding>,
}

impl<'a> Launcher<'a> {
    fn source(&self, request: Request) -> Result<&'a Source, DeviceError> {
        let module = request.shader.module.0;
        let lack = || DeviceError::InvalidJob(format!("the job has no module {module}"));
        self.sources.get(module).ok_or_else(lack)
    }

    pub(crate) fn prepare(
        &mut self,
        request: Request,
    ) -> Result<(Rc<Program>, Launch), DeviceError> {
        let number = self.context.launches() as u16;
        (self.programs.borrow_mut()).launch(self.source(request)?, request, number)
    }

    /// Runs what was last prepared. `label` names it in messages, as `dispatch 2` does.
    pub(crate) fn run(
        &mut self,
        request: Request,
        program: &Program,
        launch: Launch,
        memories: &[Memory],
        (label, stage): (String, Option<&dyn Stage>),
    ) -> Result<(), Halt> {
        if self.options.dump_ir {
            self.trace.text += &format!("; {label}\n{program}\n");
        }
        let mut records = Records {
            printed: Printed::after(self.printed.len()),
            ..Records::default()
        };
        let ending = run_dispatch(
            (program, &launch, stage),
            memories,
            self.options,
            self.strategy,
            &mut records,
        );
        self.context.add(
            (label, stage.is_some()),
            self.source(request)?,
            program,
            launch,
        );
        self.context
            .write_trace(&records.trace_lines, &mut self.trace);
        self.printed += &records.printed.into_text();
        self.fresh.include(records.doubts.fresh);
        if let (None, Some(fault)) = (&self.beside, records.doubts.beside) {
            self.beside = Some(self.context.finding(fault, stage));
        }
        self.execution.groups_wait |= records.groups_wait;
        let runs = (0..)
            .zip(records.executed)
            .flat_map(|(start, end)| start..end);
        self.execution.executed[request.shader.module.0].extend(runs);
        ending.map_err(|halt| match halt {
            Halt::Fault(fault) => {
                let mut finding = self.context.finding(*fault, stage);
                finding.printed.clone_from(&self.printed);
                DeviceError::Finding(Box::new(finding)).into()
            }
            other => other,
        })
    }
}
