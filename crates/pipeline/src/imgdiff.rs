//! The offload test suite's `imgdiff`: whether two images look alike, by its rules and its numbers.

use std::fmt::Write;

use crate::picture::{Extent, Picture};
use crate::yaml::{self, Node};
use crate::{Bitmap, Difference, Origin, ParseError};

/// A pixel that is further than this from the expected one is visibly different.
const VISIBLE: f64 = 2.3;

#[derive(Clone, Debug, PartialEq)]
pub enum ImageRule {
    /// Every pixel is the same.
    Exact,
    Furthest(f64),
    /// Despite its name, the root of the mean distance.
    Rms(f64),
    /// The same, of the visibly different pixels alone.
    DiffRms(f64),
    /// The percentage of pixels that are visibly different.
    PixelPercent(f64),
    /// Of those, the percentage in each interval of 1 beyond the visible distance.
    Intervals(Vec<f64>),
}

impl ImageRule {
    pub const DEFAULT: Self = Self::Furthest(VISIBLE);

    pub fn parse_list(text: &str, origin: Origin) -> Result<Vec<Self>, ParseError> {
        let rule = |node: &Node| {
            let fields = node.fields(&["Type", "Val", "Vals"])?;
            let single: Option<fn(f64) -> Self> = fields.require("Type")?.choice(&[
                ("Furthest", Some(Self::Furthest as fn(f64) -> Self)),
                ("RMS", Some(Self::Rms)),
                ("DiffRMS", Some(Self::DiffRms)),
                ("PixelPercent", Some(Self::PixelPercent)),
                ("Intervals", None),
            ])?;
            match single {
                Some(rule) => fields.require("Val")?.real().map(rule),
                None => (fields.require("Vals")?.list()?.iter().map(Node::real))
                    .collect::<yaml::Result<_>>()
                    .map(Self::Intervals),
            }
        };
        let rules = yaml::read(text).and_then(|root| match root.list()? {
            [] => Err(root.fault("with no rule, any two images would be alike")),
            items => items.iter().map(rule).collect(),
        });
        rules.map_err(|fault| origin.locate(fault))
    }
}

/// Two images of one size, compared.
pub struct ImageComparison {
    width: usize,
    /// The expected and the actual colour of each pixel.
    colours: Vec<[[u8; 3]; 2]>,
    distances: Vec<f64>,
    /// A pixel that is further than this counts as wrong.
    threshold: f64,
    rules: Vec<ImageRule>,
}

impl ImageComparison {
    /// The error is for images of different sizes.
    pub fn new(expected: &Bitmap, actual: &Bitmap, rules: Vec<ImageRule>) -> Result<Self, String> {
        let [wanted, size] = [expected, actual].map(|it| (it.width, it.height));
        if wanted != size {
            return Err(format!("Image sizes do not match: {wanted:?} and {size:?}"));
        }
        let colours = Vec::from_iter(opaque(expected).zip(opaque(actual)).map(<[_; 2]>::from));
        let distance = |&[a, b]: &[[u8; 3]; 2]| match a == b {
            true => 0.0,
            false => (lab(a).iter().zip(lab(b)))
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f64>()
                .sqrt(),
        };
        let thresholds = rules.iter().map(|rule| match rule {
            ImageRule::Exact | ImageRule::Rms(_) => 0.0,
            ImageRule::Furthest(limit) => *limit,
            _ => VISIBLE,
        });
        Ok(Self {
            width: expected.width as usize,
            distances: colours.iter().map(distance).collect(),
            colours,
            threshold: thresholds.fold(VISIBLE, f64::min),
            rules,
        })
    }

    fn beyond(&self, threshold: f64) -> impl Iterator<Item = (usize, f64)> + Clone {
        (self.distances.iter().copied().enumerate()).filter(move |it| it.1 > threshold)
    }

    fn percent(&self, pixels: usize) -> f64 {
        100.0 * pixels as f64 / self.distances.len() as f64
    }

    fn broken(&self, rule: &ImageRule) -> Option<String> {
        let visible = self.beyond(VISIBLE).map(|it| it.1);
        let furthest = self.distances.iter().copied().fold(0.0, f64::max);
        let root_mean = |sum: f64, count: usize| (sum / count.max(1) as f64).sqrt();
        let over = |what: &str, value: f64, limit: f64| {
            (value > limit).then(|| format!("{what} is {value:.3}, and at most {limit} is allowed"))
        };
        match rule {
            ImageRule::Exact => over("the furthest distance", furthest, 0.0),
            ImageRule::Furthest(limit) => over("the furthest distance", furthest, *limit),
            ImageRule::Rms(limit) => {
                let sum = self.distances.iter().sum();
                over("RMS", root_mean(sum, self.distances.len()), *limit)
            }
            ImageRule::DiffRms(limit) => over(
                "DiffRMS",
                root_mean(visible.clone().sum(), visible.count()),
                *limit,
            ),
            ImageRule::PixelPercent(limit) => {
                let what = "the percentage of visibly different pixels";
                over(what, self.percent(visible.count()), *limit)
            }
            ImageRule::Intervals(limits) => (0..10).find_map(|interval| {
                let inside = visible
                    .clone()
                    .filter(|it| ((it - VISIBLE) as usize).min(9) == interval);
                let limit = limits.get(interval).copied().unwrap_or(0.0);
                let what = format!("the percentage of pixels in interval {interval}");
                over(&what, self.percent(inside.count()), limit)
            }),
        }
    }

