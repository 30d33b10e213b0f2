//! `Affects`, on devices that are functions of the input's bytes.

use crosslit_pipeline::Influence;
use crosslit_pipeline::device::{Api, DeviceError, Options};
use crosslit_pipeline::job::Job;

use crate::{buffer, job, parse, returning};

/// Whether `r` is found to depend on `a`, which holds the bytes 1 to 32, if that can be told.
fn depends(device: impl Fn(&[u8]) -> Option<u8>) -> Option<bool> {
    let data = Vec::from_iter(1..=32);
    let pipeline = parse(&format!(
        "Buffers:
  - {{ Name: a, Format: UInt8, Data: {data:?}, Affects: r }}
  - {{ Name: r, Format: UInt8, Size: 1 }}"
    ));
    let pipeline = pipeline.unwrap();
    let execute = |job: &Job, _: &Options| {
        let input = &job.resources[0].bytes;
        let output = device(input).ok_or(DeviceError::TimedOut)?;
        Ok(returning(&[&[output], input]))
    };
    assert!(pipeline.has_dependences() && !buffer("Format: UInt8, Size: 1").has_dependences());
    let job = job(&pipeline, Api::Vulkan);
    let options = &Options::default();
    match &pipeline.influences(&job, &execute(&job, options).unwrap(), options, execute)[..] {
        [Influence::Shown] => Some(true),
        [Influence::Absent(message)] => {
            assert!(message.starts_with("a.test:2: buffer r does not depend on buffer a"));
            Some(false)
        }
        [Influence::Unknown { message, .. }] => {
            assert!(message.ends_with("with other values in a, the device ran out of time"));
            None
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_result_must_change_with_its_input() {
    assert_eq!(depends(|_| Some(7)), Some(false));
    // Each of these is moved by just one way of changing the input.
    assert_eq!(depends(|bytes| Some(u8::from(bytes[0] == 17))), Some(true));
    assert_eq!(depends(|bytes| Some(bytes[0] >> 7)), Some(true));
    assert_eq!(depends(|bytes| Some(u8::from(bytes[0] == 0))), Some(true));
}

#[test]
fn a_changed_job_that_does_not_end_proves_nothing() {
    assert_eq!(depends(|bytes| (bytes[0] != 0).then_some(7)), None);
    assert_eq!(
        depends(|bytes| (bytes[0] != 17).then_some(bytes[0])),
        Some(true)
    );
}
