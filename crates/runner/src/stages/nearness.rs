//! Whether wrong values may yet be legal ones. It decides no verdict: it only keeps a difference
//! that an API allows from being blamed on a compiler or a driver.

use pipeline::device::Execution;
use pipeline::expectation::{Accept, Rule, Snapshot};
use pipeline::job::Job;
use pipeline::scalar::Scalar;
use pipeline::{Mismatch, Pipeline};

/// Whether every element of a mismatch is right, or is a float near its expected value.
pub(super) fn is_near(
    mismatch: &Mismatch,
    pipeline: &Pipeline,
    job: &Job,
    execution: &Execution,
) -> bool {
    let bytes = |snapshot: Snapshot| match snapshot.read {
        Some(read) => (execution.reads.get(read)).map_or(&[][..], |read| &read.bytes),
        None => &job.resources[snapshot.resource.0].bytes,
    };
    let expectation = &pipeline.expectations()[mismatch.expectation];
    let (scalar, actual) = (expectation.scalar, bytes(expectation.actual));
    scalar.float().is_some()
        && match &expectation.rule {
            Rule::Values { offset, values, .. } => {
                let actual = elements(scalar, actual.get(*offset..).unwrap_or_default());
                (actual.zip(values)).all(|(bits, accept)| accepts(scalar, accept, bits))
            }
            Rule::SameAs(other, _) => (elements(scalar, actual))
                .zip(elements(scalar, bytes(*other)))
                .all(|(bits, wanted)| accepts(scalar, &Accept::Value(wanted), bits)),
            _ => true,
        }
}

fn elements(scalar: Scalar, bytes: &[u8]) -> impl Iterator<Item = u64> {
    (bytes.chunks_exact(scalar.size)).map(move |element| scalar.load(element))
}

fn accepts(scalar: Scalar, accept: &Accept, bits: u64) -> bool {
    // The loosest bounds of Vulkan's and D3D's tables: those of the trigonometric functions.
    let allowance = if scalar.size == 2 {
        2f64.powi(-7)
    } else {
        2f64.powi(-11)
    };
    let actual = scalar.real(bits);
    let near = |wanted: f64| {
        // A shader may assume that it never meets an infinity or a NaN.
        !wanted.is_finite() || (actual - wanted).abs() <= allowance * wanted.abs().max(1.0)
    };
    match accept {
        Accept::Any | Accept::Not(_) => true,
        Accept::Value(wanted) => near(scalar.real(*wanted)),
        Accept::AnyOf(choices) => choices.iter().any(|one| accepts(scalar, one, bits)),
        Accept::Near { value, distance } => near(*value) || (actual - value).abs() <= *distance,
        Accept::Below(limit) => near(actual.min(scalar.real(*limit))),
        Accept::Above(limit) => near(actual.max(scalar.real(*limit))),
        Accept::Range { min, max } => {
            let bound = |limit: &Option<u64>| limit.map_or(actual, |bits| scalar.real(bits));
            near(actual.max(bound(min)).min(bound(max)))
        }
    }
}
