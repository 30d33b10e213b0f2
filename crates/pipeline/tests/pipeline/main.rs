//! Pipelines as text, and what comes of them on a device whose results the test makes up.

mod addressing;
mod affecting;
mod comparing;
mod filling;
mod inheriting;
mod measuring;
mod reading;
mod rules;
mod voting;

use crosslit_pipeline::device::{Api, Contents, Execution};
use crosslit_pipeline::job::{Job, Module, Target};
use crosslit_pipeline::{Origin, ParseError, Pipeline};

fn parse(yaml: &str) -> Result<Pipeline, ParseError> {
    let (file, first_line) = ("a.test", 1);
    Pipeline::parse(yaml, Origin { file, first_line })
}

/// One buffer named `r`, with these further keys.
fn buffer(keys: &str) -> Pipeline {
    parse(&format!("Buffers: [{{ Name: r, {keys} }}]")).unwrap()
}

fn job(pipeline: &Pipeline, api: Api) -> Job {
    let (target, bytes) = (Target::SpirV, [].into());
    pipeline.job(api, vec![Module { target, bytes }]).unwrap()
}

fn returning(reads: &[&[u8]]) -> Execution {
    let contents = |bytes: &&[u8]| Contents {
        bytes: bytes.to_vec(),
        undefined: Vec::new(),
    };
    Execution {
        reads: reads.iter().map(contents).collect(),
        ..Execution::default()
    }
}
