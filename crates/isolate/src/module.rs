//! Goes on from a source to the SPIR-V that it compiles to.

use compilers::{Compiler, Definition, Target};
use evaluate::Backend;
use reduce::{Candidate, Directive};
use testfile::Language;

use crate::bench::observation;
use crate::panel::Panel;
use crate::{Case, Error};

const ASSEMBLER: &str = "spirv-asm";

impl<'a> Case<'a> {
    /// The index of the link whose SPIR-V [`Self::into_module`] takes. The fault must come after it.
    pub fn module_link(&self) -> Result<usize, Error> {
        let refuse = |why: String| Err(Error::NoModule(why));
        let subject = &self.panel.subject;
        let links = subject.compiler.as_ref().map_or(&[][..], |it| it.links());
        let Some(link) = links
            .iter()
            .position(|it| it.definition.target == Target::SpirV)
        else {
            return refuse(format!("{} has no SPIR-V", subject.name));
        };
        let is_finding = matches!(
            self.panel.symptom.signature.cause,
            verdict::Cause::Finding(_)
        );
        let is_later = link + 1 < links.len()
            || self.stage().is_of_execution() && (is_finding || !subject.is_reference());
        match is_later {
            true => Ok(link),
            false => refuse(format!(
                "the fault is in how {} writes its module, and not in what takes it",
                links[link].definition.name
            )),
        }
    }

    /// The same case with that module as its source. `locate` finds the programs of a compiler, and
    /// `known` has the compilers of the test's configuration.
    pub fn into_module(
        self,
        known: &[Definition],
        locate: &dyn Fn(&Definition) -> Option<Compiler>,
    ) -> Result<Self, Error> {
        let (link, subject) = (self.module_link()?, &self.panel.subject);
        let test = self
            .bench
            .parse(self.text.clone())
            .map_err(Error::NoModule)?;
        let evaluation = self.bench.try_on(&test, subject);
        let seen = observation(&evaluation).ok_or(Error::Cancelled)?;
        let outputs = Vec::from_iter(
            seen.intermediates
                .iter()
                .chain(&seen.modules)
                .filter(|it| it.link() == link),
        );
        let ([output], Some(compiler)) = (&outputs[..], &subject.compiler) else {
            return Err(Error::NoModule(format!(
                "the test has {} modules, and not one",
                outputs.len()
            )));
        };
        let Some(Ok(module)) = &output.spirv else {
            return Err(Error::NoModule("the module cannot be read".into()));
        };
        let later = compiler.links()[link + 1..]
            .iter()
            .map(|it| it.definition.name.as_str());
        let names = Vec::from_iter([ASSEMBLER].into_iter().chain(later));
        let backend = |names: &[&str]| {
            let parts = Option::<Vec<_>>::from_iter(
                names
                    .iter()
                    .map(|name| known.iter().find(|it| it.name == *name).cloned()),
            );
            let compiler = parts
                .and_then(|it| it.into_iter().reduce(|chain, next| chain.then(&next)))
                .and_then(|it| locate(&it));
            let compiler = compiler.ok_or(Error::NoModule(format!(
                "there is no compiler {}",
                names.join("+")
            )))?;
            Ok(subject.with_compiler(compiler.into()))
        };
        let new: Backend = backend(&names)?;
        let is_its_own_witness = names.len() == 1 && subject.is_reference();
        let witness = backend(&[ASSEMBLER])?.on_reference(&self.bench.setup.reference);
        let mut candidate = Candidate::new(Language::SPIRV_ASSEMBLY, spirv::disassemble(module));
        candidate.pipeline.clone_from(&self.candidate.pipeline);
        candidate.directives = self.directives_after(compiler, link, &names);
        let mut symptom = self.panel.symptom.clone();
        symptom.link = symptom.link.and_then(|it| it.checked_sub(link));
        drop(evaluation);
        let witnesses = Vec::from_iter((!is_its_own_witness).then_some(witness));
        Self::start(self.bench, Panel::new(new, symptom, witnesses), candidate)
    }

    /// The flags of the later links, under their new `names`, and the lines that are no flags.
    fn directives_after(&self, compiler: &Compiler, link: usize, names: &[&str]) -> Vec<Directive> {
        let directives = self
            .candidate
            .directives
            .iter()
            .cloned()
            .filter_map(|mut it| {
                if let Some(glob) = it
                    .keyword
                    .strip_prefix("FLAGS(")
                    .and_then(|it| it.strip_suffix(')'))
                {
                    let flags = testfile::Flags {
                        compilers: glob.into(),
                        words: Vec::new(),
                        line: 0,
                    };
                    let own = evaluate::flags::link_for(&flags, &compiler.definition).ok()??;
                    it.keyword = format!(
                        "FLAGS({})",
                        names[..=own.checked_sub(link + 1)? + 1].join("+")
                    );
                }
                Some(it)
            });
        directives.collect()
    }
}
