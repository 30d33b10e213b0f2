//! Writes a pipeline again, as the short form has it: first with its expected values blank, and
//! then with those that a device gave.

mod built;
mod settle;

pub use settle::Settled;

use crate::fill::spell;
use crate::scalar::Scalar;
use crate::shader::{ShaderStage, WantedEntry};
use crate::{Pipeline, Yaml, stage_name};

/// A key of an entry of `Results`, and the same beside `Expect`.
const TOLERANCE_KEYS: [(&str, &str); 4] = [
    ("ULPT", "ULP"),
    ("Epsilon", "Epsilon"),
    ("DenormMode", "DenormMode"),
    ("ZeroTolerance", "ZeroTolerance"),
];

fn values(scalar: Scalar, bytes: &[u8]) -> Yaml {
    Yaml::scalars(
        bytes
            .chunks_exact(scalar.size)
            .map(|it| spell(scalar, scalar.load(it))),
    )
}

/// One list for a buffer, and a list of them for an array.
fn per_element(mut lists: Vec<Yaml>) -> Yaml {
    match lists.len() {
        1 => lists.remove(0),
        _ => Yaml::List(lists),
    }
}

fn blank(count: usize) -> Yaml {
    Yaml::scalars(std::iter::repeat_n("_", count))
}

impl Pipeline {
    /// The same resources and steps, with `_` for each value that is compared, and with no data
    /// file. If nothing is compared, all that a step may write is.
    ///
    /// The error says what a pipeline of another format has that YAML cannot say.
    pub fn blanked(&self) -> Result<Yaml, String> {
        let Some(mut root) =
            Yaml::parse(&self.document.yaml).filter(|it| it.get("Buffers").is_some())
        else {
            return built::document(self);
        };
        let results = root.remove("Results").unwrap_or(Yaml::List(Vec::new()));
        let mut buffers = root.remove("Buffers").unwrap_or(Yaml::List(Vec::new()));
        for (buffer, parsed) in buffers.items_mut().iter_mut().zip(&self.document.buffers) {
            let bytes = || {
                parsed
                    .elements
                    .iter()
                    .map(|it| &self.resources[it.resource.0].bytes)
            };
            let blanks = || {
                per_element(
                    bytes()
                        .map(|it| blank(it.len() / parsed.scalar.size))
                        .collect(),
                )
            };
            let name = Some(&Yaml::scalar(&parsed.name));
            if buffer.remove("File").is_some() {
                buffer.set(
                    "Data",
                    per_element(bytes().map(|it| values(parsed.scalar, it)).collect()),
                );
            }
            let result = results.items().iter().find(|it| it.get("Actual") == name);
            let is_written =
                self.expectations.is_empty() && parsed.elements.iter().any(|it| it.read.is_some());
            if buffer.get("Expect").is_some() || result.is_some() || is_written {
                buffer.set("Expect", blanks());
            }
            for (old, new) in TOLERANCE_KEYS {
                result
                    .and_then(|it| it.get(old))
                    .inspect(|&it| buffer.set(new, it.clone()));
            }
            let checks = root.get_mut("Steps").into_iter().flat_map(Yaml::items_mut);
            for check in checks
                .filter_map(|it| it.get_mut("Check"))
                .filter(|it| it.get("Name") == name)
            {
                check.set("Expect", blanks());
            }
        }
        // Only its entry points tell that a pipeline draws.
        let draws = self
            .entries
            .iter()
            .any(|it| it.stage != ShaderStage::Compute);
        if draws && root.get("Shaders").is_none() {
            let shader = |it: &WantedEntry| {
                let name = it.name.iter().map(|name| ("Entry", Yaml::scalar(name)));
                Yaml::map(
                    [("Stage", Yaml::scalar(stage_name(it.stage)))]
                        .into_iter()
                        .chain(name),
                )
            };
            root.set(
                "Shaders",
                Yaml::List(self.entries.iter().map(shader).collect()),
            );
        }
        if let Yaml::Map(entries) = &mut root {
            entries.insert(0, ("Buffers".into(), buffers));
        }
        Ok(root)
    }

    /// The number from 1 that a dispatch has among all the steps, unless it is the only step.
    pub fn step_number(&self, dispatch: usize) -> Option<usize> {
        let document = Yaml::parse(&self.document.yaml);
        let steps = document.iter().flat_map(|it| it.items_of("Steps"));
        let mut numbers = steps
            .clone()
            .zip(1..)
            .filter(|(it, _)| it.get("Dispatch").is_some());
        let number = numbers
            .nth(dispatch)
            .map_or(dispatch + 1, |(_, number)| number);
        (steps.count().max(self.dispatches().count()) > 1).then_some(number)
    }

    /// The document of a [blanked](Self::blanked) pipeline, with `reference` for each list of `_`.
    pub fn polled(&self) -> Option<Yaml> {
        let mut root = Yaml::parse(&self.document.yaml)?;
        for (buffer, parsed) in root
            .get_mut("Buffers")?
            .items_mut()
            .iter_mut()
            .zip(&self.document.buffers)
        {
            if ["Data", "FillSize", "File", "Fields", "OutputProps"]
                .iter()
                .all(|key| buffer.get(key).is_none())
            {
                let size = self.resources[parsed.elements[0].resource.0].bytes.len();
                buffer.set("Size", Yaml::scalar(size));
            }
        }
        expecters(&mut root).for_each(|it| it.set("Expect", Yaml::scalar("reference")));
        Some(root)
    }
}

/// Each mapping that has an `Expect`, in the order in which the parser makes expectations.
fn expecters(root: &mut Yaml) -> impl Iterator<Item = &mut Yaml> {
    let mut sections = match root {
        Yaml::Map(entries) => Vec::from_iter(
            entries
                .iter_mut()
                .filter(|it| it.0 == "Steps" || it.0 == "Buffers"),
        ),
        _ => Vec::new(),
    };
    sections.sort_by_key(|it| it.0 == "Buffers");
    let items = sections.into_iter().flat_map(|it| it.1.items_mut());
    let holders = items.filter_map(|it| {
        if it.get("Check").is_some() {
            it.get_mut("Check")
        } else {
            Some(it)
        }
    });
    holders.filter(|it| it.get("Expect").is_some())
}
