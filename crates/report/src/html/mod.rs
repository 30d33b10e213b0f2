//! `--html`: one page that needs no server and no other file.
//!
//! The page is fixed, and what comes from a run is only JSON at its end, which the scripts here
//! show through text nodes. That JSON is a list which grows as results come:
//!
//! - a string joins a table, and later records name it by its place there, from 1;
//! - an array is a result: test, id, backend, verdict, milliseconds, stages run and [`Details`];
//! - an object is the plan, or the summary.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;

use events::exhibit::{Difference, Excerpt, Mark};
use events::{Shard, Summary, TestResult};
use serde::Serialize;
use serde_json::json;
use verdict::Verdict;

use crate::file::Format;
use crate::text::{one_line, printable, shortened};
use crate::wording::{faults, gaps, gist, party, remark};

const PAGE: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("page.css"),
    include_str!("matrix.css"),
    include_str!("panel.css"),
    "</style>\n<script type=\"module\">\n",
    include_str!("run.js"),
    include_str!("elements.js"),
    include_str!("matrix.js"),
    include_str!("exhibits.js"),
    include_str!("panel.js"),
    include_str!("lists.js"),
    include_str!("filters.js"),
    include_str!("address.js"),
    include_str!("page.js"),
    "</script>\n<script type=\"application/json\" id=\"records\">[\n",
);
const END: &str = "\n]</script>\n</html>\n";

/// So that any page opens quickly, it stops taking exhibits once it has these many bytes of them:
/// first those of expected failures, and then all.
const EXPECTED_EXHIBIT_BYTES: usize = 4 << 20;
const EXHIBIT_BYTES: usize = 12 << 20;
/// Once the page holds this many bytes, further messages are cut short.
const ROOMY_BYTES: usize = 20 << 20;
/// The longest message before the page reaches [`ROOMY_BYTES`], and after.
const MESSAGE_BYTES: [usize; 2] = [128 << 10, 120];

#[derive(Default)]
pub(crate) struct Html {
    /// The table, by 128-bit hashes, so that the texts themselves are not held.
    places: HashMap<[u64; 2], usize>,
    hashers: [RandomState; 2],
    /// The records that the present event adds.
    pending: String,
    bytes: usize,
    exhibit_bytes: usize,
}

/// A place in the table. 0 is the empty string.
type Text = usize;

#[derive(Serialize)]
struct Details<'a> {
    failures: Vec<Failure>,
    #[serde(flatten)]
    texts: std::collections::BTreeMap<&'static str, Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exhibits: Option<Exhibits<'a>>,
}

/// The stage, the message, the command and the finding, and whether it was expected.
type Failure = (Text, Text, Text, Text, bool);

#[derive(Serialize)]
struct Exhibits<'a> {
    source: Option<Code<'a>>,
    listings: Vec<Code<'a>>,
    buffers: &'a [Difference],
}

#[derive(Serialize)]
struct Code<'a> {
    name: Text,
    text: Text,
    first_line: usize,
    lines: usize,
    marks: &'a [Mark],
}

impl Format for Html {
    fn start(&mut self, planned: usize, shard: Option<&Shard>) -> io::Result<String> {
        let version = env!("CARGO_PKG_VERSION");
        let plan = json!({ "planned": planned, "shard": shard, "version": version });
        Ok(format!("{PAGE}{}", embed(&plan)?))
    }

    fn result(&mut self, result: &TestResult) -> io::Result<String> {
        let ran = Vec::from_iter(result.ran.iter().map(ToString::to_string));
        let row = (
            self.name(&result.test)?,
            self.name(&result.id)?,
            self.name(&result.backend)?,
            self.name(&result.verdict.to_string())?,
            (result.seconds * 1000.0).round() as u32,
            self.text(&ran.join("\n"))?,
            match result.verdict {
                Verdict::Pass
                    if result.validation_skipped.is_none() && result.alterations.is_empty() =>
                {
                    None
                }
                _ => Some(self.details(result)?),
            },
        );
        self.add(&row)?;
        Ok(std::mem::take(&mut self.pending))
    }

    fn unfinished(&self) -> &str {
        END
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<String> {
        let shown =
            |texts: Vec<String>| Vec::from_iter(texts.iter().map(|it| printable(it).into_owned()));
        self.add(&json!({ "summary": {
            "faults": shown(faults(summary)),
            "not_run": summary.not_run,
            "seconds": summary.seconds,
            "gaps": shown(gaps(summary)),
            "baseline": summary.baseline,
            "coverage": summary.coverage.checklists(),
        }}))?;
        Ok(std::mem::take(&mut self.pending) + END)
    }
}

impl Html {
    fn add(&mut self, record: &impl Serialize) -> io::Result<()> {
        let record = embed(record)?;
        self.bytes += record.len();
        self.pending.extend([",\n", &record]);
        Ok(())
    }

