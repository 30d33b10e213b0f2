//! The race detector on large groups, and against a search of every pair of accesses. `ordering`
//! has the whole memory model.

use std::collections::HashMap;

use crosslit_reference::Reference;
use pipeline::device::{Device, DeviceError, Options};
use pipeline::finding::FindingKind;

use crate::kernel::{job, kernel, run};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Read,
    Write,
    Atomic,
    Barrier,
}

/// Every invocation does each action at the element that a table gives it, unless that is `IDLE`.
#[derive(Debug)]
struct Program {
    groups: u32,
    group_size: u32,
    actions: Vec<(Action, Vec<u32>)>,
}

const IDLE: u32 = u32::MAX;

impl Program {
    fn random(random: &mut fastrand::Rng) -> Self {
        let (groups, group_size) = (
            random.u32(1..=3),
            [2, 5, 32, 64, 100, 160][random.usize(..6)],
        );
        let count = groups * group_size;
        let mut actions = Vec::new();
        for _ in 0..random.usize(2..=6) {
            let action = [
                Action::Read,
                Action::Read,
                Action::Write,
                Action::Atomic,
                Action::Barrier,
                Action::Barrier,
            ][random.usize(..6)];
            let (pattern, shift, idle) = (random.u8(..8), random.u32(..group_size), random.u8(..3));
            let mut elements: Vec<_> = (0..count)
                .map(|id| match pattern {
                    _ if idle == 0 && random.u8(..4) != 0 => IDLE,
                    0 => id - id % group_size + (id + shift) % group_size,
                    1 => id - id % group_size + shift,
                    2 => count + id,
                    _ => id,
                })
                .collect();
            if random.u8(..6) == 0 {
                elements[random.u32(..count) as usize] = random.u32(..2 * count);
            }
            actions.push((action, elements));
        }
        Self {
            groups,
            group_size,
            actions,
        }
    }

    fn races(&self) -> bool {
        let mut accesses = HashMap::<u32, Vec<(Action, u32, usize)>>::new();
        let mut phase = 0;
        for (action, elements) in &self.actions {
            phase += usize::from(*action == Action::Barrier);
            for (id, &element) in (0..)
                .zip(elements)
                .filter(|&(_, &element)| element != IDLE && *action != Action::Barrier)
            {
                accesses
                    .entry(element)
                    .or_default()
                    .push((*action, id, phase));
            }
        }
        accesses.values().any(|all| {
            all.iter().any(|&(action, id, phase)| {
                all.iter().any(|&(other, other_id, other_phase)| {
                    let ordered = id == other_id
                        || id / self.group_size == other_id / self.group_size
                            && phase != other_phase;
                    !ordered && (action != other || action == Action::Write)
                })
            })
        })
    }

    fn execute(&self) -> Result<(), DeviceError> {
        let count = self.groups * self.group_size;
        let (mut constants, mut body) = (
            format!("%idle = OpConstant %u32 {IDLE}\n{SYNCHRONIZATION}"),
            String::new(),
        );
        for (n, (action, _)) in (0..).zip(&self.actions) {
            let access = match action {
                Action::Barrier => {
                    body += "OpControlBarrier %group %group %global\n";
                    continue;
                }
                Action::Read => format!("%x{n} = OpLoad %u32 %at{n}"),
                Action::Write => format!("OpStore %at{n} %idle"),
                Action::Atomic => {
                    format!("%x{n} = OpAtomicIAdd %u32 %at{n} %device %relaxed %device")
                }
            };
            constants += &format!("%row{n} = OpConstant %u64 {}\n", n * count);
            body += &format!(
                "%index{n} = OpIAdd %u64 %id %row{n}
                %entry{n} = OpPtrAccessChain %p_u32 %in0 %index{n}
                %element{n} = OpLoad %u32 %entry{n}
                %rests{n} = OpIEqual %bool %element{n} %idle
                OpBranchConditional %rests{n} %after{n} %act{n}
                %act{n} = OpLabel
                %at{n} = OpPtrAccessChain %p_u32 %out %element{n}
                {access}
                OpBranch %after{n}
                %after{n} = OpLabel\n"
            );
        }
        let table = self
            .actions
            .iter()
            .flat_map(|(_, elements)| elements)
            .flat_map(|element| element.to_le_bytes());
        let buffers = [
            table.collect(),
            vec![0; 4],
            vec![0; 4],
            vec![0; 8 * count as usize],
        ];
        let job = job(
            &kernel(["u32"; 3], "u32", &constants, &body),
            buffers,
            [self.groups, self.group_size],
        );
        Reference
            .execute(
                &job,
                &Options {
                    strict_races: true,
                    ..Options::default()
                },
            )
            .map(drop)
    }
}

const SYNCHRONIZATION: &str = "
    %device = OpConstant %u32 1
    %group = OpConstant %u32 2
    %relaxed = OpConstant %u32 0
    %global = OpConstant %u32 0x210
";

