//! `Expect: reference`: the values on which most independent compilers agree.

use std::collections::HashSet;

use crate::Pipeline;
use crate::compare::View;
use crate::device::Execution;
use crate::expectation::{Accept, Expectation, Rule, Tolerance};
use crate::variation::Variation;

/// What one compiler's module gave on the reference device.
#[derive(Clone, Copy, Debug)]
pub struct Ballot<'a> {
    /// Equal for two compilers that run one program for one target, which count once.
    pub program: usize,
    pub execution: &'a Execution,
}

/// Which expectations are put to the vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matter {
    Reference,
    /// Lists of values too, as when they are to be filled in.
    ReferenceAndLists,
}

#[derive(Debug)]
pub struct Vote {
    /// For each element, the value of most programs. In a tie it is that of the first ballot.
    pub values: Execution,
    /// For each ballot, whether more programs are against one of its values than for it.
    pub outvoted: Vec<bool>,
    /// Whether each of the values is on at least two ballots.
    pub is_seconded: bool,
}

/// A pipeline whose `Expect: reference` leaves out the elements that differ between legal results.
#[derive(Debug)]
pub struct Steady {
    pub pipeline: Pipeline,
    /// How many elements are left out.
    pub excused: usize,
    /// The expectations of which some element changes with the order of execution. Few orders are
    /// tried, so any other element may change too.
    pub unordered: Vec<usize>,
}

impl Expectation {
    fn tolerance_in(&self, matter: Matter) -> Option<Tolerance> {
        match self.rule {
            Rule::Reference(tolerance) => Some(tolerance),
            Rule::Values { tolerance, .. } if matter == Matter::ReferenceAndLists => {
                Some(tolerance)
            }
            _ => None,
        }
    }

    /// The element at byte `at`, unless it is undefined.
    pub(crate) fn element(&self, view: View<'_>, at: usize) -> Option<u64> {
        let is_defined = view.undefined_in(at..at + self.scalar.size).is_none();
        is_defined.then(|| self.scalar.load(&view.bytes[at..]))
    }
}

impl Pipeline {
    /// Whether some values are to come from the reference device.
    pub fn needs_reference(&self) -> bool {
        let mut expectations = self.expectations.iter();
        expectations.any(|it| it.tolerance_in(Matter::Reference).is_some())
    }

    /// Whether any element of any buffer is held to a value.
    pub fn expects_values(&self) -> bool {
        self.expectations.iter().any(|it| match &it.rule {
            Rule::Values { values, .. } => values.iter().any(|it| !matches!(it, Accept::Any)),
            _ => true,
        })
    }

    /// There is none if no ballot has buffers of this pipeline's sizes.
    pub fn vote(&self, ballots: &[Ballot<'_>], matter: Matter) -> Option<Vote> {
        let voted =
            || (self.expectations.iter()).filter_map(|it| Some((it, it.tolerance_in(matter)?)));
        let fits = |ballot: &Ballot<'_>| {
            voted().all(|(it, _)| self.view(it.actual, ballot.execution).is_ok())
        };
        let voters = Vec::from_iter((0..ballots.len()).filter(|&at| fits(&ballots[at])));
        let mut vote = Vote {
            values: ballots[*voters.first()?].execution.clone(),
            outvoted: vec![false; ballots.len()],
            is_seconded: voters.len() > 1,
        };
        for (expectation, tolerance) in voted() {
            let (Some(read), scalar) = (expectation.actual.read, expectation.scalar) else {
                continue;
            };
            let view =
                |&voter: &usize| self.view(expectation.actual, ballots[voter].execution).ok();
            let views = Vec::from_iter(voters.iter().filter_map(view));
            if views.iter().all(|it| it.bytes == views[0].bytes) {
                continue;
            }
            let elements = vote.values.reads[read].bytes.chunks_exact_mut(scalar.size);
            for (element, at) in elements.zip((0..).step_by(scalar.size)) {
                let cast = (voters.iter().zip(&views))
                    .filter_map(|(&voter, &view)| Some((voter, expectation.element(view, at)?)));
                let cast = Vec::from_iter(cast);
                let agreeing = |value: u64| {
                    let agrees = move |it: &&(usize, u64)| tolerance.equal(scalar, it.1, value);
                    cast.iter().filter(agrees).map(|it| ballots[it.0].program)
                };
                let support = |value: u64| agreeing(value).collect::<HashSet<_>>().len();
                // Of equals, this takes the last.
                let Some(&(_, winner)) = cast.iter().rev().max_by_key(|it| support(it.1)) else {
                    continue;
                };
                element.copy_from_slice(&winner.to_le_bytes()[..scalar.size]);
                vote.is_seconded &= agreeing(winner).count() > 1;
                for &(voter, value) in &cast {
                    let dissents = !tolerance.equal(scalar, value, winner);
                    vote.outvoted[voter] |= dissents && support(value) < support(winner);
                }
            }
        }
        Some(vote)
    }

    /// The pipeline with each `Expect: reference` replaced by the values in `reference`.
    ///
    /// There is none if [`Pipeline::compare`] does not pass `reference` for want of those values.
    pub fn with_reference(&self, reference: &Execution) -> Option<Self> {
        Some(
            self.with_steady_reference(reference, reference, &[])?
                .pipeline,
        )
    }

    /// The same, with `_` for each element in which one of `varied` differs from `plain`.
    pub fn with_steady_reference(
        &self,
        reference: &Execution,
        plain: &Execution,
        varied: &[(Variation, &Execution)],
    ) -> Option<Steady> {
        let mut steady = Steady {
            pipeline: self.clone(),
            excused: 0,
            unordered: Vec::new(),
        };
        for (index, expectation) in self.expectations.iter().enumerate() {
            let Some(tolerance) = expectation.tolerance_in(Matter::Reference) else {
                continue;
            };
            let scalar = expectation.scalar;
            let view = |execution| self.view(expectation.actual, execution).ok();
            let (reference, plain) = (view(reference)?, view(plain)?);
            let offsets = (0..reference.bytes.len() / scalar.size).map(|it| it * scalar.size);
            let value = |at| expectation.element(reference, at).map(Accept::Value);
            let mut values = offsets.clone().map(value).collect::<Option<Vec<_>>>()?;
            for &(variation, execution) in varied {
                let other = view(execution)?;
                for (accept, at) in values.iter_mut().zip(offsets.clone()) {
                    let both = (expectation.element(other, at)).zip(expectation.element(plain, at));
                    if both.is_some_and(|(one, usual)| tolerance.equal(scalar, one, usual)) {
                        continue;
                    }
                    *accept = Accept::Any;
                    if variation.is_of_order() && !steady.unordered.contains(&index) {
                        steady.unordered.push(index);
                    }
                }
            }
            steady.excused += values.iter().filter(|it| matches!(it, Accept::Any)).count();
            steady.pipeline.expectations[index].rule = Rule::Values {
                offset: 0,
                values,
                tolerance,
            };
        }
        steady.pipeline.poison();
        Some(steady)
    }
}
