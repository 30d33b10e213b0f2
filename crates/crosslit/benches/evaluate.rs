//! How many tests a second go from memory through naga and the reference device.
//!
//! `taskset -c 0 cargo bench -p crosslit --bench evaluate` keeps it, and naga's worker, on one core.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use compilers::{Definition, Tools};
use evaluate::{AssignedDevice, Backend, Settings, Setup, Subject, evaluate};
use pipeline::device::Api;
use testfile::Test;
use verdict::Verdict;

const TESTS: u32 = 20_000;

/// No two tests have the same source or the same values.
fn text(number: u32) -> String {
    let expected = [1, 2, 3, 4].map(|input| input * number + 7);
    format!(
        "//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {{ r[i] = a[i] * {number}u + 7u; }}
//--- pipeline.yaml
Buffers:
  - {{ Name: a, Format: UInt32, Data: [1, 2, 3, 4] }}
  - {{ Name: r, Format: UInt32, Expect: {expected:?} }}
"
    )
}

fn main() -> anyhow::Result<()> {
    if std::env::args().any(|word| word == "worker") {
        return Ok(compilers::serve()?);
    }
    let worker = process::Command::new(std::env::current_exe()?).arg("worker");
    let naga = Definition::presets().find(|it| it.name == "naga-spirv");
    let naga = naga
        .expect("it is a preset")
        .locate(&Arc::new(Tools::new(worker)))?;
    let setup = Setup::new(AssignedDevice::reference(Arc::new(reference::Reference)));
    let backend = Backend::new(
        Some(naga.into()),
        Some(setup.reference.clone()),
        0,
        Some(Api::Vulkan),
    );
    for no_validate in [true, false] {
        let mut settings = Settings {
            no_validate,
            ..Settings::default()
        };
        settings.device.threads = Some(NonZeroUsize::MIN);
        let (started, mut is_validated) = (Instant::now(), false);
        for number in 0..TESTS {
            let text = text(number);
            let test = Test::parse(&text, "a.test")?;
            let evaluation = evaluate(
                Subject::new(&test, &text, "a.test"),
                &[(&backend).into()],
                &setup,
                &settings,
            );
            let result = evaluation.results().next().expect("nothing interrupts it");
            anyhow::ensure!(
                result.verdict() == Verdict::Pass,
                "{:?}",
                result.observation.outcome
            );
            is_validated = result.observation.outcome.validation_skipped.is_none();
        }
        let rate = f64::from(TESTS) / started.elapsed().as_secs_f64();
        let how = if is_validated { "with" } else { "without" };
        println!("{rate:.0} tests a second, {how} spirv-val");
    }
    Ok(())
}
