//! No pass, no packing of groups and no vector code changes a result or a finding.
//!
//! `CROSSLIT_FUZZ` is the number of random programs.

mod moves;
mod shader;

use std::num::NonZero;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options, Shortcuts};
use pipeline::job::{Binding, Descriptor, Dispatch, Job, ResourceId, Step};
use pipeline::resource::Resource;
use pipeline::variation::Variation;

use self::shader::{SLOTS, Shader};
use crate::kernel::assemble;

fn dispatch(resources: &[usize], groups: u32, push_constant: u32) -> Step {
    let bindings = (0..).zip(resources).map(|(binding, &resource)| Binding {
        elements: vec![Descriptor {
            resource: Some(ResourceId(resource)),
            ..Descriptor::default()
        }],
        vulkan_binding: Some(binding),
        ..Binding::default()
    });
    Step::Dispatch(Box::new(Dispatch {
        groups: [groups, 1, 1],
        arguments: pipeline::job::Arguments {
            bindings: bindings.collect(),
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

/// `make` gives a shader and its job.
fn compare_random_jobs(make: impl Fn(&mut fastrand::Rng) -> (String, Job)) {
    let count = std::env::var("CROSSLIT_FUZZ").map_or(400, |count| count.parse().unwrap());
    let (mut ended, mut findings) = (0, 0);
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let (text, job) = make(&mut random);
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
            Err(error) => panic!("{text}\nseed {seed}, {options:?}: {error}"),
        }
    }
    assert!(
        ended > count / 3 && findings > count / 10,
        "{ended} and {findings}"
    );
}

#[test]
fn random_programs_do_the_same_with_and_without_shortcuts() {
    compare_random_jobs(|random| {
        let size = random.choice([1, 2, 3, 8, 20, 32, 64, 100, 160]).unwrap();
        let groups = random.u32(1..=2 + 300 / size);
        let text = Shader::random(random, size);
        let job = Job {
            modules: vec![assemble(&text)],
            resources: vec![buffer("data", SLOTS * (size * groups + 1))],
            steps: vec![
                dispatch(&[0], groups, random.u32(..5)),
                Step::Read(ResourceId(0)),
            ],
            ..Job::default()
        };
        (text, job)
    });
}

#[test]
fn random_programs_move_the_same_vectors_with_and_without_shortcuts() {
    compare_random_jobs(|random| {
        let size = random.choice([8, 32, 64, 100, 128, 256]).unwrap();
        let (text, groups) = (moves::shader(random, size), moves::ELEMENTS / size);
        let mut resources =
            ["output", "input"].map(|it| buffer(it, moves::ELEMENTS * moves::MOST_WORDS));
        resources[0].poisoned = random.u8(..4) == 0;
        // The second dispatch reuses the race detector's memory.
        let mut steps = vec![dispatch(&[0, 1], groups, 0); 2];
        steps.push(Step::Read(ResourceId(0)));
        let job = Job {
            modules: vec![assemble(&text)],
            resources: resources.into(),
            steps,
            ..Job::default()
        };
        (text, job)
    });
}

/// Each batch has one special operand, so that a NaN in one does not make the others slow.
#[test]
fn minima_maxima_and_clamps_are_the_same_with_and_without_shortcuts() {
    let numbers = [0.0, -0.0, 1e-45, -1e-45, 1.0, -2.5, f32::INFINITY, f32::MIN];
    let operands = |id: usize| {
        let mut operands = [id, id / 8, id / 64].map(|it| numbers[it % 8]);
        if id >= 512 && id.is_multiple_of(37) {
            operands[id / 128 % 3] = f32::from_bits(0xffc0_0000 + id as u32);
        }
        [operands[0], operands[1], operands[2], 0.0]
    };
    for instruction in ["FMin %a %b", "FMax %a %b", "FClamp %a %b %c"] {
        let load = |(slot, name)| {
            format!(
                "%index_{name} = OpIAdd %u32 %base %c{slot}
                %at_{name} = OpAccessChain %p_data %data %c0 %index_{name}
                %bits_{name} = OpLoad %u32 %at_{name}
                %{name} = OpBitcast %f32 %bits_{name}\n"
            )
        };
        let loads = String::from_iter((0..).zip("abc".chars()).map(load));
        let body = format!(
            "%base = OpIMul %u32 %id %c4
            {loads}%result = OpExtInst %f32 %glsl {instruction}
            %bits = OpBitcast %u32 %result
            OpStore %at_a %bits\n"
        );
        let job = Job {
            modules: vec![assemble(&Shader::around(128, &body))],
            resources: vec![Resource {
                bytes: (0..1024)
                    .flat_map(operands)
                    .flat_map(f32::to_le_bytes)
                    .collect(),
                ..Resource::default()
            }],
            steps: vec![dispatch(&[0], 8, 0), Step::Read(ResourceId(0))],
            ..Job::default()
        };
        let options = Options {
            shortcuts: Shortcuts::Compare,
            ..Options::default()
        };
        let reads = Reference.execute(&job, &options).unwrap().reads;
        assert!(!reads[0].undefined.is_empty(), "{instruction}");
    }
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
        steps: vec![dispatch(&[0], 3, 10), dispatch(&[1], 2, 20)],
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

    job.steps.push(dispatch(&[1], 4, 0));
    let error = Reference.execute(&job, &Options::default()).unwrap_err();
    assert!(error.to_string().contains("is outside `second`"), "{error}");
}
