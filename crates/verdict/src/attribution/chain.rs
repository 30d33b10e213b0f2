//! Finds the link of a chain at which a failure starts.
//!
//! Each module on the way can be executed, so the search ends between the last one that is right
//! and the first that is wrong. Text cannot be executed. Where links that write text lie between the
//! two, each is left out or replaced in turn.

use std::ops::RangeInclusive;

use pipeline::Distance;

use super::evidence::Attested;
use super::execution::{Hearing, bears_out, hear, may_be_legal};
use super::{
    Accused, Attribution, Change, Edit, Judgement, Party, Question, Testimony, Values, Witness,
    as_one_link, blame,
};
use crate::{Cause, Stage};

/// Indices of links. All but the last write text, unless a module gave no result.
type Suspects = RangeInclusive<usize>;

pub(super) fn attribute(accused: &Accused<'_>, all: &[Testimony]) -> Judgement {
    let chain = Chain {
        accused,
        all,
        own: Attested::new(accused.compiler, all),
    };
    let (failure, witness) = (accused.failure, accused.witness);
    match (witness.invalid_link, &failure.stage, failure.link) {
        (Some(0), ..) => chain.at(0..=0, as_one_link(accused, all)),
        (Some(link), ..) => chain.at(
            link..=link,
            blame(Party::Compiler, "its output is not valid"),
        ),
        _ if witness.is_about_values(failure) => chain.of_values(),
        (_, Stage::Compile, Some(link)) => chain.of_refusal(link),
        (_, Stage::Check, Some(link)) => chain.of_check(link),
        _ => as_one_link(accused, all),
    }
}

struct Chain<'a> {
    accused: &'a Accused<'a>,
    all: &'a [Testimony],
    own: Attested<'a>,
}

/// The first module that goes wrong.
struct Culprit<'a> {
    link: usize,
    /// The chain up to it.
    compiler: Attested<'a>,
    wrong: &'a Witness,
    /// The failure needs no variation.
    is_always_wrong: bool,
}

/// The chain with one link left out or replaced, on which the failure is gone.
struct Cure<'a> {
    link: usize,
    compiler: Attested<'a>,
    witness: &'a Witness,
}

impl<'a> Chain<'a> {
    fn names(&self, links: Suspects) -> String {
        let names = self.own.facts().links[links].iter();
        Vec::from_iter(names.map(|it| it.name.as_str())).join("+")
    }

    /// Adds the links to a judgement that does not clear the compiler.
    fn at(&self, links: Suspects, judgement: Judgement) -> Judgement {
        let attribution = judgement?;
        let is_suspect = matches!(attribution.party, Party::Compiler | Party::Unknown);
        Ok(Attribution {
            link: is_suspect.then(|| self.names(links)),
            ..attribution
        })
    }

    /// The chain up to each module before link `end`.
    fn starts(
        &self,
        end: usize,
    ) -> impl Iterator<Item = Result<Option<(usize, Attested<'a>)>, Question>> {
        let own = self.own;
        let modules = (0..end).filter(move |&link| own.facts().links[link].writes_a_module);
        modules.map(move |last| {
            Ok(own
                .edited(Edit { last, change: None })?
                .map(|it| (last, it)))
        })
    }

    fn of_refusal(&self, link: usize) -> Judgement {
        let links = &self.own.facts().links;
        let refuses = |what: &str| {
            let (own, earlier) = (&links[link].name, &links[link - 1].name);
            format!("{own} refuses the {what} that {earlier} wrote")
        };
        if link == 0 || self.accused.failure.cause != Cause::Refused {
            let judgement = match self.accused.failure.cause {
                Cause::Signal(_) => blame(Party::Compiler, "it crashed"),
                Cause::TimedOut => blame(Party::Compiler, "it hung"),
                _ => as_one_link(self.accused, self.all),
            };
            return self.at(link..=link, judgement);
        } else if links[link - 1].writes_a_module {
            return self.at(
                link..=link,
                match self.accused.witness.passed(&Stage::Validate) {
                    true => blame(Party::Compiler, refuses("valid module")),
                    false => blame(
                        Party::Unknown,
                        refuses("module") + "; a validator would decide",
                    ),
                },
            );
        }
        let module = links[..link].iter().rposition(|it| it.writes_a_module);
        let first = module.map_or(0, |it| it + 1);
        let compiles = |it: &Witness| it.passed(&Stage::Compile);
        match self.cure(link, first..=link, compiles)? {
            Some(cure) if cure.link < link => {
                let why = format!("{}, and {} compiles", refuses("text"), cure.witness.name);
                self.at(cure.link..=cure.link, blame(Party::Compiler, why))
            }
            // A translator writes for one compiler, and another may merely be more lenient.
            Some(cure) => {
                let why = format!("{}, but {} compiles", refuses("text"), cure.witness.name);
                self.at(first..=link, blame(Party::Compiler, why))
            }
            // No link has done more than pass the source on.
            None if first == 0 && links[..link].iter().all(|it| it.keeps_language) => {
                self.at(link..=link, as_one_link(self.accused, self.all))
            }
            None => self.at(first..=link - 1, blame(Party::Compiler, refuses("text"))),
        }
    }

