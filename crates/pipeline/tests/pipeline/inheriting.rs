//! Which bindings a step has.

use crosslit_pipeline::device::Api;
use crosslit_pipeline::job::Step;

use crate::{job, parse};

const BUFFERS: &str = "Buffers:
- { Name: a, Format: UInt8, Size: 4 }
- { Name: b, Format: UInt8, Size: 4 }
- { Name: c, Format: UInt8, Size: 4 }
";
const SHARED: &str = "DescriptorSets:
- Resources:
  - { Name: a, Kind: StructuredBuffer, DirectXBinding: { Register: 0 }, VulkanBinding: { Binding: 0 } }
  - { Name: b, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0 }, VulkanBinding: { Binding: 1 } }
";

/// The buffers that a step binds under `api`, if it lists only `c`, with these keys.
fn bound(shared: &str, keys: &str, api: Api) -> String {
    let step = format!("DescriptorSets: [{{ Resources: [{{ Name: c, {keys} }}] }}]");
    let pipeline = parse(&format!(
        "{BUFFERS}{shared}Steps:\n- Dispatch: {{ {step} }}"
    ))
    .unwrap();
    let job = job(&pipeline, api);
    let Step::Dispatch(dispatch) = &job.steps[0] else {
        panic!("the first step is no dispatch");
    };
    let first = dispatch
        .arguments
        .bindings
        .iter()
        .flat_map(|it| it.elements[0].resource);
    first.map(|id| &*job.resources[id.0].name).collect()
}

#[test]
fn a_step_keeps_the_bindings_whose_places_it_leaves_free() {
    let keys =
        "Kind: RWStructuredBuffer, DirectXBinding: { Register: 0 }, VulkanBinding: { Binding: 0 }";
    assert_eq!(bound(SHARED, keys, Api::DirectX), "ca");
    assert_eq!(bound(SHARED, keys, Api::Vulkan), "cb");
    let of_any_class = "DirectXBinding: { Register: 0 }, VulkanBinding: { Binding: 2 }";
    assert_eq!(bound(SHARED, of_any_class, Api::DirectX), "c");
    assert_eq!(bound(SHARED, of_any_class, Api::Vulkan), "cab");
}

#[test]
fn bindings_by_position_are_not_inherited() {
    assert_eq!(bound("", "VulkanBinding: { Binding: 2 }", Api::Vulkan), "c");
}

#[test]
fn every_resource_that_lacks_a_place_is_named() {
    let sets = "DescriptorSets: [{ Resources: [{ Name: c }, { Name: a }, \
                { Name: b, HasCounter: true, VulkanBinding: { Binding: 0 } }] }]";
    assert_eq!(
        parse(&format!("{BUFFERS}{sets}"))
            .unwrap()
            .unsupported(Api::Vulkan),
        Some("the pipeline has no VulkanBinding for a, c; and no CounterBinding for b")
    );
}
