//! The vertex buffers and targets of a test that draws.

use std::collections::HashSet;

use pipeline::Yaml;
use pipeline::scalar::Class;
use testfile::ShaderStage;

use crate::Error;
use crate::companion::{Companion, plain_colour};
use crate::contents::Values;
use crate::resource::{Resource, format_of};
use crate::signature::{Port, Signature};

/// The width and height of a target.
const SIDE: u32 = 4;
const TARGETS_LIMIT: usize = 8;
/// The first attribute is taken for a position. These two triangles fill much of the view.
const CORNERS: [[f32; 4]; 6] = [
    [-0.9, -0.8, 0.25, 1.0],
    [0.6, -0.9, 0.5, 1.0],
    [-0.8, 0.7, 0.375, 1.0],
    [0.9, 0.8, 0.5, 1.0],
    [-0.6, 0.9, 0.25, 1.0],
    [0.8, -0.7, 0.375, 1.0],
];

#[derive(Debug)]
pub(crate) struct Draw {
    /// That of the user's shader.
    stage: ShaderStage,
    /// Each has a buffer of its name. Their locations are their places in the list.
    attributes: Vec<Port>,
    varyings: Vec<Port>,
    /// As for `attributes`.
    targets: Vec<Port>,
    depth: Option<String>,
    pub(crate) remark: Option<String>,
}

