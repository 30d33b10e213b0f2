//! Chooses inputs and sizes with which the shader does something, and nothing undefined.

use evaluate::Backend;
use pipeline::Pipeline;
use pipeline::device::Execution;
use pipeline::finding::FindingKind;

use crate::contents::Integers;
use crate::document::{Choice, Plan, Role};
use crate::probe::Probed;
use crate::resource::{Resource, Shape};
use crate::{Error, Launch, Workshop};

/// The integers of buffers and of parameters, in the order in which they are tried. Integers are
/// often indices, counts and divisors, so they are small, and at first not zero.
const INTEGERS: [[Integers; 2]; 7] = [
    [(1, 9), (2, 8)],
    [(1, 9), (16, 16)],
    [(1, 3), (1, 1)],
    [(0, 1), (4, 4)],
    [(4, 4), (4, 4)],
    [(1, 1), (1, 1)],
    [(0, 0), (0, 0)],
];
/// No buffer grows past this many elements.
const LENGTH_LIMIT: u32 = 1 << 16;
const INVOCATIONS_LIMIT: u32 = 1 << 20;
/// For HLSL that reads past an edge however large its resources are, as a blur does.
const OUTSIDE: [&str; 2] = [
    "The shader goes outside its resources, which Direct3D defines and Vulkan does not.",
    "ALLOW: out-of-bounds",
];
/// Buffers grow by 2 to this power at a time.
const GROWTH: i32 = 2;

/// What came of a plan.
#[derive(PartialEq, Eq)]
enum Trial {
    Fails,
    /// It reads or writes outside a buffer.
    Overruns,
    /// For each resource, and last for the targets of a draw, the bytes that the shader has changed, and their new values.
    Ends(Vec<Vec<(usize, u8)>>),
}

impl Trial {
    fn changes_something(&self) -> bool {
        matches!(self, Self::Ends(changes) if changes.iter().any(|it| !it.is_empty()))
    }
}

struct Fitter<'a> {
    workshop: &'a Workshop<'a>,
    probed: &'a Probed,
    backends: &'a [Backend],
}

/// The plan, and whether the shader changes a buffer with it on every target.
pub(crate) fn fit(
    workshop: &mut Workshop<'_>,
    probed: &Probed,
    launch: Launch,
) -> Result<(Plan, bool), Error> {
    let choice = |it: &Resource| Choice {
        scale: 0,
        role: if it.is_writable {
            Role::Both
        } else {
            Role::Input
        },
    };
    let choices = probed.interface.resources.iter().map(choice).collect();
    let first = Plan {
        launch,
        integers: INTEGERS[0],
        keeps_in_view: probed.draw.is_some(),
        choices,
    };
    if first.length(&probed.interface, 0) > INVOCATIONS_LIMIT {
        return Err(Error::Form(format!(
            "it has more than {INVOCATIONS_LIMIT} invocations; give it fewer --groups"
        )));
    }
    let fitter = |backends| Fitter {
        workshop,
        probed,
        backends,
    };
    // naga's bounds checks would hide a buffer that is too short.
    let unchecked =
        Vec::from_iter((probed.backends.iter()).filter_map(Backend::without_bounds_checks));
    if !unchecked.is_empty()
        && let (plan, trial) = fitter(&unchecked).search(&first)?
        && trial.changes_something()
    {
        return Ok((plan, true));
    }
    let (plan, trial) = fitter(&probed.backends).search(&first)?;
    if let (Trial::Overruns, [_, directx]) = (&trial, &probed.backends[..])
        && let (plan, trial) = fitter(std::slice::from_ref(directx)).search(&first)?
        && trial.changes_something()
    {
        workshop.form.head.extend(OUTSIDE.map(String::from));
        return Ok((plan, true));
    }
    Ok((plan, trial.changes_something()))
}

