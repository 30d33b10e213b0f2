//! Other orders and subgroup sizes, and groups that wait for one another.

use std::num::NonZero;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options};
use pipeline::finding::FindingKind;
use pipeline::job::{Job, Step};
use pipeline::variation::Variation::{self, Backward, Interleaved, SubgroupSize};

use crate::kernel::{job, kernel};

const ORDERS: [Option<Variation>; 3] = [None, Some(Backward), Some(Interleaved)];

/// `%slot` is the invocation's element of the result, and `%n` its id as a word.
fn program(body: &str, [groups, group_size]: [u32; 2]) -> Job {
    let declarations = "
        %zero = OpConstant %u32 0
        %one = OpConstant %u32 1
        %device = OpConstant %u32 1
        %subgroup = OpConstant %u32 3";
    let body =
        format!("%slot = OpPtrAccessChain %p_u32 %out %id\n%n = OpUConvert %u32 %id\n{body}");
    let bytes = 4 * (groups * group_size + 1) as usize;
    job(
        &kernel(["u32"; 3], "u32", declarations, &body),
        [bytes, 4, 4, bytes - 4].map(|size| vec![0; size]),
        [groups, group_size],
    )
}

/// The result, and whether groups waited.
fn run(job: &Job, variation: Option<Variation>) -> (Vec<u32>, bool) {
    let options = Options {
        variation,
        ..Options::default()
    };
    let execution = Reference.execute(job, &options).unwrap();
    let (words, _) = execution.reads[0].bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    (words.collect(), execution.groups_wait)
}

const TICKET: &str = "%ticket = OpAtomicIAdd %u32 %in1 %device %zero %one\nOpStore %slot %ticket\n";

#[test]
fn backward_reverses_groups_subgroups_and_lanes() {
    let job = program(TICKET, [3, 70]);
    assert!(run(&job, None).0.into_iter().eq(0..210));
    assert!(run(&job, Some(Backward)).0.into_iter().eq((0..210).rev()));
}

#[test]
fn interleaved_groups_and_subgroups_lose_an_update() {
    let increment = "
        %old = OpAtomicLoad %u32 %out %device %zero
        %new = OpIAdd %u32 %old %one
        OpAtomicStore %out %device %zero %new";
    let groups = program(increment, [2, 1]);
    assert_eq!(ORDERS.map(|order| run(&groups, order).0[0]), [2, 2, 1]);
    let subgroups = program(increment, [1, 64]);
    assert_eq!(ORDERS.map(|order| run(&subgroups, order).0[0]), [1, 2, 1]);
}

/// Waits until element `place` of the first buffer is `place`, and then sets the next.
fn chain(place: &str) -> String {
    format!(
        "%mine = OpPtrAccessChain %p_u32 %in0 {place}
        OpBranch %wait
        %wait = OpLabel
        %seen = OpAtomicLoad %u32 %mine %device %zero
        %ready = OpIEqual %bool %seen {place}
        OpBranchConditional %ready %go %wait
        %go = OpLabel
        %sum = OpIAdd %u32 %seen %one
        %next = OpPtrAccessChain %p_u32 %in0 %sum
        OpAtomicStore %next %device %zero %sum
        OpStore %slot %seen"
    )
}

#[test]
fn groups_that_wait_for_earlier_ones_end_in_every_order() {
    let job = program(&chain("%n"), [300, 1]);
    for order in ORDERS {
        assert_eq!(run(&job, order), ((0..300).collect(), order.is_some()));
    }
    let job = program(&(TICKET.to_owned() + &chain("%ticket")), [300, 1]);
    assert_eq!(ORDERS.map(|order| run(&job, order).1), [false, false, true]);
}

#[test]
fn groups_that_retry_a_comparison_do_not_wait() {
    let add = "
        OpBranch %retry
        %retry = OpLabel
        %old = OpAtomicLoad %u32 %out %device %zero
        %new = OpIAdd %u32 %old %one
        %was = OpAtomicCompareExchange %u32 %out %device %zero %zero %new %old
        %done = OpIEqual %bool %was %old
        OpBranchConditional %done %end %retry
        %end = OpLabel";
    for order in ORDERS {
        let (words, waited) = run(&program(add, [10, 3]), order);
        assert_eq!((words[0], waited), (30, false));
    }
}

#[test]
fn a_wait_for_nothing_reaches_the_callers_step_limit() {
    for variation in ORDERS {
        let options = Options {
            variation,
            step_limit: NonZero::new(5000),
            ..Options::default()
        };
        let result = Reference.execute(&program(&chain("%one"), [4, 1]), &options);
        let Err(DeviceError::Finding(finding)) = result else {
            panic!("{result:?}")
        };
        assert_eq!(finding.kind, FindingKind::StepLimit);
        assert!(finding.message.contains("5000 steps"), "{finding}");
        let job = program(&chain("%n"), [4, 1]);
        Reference.execute(&job, &options).unwrap();
    }
}

/// The variations of order and of subgroup size that a job feels.
fn felt(job: &Job) -> Vec<Variation> {
    let mut all = Reference.variations(job, &Options::default());
    all.retain(|variation| matches!(variation, SubgroupSize(_) | Backward | Interleaved));
    all
}

#[test]
fn order_is_felt_through_atomics_that_do_not_commute() {
    let sum = "%x = OpAtomicIAdd %u32 %out %device %zero %n\n";
    let mixed = format!("{sum}%y = OpAtomicUMax %u32 %out %device %zero %n");
    assert_eq!(felt(&program("OpStore %slot %n", [2, 64])), []);
    assert_eq!(felt(&program(sum, [2, 64])), []);
    assert_eq!(felt(&program(&mixed, [2, 64])), [Backward, Interleaved]);
    assert_eq!(felt(&program(TICKET, [1, 8])), [Backward]);
    assert_eq!(felt(&program(TICKET, [1, 1])), []);
}

#[test]
fn the_subgroup_size_is_felt_where_the_pipeline_leaves_it_open() {
    let count = "%x = OpGroupIAdd %u32 %subgroup Reduce %one\nOpStore %slot %x";
    let mut job = program(count, [1, 96]);
    assert_eq!(felt(&job), [4, 8, 16, 64, 128].map(SubgroupSize));
    assert_eq!(run(&job, Some(SubgroupSize(8))).0, [8; 96]);
    let mut ask = |full, size| {
        if let Step::Dispatch(dispatch) = &mut job.steps[0] {
            (dispatch.full_subgroups, dispatch.subgroup_size) = (full, size);
        }
        felt(&job)
    };
    assert_eq!(ask(true, None), [4, 8, 16].map(SubgroupSize));
    assert_eq!(ask(false, Some(16)), []);
}