    /// Only a module for the same target, with the same check lines, can bear them out.
    fn of_check(&self, link: usize) -> Judgement {
        let own = self.own.facts();
        let (mut passed, mut end) = (None, link);
        for start in self.starts(link) {
            let Some((link, start)) = start?.filter(|(_, it)| it.facts().has_checks_of(own)) else {
                continue;
            };
            match start.plain()? {
                Some(it) if it.passed(&Stage::Check) => passed = Some((link, it)),
                Some(it) if it.failed_at(&Stage::Check) => {
                    end = link;
                    break;
                }
                _ => {}
            }
        }
        let first = passed.map_or(0, |(link, _)| link + 1);
        let cure = match first < end {
            true => self.cure(end, first..=end, |it| it.passed(&Stage::Check))?,
            false => None,
        };
        let cure = cure.filter(|it| it.compiler.facts().has_checks_of(own));
        match (cure.map(|it| (it.link..=it.link, it.witness)))
            .or(passed.map(|(_, it)| (first..=end, it)))
        {
            Some((links, it)) => {
                let why = format!("the same source passes `check` on {}", it.name);
                self.at(links, blame(Party::Compiler, why))
            }
            None => self.at(first..=end, as_one_link(self.accused, self.all)),
        }
    }

    fn of_values(&self) -> Judgement {
        let plain = self.own.plain()?;
        let is_always = plain.is_some_and(goes_wrong);
        let is_excused = self.accused.witness.varying_is_excused && !is_always;
        let Some(wrong) = first_wrong(self.own, !is_always)?.filter(|_| !is_excused) else {
            // The last module is right, or nothing is known of it, so no link is under suspicion.
            return as_one_link(self.accused, self.all);
        };
        let mut culprit = Culprit {
            link: self.own.facts().links.len() - 1,
            compiler: self.own,
            wrong,
            is_always_wrong: is_always,
        };
        let mut right = None;
        for start in self.starts(culprit.link) {
            let Some((link, compiler)) = start? else {
                continue;
            };
            if let Some(wrong) = first_wrong(compiler, !is_always)? {
                culprit = Culprit {
                    link,
                    compiler,
                    wrong,
                    ..culprit
                };
                break;
            } else if compiler.plain()?.is_some_and(Witness::is_right) {
                right = Some((link, compiler));
            }
        }
        match right {
            Some((link, right)) => self.after(right, link + 1..=culprit.link, &culprit),
            None => self.at_the_start(&culprit),
        }
    }

    /// The `suspects` have made a wrong module of a `right` one.
    fn after(&self, right: Attested<'_>, suspects: Suspects, culprit: &Culprit<'_>) -> Judgement {
        let cure = match suspects.start() < suspects.end() && culprit.is_always_wrong {
            true => self.cure(culprit.link, suspects.clone(), is_right)?,
            false => None,
        };
        // The text may have the undefined behaviour, and another compiler of it may optimise that
        // away, or give a variable a value that it need not have.
        let cure = cure.filter(|cure| {
            let stand_in = cure.compiler.facts().links.get(culprit.link);
            culprit.wrong.finding.is_none()
                || cure.link < culprit.link
                || !culprit.wrong.is_uninitialised && stand_in.is_some_and(|it| it.is_unoptimised)
        });
        let mut attribution = self.against(culprit, Some(right))?;
        let Some(cure) = cure else {
            return self.at(suspects, Ok(attribution));
        };
        attribution.evidence += &format!("; it is right on {}", cure.witness.name);
        self.at(cure.link..=cure.link, Ok(attribution))
    }

