//! Passes over what surrounds the source: flags, steps, buffers and the size of a dispatch.

use pipeline::Yaml;

use crate::search::{Edits, Grain, Pass, Subject};
use crate::{Candidate, source};

pub(crate) const PASSES: &[Pass] = &[
    words,
    entries,
    group_counts,
    buffers,
    samplers,
    lengths,
    values,
];

/// Without these a pipeline cannot be read, or a judge would take rounding for a fault.
const KEPT_KEYS: [&str; 9] = [
    "Name",
    "Format",
    "Buffers",
    "Resources",
    "ULP",
    "Epsilon",
    "ZeroTolerance",
    "Size",
    "Data",
];
/// The most values of one buffer that are tried one by one.
const MOST_VALUES: usize = 8;

/// The way from the root to a node: the place of an item or an entry at each level.
type Path = Vec<usize>;

/// Each word of each directive, and then each pair, such as `-D NAME`.
fn words(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let runs = |length: usize| {
        let lines = best.directives.iter().enumerate();
        lines.flat_map(move |(line, it)| {
            (length..=it.words.len()).map(move |end| (line, end - length..end))
        })
    };
    Edits::new(Grain::Singly, runs(1).chain(runs(2)).collect(), |chosen| {
        let mut candidate = best.clone();
        for (line, directive) in candidate.directives.iter_mut().enumerate() {
            let mut is_kept =
                (0..).map(|at| !chosen.iter().any(|it| it.0 == line && it.1.contains(&at)));
            directive.words.retain(|_| is_kept.next() == Some(true));
        }
        candidate.directives.retain(|it| !it.words.is_empty());
        Some(candidate)
    })
}

/// Edits that each change the pipeline. `change` gets the chosen ones together.
fn of_pipeline<'a, E: 'a>(
    best: &'a Candidate,
    grain: Grain,
    list: impl FnOnce(&Yaml) -> Vec<E>,
    change: impl Fn(&mut Yaml, &[&E]) + 'a,
) -> Edits<'a> {
    let edits = best.pipeline.as_ref().map(list).unwrap_or_default();
    Edits::new(grain, edits, move |chosen| {
        let mut candidate = best.clone();
        change(candidate.pipeline.as_mut()?, chosen);
        Some(candidate)
    })
}

/// Each key that may be left out, and each step and constant.
fn entries(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let is_optional = |key: &str, node: &Yaml| match key {
        "" => {
            matches!(node, Yaml::Map(_))
                && node.get("Format").is_none()
                && node.get("Name").is_none()
        }
        _ => !KEPT_KEYS.contains(&key),
    };
    of_pipeline(
        best,
        Grain::Singly,
        |root| paths(root, &is_optional),
        |root, chosen| {
            let mut paths = chosen.to_vec();
            // From the last, so that each path still leads to its node.
            paths.sort_by(|a, b| b.cmp(a));
            for (last, way) in paths.into_iter().filter_map(|it| it.split_last()) {
                match at(root, way) {
                    Yaml::List(items) => _ = items.remove(*last),
                    Yaml::Map(entries) => _ = entries.remove(*last),
                    Yaml::Scalar(_) => {}
                }
            }
        },
    )
}

fn group_counts(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let list = |root: &Yaml| {
        let lists = paths(root, &|key, _| {
            matches!(key, "DispatchGroupCount" | "GroupSize")
        });
        let axes = lists
            .into_iter()
            .flat_map(|path| (0..3).map(move |axis| (path.clone(), axis)));
        axes.flat_map(|(path, axis)| [u32::BITS, 3, 1].map(|shift| (path.clone(), axis, shift)))
            .collect()
    };
    of_pipeline(best, Grain::Singly, list, |root, chosen| {
        for (path, axis, shift) in chosen {
            if let Some(count) = at(root, path).items_mut().get_mut(*axis) {
                divide(count, *shift);
            }
        }
    })
}

/// Each buffer, with all that names it. Where buffers are bound by position, the source's later
/// bindings move up.
fn buffers(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let count = best
        .pipeline
        .as_ref()
        .map_or(0, |root| root.items_of("Buffers").len());
    Edits::new(Grain::Singly, (0..count).rev().collect(), |chosen| {
        let mut candidate = best.clone();
        for &&index in chosen {
            let root = candidate.pipeline.as_mut()?;
            let name = root.items_of("Buffers").get(index)?.get("Name")?.clone();
            forget(root, &name);
            if paths(root, &|key, _| key == "DescriptorSets").is_empty() {
                candidate.source = source::without_binding(&candidate, index)?;
            }
        }
        Some(candidate)
    })
}

fn samplers(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let names = |root: &Yaml| {
        root.items_of("Samplers")
            .iter()
            .filter_map(|it| it.get("Name").cloned())
            .collect()
    };
    of_pipeline(best, Grain::Singly, names, |root, chosen| {
        chosen.iter().for_each(|name| forget(root, name))
    })
}

