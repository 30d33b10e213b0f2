//! Gathers the evidence that attribution asks for.

use std::time::{Duration, Instant};

use compilers::{Compiler, Definition, Link, LinkDefinition};
use testfile::{Body, Language};
use verdict::attribution::{
    Accused, Answer, Attribution, Change, Edit, LinkFacts, Question, Testimony, Topic, Witness,
    attribute,
};
use verdict::{Failure, Verdict};

use crate::group::Group;
use crate::poll::Poll;
use crate::{Evaluated, Evaluation, Observation, flags};

/// The most that one question may take: about an unexpected failure, and about an expected one.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_WITH_EXPECTED: Duration = Duration::from_secs(2);

/// A failure whose party is wanted.
struct Charge {
    /// An index into the results.
    result: usize,
    group: usize,
    failure: Failure,
    witness: Witness,
    is_unexpected: bool,
}

impl Evaluation<'_> {
    /// For each of [`Self::results`], whose fault its failure is. This may run the test again: on
    /// the reference device, under variations, and without an optimiser.
    pub fn judge(&mut self) -> Vec<Option<Attribution>> {
        let mut parties = vec![None; self.results().count()];
        let mut charges = self.charges();
        if charges.is_empty() {
            return parties;
        }
        // Answers are kept, so the questions that deserve most time come first.
        charges.sort_by_key(|charge| !charge.is_unexpected);
        let mut testimonies = Vec::from_iter(self.groups.iter().map(|it| self.testimony(it)));
        for charge in charges {
            let accused = Accused {
                failure: &charge.failure,
                witness: &charge.witness,
                compiler: charge.group,
            };
            parties[charge.result] = loop {
                match attribute(&accused, &testimonies) {
                    Ok(attribution) => break Some(attribution),
                    Err(question) => self.answer(question, &charge, &mut testimonies),
                }
            };
        }
        parties
    }

    fn charges(&self) -> Vec<Charge> {
        let groups = self.groups.iter().enumerate();
        let results =
            groups.flat_map(|(index, group)| group.results.iter().map(move |it| (index, it)));
        let charge = |(result, (group, evaluated)): (usize, (usize, &Evaluated<'_>))| {
            let Evaluated {
                backend,
                expected,
                observation,
                ..
            } = evaluated;
            let (verdict, failures) = (evaluated.verdict(), &observation.outcome.failures);
            let is_host = backend.compiler.is_none() && backend.device.is_none();
            let is_wanted = verdict.is_unexpected() || self.premises.settings.inquire_into_all;
            if is_host || verdict == Verdict::Unresolved || !is_wanted {
                return None;
            }
            // Beside a known fault, it is the new one that needs explaining.
            let failure = failures
                .iter()
                .find(|it| !expected.names(it))
                .or(failures.first())?;
            Some(Charge {
                result,
                group,
                failure: failure.clone(),
                witness: observation.witness(backend),
                is_unexpected: verdict.is_unexpected(),
            })
        };
        results.enumerate().filter_map(charge).collect()
    }

    /// What is known of a group without running anything.
    fn testimony(&self, group: &Group<'_>) -> Testimony {
        let backend = &group.probe();
        let definition = group.compiler().map(|it| &it.definition);
        let elsewhere = group.results.iter().filter(|it| !it.backend.is_reference());
        let subject = &self.premises.subject;
        let (mut flags, mut check_prefixes) = (Vec::new(), Vec::new());
        if let (Body::Program(program), Some(definition)) = (&subject.test.body, definition) {
            flags = flags::of(program, subject, definition)
                .unwrap_or_default()
                .concat();
            let prefixes = program.target_checks.iter().map(|it| it.prefix.clone());
            check_prefixes.extend(prefixes.filter(|it| definition.reads(it)));
        }
        let facts = |link: &LinkDefinition| LinkFacts {
            name: link.name.clone(),
            writes_a_module: !link.target.is_text(),
            keeps_language: link.target.as_language() == link.language,
            is_unoptimised: link.is_unoptimised(),
        };
        Testimony {
            program: self.program_of(group.first),
            source: backend.variant,
            flags,
            check_prefixes,
            links: definition
                .iter()
                .flat_map(|it| it.links())
                .map(facts)
                .collect(),
            api: backend.api,
            is_assembler: definition.is_some_and(Definition::is_assembler),
            initialises_variables: definition.is_some_and(|it| it.language == Language::WGSL),
            elsewhere: elsewhere
                .map(|it| it.observation.witness(it.backend))
                .collect(),
            is_copy: group.copy.is_some(),
            ..Testimony::default()
        }
    }

    fn answer(&mut self, question: Question, charge: &Charge, testimonies: &mut Vec<Testimony>) {
        let patience = match charge.is_unexpected {
            true => PATIENCE,
            false => PATIENCE_WITH_EXPECTED,
        };
        let (index, deadline) = (question.compiler, Some(Instant::now() + patience));
        let poll = Poll::of(&self.voters, index);
        let group = &mut self.groups[index];
        let probe = group.probe();
        let is_unoptimised = group.compiler().is_some_and(Compiler::forbids_optimising);
        let witness = |seen: &Observation| {
            let mut witness = seen.witness(&probe);
            witness.name += if is_unoptimised {
                " with its optimiser off"
            } else {
                ""
            };
            witness
        };
        match question.topic {
            Topic::Plain => {
                testimonies[index].plain = group.plain(poll, deadline).map(witness).into()
            }
            Topic::Varied => {
                let varied = group.varied(poll, deadline);
                testimonies[index].varied =
                    varied.map(|all| all.iter().map(witness).collect()).into();
            }
            Topic::Unoptimised => {
                let unoptimised = self.unoptimised(index, deadline);
                if let Some(copy) = self.groups.get(testimonies.len()) {
                    testimonies.push(self.testimony(copy));
                }
                testimonies[index].unoptimised = Answer::from(unoptimised);
            }
            Topic::WithoutBoundsChecks => {
                let compiler = group.compiler().and_then(Compiler::without_bounds_checks);
                let seen =
                    compiler.and_then(|it| group.with_compiler(it).consult(poll, deadline, None));
                testimonies[index].without_bounds_checks = seen.as_ref().map(witness).into();
            }
            Topic::Edited(edit) => {
                // A known failure is not worth starting compilers that nobody selected.
                let is_worth_it =
                    charge.is_unexpected || !matches!(edit.change, Some((_, Change::Replace(_))));
                let compiler = is_worth_it.then(|| self.edited(index, edit)).flatten();
                let added = compiler.map(|compiler| {
                    let copy = self.groups[index].with_compiler(compiler);
                    testimonies.push(self.testimony(&copy));
                    self.groups.push(copy);
                    self.groups.len() - 1
                });
                testimonies[index].edited.insert(edit, added.into());
            }
        }
    }

    /// What `edit` makes of a group's chain, if the test can be given to that.
    fn edited(&self, index: usize, edit: Edit) -> Option<Compiler> {
        let chain = self.groups[index].compiler()?;
        let links = chain.links().get(..=edit.last)?;
        let subject = &self.premises.subject;
        let fits = |links: &Vec<Link>| match &subject.test.body {
            Body::Script(_) => links.first().is_some_and(|it| it.dxc_target().is_some()),
            Body::Program(_) => !links.is_empty(),
        };
        let with = |at: usize, other: &[Link]| [&links[..at], other, &links[at + 1..]].concat();
        let links = match edit.change {
            None => links.to_vec(),
            Some((at, Change::Omit)) => Some(with(at, &[])).filter(fits)?,
            Some((at, Change::Replace(number))) => {
                // Flags are for one compiler, and may define macros or allow what another refuses.
                if let Body::Program(program) = &subject.test.body
                    && !flags::of(program, subject, &chain.definition).ok()?[at].is_empty()
                {
                    return None;
                }
                let stand_ins = self.premises.setup.stand_ins.as_ref()?;
                let chains = stand_ins
                    .of(&links[at].definition)
                    .map(|it| with(at, &[it]));
                chains.filter(fits).nth(number)?
            }
        };
        Some(chain.with_links(links))
    }

    /// The group that has this one's compiler with its optimiser off. It is added if need be.
    fn unoptimised(&mut self, index: usize, deadline: Option<Instant>) -> Option<usize> {
        let is_unoptimised = |group: &mut Group<'_>, index| {
            let modules = group
                .plain(Poll::of(&self.voters, index), deadline)
                .map(|it| &it.modules);
            modules.is_some_and(|all| !all.is_empty() && all.iter().all(|it| it.is_unoptimised))
        };
        let (next, group) = (self.groups.len(), &mut self.groups[index]);
        if is_unoptimised(group, index) {
            return Some(index);
        }
        // A RUN line's own flags may turn the optimiser on again.
        let mut copy = group.with_compiler(group.compiler()?.unoptimised()?);
        is_unoptimised(&mut copy, next).then(|| {
            self.groups.push(copy);
            next
        })
    }
}
