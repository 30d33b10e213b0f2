//! Says whose fault a failure is, going by the same test's other backends.
//!
//! The reference device gives one legal result among many, so a party is named only on evidence
//! that holds under every variation. Evidence that nobody has gathered yet is asked for:
//!
//! ```text
//! loop {
//!     match attribute(&failed, &testimonies) {
//!         Ok(attribution) => break attribution,
//!         Err(question) => run what answers it, and add that to the testimonies,
//!     }
//! }
//! ```

mod chain;
mod compilation;
mod evidence;
mod execution;

pub use evidence::{
    Accused, Answer, Change, Edit, LinkFacts, Question, Role, Testimony, Topic, Values, Witness,
};
use serde::{Deserialize, Serialize};

use crate::{Cause, Stage};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribution {
    pub party: Party,
    pub evidence: String,
    /// In a chain, the link at which the failure starts. Links that no evidence tells apart are
    /// joined by `+`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Party {
    Compiler,
    Driver,
    Test,
    UndefinedBehaviour,
    Unknown,
}

type Judgement = Result<Attribution, Question>;

/// `all` has one testimony for each compiler of the test. A question that has been answered, even
/// with [`Answer::Unavailable`], is not asked again.
pub fn attribute(accused: &Accused<'_>, all: &[Testimony]) -> Result<Attribution, Question> {
    match all[accused.compiler].links.len() {
        0 | 1 => as_one_link(accused, all),
        _ => chain::attribute(accused, all),
    }
}

fn as_one_link(accused: &Accused<'_>, all: &[Testimony]) -> Judgement {
    let (failure, witness) = (accused.failure, accused.witness);
    let own = &all[accused.compiler];
    if witness.is_invalid() {
        return match own.is_assembler {
            true => blame(Party::Test, "its assembly is not valid"),
            false => blame(Party::Compiler, "its output is not valid"),
        };
    }
    match (&failure.stage, failure.cause) {
        _ if witness.is_about_values(failure) => execution::attribute(accused, all),
        (Stage::Compile | Stage::Check, _) => compilation::attribute(accused, all),
        (Stage::Golden, Cause::MissingGolden) => blame(Party::Test, "it has no golden yet"),
        (Stage::Golden, _) => blame(
            Party::Unknown,
            "the compiler or the test has changed since the golden was written; the difference \
             shows whether that is for the worse",
        ),
        _ => blame(Party::Unknown, "a RUN command failed"),
    }
}

fn blame(party: Party, evidence: impl Into<String>) -> Judgement {
    let evidence = evidence.into();
    Ok(Attribution {
        party,
        evidence,
        link: None,
    })
}
