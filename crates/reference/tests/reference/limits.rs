//! Work past a limit is refused, and work that takes too long is stopped.

use std::time::Instant;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options, Stop};
use pipeline::job::Job;

use crate::kernel::{job, kernel, run};

fn small_job(declarations: &str, body: &str, size: [u32; 2]) -> Job {
    job(
        &kernel(["u32"; 3], "u32", declarations, body),
        [4; 4].map(|size| vec![0; size]),
        size,
    )
}

#[test]
fn work_past_a_limit_is_refused() {
    let huge = "%length = OpConstant %u32 0x40000000\n%huge = OpTypeArray %u32 %length\n%p_huge = OpTypePointer Function %huge";
    for job in [
        small_job("", "", [u32::MAX, 64]),
        small_job("", "", [1, 5000]),
        small_job(huge, "%x = OpVariable %p_huge Function", [1, 1]),
    ] {
        let result = run(&job);
        assert!(
            matches!(&result, Err(DeviceError::Unresolved(message)) if message.contains("limit")),
            "{result:?}"
        );
    }
}

#[test]
fn a_gather_with_a_level_or_a_bias_is_unresolved() {
    let declarations = "%image = OpTypeImage %f32 2D 0 0 0 1 Unknown
        %sampled = OpTypeSampledImage %image
        %f32x2 = OpTypeVector %f32 2
        %f32x4 = OpTypeVector %f32 4
        %texture = OpUndef %sampled
        %at = OpConstantNull %f32x2
        %red = OpConstant %u32 0
        %one = OpConstant %f32 1";
    for operand in ["Lod", "Bias"] {
        let body = format!("%x = OpImageGather %f32x4 %texture %at %red {operand} %one");
        let result = run(&small_job(declarations, &body, [1, 1]));
        assert!(
            matches!(&result, Err(DeviceError::Unresolved(message)) if message.contains("gather")),
            "{result:?}"
        );
    }
}

#[test]
fn a_deadline_stops_a_loop() {
    let job = small_job(
        "",
        "OpBranch %loop\n%loop = OpLabel\nOpBranch %loop\n%never = OpLabel",
        [1, 1],
    );
    let stop = Stop {
        deadline: Instant::now().checked_add(std::time::Duration::from_millis(5)),
        ..Stop::default()
    };
    let options = Options {
        stop,
        allow: vec![pipeline::finding::FindingKind::StepLimit.into()],
        ..Options::default()
    };
    assert!(matches!(
        Reference.execute(&job, &options),
        Err(DeviceError::TimedOut)
    ));
}
