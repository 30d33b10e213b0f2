//! Follows one program's failures until each is known, or has been written as a test.

use std::time::{Duration, Instant};

use evaluate::Backend;
use generate::{Features, Sample};
use verdict::Stage;

use crate::Error;
use crate::bench::{Panel, Seen, Symptom, starts_with};
use crate::campaign::Campaign;
use crate::fault::{Acquaintance, acquaintance};
use crate::write_up::Record;

/// How often a program is run again without the features of known faults.
const RERUNS: usize = 6;
/// A compiler that hangs makes each try slow.
const SHRINK_TIME: Duration = Duration::from_secs(120);

impl Campaign<'_> {
    /// Whether any backend could be given the seed's program.
    pub(crate) fn pursue(&self, seed: u64) -> Result<bool, Error> {
        let (sample, mut has_run) = (Sample::from_seed(seed), false);
        for panel in &self.bench.panels {
            let backends = Vec::from_iter(&panel.backends);
            let seen = self.bench.run(&sample, panel.language, &backends)?;
            has_run |= !seen.is_empty();
            self.count(&backends, &seen);
            self.follow(seed, &sample, panel, failures(backends, seen))?;
        }
        Ok(has_run)
    }

    fn count(&self, backends: &[&Backend], seen: &[Seen]) {
        let summary = &mut self.state().summary;
        for (backend, seen) in backends.iter().zip(seen) {
            let tally = summary
                .backends
                .entry(backend.name.to_string())
                .or_default();
            *match seen {
                Seen::Passed => &mut tally.passed,
                Seen::Unsupported => &mut tally.unsupported,
                Seen::Wrong(symptom) => match symptom.failure().map(|it| &it.stage) {
                    Some(Stage::Compile) => &mut tally.refused,
                    Some(_) => &mut tally.failed,
                    None => &mut tally.unresolved,
                },
            } += 1;
        }
    }

    /// A known fault may hide a new one, so its feature is taken out and the rest is run again.
    fn follow<'p>(
        &self,
        seed: u64,
        first: &Sample,
        panel: &'p Panel,
        mut failed: Vec<(&'p Backend, Box<Symptom>)>,
    ) -> Result<(), Error> {
        let mut stripped: Option<Sample> = None;
        for _ in 0..RERUNS {
            let (sample, mut patterns) = (stripped.as_ref().unwrap_or(first), Vec::new());
            for (at, (backend, symptom)) in failed.iter().enumerate() {
                // What a compiler gets wrong shows on all its devices, and in the chains after it.
                let has_cause =
                    |(it, _): &(&Backend, _)| it.is_reference() && starts_with(backend, it);
                if !failed[..at].iter().any(has_cause) {
                    patterns.extend(self.explain(seed, sample, panel, backend, symptom)?);
                }
            }
            let mut rest = None;
            for pattern in patterns {
                let current = rest.as_ref().unwrap_or(sample);
                if current.features().includes(pattern) {
                    rest = current.without_one_of(pattern.iter()).or(rest);
                }
            }
            let Some(rest) = rest else { break };
            let backends = Vec::from_iter(failed.into_iter().map(|it| it.0));
            let seen = self.bench.run(&rest, panel.language, &backends)?;
            (failed, stripped) = (failures(backends, seen), Some(rest));
        }
        Ok(())
    }

    /// The features of a fault that may be the cause of a failure. If none is known, it is found.
    fn explain(
        &self,
        seed: u64,
        sample: &Sample,
        panel: &Panel,
        backend: &Backend,
        symptom: &Symptom,
    ) -> Result<Option<Features>, Error> {
        let (signature, features) = (symptom.signature(), sample.features());
        let known = acquaintance(
            self.state().ledger.faults(),
            backend,
            signature.as_ref(),
            features,
        );
        match known {
            Acquaintance::Suspected(pattern) => return Ok(Some(pattern)),
            Acquaintance::Familiar => return Ok(None),
            Acquaintance::New => self.progress.reducing(seed, &backend.name),
        }
        let (started, mut error) = (Instant::now(), None);
        let small = sample.clone().shrink(|candidate| {
            let is_alike = self
                .bench
                .shows(symptom, candidate, panel.language, backend);
            let is_alike = is_alike.map_err(|it| error = Some(it)).ok()?;
            (started.elapsed() < SHRINK_TIME).then_some(is_alike)
        });
        error.map_or(Ok(()), Err)?;
        match self.with_usual_message(&small, panel, backend, symptom)? {
            Some(usual) => {
                self.write_up(seed, &small, panel, backend, Record::InMemory)?;
                self.write_up(seed, &usual, panel, backend, Record::AsTest)?;
            }
            None => self.write_up(seed, &small, panel, backend, Record::AsTest)?,
        }
        Ok(Some(small.features()))
    }

    /// A validator's message names the instruction that uses a bad value, so one fault can have
    /// dozens of messages. This gives the program with `max` as that user, if it is still refused.
    fn with_usual_message(
        &self,
        small: &Sample,
        panel: &Panel,
        backend: &Backend,
        symptom: &Symptom,
    ) -> Result<Option<Sample>, Error> {
        for candidate in small.with_max_for_an_operation() {
            let seen = self.bench.run(&candidate, panel.language, &[backend])?;
            if matches!(&seen[..], [Seen::Wrong(it)] if it.is_rewording_of(symptom)) {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}

fn failures(backends: Vec<&Backend>, seen: Vec<Seen>) -> Vec<(&Backend, Box<Symptom>)> {
    let symptom = |(backend, seen)| match seen {
        Seen::Wrong(symptom) => Some((backend, symptom)),
        Seen::Passed | Seen::Unsupported => None,
    };
    backends.into_iter().zip(seen).filter_map(symptom).collect()
}