fn forget(node: &mut Yaml, name: &Yaml) {
    let names_it = |item: &Yaml| {
        let fields = item.get("Check").unwrap_or(item);
        item == name || fields.get("Name") == Some(name)
    };
    match node {
        Yaml::List(items) => {
            items.retain(|item| !names_it(item));
            items.iter_mut().for_each(|item| forget(item, name));
        }
        Yaml::Map(entries) => entries.iter_mut().for_each(|(_, it)| forget(it, name)),
        Yaml::Scalar(_) => {}
    }
}

/// Cuts each buffer to a fraction of its length, the smallest first.
fn lengths(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let list = |root: &Yaml| {
        let buffers = root.items_of("Buffers").iter().enumerate();
        let shifts = |buffer: &Yaml| {
            let lists = ["Data", "Expect"].map(|key| buffer.items_of(key).len() as u64);
            let sizes = ["Size", "FillSize"]
                .map(|key| buffer.get(key).and_then(Yaml::number).unwrap_or(0) / 4);
            let image = buffer
                .get("OutputProps")
                .map_or(0, |it| extent(it).iter().product());
            let length = lists
                .into_iter()
                .chain(sizes)
                .chain([image])
                .max()
                .unwrap_or(0);
            (1..=length.checked_ilog2().unwrap_or(0)).rev()
        };
        buffers
            .flat_map(|(index, it)| shifts(it).map(move |shift| (index, shift)))
            .collect()
    };
    of_pipeline(best, Grain::Singly, list, |root, chosen| {
        let mut chosen = chosen.to_vec();
        chosen.dedup_by_key(|it| it.0);
        for &(index, shift) in chosen {
            if let Some(buffers) = root.get_mut("Buffers") {
                cut(&mut buffers.items_mut()[index], shift);
            }
        }
    })
}

const AXES: [&str; 3] = ["Depth", "Height", "Width"];

fn extent(image: &Yaml) -> [u64; 3] {
    AXES.map(|key| image.get(key).and_then(Yaml::number).unwrap_or(1))
}

fn cut(buffer: &mut Yaml, shift: u32) {
    for key in ["Data", "Expect"] {
        if let Some(Yaml::List(items)) = buffer.get_mut(key) {
            items.truncate((items.len() >> shift).max(1));
        }
    }
    for key in ["Size", "FillSize"] {
        if let Some(size) = buffer.get_mut(key) {
            divide(size, shift);
        }
    }
    let Some(image) = buffer.get_mut("OutputProps") else {
        return;
    };
    let mut left = shift;
    for (key, size) in AXES.into_iter().zip(extent(image)) {
        let own = left.min(size.trailing_zeros());
        if let Some(size) = image.get_mut(key) {
            divide(size, own);
            left -= own;
        }
    }
}

fn divide(number: &mut Yaml, shift: u32) {
    if let Some(value) = number.number() {
        *number = Yaml::scalar(value.checked_shr(shift).unwrap_or(0).max(1));
    }
}

/// Makes the values of short lists zero.
fn values(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let list = |root: &Yaml| {
        let lists = paths(root, &|key, node| {
            key == "Data" && node.items().len() <= MOST_VALUES
        });
        let mut root = root.clone();
        let each = lists.into_iter().flat_map(|path| {
            let length = at(&mut root, &path).items().len();
            (0..length).map(move |index| [&path[..], &[index]].concat())
        });
        each.collect()
    };
    of_pipeline(best, Grain::Together, list, |root, chosen: &[&Path]| {
        for path in chosen {
            if let value @ Yaml::Scalar(_) = at(root, path) {
                *value = Yaml::scalar(0);
            }
        }
    })
}

/// Those of the nodes that `is_wanted` takes, outer ones first. An item of a list has no key.
fn paths(root: &Yaml, is_wanted: &dyn Fn(&str, &Yaml) -> bool) -> Vec<Path> {
    let children = match root {
        Yaml::Scalar(_) => Vec::new(),
        Yaml::List(items) => items.iter().map(|it| ("", it)).collect(),
        Yaml::Map(entries) => entries.iter().map(|(key, it)| (key.as_str(), it)).collect(),
    };
    let mut all = Vec::new();
    for (index, (key, child)) in children.into_iter().enumerate() {
        all.extend(is_wanted(key, child).then(|| vec![index]));
        all.extend(
            paths(child, is_wanted)
                .into_iter()
                .map(|rest| [&[index], &rest[..]].concat()),
        );
    }
    all
}

fn at<'a>(root: &'a mut Yaml, path: &[usize]) -> &'a mut Yaml {
    path.iter().fold(root, |node, &index| match node {
        Yaml::List(items) => &mut items[index],
        Yaml::Map(entries) => &mut entries[index].1,
        Yaml::Scalar(_) => node,
    })
}