    /// The first rule that is broken, with the count, the bounding box and the first wrong pixels.
    pub fn fault(&self) -> Option<String> {
        const SHOWN: usize = 8;
        let mut message = self.rules.iter().find_map(|rule| self.broken(rule))?;
        let wrong = self.beyond(self.threshold).map(|it| it.0);
        let place = |index: usize| [index % self.width, index / self.width];
        if let Some(pixels) = crate::compare::WrongPixels::of(wrong.clone().map(place)) {
            let _ = write!(message, "; the images differ {pixels}");
        }
        for index in wrong.take(SHOWN) {
            let ([x, y], [expected, actual]) = (place(index), self.colours[index]);
            let _ = write!(
                message,
                "\n  ({x}, {y}): expected {expected:?}, actual {actual:?}"
            );
        }
        Some(message)
    }

    pub fn picture(&self, extent: Extent) -> Option<Picture> {
        let whole = [self.width, self.colours.len() / self.width];
        let first = self.beyond(self.threshold).next().map_or(0, |it| it.0);
        Picture::new((0, whole), first, extent, |index| {
            let colours = self.colours[index].map(|it| it.map(|level| f64::from(level) / 255.0));
            Some((colours, self.distances[index] > self.threshold))
        })
    }

    /// For a report. `name` is that of the actual image.
    pub fn difference(&self, name: &str) -> Option<Difference> {
        Some(Difference {
            buffer: name.into(),
            summary: self.fault()?.lines().next()?.into(),
            length: self.colours.len(),
            wrong: self.beyond(self.threshold).count(),
            map: Difference::map_of(
                self.colours.len(),
                self.beyond(self.threshold).map(|it| it.0),
            ),
            rows: Vec::new(),
            picture: self.picture(Extent::Detail),
        })
    }
}

/// The pixels as libpng gives them to `imgdiff`: over black, in 8 bits, and with 16 bits taken as linear.
fn opaque(bitmap: &Bitmap) -> impl Iterator<Item = [u8; 3]> {
    const GAMMA: f64 = 2.2;
    let (mut last, is_deep) = (None, bitmap.is_deep);
    bitmap.pixels.iter().map(move |&pixel| match last {
        Some((before, colour)) if before == pixel => colour,
        _ => {
            let [red, green, blue, alpha] = pixel.map(|it| f64::from(it) / 65535.0);
            let colour = [red, green, blue].map(|level| {
                let linear = if is_deep { level } else { level.powf(GAMMA) };
                (255.0 * (linear * alpha).powf(1.0 / GAMMA)).round() as u8
            });
            last.insert((pixel, colour)).1
        }
    })
}

/// CIE L*a*b*, as `imgdiff` computes it: it undoes no transfer function, and sets a white of 1
/// against a white point of 100. So its distances are about a tenth of the usual ones.
fn lab(colour: [u8; 3]) -> [f64; 3] {
    const TO_XYZ: [([f64; 3], f64); 3] = [
        ([0.412_456_4, 0.357_576_1, 0.180_437_5], 95.047),
        ([0.212_672_9, 0.715_152_2, 0.072_175_0], 100.0),
        ([0.019_333_9, 0.119_192_0, 0.950_304_1], 108.883),
    ];
    let [x, y, z] = TO_XYZ.map(|(row, white)| {
        let terms = row
            .iter()
            .zip(colour)
            .map(|(weight, it)| weight * f64::from(it) / 255.0);
        match terms.sum::<f64>() / white {
            dark if dark <= 216.0 / 24389.0 => (24389.0 / 27.0 * dark + 16.0) / 116.0,
            light => light.cbrt(),
        }
    });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of two green images of 10 by 10, of which the second has two red pixels.
    fn fault(rules: &str) -> Option<String> {
        let origin = Origin {
            file: "rules.yaml",
            first_line: 1,
        };
        let expected = Bitmap {
            width: 10,
            height: 10,
            pixels: vec![[0, u16::MAX, 0, u16::MAX]; 100],
            is_deep: true,
        };
        let mut actual = expected.clone();
        for index in [23, 57] {
            actual.pixels[index] = [u16::MAX, 0, 0, u16::MAX];
        }
        let rules = ImageRule::parse_list(rules, origin).unwrap();
        ImageComparison::new(&expected, &actual, rules)
            .unwrap()
            .fault()
    }

    #[test]
    fn each_rule_holds_up_to_its_limit() {
        for (kind, loose, strict) in [
            ("PixelPercent", "Val: 2", "Val: 1.9"),
            ("Furthest", "Val: 30", "Val: 10"),
            ("RMS", "Val: 1", "Val: 0.4"),
            ("DiffRMS", "Val: 6", "Val: 3"),
            (
                "Intervals",
                "Vals: [0, 0, 0, 0, 0, 0, 0, 0, 0, 2]",
                "Vals: [9]",
            ),
        ] {
            assert_eq!(fault(&format!("[{{ Type: {kind}, {loose} }}]")), None);
            assert!(
                fault(&format!("[{{ Type: {kind}, {strict} }}]")).is_some(),
                "{kind}"
            );
        }
    }

    #[test]
    fn a_fault_gives_the_count_the_box_and_the_pixels() {
        assert_eq!(
            fault("[{ Type: PixelPercent, Val: 1 }]").unwrap(),
            "the percentage of visibly different pixels is 2.000, and at most 1 is allowed; the \
             images differ in 2 pixels from (3, 2) to (7, 5)\n  (3, 2): expected [0, 255, 0], \
             actual [255, 0, 0]\n  (7, 5): expected [0, 255, 0], actual [255, 0, 0]"
        );
    }
}
