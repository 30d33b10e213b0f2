//! No pass, no packing of groups and no vector code changes a result or a finding.
//!
//! `CROSSLIT_FUZZ` is the number of random programs.

mod shader;

use std::num::NonZero;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options, Shortcuts};
use pipeline::job::{Binding, Descriptor, Dispatch, Job, ResourceId, Step};
use pipeline::resource::Resource;
use pipeline::variation::Variation;

use self::shader::{SLOTS, Shader};
use crate::kernel::assemble;

fn dispatch(resource: usize, groups: u32, push_constant: u32) -> Step {
    let binding = Binding {
        elements: vec![Descriptor {
            resource: Some(ResourceId(resource)),
            ..Descriptor::default()
        }],
        vulkan_binding: Some(0),
        ..Binding::default()
    };
    Step::Dispatch(Box::new(Dispatch {
        groups: [groups, 1, 1],
        arguments: pipeline::job::Arguments {
            bindings: vec![binding],
            push_constants: push_constant.to_le_bytes().into(),
            ..Default::default()
        },
        ..Dispatch::default()
    }))
}

fn buffer(name: &str, words: u32) -> Resource {
    let words = (0..words).map(|word| word.wrapping_mul(0x9e37_79b9) >> (word % 32));
    Resource {
        name: name.into(),
        bytes: words.flat_map(u32::to_le_bytes).collect(),
        ..Resource::default()
    }
}

#[test]
fn random_programs_do_the_same_with_and_without_shortcuts() {
    let count = std::env::var("CROSSLIT_FUZZ").map_or(400, |count| count.parse().unwrap());
    let (mut ended, mut findings) = (0, 0);
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.choice([1, 2, 3, 8, 20, 32, 64, 100, 160]).unwrap();
        let groups = random.u32(1..=2 + 300 / size);
        let text = Shader::random(&mut random, size);
        let job = Job {
            modules: vec![assemble(&text)],
            resources: vec![buffer("data", SLOTS * (size * groups + 1))],
            steps: vec![
                dispatch(0, groups, random.u32(..5)),
                Step::Read(ResourceId(0)),
            ],
            ..Job::default()
        };
        let findings_allowed = [
            "undefined-value",
            "out-of-bounds",
            "barrier-divergence",
            "data-race",
        ];
        let allowed = findings_allowed.into_iter().filter(|_| random.u8(..4) == 0);
        let options = Options {
            shortcuts: Shortcuts::Compare,
            allow: allowed.map(|name| name.parse().unwrap()).collect(),
            subgroup_size: random.choice([4, 32]),
            step_limit: NonZero::new(random.u32(..40)).filter(|_| random.u8(..8) == 0),
            variation: [Variation::Backward, Variation::Fused]
                .get(random.usize(..12))
                .copied(),
            ..Options::default()
        };
        match Reference.execute(&job, &options) {
            Ok(_) => ended += 1,
            Err(DeviceError::Finding(_)) => findings += 1,
            Err(error) => panic!("{text}\nseed {seed}, {groups} groups, {options:?}: {error}"),
        }
    }
    assert!(
        ended > count / 3 && findings > count / 10,
        "{ended} and {findings}"
    );
}

/// The second dispatch has the first one's program, and its own buffer, groups and push constant.
#[test]
fn dispatches_that_share_a_program_keep_their_own_inputs() {
    let body = "%count = OpLoad %ids %group_count
        %x = OpCompositeExtract %u32 %count 0
        %sum = OpIAdd %u32 %x %pushed
        %at = OpAccessChain %p_data %data %c0 %id
        OpStore %at %sum\n";
    let mut job = Job {
        modules: vec![assemble(&Shader::around(1, body))],
        resources: vec![buffer("first", 3), buffer("second", 3)],
        steps: vec![dispatch(0, 3, 10), dispatch(1, 2, 20)],
        ..Job::default()
    };
    job.steps
        .extend([0, 1].map(|id| Step::Read(ResourceId(id))));
    let reads = Reference.execute(&job, &Options::default()).unwrap().reads;
    let words = |read: usize| Vec::from_iter(reads[read].bytes.chunks(4).map(|word| word[0]));
    assert_eq!(
        (&words(0)[..], &words(1)[..2]),
        (&[13; 3][..], &[22; 2][..])
    );

    job.steps.push(dispatch(1, 4, 0));
    let error = Reference.execute(&job, &Options::default()).unwrap_err();
    assert!(error.to_string().contains("is outside `second`"), "{error}");
}
