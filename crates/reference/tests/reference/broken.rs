//! No module, however broken, makes the device panic or hang.
//!
//! `CROSSLIT_FUZZ` is the number of rounds. `CROSSLIT_FUZZ_MODULES` names a folder of more binary
//! modules to start from.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crosslit_reference::Reference;
use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::device::{Device, DeviceError, Options, Shortcuts, Stop};
use pipeline::finding::FindingKind;
use pipeline::job::{
    Binding, Descriptor, Dispatch, Job, Module, Register, ResourceId, Step, Target,
};
use pipeline::resource::{AddressMode, Border, Filter, ImageShape, Resource, Sampler};

use crate::kernel::assemble;

/// Binds something that can serve as any kind of descriptor wherever a module is likely to look.
fn job(module: Module) -> Job {
    let sampler = Sampler {
        min_filter: Filter::Linear,
        mag_filter: Filter::Linear,
        mip_filter: Filter::Linear,
        address: [
            AddressMode::Repeat,
            AddressMode::ClampToBorder,
            AddressMode::MirroredRepeat,
        ],
        border: Border::OpaqueWhite,
        normalized: true,
        min_lod: 0.0,
        max_lod: 8.0,
        lod_bias: 0.0,
        compare: None,
    };
    let resource = Resource {
        bytes: (0..256_u32)
            .flat_map(|n| (n % 5 + 1).to_le_bytes())
            .collect(),
        texel: Some(TexelFormat {
            layout: Layout::Rgba {
                channels: 2,
                bits: 32,
            },
            numeric: Numeric::Float,
        }),
        image: Some(ImageShape {
            extent: [4, 4, 1],
            layers: 6,
            mip_levels: 2,
            samples: 1,
        }),
        ..Resource::default()
    };
    let binding = |n: u32| {
        let resource = Some(ResourceId(n as usize % 16));
        let element = Descriptor {
            resource,
            counter: resource,
            sampler: Some(sampler),
            ..Descriptor::default()
        };
        let (set, index) = (n / 16, n % 16);
        let register = Some(Register { space: set, index });
        Binding {
            kind: None,
            elements: vec![element; 2],
            set,
            vulkan_binding: Some(index),
            register,
            heap_index: Some(n),
            kernel_argument: Some(n),
        }
    };
    let dispatch = Dispatch {
        groups: [2, 1, 1],
        arguments: pipeline::job::Arguments {
            bindings: (0..32).map(binding).collect(),
            push_constants: (0..64_u32)
                .flat_map(|n| (1_u32 << (n % 7)).to_le_bytes())
                .collect(),
            ..Default::default()
        },
        ..Dispatch::default()
    };
    Job {
        modules: vec![module],
        resources: vec![resource; 16],
        steps: [Step::Dispatch(Box::new(dispatch))]
            .into_iter()
            .chain((0..16).map(|id| Step::Read(ResourceId(id))))
            .collect(),
        ..Job::default()
    }
}

fn mutate(module: &Module, random: &mut fastrand::Rng) -> Module {
    let mut bytes = module.bytes.to_vec();
    for _ in 0..random.usize(1..=3) {
        let words = bytes.as_chunks_mut::<4>().0;
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        let old = u32::from_le_bytes(words[at]);
        let new = match (module.target, random.u8(..6)) {
            (Target::Dxil, _) | (_, 0) => old ^ 1 << random.u32(..32),
            // Another opcode of the same length.
            (_, 1 | 2) if old > 0xffff => old & !0xffff | random.u32(..404),
            (_, 3) => [0, 1, 3, 64, 0x7fff_ffff, 0x8000_0000, u32::MAX][random.usize(..7)],
            (_, 4) => old.wrapping_add_signed(random.i32(-3..=3)),
            _ => u32::from_le_bytes(words[other]) & 0xffff,
        };
        words[at] = new.to_le_bytes();
    }
    Module {
        bytes: bytes.into(),
        ..*module
    }
}

