//! Failures at `compile` and `check`, on which only other compilers of the same source can speak.

use super::evidence::Attested;
use super::{Accused, Judgement, Party, Question, Testimony, Witness, blame};
use crate::{Cause, Stage};

pub(super) fn attribute(accused: &Accused<'_>, all: &[Testimony]) -> Judgement {
    let (own, stage) = (Attested::new(accused.compiler, all), &accused.failure.stage);
    let can_speak =
        |peer: &Attested<'_>| *stage == Stage::Compile || peer.facts().has_checks_of(own.facts());
    let (mut agreeing, mut with_other_flags) = (None, None);
    for peer in own.peers().filter(can_speak) {
        match compiled(peer)? {
            // The test may have asked one compiler for a later shader model, and not the other.
            Some(it) if it.passed(stage) && peer.facts().flags != own.facts().flags => {
                with_other_flags = Some(it)
            }
            Some(it) if it.passed(stage) => {
                let evidence = format!("the same source passes `{stage}` on {}", it.name);
                return blame(Party::Compiler, evidence);
            }
            Some(it) if it.failed_at(stage) && peer.is_independent_of(own) => agreeing = Some(it),
            _ => {}
        }
    }
    match (stage, accused.failure.cause, agreeing) {
        (Stage::Compile, Cause::Signal(_), _) => blame(Party::Compiler, "it crashed"),
        (Stage::Compile, Cause::TimedOut, _) => blame(Party::Compiler, "it hung"),
        _ if let Some(it) = with_other_flags => blame(
            Party::Unknown,
            format!(
                "the compiler or the test: the same source passes `{stage}` on {}, but with other \
                 FLAGS",
                it.name
            ),
        ),
        (.., Some(it)) => {
            let evidence = format!("the same source fails at `{stage}` on {} too", it.name);
            blame(Party::Test, evidence)
        }
        (Stage::Compile, ..) => blame(
            Party::Unknown,
            "the compiler or the test: an independent compiler of the same source would decide",
        ),
        _ => blame(
            Party::Unknown,
            "the compiler or the test: an independent compiler of the same source for the same \
             target would decide",
        ),
    }
}

/// A run on any device shows how the compile went.
fn compiled(compiler: Attested<'_>) -> Result<Option<&Witness>, Question> {
    let mut elsewhere = compiler.facts().elsewhere.iter();
    match elsewhere.find(|it| it.ran.contains(&Stage::Compile)) {
        Some(witness) => Ok(Some(witness)),
        None => compiler.plain(),
    }
}
