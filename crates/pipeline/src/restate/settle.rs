//! Expected values that hold for every legal result that is known.

use super::{expecters, per_element};
use crate::device::Execution;
use crate::expectation::{Denormals, Expectation, Rule, Tolerance};
use crate::fill::spell;
use crate::scalar::Scalar;
use crate::{Pipeline, Yaml};

/// A pipeline's document with values in its `Expect` lists.
#[derive(Debug)]
pub struct Settled {
    pub document: Yaml,
    /// How many elements have a value.
    pub values: usize,
    /// How many are `_` because legal results differ in them by more than rounding.
    pub varying: usize,
}

/// What an element is in the plain run, and in each other. `None` is undefined.
type Element = (Option<u64>, Vec<Option<u64>>);

impl Pipeline {
    /// The document of a [blanked](Self::blanked) pipeline with the values of `plain`. Floats get the
    /// least tolerance that covers the rounding of `others`, and what differs by more stays `_`.
    pub fn settled(&self, plain: &Execution, others: &[&Execution]) -> Option<Settled> {
        let mut document = Yaml::parse(&self.document.yaml)?;
        let (mut expectations, mut values, mut varying) = (self.expectations.iter(), 0, 0);
        for holder in expecters(&mut document) {
            let lists = holder
                .items_of("Expect")
                .iter()
                .filter(|it| matches!(it, Yaml::List(_)));
            let own = Vec::from_iter(expectations.by_ref().take(lists.count().max(1)));
            let (scalar, Rule::Values { tolerance, .. }) = (own.first()?.scalar, &own[0].rule)
            else {
                return None;
            };
            let lists =
                Option::<Vec<_>>::from_iter(own.iter().map(|it| self.elements(it, plain, others)))?;
            let misses = |it: &Tolerance| {
                lists
                    .iter()
                    .flatten()
                    .filter(|element| varies(scalar, *it, element))
                    .count()
            };
            let mut tolerance = *tolerance;
            if misses(&tolerance) > 0 {
                let rungs = [vec![tolerance], ladder(scalar, lists.iter().flatten())].concat();
                let (index, _) = rungs.iter().enumerate().min_by_key(|(_, it)| misses(it))?;
                tolerance = rungs[index];
                (index > 0).then(|| state(holder, tolerance));
            }
            let word = |element: &Element| {
                let value = element.0.filter(|_| !varies(scalar, tolerance, element));
                values += usize::from(value.is_some());
                varying += usize::from(value != element.0);
                value.map_or("_".into(), |bits| spell(scalar, bits))
            };
            let words = Vec::from_iter(lists.iter().flatten().map(word));
            let lists = words.chunks(lists[0].len().max(1)).map(Yaml::scalars);
            // The list gives the size.
            if holder.get("Fields").is_none() {
                holder.remove("Size");
            }
            holder.set("Expect", per_element(lists.collect()));
        }
        Some(Settled {
            document,
            values,
            varying,
        })
    }

    fn elements(
        &self,
        expectation: &Expectation,
        plain: &Execution,
        others: &[&Execution],
    ) -> Option<Vec<Element>> {
        let view = |execution| self.view(expectation.actual, execution).ok();
        let (plain, size) = (view(plain)?, expectation.scalar.size);
        let others = Option::<Vec<_>>::from_iter(others.iter().map(|it| view(it)))?;
        let each = (0..plain.bytes.len() / size).map(|index| {
            let value = |view| expectation.element(view, index * size);
            (value(plain), others.iter().map(|it| value(*it)).collect())
        });
        Some(each.collect())
    }
}

fn varies(scalar: Scalar, tolerance: Tolerance, (plain, others): &Element) -> bool {
    plain.is_some_and(|plain| {
        !others
            .iter()
            .all(|it| it.is_some_and(|it| tolerance.equal(scalar, it, plain)))
    })
}

/// Rising tolerances, up to the loosest that an API's tables have. Integers have none.
fn ladder<'a>(scalar: Scalar, elements: impl Iterator<Item = &'a Element>) -> Vec<Tolerance> {
    if scalar.float().is_none() {
        return Vec::new();
    }
    let denormals = Denormals::MayFlush;
    let (most_ulp, allowance) = if scalar.size == 2 {
        (16, 1.0 / 64.0)
    } else {
        (4096, 1.0 / 512.0)
    };
    let ulps = (1..)
        .map(|power| 4_u32.pow(power))
        .take_while(|ulp| *ulp <= most_ulp);
    let ulps = ulps.map(|ulp| Tolerance::Ulp {
        ulp,
        near_zero: 0.0,
        denormals,
    });
    // Where terms cancel, the error is small only beside the other values.
    let sizes = elements
        .filter_map(|it| it.0)
        .map(|bits| scalar.real(bits).abs());
    let most = allowance * sizes.filter(|it| it.is_finite()).fold(1.0, f64::max);
    let powers = (-12..=38).filter_map(|power| format!("1e{power}").parse().ok());
    let epsilons = powers.take_while(|epsilon| *epsilon <= most);
    ulps.chain(epsilons.map(|epsilon| Tolerance::Epsilon { epsilon, denormals }))
        .collect()
}

fn state(holder: &mut Yaml, tolerance: Tolerance) {
    for key in ["ULP", "Epsilon", "ZeroTolerance", "DenormMode", "Expect"] {
        holder.remove(key);
    }
    match tolerance {
        Tolerance::Ulp { ulp, .. } => holder.set("ULP", Yaml::scalar(ulp)),
        Tolerance::Epsilon { epsilon, .. } => {
            holder.set("Epsilon", Yaml::scalar(format!("{epsilon:?}")))
        }
        Tolerance::Exact => {}
    }
}
