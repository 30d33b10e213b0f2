//! `Affects`, on devices that are functions of the input's bytes.

use crosslit_pipeline::device::Api;
use crosslit_pipeline::job::Job;

use crate::{job, parse, returning};

/// Whether `r` is found to depend on `a`, which holds the bytes 1 to 32.
fn depends(device: impl Fn(&[u8]) -> Option<u8>) -> bool {
    let data = Vec::from_iter(1..=32);
    let pipeline = parse(&format!(
        "Buffers:
  - {{ Name: a, Format: UInt8, Data: {data:?}, Affects: r }}
  - {{ Name: r, Format: UInt8, Size: 1 }}"
    ));
    let pipeline = pipeline.unwrap();
    let execute = |job: &Job| {
        let input = &job.resources[0].bytes;
        Some(returning(&[&[device(input)?], input]))
    };
    let job = job(&pipeline, Api::Vulkan);
    let messages = pipeline.unaffected(&job, &execute(&job).unwrap(), execute);
    for message in &messages {
        assert!(message.starts_with("a.test:2: buffer r does not depend on buffer a"));
    }
    messages.is_empty()
}

#[test]
fn a_result_must_change_with_its_input() {
    assert!(!depends(|_| Some(7)));
    // Each of these is moved by just one way of changing the input.
    assert!(depends(|bytes| Some(u8::from(bytes[0] == 17))));
    assert!(depends(|bytes| Some(bytes[0] >> 7)));
    assert!(depends(|bytes| Some(u8::from(bytes[0] == 0))));
}

#[test]
fn an_input_that_makes_the_program_fail_has_an_effect() {
    assert!(depends(|bytes| (bytes[0] != 0).then_some(7)));
}