impl Fitter<'_> {
    /// The first plan with which the shader changes a buffer; or else with which it ends; or else
    /// `first`, since the finding of a small test serves the user best.
    fn search(&self, first: &Plan) -> Result<(Plan, Trial), Error> {
        let mut best = None::<(Plan, Trial)>;
        for integers in INTEGERS {
            let mut plan = Plan {
                integers,
                ..first.clone()
            };
            let trial = self.grow(&mut plan)?;
            match (&trial, &best) {
                _ if trial.changes_something() => return Ok((self.trim(plan, &trial)?, trial)),
                (_, Some((_, Trial::Ends(_)))) => {}
                (Trial::Ends(_), _) | (Trial::Fails, None) => best = Some((plan, trial)),
                (Trial::Overruns, None) => best = Some((first.clone(), trial)),
                (_, Some(_)) => {}
            }
        }
        Ok(best.unwrap_or((first.clone(), Trial::Fails)))
    }

    /// The worst result of the plan on any target, with the changes from the first target that
    /// executes the shader.
    fn try_out(&self, plan: &Plan) -> Result<Trial, Error> {
        let (document, mut ended) = (plan.document(self.probed), None);
        let pipeline = document
            .pipeline()
            .map_err(|error| Error::Form(error.to_string()))?;
        for backend in self.backends {
            let seen = self.workshop.execute(&document, backend)?;
            let execution = seen
                .execution()
                .map(|it| self.probed.three_channels.cleared(it, &pipeline));
            let finding = seen.executions.iter().find_map(|it| it.finding.as_ref());
            match (finding.map(|it| it.kind), execution) {
                (Some(FindingKind::OutOfBounds), _) => return Ok(Trial::Overruns),
                (None, Some(it)) if is_defined(&pipeline, &it) => {
                    ended = ended.or_else(|| self.changes(&pipeline, &it));
                }
                (None, None) => {}
                _ => return Ok(Trial::Fails),
            }
        }
        Ok(ended.map_or(Trial::Fails, Trial::Ends))
    }

    fn changes(&self, pipeline: &Pipeline, execution: &Execution) -> Option<Vec<Vec<(usize, u8)>>> {
        let resources = &self.probed.interface.resources;
        let mut changes = vec![Vec::new(); resources.len() + 1];
        for snapshot in pipeline.expectations().iter().map(|it| it.actual) {
            let (before, Some(read)) = (pipeline.resource(snapshot.resource), snapshot.read) else {
                continue;
            };
            let name = before.name.split('[').next()?;
            let after = execution.reads.get(read)?.bytes.iter().copied().enumerate();
            match resources.iter().position(|it| it.name == name) {
                Some(owner) => changes[owner]
                    .extend(after.filter(|&(at, new)| before.poisoned || new != before.bytes[at])),
                // A target starts at zero.
                None => changes[resources.len()].extend(after.filter(|(_, new)| *new != 0)),
            }
        }
        Some(changes)
    }

    /// Lengthens every buffer until the shader stays inside them.
    fn grow(&self, plan: &mut Plan) -> Result<Trial, Error> {
        for scale in (0..).step_by(GROWTH as usize) {
            plan.choices.iter_mut().for_each(|it| it.scale = scale);
            let trial = self.try_out(plan)?;
            if trial != Trial::Overruns
                || plan.length(&self.probed.interface, scale + GROWTH) > LENGTH_LIMIT
            {
                return Ok(trial);
            }
        }
        unreachable!("the length reaches its limit")
    }

    /// Halves each buffer, and poisons each output, for as long as the shader does the same.
    fn trim(&self, mut plan: Plan, trial: &Trial) -> Result<Plan, Error> {
        let (Trial::Ends(wanted), interface) = (trial, &self.probed.interface) else {
            return Ok(plan);
        };
        let try_with = |plan: &mut Plan, index: usize, choice: Choice| {
            let old = std::mem::replace(&mut plan.choices[index], choice);
            let keeps = |(old, new): (&Vec<_>, &Vec<_>)| {
                let new = std::collections::HashSet::<_>::from_iter(new);
                old.iter().all(|it| new.contains(it))
            };
            let is_same = matches!(self.try_out(plan)?, Trial::Ends(changes) if wanted.iter().zip(&changes).all(keeps));
            if !is_same {
                plan.choices[index] = old;
            }
            Ok::<_, Error>(is_same)
        };
        for (index, resource) in interface.resources.iter().enumerate() {
            let keeps_length =
                interface.reads_sizes || matches!(resource.shape, Shape::Image { .. });
            while let Choice { scale, role } = plan.choices[index]
                && resource.is_sized_by_test()
                && (scale > 0 || !keeps_length && plan.length(interface, scale) > 1)
                && try_with(
                    &mut plan,
                    index,
                    Choice {
                        scale: scale - 1,
                        role,
                    },
                )?
            {}
            let choice = plan.choices[index];
            match wanted[index].is_empty() {
                true => plan.choices[index].role = Role::Input,
                false => {
                    _ = try_with(
                        &mut plan,
                        index,
                        Choice {
                            role: Role::Output,
                            ..choice
                        },
                    )?
                }
            }
        }
        Ok(plan)
    }
}

/// Whether all that the pipeline compares is.
fn is_defined(pipeline: &Pipeline, execution: &Execution) -> bool {
    let reads = pipeline
        .expectations()
        .iter()
        .filter_map(|it| it.actual.read);
    reads
        .filter_map(|index| execution.reads.get(index))
        .all(|it| it.undefined.is_empty())
}