impl Draw {
    pub(crate) fn new(
        stage: ShaderStage,
        mut signature: Signature,
        resources: &[Resource],
    ) -> Result<Self, Error> {
        signature.place();
        let Signature {
            inputs,
            outputs,
            writes_depth,
        } = signature;
        if let Some(wide) = inputs.iter().chain(&outputs).find(|it| it.scalar.size == 8) {
            return Err(Error::Form(format!(
                "`{}` has 64 bits, and inputs and outputs of that size get no values",
                wide.name
            )));
        }
        let mut taken = HashSet::<_>::from_iter(resources.iter().map(|it| it.name.clone()));
        let mut named = |name: &str, fallback: &str| {
            let mut name = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "");
            name += if name.is_empty() { fallback } else { "" };
            let numbered = (2..).map(|number| format!("{name}_{number}"));
            let mut names = [name.clone()].into_iter().chain(numbered);
            names
                .find(|it| taken.insert(it.clone()))
                .unwrap_or_default()
        };
        let mut remark = None;
        let (attributes, varyings, mut targets) = match stage {
            ShaderStage::Vertex => {
                let mut shown = outputs;
                if let Some(first) = shown.get(TARGETS_LIMIT) {
                    remark = Some(format!(
                        "a draw has {TARGETS_LIMIT} targets, so the outputs from `{}` on are not compared",
                        first.name
                    ));
                    shown.truncate(TARGETS_LIMIT);
                }
                let targets = shown
                    .iter()
                    .cloned()
                    .chain(shown.is_empty().then(plain_colour));
                let targets = targets
                    .map(|it| Some(Port { component: 0, ..it }))
                    .collect();
                (by_location(&inputs), shown, targets)
            }
            _ => (Vec::new(), inputs, by_location(&outputs)),
        };
        let attributes = attributes.into_iter().map(|it| {
            let it = it.unwrap_or(Port {
                name: "unused".into(),
                ..plain_colour()
            });
            Port {
                name: named(&it.name, "attribute"),
                ..it
            }
        });
        let attributes = attributes.collect();
        for target in &mut targets {
            let name = named(target.as_ref().map_or("unused", |it| &it.name), "colour");
            let none = Port {
                channels: 0,
                ..plain_colour()
            };
            *target = Some(Port {
                name,
                ..target.take().unwrap_or(none)
            });
        }
        Ok(Self {
            stage,
            attributes,
            varyings,
            targets: targets.into_iter().flatten().collect(),
            depth: writes_depth.then(|| named("depth", "")),
            remark,
        })
    }

    /// A fragment shader with no inputs needs none, since a built-in triangle covers its target.
    pub(crate) fn companion(&self) -> Option<Companion<'_>> {
        let stage = match self.stage {
            ShaderStage::Vertex => ShaderStage::Fragment,
            _ if self.varyings.is_empty() => return None,
            _ => ShaderStage::Vertex,
        };
        Some(Companion {
            stage,
            varyings: &self.varyings,
        })
    }

    /// The invocations of the user's shader along each axis, at most.
    pub(crate) fn range(&self) -> [u32; 3] {
        match self.stage {
            ShaderStage::Vertex => [CORNERS.len() as u32, 1, 1],
            _ => [SIDE, SIDE, 1],
        }
    }

    /// The targets that have a fourth channel only because devices lack formats of three.
    pub(crate) fn padded(&self) -> impl Iterator<Item = String> {
        let own = self.targets.iter().filter(|it| it.channels == 3);
        own.map(|it| it.name.clone())
    }

    /// Adds the buffers and the keys of the draw. Each `Expect` is a list of `_`.
    pub(crate) fn add_to(&self, root: &mut Yaml, values: Values) {
        let mut buffers = root.items_of("Buffers").to_vec();
        let (mut bindings, mut attributes) = (Yaml::map([]), Vec::new());
        for (index, it) in self.attributes.iter().enumerate() {
            let format = ("Format", Yaml::Scalar(format_of(it.scalar)));
            let mut buffer = Yaml::map([("Name", Yaml::scalar(&it.name)), format.clone()]);
            if index == 0 && it.scalar.class == Class::Float && it.channels > 1 {
                let corners = CORNERS.iter().flat_map(|all| &all[..it.channels as usize]);
                buffer.set("Data", Yaml::scalars(corners));
            } else {
                let size = CORNERS.len() * it.channels as usize * it.scalar.size;
                let seed = values.seed.wrapping_add((buffers.len()) as u32);
                let (key, fill) = Values { seed, ..values }.fill(it.scalar);
                buffer.set("Size", Yaml::scalar(size));
                buffer.set(key, fill);
            }
            buffers.push(buffer);
            let keys = [
                ("Buffer", Yaml::scalar(&it.name)),
                format,
                ("Channels", Yaml::scalar(it.channels)),
            ];
            let semantic = it.semantic.iter().map(|it| ("Name", Yaml::scalar(it)));
            attributes.push(Yaml::map(keys.into_iter().chain(semantic)));
        }
        if !attributes.is_empty() {
            bindings.set("VertexAttributes", Yaml::List(attributes));
        }
        for it in &self.targets {
            buffers.push(target(&it.name, format_of(it.scalar), it.channels));
        }
        match &self.targets[..] {
            [] => {}
            [only] => bindings.set("RenderTarget", Yaml::scalar(&only.name)),
            all => bindings.set("RenderTarget", Yaml::scalars(all.iter().map(|it| &it.name))),
        }
        // The APIs have different defaults.
        let mut state = Yaml::map([("DepthCompare", Yaml::scalar("Always"))]);
        if let Some(name) = &self.depth {
            buffers.push(target(name, "Depth32".into(), 1));
            bindings.set("DepthBuffer", Yaml::scalar(name));
        } else if self.targets.is_empty() {
            let sides = ["Width", "Height"].map(|key| (key, Yaml::scalar(SIDE)));
            state.set("Viewport", Yaml::map(sides));
        }
        root.set("Buffers", Yaml::List(buffers));
        if bindings != Yaml::map([]) {
            root.set("Bindings", bindings);
        }
        root.set("DrawState", state);
        let stages = [self.stage].into_iter();
        let stages = stages.chain(self.companion().map(|it| it.stage));
        let shader = |stage| Yaml::map([("Stage", Yaml::scalar(pipeline::stage_name(stage)))]);
        root.set("Shaders", Yaml::List(stages.map(shader).collect()));
    }
}

/// One port for each location up to the last. Those that share a location become one.
fn by_location(ports: &[Port]) -> Vec<Option<Port>> {
    let count = ports
        .iter()
        .filter_map(|it| it.location)
        .max()
        .map_or(0, |it| it + 1);
    let each = (0..count).map(|location| {
        let own = ports.iter().filter(|it| it.location == Some(location));
        let last = own.max_by_key(|it| it.component)?;
        Some(Port {
            component: 0,
            channels: (last.component + last.channels).min(4),
            ..last.clone()
        })
    });
    each.collect()
}

/// One of no channels fills a location that the shader does not write.
fn target(name: &str, format: String, channels: u32) -> Yaml {
    let stored = channels.next_power_of_two();
    let mut buffer = Yaml::map([
        ("Name", Yaml::scalar(name)),
        ("Format", Yaml::Scalar(format)),
    ]);
    if stored > 1 {
        buffer.set("Channels", Yaml::scalar(stored));
    }
    let sides = ["Width", "Height"].map(|key| (key, Yaml::scalar(SIDE)));
    buffer.set("OutputProps", Yaml::map(sides));
    if channels > 0 {
        let count = (SIDE * SIDE * stored) as usize;
        buffer.set("Expect", Yaml::scalars(std::iter::repeat_n("_", count)));
    }
    buffer
}