/// Returns how many of the mutants were well enough formed to run.
fn fuzz(seeds: &[Module]) -> usize {
    let rounds = std::env::var("CROSSLIT_FUZZ").map_or(1500, |rounds| rounds.parse().unwrap());
    let (mut ran, mut faults) = (0, Vec::new());
    for round in 0..rounds {
        let mut random = fastrand::Rng::with_seed(round);
        let module = mutate(&seeds[random.usize(..seeds.len())], &mut random);
        let start = Instant::now();
        let options = Options {
            stop: Stop {
                deadline: start.checked_add(Duration::from_millis(50)),
                ..Stop::default()
            },
            allow: FindingKind::ALL
                .into_iter()
                .filter(|_| round % 2 == 0)
                .map(Into::into)
                .collect(),
            trace: (round % 8 == 0).then_some([0; 3]),
            record_executed: round % 8 == 1,
            shortcuts: [Shortcuts::All, Shortcuts::Auto, Shortcuts::None][round as usize % 3],
            ..Options::default()
        };
        match catch_unwind(AssertUnwindSafe(|| {
            Reference.execute(&job(module.clone()), &options)
        })) {
            Ok(result) if start.elapsed() < Duration::from_secs(60) => {
                ran += usize::from(matches!(result, Ok(_) | Err(DeviceError::Finding(_))))
            }
            _ => {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
                    .join(format!("broken-{:?}-{round}", module.target));
                std::fs::write(&path, &module.bytes).unwrap();
                faults.push(path);
            }
        }
    }
    println!("{ran} of {rounds} mutants ran");
    assert!(faults.is_empty(), "these panic or hang: {faults:?}");
    ran
}

fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

/// The sections of one name in the project's own tests.
fn sources(name: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let tests = ["suite/checks", "benches/speed/workloads"]
        .into_iter()
        .flat_map(|folder| files(root.join(folder)));
    let section = |text: String| {
        text.split("//--- ")
            .find_map(|section| section.strip_prefix(name).map(str::to_owned))
    };
    tests
        .filter(|test| test.is_file())
        .filter_map(|test| section(std::fs::read_to_string(test).unwrap()))
        .collect()
}

fn binary(path: &Path) -> Module {
    let bytes = std::fs::read(path).unwrap();
    Module {
        target: if dxil::is_container(&bytes) {
            Target::Dxil
        } else {
            Target::SpirV
        },
        bytes: bytes.into(),
    }
}

fn seeds() -> Vec<Module> {
    let own = sources("source.spvasm")
        .into_iter()
        .map(|text| assemble(&text));
    let others = std::env::var_os("CROSSLIT_FUZZ_MODULES")
        .into_iter()
        .flat_map(files);
    own.chain(others.map(|path| binary(&path))).collect()
}

#[test]
fn broken_assembly() {
    assert!(fuzz(&seeds()) > 50);
}

/// With every finding allowed, a module runs far on inputs that it was not written for.
#[test]
fn shortcuts_change_nothing_on_any_inputs() {
    let (seeds, mut ran) = (seeds(), 0);
    let findings = FindingKind::ALL
        .into_iter()
        .filter(|&kind| kind != FindingKind::StepLimit);
    for (number, module) in seeds.iter().enumerate() {
        for allow in [Vec::new(), findings.clone().map(Into::into).collect()] {
            let options = Options {
                shortcuts: Shortcuts::Compare,
                step_limit: NonZero::new(2000),
                allow,
                ..Options::default()
            };
            match Reference.execute(&job(module.clone()), &options) {
                Ok(_) | Err(DeviceError::Finding(_)) => ran += 1,
                Err(error) => {
                    let is_ours =
                        ["shortcuts", "invalid IR"].map(|it| error.to_string().contains(it));
                    assert_eq!(is_ours, [false; 2], "module {number}: {error}");
                }
            }
        }
    }
    println!("{ran} of {} runs were compared", 2 * seeds.len());
    assert!(ran > seeds.len() / 2);
}

#[test]
#[ignore = "needs the toolchain"]
fn broken_output_of_dxc() {
    let folder = tempfile::tempdir().unwrap();
    for flags in [
        "-T cs_6_6",
        "-T cs_6_0 -Od -Zi -Qembed_debug",
        "-T cs_6_5 -spirv -fspv-target-env=vulkan1.3",
    ] {
        let compile = |source: &String| {
            std::fs::write(folder.path().join("in.hlsl"), source).unwrap();
            let output = Command::new("dxc")
                .args(flags.split(' '))
                .args(["in.hlsl", "-Fo", "out"])
                .current_dir(&folder)
                .output()
                .unwrap();
            output
                .status
                .success()
                .then(|| binary(&folder.path().join("out")))
        };
        assert!(
            fuzz(
                &sources("source.hlsl")
                    .iter()
                    .filter_map(compile)
                    .collect::<Vec<_>>()
            ) > 50
        );
    }
}
