//! `AddressOf`.

use crosslit_pipeline::address::Address;
use crosslit_pipeline::device::Api;
use crosslit_pipeline::job::ResourceId;

use crate::{job, parse};

#[test]
fn an_address_is_a_stand_in_at_a_known_place() {
    let pipeline = parse(
        "PushConstants: [{ Values: [{ Format: UInt64, Offset: 8, Data: [{ AddressOf: a }] }] }]
Buffers:
  - { Name: a, Format: UInt64, Data: [7, { AddressOf: b, Offset: 4 }] }
  - { Name: b, Format: UInt32, Size: 8 }
DescriptorSets: []",
    );
    let pipeline = pipeline.unwrap();
    assert!(pipeline.unsupported(Api::DirectX).is_some());
    let job = job(&pipeline, Api::Vulkan);
    let at =
        |bytes: &[u8]| Address::of_stand_in(u64::from_le_bytes(bytes[8..].try_into().unwrap()));
    let address = |index, offset| {
        Some(Address {
            resource: ResourceId(index),
            offset,
        })
    };
    let (_, arguments) = job.steps[0].shading().unwrap();
    assert_eq!(at(&job.resources[0].bytes), address(1, 4));
    assert_eq!(at(&arguments.push_constants), address(0, 0));
    assert_eq!(
        [&job.resources[0].addresses, &arguments.pushed_addresses],
        [&[8]; 2]
    );
    assert_eq!(Vec::from_iter(arguments.writable()), [0, 1].map(ResourceId));
}

#[test]
fn an_address_of_nothing_is_refused() {
    for (keys, words) in [
        ("UInt32, Data: [{ AddressOf: a }]", "needs `Format: UInt64`"),
        ("UInt64, Data: [{ AddressOf: b }]", "b"),
        (
            "UInt64, Data: [{ AddressOf: a, Offset: 9 }]",
            "past the end",
        ),
        (
            "UInt64, ArraySize: 2, Data: [[0], [{ AddressOf: a }]]",
            "an array",
        ),
    ] {
        let error = parse(&format!("Buffers: [{{ Name: a, Format: {keys} }}]")).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