    /// The first module is wrong already, so the source or the test may be at fault too.
    fn at_the_start(&self, culprit: &Culprit<'_>) -> Judgement {
        let accused = Accused {
            compiler: culprit.compiler.index,
            ..*self.accused
        };
        let alone = self.at(
            0..=culprit.link,
            super::execution::attribute(&accused, self.all),
        )?;
        if !culprit.is_always_wrong || culprit.link == 0 && alone.party == Party::Compiler {
            return Ok(alone);
        }
        let Some(cure) = self.cure(culprit.link, 0..=culprit.link, is_right)? else {
            return Ok(alone);
        };
        // The source may have the undefined behaviour, and the witness have optimised it away.
        let witness = match culprit.wrong.finding {
            None => Some(cure.compiler),
            Some(_) if culprit.wrong.is_uninitialised => None,
            Some(_) => cure.compiler.unoptimised()?,
        };
        let cured = self.at(cure.link..=cure.link, self.against(culprit, witness))?;
        let is_doubtful = culprit.wrong.finding.is_some() && cure.link == culprit.link;
        Ok(match cured.party {
            Party::Unknown if is_doubtful || alone.party == Party::Compiler => alone,
            _ => cured,
        })
    }

    /// What a wrong module is worth beside a `witness` that lacks the links under suspicion.
    fn against(&self, culprit: &Culprit<'_>, witness: Option<Attested<'_>>) -> Judgement {
        let wrong = culprit.wrong.describe();
        let right = match hear(witness, bears_out)? {
            Hearing::Steady(right) => &right.name,
            Hearing::Lucky {
                right,
                wrong: varied,
            } => {
                let (right, varied) = (&right.name, varied.describe());
                let why = format!(
                    "the compiler or the test: it is right on {right}, but not on {varied}"
                );
                return blame(Party::Unknown, why);
            }
            Hearing::Silent => {
                let why = format!(
                    "the compiler or the source: it goes wrong on {wrong}, and no witness is right under every variation"
                );
                return blame(Party::Unknown, why);
            }
        };
        let before = format!("the test is right on {right} under every variation");
        if let Some(kind) = culprit.wrong.finding {
            let why = format!("{before}, and has undefined behaviour ({kind}) on {wrong}");
            return blame(Party::Compiler, why);
        } else if culprit.wrong.values == Values::Unknown {
            return blame(
                Party::Unknown,
                format!("{before}, but does not run to its end on {wrong}"),
            );
        }
        let Some(varied) = culprit.compiler.varied()? else {
            return blame(
                Party::Unknown,
                format!("{before}, but {wrong} has no result under some"),
            );
        };
        let runs = || varied.iter().chain(culprit.compiler.plain().ok().flatten());
        let nearest = runs().filter_map(Witness::distance).min();
        if let Some(nearest) = nearest.filter(|it| *it < Distance::Small) {
            may_be_legal(nearest)
        } else if let Some(other) =
            (runs().chain(&culprit.compiler.facts().elsewhere)).find(|it| it.is_right())
        {
            let why = format!("{before} and on {}, but wrong on {wrong}", other.describe());
            blame(Party::Unknown, why)
        } else {
            blame(
                Party::Compiler,
                format!("{before}, and wrong on {wrong} under every one"),
            )
        }
    }

    /// The first of the `changed` links without which, or with another in whose place, the chain up
    /// to link `last` is cured.
    fn cure(
        &self,
        last: usize,
        changed: Suspects,
        is_cured: impl Fn(&Witness) -> bool,
    ) -> Result<Option<Cure<'a>>, Question> {
        let links = &self.own.facts().links;
        let try_with = |link, change| -> Result<Option<Option<Cure<'a>>>, Question> {
            let change = Some((link, change));
            let Some(compiler) = self.own.edited(Edit { last, change })? else {
                return Ok(None);
            };
            let witness = compiler.plain()?.filter(|it| is_cured(it));
            Ok(Some(witness.map(|witness| Cure {
                link,
                compiler,
                witness,
            })))
        };
        for link in changed.clone().filter(|&link| links[link].keeps_language) {
            if let Some(Some(cure)) = try_with(link, Change::Omit)? {
                return Ok(Some(cure));
            }
        }
        for link in changed {
            for stand_in in 0.. {
                match try_with(link, Change::Replace(stand_in))? {
                    Some(Some(cure)) => return Ok(Some(cure)),
                    Some(None) => {}
                    None => break,
                }
            }
        }
        Ok(None)
    }
}

fn is_right(run: &Witness) -> bool {
    run.is_right() && !run.is_invalid()
}

fn goes_wrong(run: &Witness) -> bool {
    run.finding.is_some() || run.distance().is_some() || run.failed_at(&Stage::Execute)
}

/// Its plain run if that goes wrong, or else one under a variation if those count.
fn first_wrong(
    compiler: Attested<'_>,
    with_variations: bool,
) -> Result<Option<&Witness>, Question> {
    Ok(match compiler.plain()? {
        Some(plain) if goes_wrong(plain) => Some(plain),
        Some(plain) if with_variations && plain.is_right() => {
            (compiler.varied()?.into_iter().flatten()).find(|it| goes_wrong(it))
        }
        _ => None,
    })
}