    fn text(&mut self, text: &str) -> io::Result<Text> {
        if text.is_empty() {
            return Ok(0);
        }
        let key = (self.hashers.each_ref()).map(|hasher| hasher.hash_one(text));
        let next = self.places.len() + 1;
        let place = *self.places.entry(key).or_insert(next);
        if place == next {
            self.add(&printable(text))?;
        }
        Ok(place)
    }

    fn name(&mut self, name: &str) -> io::Result<Text> {
        self.text(&one_line(name))
    }

    fn message(&mut self, text: &str) -> io::Result<Text> {
        self.text(&shortened(text.trim_end(), self.message_bytes()))
    }

    fn message_bytes(&self) -> usize {
        MESSAGE_BYTES[usize::from(self.bytes > ROOMY_BYTES)]
    }

    fn details<'a>(&mut self, result: &'a TestResult) -> io::Result<Details<'a>> {
        let mut failures = Vec::new();
        for failure in &result.failures {
            // A part of a command is not safe to paste.
            let command = (failure.command.as_ref()).filter(|it| it.len() <= self.message_bytes());
            failures.push((
                self.name(&failure.stage.to_string())?,
                self.message(&failure.message)?,
                self.text(command.map_or("", String::as_str))?,
                self.text(failure.finding.map_or("", |it| it.name()))?,
                failure.expected,
            ));
        }
        if failures.is_empty() {
            // A file from another writer may have the stages alone.
            for stage in &result.stages {
                failures.push((self.name(&stage.to_string())?, 0, 0, 0, false));
            }
        }
        let attribution = result.attribution.as_ref();
        let party = attribution.map(party);
        let has_room = match result.verdict.is_unexpected() {
            true => self.exhibit_bytes < EXHIBIT_BYTES,
            false => self.exhibit_bytes < EXPECTED_EXHIBIT_BYTES,
        };
        let attempts = (result.attempts > 1).then(|| result.attempts.to_string());
        let gist = gist(result);
        let alterations = Vec::from_iter(result.alterations.iter().cloned()).join("\n");
        let is_trimmed = (result.exhibits.as_ref()).is_some_and(|it| !has_room || it.bytes() == 0);
        let named = [
            ("finding", result.finding.map(|it| it.name())),
            ("party", party.as_deref()),
            ("attempts", attempts.as_deref()),
            ("link", result.link.as_deref()),
            ("rule", result.rule.as_deref()),
            ("kept", result.kept.as_deref()),
            ("reproduce", result.reproduce.as_deref()),
            ("gist", Some(gist.as_str())),
            ("trimmed", is_trimmed.then_some("yes")),
        ];
        let messages = [
            ("remark", Some(remark(result))),
            ("reason", result.reason.as_deref()),
            ("evidence", attribution.map(|it| it.evidence.as_str())),
            ("unvalidated", result.validation_skipped.as_deref()),
            ("altered", Some(alterations.as_str())),
            ("log", Some(result.log.as_str())),
        ];
        let mut texts = std::collections::BTreeMap::new();
        for (key, text) in named {
            texts.insert(key, self.text(text.unwrap_or_default())?);
        }
        for (key, text) in messages {
            texts.insert(key, self.message(text.unwrap_or_default())?);
        }
        texts.retain(|_, text| *text != 0);
        Ok(Details {
            failures,
            texts,
            exhibits: match result.exhibits.as_deref().filter(|_| has_room) {
                Some(exhibits) => Some(self.exhibits(exhibits)?),
                None => None,
            },
        })
    }

    fn exhibits<'a>(&mut self, all: &'a events::exhibit::Exhibits) -> io::Result<Exhibits<'a>> {
        let before = self.bytes;
        let mut code = |excerpt: &'a Excerpt| {
            io::Result::Ok(Code {
                name: self.name(&excerpt.name)?,
                text: self.text(&excerpt.text)?,
                first_line: excerpt.first_line,
                lines: excerpt.lines,
                marks: &excerpt.marks,
            })
        };
        let exhibits = Exhibits {
            source: all.source.as_ref().map(&mut code).transpose()?,
            listings: all.listings.iter().map(code).collect::<Result<_, _>>()?,
            buffers: &all.buffers,
        };
        self.exhibit_bytes += self.bytes - before + embed(&exhibits)?.len();
        Ok(exhibits)
    }
}

/// JSON that cannot end the element that it stands in: it has no `<`.
fn embed(record: &impl Serialize) -> serde_json::Result<String> {
    Ok(crate::text::json(record)?.replace('<', "\\u003c"))
}
