//! The seeded values that a buffer starts with.

use pipeline::Yaml;
use pipeline::scalar::{Class, Scalar};

use crate::resource::{Field, Layout, format_of};

/// Floats are above zero and at most one, where few builtins are undefined.
const FLOATS: (f64, f64) = (0.25, 1.0);
/// The most entries of `Fields`. A longer buffer of mixed numbers gets small bytes.
const MOST_RUNS: usize = 512;
/// The most values of `Parameters` that are listed.
const MOST_LISTED: usize = 64;

/// Both ends are included.
pub(crate) type Integers = (u64, u64);

#[derive(Clone, Copy)]
pub(crate) struct Values {
    pub(crate) seed: u32,
    pub(crate) integers: Integers,
    /// A matrix is nearly the identity, so that what it transforms stays in view.
    pub(crate) keeps_in_view: bool,
}

impl Values {
    /// The entry `Fill`.
    pub(crate) fn fill(self, scalar: Scalar) -> (&'static str, Yaml) {
        let (min, max) = match scalar.class {
            Class::Float => (FLOATS.0.to_string(), format!("{:?}", FLOATS.1)),
            _ => (
                self.integers.0.to_string(),
                self.integers.1.min(scalar.mask() / 2).to_string(),
            ),
        };
        let fields = [self.seed.to_string(), min, max].map(Yaml::Scalar);
        (
            "Fill",
            Yaml::map(["Random", "Min", "Max"].into_iter().zip(fields)),
        )
    }

    /// It depends only on the seed and the offset, so it stays as a buffer grows.
    fn value(self, field: Field) -> String {
        let random =
            fastrand::Rng::with_seed(u64::from(self.seed) << 32 | u64::from(field.offset)).u64(..);
        let (min, max) = self.integers;
        match field.scalar.class {
            Class::Float if self.keeps_in_view && field.cell.is_some() => {
                let is_diagonal = field.cell.is_some_and(|[row, column]| row == column);
                format!("{:?}", f64::from(is_diagonal) + (random % 5) as f64 / 64.0)
            }
            Class::Float => format!(
                "{:?}",
                FLOATS.0 + (FLOATS.1 - FLOATS.0) * (random % 7) as f64 / 6.0
            ),
            _ => (min + random % (max - min + 1))
                .min(field.scalar.mask() / 2)
                .to_string(),
        }
    }

    /// The list for `Fields` or for push constants: one entry for each run of numbers of one kind.
    pub(crate) fn fields(self, layout: &Layout, length: u32) -> Vec<Yaml> {
        let starts = (0..length)
            .take(MOST_RUNS + 1)
            .map(|index| layout.size(index) as u32);
        let elements = starts.flat_map(|start| {
            layout.element.iter().map(move |it| Field {
                offset: start + it.offset,
                ..*it
            })
        });
        let mut all = Vec::from_iter(layout.head.iter().copied().chain(elements));
        all.sort_by_key(|it| it.offset);
        let end = |it: &Field| it.offset + it.scalar.size as u32;
        let mut expected = 0;
        let runs = all
            .chunk_by(|a, b| a.scalar == b.scalar && end(a) == b.offset)
            .map(|run| {
                let mut entry = Yaml::map([("Format", Yaml::scalar(format_of(run[0].scalar)))]);
                if run[0].offset != expected {
                    entry.set("Offset", Yaml::scalar(run[0].offset));
                }
                entry.set("Data", Yaml::scalars(run.iter().map(|it| self.value(*it))));
                expected = end(&run[run.len() - 1]);
                entry
            });
        runs.collect()
    }

    /// The numbers of a buffer, and the entries that give its first contents but for `Size`.
    pub(crate) fn of_layout(
        self,
        layout: &Layout,
        length: u32,
        count: u32,
    ) -> (Scalar, Vec<(&'static str, Yaml)>) {
        let size = layout.size(length);
        let words = [4, 2, 1]
            .into_iter()
            .find(|it| size.is_multiple_of(*it as u64))
            .unwrap_or(1);
        let only = layout
            .only_scalar()
            .filter(|it| size.is_multiple_of(it.size as u64));
        let mut all = layout.head.iter().chain(&layout.element);
        let has_transforms = self.keeps_in_view && all.any(|it| it.cell.is_some());
        let is_long = layout.stride > 0 || layout.head.len() > MOST_LISTED;
        if let Some(scalar) = only.filter(|_| is_long && !has_transforms || count > 1) {
            return (scalar, vec![self.fill(scalar)]);
        }
        let mut fields = self.fields(layout, length);
        match (only, &mut fields[..]) {
            (Some(scalar), [run]) if layout.head.len() as u64 * scalar.size as u64 == size => (
                scalar,
                run.remove("Data")
                    .map(|it| ("Data", it))
                    .into_iter()
                    .collect(),
            ),
            (_, all) if all.len() > MOST_RUNS || length as usize > MOST_RUNS || all.is_empty() => {
                let byte = Scalar::new(Class::Unsigned, 1);
                let is_narrow = layout
                    .element
                    .iter()
                    .chain(&layout.head)
                    .any(|it| it.scalar.size < 4)
                    || words < 4;
                let scalar = if is_narrow {
                    byte
                } else {
                    Scalar::new(Class::Unsigned, 4)
                };
                (scalar, vec![self.fill(scalar)])
            }
            _ => {
                let lists = vec![Yaml::List(fields); count as usize];
                let list = if count > 1 {
                    Yaml::List(lists)
                } else {
                    lists[0].clone()
                };
                (
                    only.unwrap_or(Scalar::new(Class::Hex, words)),
                    vec![("Fields", list)],
                )
            }
        }
    }
}