fn is_race<T>(result: Result<T, DeviceError>) -> bool {
    match result {
        Ok(_) => false,
        Err(DeviceError::Finding(finding)) if finding.kind == FindingKind::DataRace => {
            assert!(
                finding
                    .related
                    .is_some_and(|other| other.place.instruction.is_some()),
                "the other access is named"
            );
            true
        }
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn a_race_is_reported_exactly_where_there_is_one() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut racy = 0;
    for _ in 0..3000 {
        let program = Program::random(&mut random);
        racy += usize::from(program.races());
        assert_eq!(is_race(program.execute()), program.races(), "{program:?}");
    }
    assert!((500..2500).contains(&racy), "{racy} of the programs race");
}

/// Writes each invocation's id to the element that the first buffer gives it.
const SCATTER: &str = "
    %entry0 = OpPtrAccessChain %p_u32 %in0 %id
    %element = OpLoad %u32 %entry0
    %at = OpPtrAccessChain %p_u32 %out %element
    %value = OpUConvert %u32 %id
    OpStore %at %value
";

#[test]
fn a_dispatch_that_is_spread_over_threads_finds_what_one_thread_does() {
    let count = 1_u32 << 18;
    let execute = |elements: &[u32]| {
        let buffers = [
            elements
                .iter()
                .flat_map(|element| element.to_le_bytes())
                .collect(),
            vec![0; 4],
            vec![0; 4],
            vec![0; 4 * count as usize],
        ];
        run(&job(
            &kernel(["u32"; 3], "u32", "", SCATTER),
            buffers,
            [count / 4, 4],
        ))
    };
    let mut elements: Vec<_> = (0..count).collect();
    assert!(
        execute(&elements)
            .unwrap()
            .bytes
            .into_iter()
            .eq((0..count).flat_map(u32::to_le_bytes))
    );
    elements[count as usize - 1] = count / 2;
    let Err(DeviceError::Finding(finding)) = execute(&elements) else {
        panic!("the last group races")
    };
    let groups = [finding.place, finding.related.unwrap().place]
        .map(|place| place.invocation.unwrap().group[0]);
    assert_eq!(groups, [count / 4 - 1, count / 8]);
}

#[test]
fn reading_back_what_all_have_stored_is_no_race() {
    let execute = |body: &str| {
        is_race(run(&job(
            &kernel(["u32"; 3], "u32", SYNCHRONIZATION, body),
            [4; 4].map(|size| vec![0; size]),
            [2, 200],
        )))
    };
    assert!(!execute("OpStore %out %group\n%x = OpLoad %u32 %out"));
    assert!(execute("%x = OpLoad %u32 %out\nOpStore %out %group"));
    assert!(execute(
        "OpStore %out %group\n%x = OpLoad %u32 %out\nOpStore %out %device"
    ));
}

#[test]
fn a_store_that_agrees_must_follow_the_stores_that_do_not() {
    let execute = |body: &str| {
        let body = format!(
            "%is_first = OpIEqual %bool %id %first
            OpBranchConditional %is_first %detour %both
            %detour = OpLabel
            {body}
            OpBranch %both
            %both = OpLabel
            OpStore %out %group
            %x = OpLoad %u32 %out"
        );
        let declarations = format!("%first = OpConstant %u64 0{SYNCHRONIZATION}");
        let text = kernel(["u32"; 3], "u32", &declarations, &body);
        is_race(run(&job(&text, [4; 4].map(|size| vec![0; size]), [3, 1])))
    };
    assert!(!execute("OpStore %out %group"));
    assert!(execute("OpStore %out %device"));
}

/// Every invocation reads `%out` twice, and then counts itself, with a release unless its id
/// is the one in the first buffer. The last one overwrites `%out`.
const CROWD: &str = "
    %n = OpUConvert %u32 %id
    %a = OpLoad %u32 %out
    OpControlBarrier %group %group %relaxed
    %b = OpLoad %u32 %out
    %careless = OpLoad %u32 %in0
    %forgets = OpIEqual %bool %n %careless
    OpBranchConditional %forgets %count %release
    %release = OpLabel
    OpMemoryBarrier %device %global
    OpBranch %count
    %count = OpLabel
    %before = OpAtomicIAdd %u32 %in1 %device %relaxed %device
    %is_last = OpIEqual %bool %before %last
    OpBranchConditional %is_last %write %end
    %write = OpLabel
    OpMemoryBarrier %device %global
    OpStore %out %device
    OpBranch %end
    %end = OpLabel
";

#[test]
fn no_reader_in_a_crowd_is_forgotten() {
    let declarations = format!("%last = OpConstant %u32 999{SYNCHRONIZATION}");
    let text = kernel(["u32"; 3], "u32", &declarations, CROWD);
    let unreleased_reader = |careless: u32| {
        let buffers = [careless, 0, 0, 0].map(|word| word.to_le_bytes().into());
        match run(&job(&text, buffers, [10, 100])) {
            Ok(_) => None,
            Err(DeviceError::Finding(finding)) => finding.related?.place.invocation,
            Err(other) => panic!("{other}"),
        }
        .map(|reader| 100 * reader.group[0] + reader.local[0])
    };
    assert_eq!(unreleased_reader(1000), None);
    for careless in [0, 1, 63, 64, 437, 998] {
        assert_eq!(unreleased_reader(careless), Some(careless));
    }
}
