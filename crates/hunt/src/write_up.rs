//! Makes a test of a program whose tree has been shrunk, unless its fault is known.

use std::num::NonZeroUsize;
use std::time::Instant;

use evaluate::{Backend, Subject};
use generate::{Language, Sample, Test};
use isolate::{Case, Witnesses};

use crate::bench::{NAME, Panel, parse, witnesses_and};
use crate::campaign::Campaign;
use crate::fault::{Pattern, culprits};
use crate::{Error, Fault, VERSION};

/// How a new fault is recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Record {
    /// In the output folder, unless a rule knows it.
    AsTest,
    /// Only so that this run knows it again. Another program's test stands for it.
    InMemory,
}

struct Silent;

impl isolate::Progress for Silent {}

impl Campaign<'_> {
    pub(crate) fn write_up(
        &self,
        seed: u64,
        sample: &Sample,
        panel: &Panel,
        backend: &Backend,
        record: Record,
    ) -> Result<(), Error> {
        let hunt = self.bench.hunt;
        let judged = self.bench.judge(sample, panel, backend)?;
        let (Some((symptom, attribution)), Some(mut test)) = (judged, sample.test(&Language::ALL))
        else {
            // It does not fail each time, so its test would show nothing.
            return Ok(());
        };
        let signature = symptom.signature();
        let culprits = culprits(backend, signature.as_ref(), attribution.as_ref());
        let has_rule = symptom
            .failure()
            .is_some_and(|it| (hunt.rules)(&backend.name, it));
        // The lock keeps two threads from taking one name, or from reporting one fault.
        let mut state = self.state();
        let mut fault = Fault {
            test: (record == Record::AsTest && !has_rule)
                .then(|| self.unused_name(&culprits, seed)),
            seed,
            backend: backend.name.to_string(),
            culprits,
            signature,
            message: symptom.headline().into(),
            attribution,
            tokens: tokens(&test, panel.language),
            patterns: vec![Pattern(sample.features())],
        };
        if state.ledger.recognise(&fault, backend) {
            return Ok(());
        }
        let Some(path) = fault.test.as_ref().map(|it| hunt.folder.join(it)) else {
            state.ledger.add(fault);
            return Ok(());
        };
        let head = head(&fault, backend);
        crate::write(&path, &format!("{head}{test}"))?;
        state.ledger.add(fault.clone());
        state.ledger.save()?;
        drop(state);
        if let Some(remark) = self.reduce(sample, &mut test, panel, backend)? {
            crate::write(&path, &format!("{head}{remark}{test}"))?;
            fault.tokens = tokens(&test, panel.language);
            self.state().ledger.set_tokens(&fault);
        }
        self.progress.found(&fault);
        self.state().summary.faults.push(fault);
        Ok(())
    }

    fn unused_name(&self, culprits: &[String], seed: u64) -> String {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '-';
        let stem = format!(
            "{}-{seed}",
            culprits.join("-").replace(|it| !is_plain(it), "-")
        );
        let others = (2..).map(|it| format!("{stem}-{it}.test"));
        let mut names = [format!("{stem}.test")].into_iter().chain(others);
        let name = names.find(|it| self.bench.hunt.folder.join(it).symlink_metadata().is_err());
        name.expect("the names do not end")
    }

    /// Puts what `reduce` makes of the source that fails in its place, and gives a comment on that.
    /// It needs a witness, or the smaller source might be invalid.
    fn reduce(
        &self,
        sample: &Sample,
        test: &mut Test,
        panel: &Panel,
        backend: &Backend,
    ) -> Result<Option<String>, Error> {
        let hunt = self.bench.hunt;
        let Some(alone) = sample
            .test(&[panel.language])
            .filter(|_| !hunt.reduce_time.is_zero())
        else {
            return Ok(None);
        };
        let (text, mut backends) = (alone.to_string(), witnesses_and(backend, panel));
        backends.sort_by_key(|it| it.name != backend.name);
        let parsed = parse(&text)?;
        let subject = Subject::new(&parsed, &text, NAME);
        let case = Case::open(
            subject,
            &backends,
            Witnesses::Nearest,
            hunt.setup,
            hunt.settings,
        );
        let Some(mut case) = case.ok().filter(|it| !it.witnesses().is_empty()) else {
            return Ok(None);
        };
        let (before, deadline) = (case.length(), Instant::now().checked_add(hunt.reduce_time));
        let is_better = case.reduce(NonZeroUsize::MIN, deadline, &Silent).is_ok()
            && case.subject().name == backend.name
            && case.length() < before
            && case.confirm().is_some();
        // The test keeps its own directives, for the sake of its other languages.
        let section = |start: &str| {
            let section = case
                .text()
                .split("//--- ")
                .skip(1)
                .find(|it| it.starts_with(start))?;
            Some(section.split_once('\n')?.1.to_owned())
        };
        let own = test
            .translations
            .iter_mut()
            .find(|it| it.language == panel.language);
        let (true, Some(own), Some(source), Some(pipeline)) =
            (is_better, own, section("source."), section("pipeline."))
        else {
            return Ok(None);
        };
        (own.source, own.pipeline) = (source, pipeline);
        Ok(Some(
            "// The source that fails was reduced further than the others.\n".into(),
        ))
    }
}

fn tokens(test: &Test, language: Language) -> usize {
    let own = test.translations.iter().find(|it| it.language == language);
    own.map_or(0, |it| {
        isolate::length(testfile::Language::new(language.extension()), &it.source)
    })
}

fn head(fault: &Fault, backend: &Backend) -> String {
    let versions = String::from_iter(
        isolate::versions([backend].into_iter())
            .iter()
            .map(|it| format!("; {it}")),
    );
    let failure = match &fault.signature {
        Some(it) => format!("Fails on {} at {}.", fault.backend, it.stage),
        None => format!("Is unresolved on {}.", fault.backend),
    };
    let (party, seed) = (fault.party().replace(char::is_control, " "), fault.seed);
    format!(
        "// {failure} At fault is {party}.\n// Found by crosslit {VERSION} from seed {seed}{versions}\n"
    )
}

impl Fault {
    /// Who is at fault and why, in words.
    pub fn party(&self) -> String {
        match (&self.signature, &self.attribution) {
            (None, _) => "crosslit".into(),
            (_, None) => "unknown".into(),
            (_, Some(attribution)) => report::blame(attribution),
        }
    }
}
