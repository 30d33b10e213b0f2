//! What the rays of a shader are given to meet.

use pipeline::Yaml;

use crate::resource::{Resource, Shape};

const TRIANGLES: u32 = 16;
/// The inputs of a shader are from 0 to 1, so its rays mostly start among these coordinates.
const REACH: i32 = 4;

/// Gives each acceleration structure one instance of the same random triangles. Returns the buffer
/// of their corners and the value of `AccelerationStructures`, or `None` if there is no such resource.
pub(crate) fn scenes(resources: &[Resource], seed: u32) -> Option<(Yaml, Yaml)> {
    let mut name = String::from("triangles");
    while resources.iter().any(|it| it.name == name) {
        name.push('_');
    }
    let name = Yaml::Scalar(name);
    let instances = Yaml::List(vec![Yaml::map([("BLAS", name.clone())])]);
    let top_level = |it: &Resource| {
        let mut entry = Yaml::map([("Name", Yaml::scalar(&it.name))]);
        let mut all = instances.clone();
        if it.count > 1 {
            entry.set("ArraySize", Yaml::scalar(it.count));
            all = Yaml::List(vec![all; it.count as usize]);
        }
        entry.set("Instances", all);
        entry
    };
    let scenes = resources
        .iter()
        .filter(|it| matches!(it.shape, Shape::Scene));
    let scenes = Vec::from_iter(scenes.map(top_level));
    if scenes.is_empty() {
        return None;
    }
    let fill = Yaml::map([
        ("Random", Yaml::scalar(seed)),
        ("Min", Yaml::scalar(-REACH)),
        ("Max", Yaml::scalar(REACH)),
    ]);
    let corners = Yaml::map([
        ("Name", name.clone()),
        ("Format", Yaml::scalar("Float32")),
        ("Fill", fill),
        ("Size", Yaml::scalar(TRIANGLES * 3 * 12)),
    ]);
    let geometry = Yaml::map([
        ("VertexBuffer", name.clone()),
        ("VertexCount", Yaml::scalar(TRIANGLES * 3)),
    ]);
    let mesh = Yaml::map([("Name", name), ("Triangles", Yaml::List(vec![geometry]))]);
    let levels = [("BLAS", vec![mesh]), ("TLAS", scenes)];
    let structures = Yaml::map(levels.map(|(key, all)| (key, Yaml::List(all))));
    Some((corners, structures))
}
