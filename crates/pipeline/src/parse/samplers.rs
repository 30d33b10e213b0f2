//! The items of `Samplers`.

use super::{Parser, declare};
use crate::resource::{AddressMode, Border, Comparison, Filter, Sampler};
use crate::yaml::{Fields, Node, Result};

const KEYS: &[&str] = &[
    "Name",
    "Elements",
    "Kind",
    "MinFilter",
    "MagFilter",
    "MipFilter",
    "Address",
    "BorderColor",
    "Normalized",
    "MinLOD",
    "MaxLOD",
    "MipLODBias",
    "ComparisonOp",
];

const FILTERS: &[(&str, Filter)] = &[("Nearest", Filter::Nearest), ("Linear", Filter::Linear)];

const ADDRESS_MODES: &[(&str, AddressMode)] = &[
    ("Clamp", AddressMode::ClampToEdge),
    ("Repeat", AddressMode::Repeat),
    ("Mirror", AddressMode::MirroredRepeat),
    ("Border", AddressMode::ClampToBorder),
    ("MirrorOnce", AddressMode::MirrorOnce),
    ("None", AddressMode::None),
];

const BORDERS: &[(&str, Border)] = &[
    ("TransparentBlack", Border::TransparentBlack),
    ("OpaqueBlack", Border::OpaqueBlack),
    ("OpaqueWhite", Border::OpaqueWhite),
];

impl<'a> Parser<'a> {
    pub(super) fn add_sampler(&mut self, node: &'a Node<'a>) -> Result<()> {
        let fields = node.fields(KEYS)?;
        let name = declare(
            &mut self.sampler_names,
            fields.require("Name")?,
            self.samplers.len(),
        )?;
        let samplers = match fields.get("Elements") {
            None => vec![sampler(node, fields)?],
            Some(list) if list.list()?.is_empty() || self.buffer_names.contains_key(name) => {
                return Err(list.fault(
                    "Elements lists an array of samplers, which no image is combined with",
                ));
            }
            Some(list) => {
                node.fields(&KEYS[..2])?;
                let each = |element: &Node| sampler(element, element.fields(&KEYS[2..])?);
                list.list()?.iter().map(each).collect::<Result<_>>()?
            }
        };
        self.samplers.push((name, samplers));
        Ok(())
    }
}

fn sampler(node: &Node, fields: Fields) -> Result<Sampler> {
    let filter = |key, default| {
        Ok(fields
            .optional(key, |node| node.choice(FILTERS))?
            .unwrap_or(default))
    };
    let lod = |key, default| {
        Ok(fields
            .optional(key, Node::real)?
            .map_or(default, |lod| lod as f32))
    };
    let compares = fields.optional("Kind", |kind| {
        kind.choice(&[("Sampler", false), ("SamplerComparison", true)])
    })?;
    let comparison = fields.optional("ComparisonOp", Node::named)?;
    let compare = match (compares, comparison) {
        (Some(false) | None, None | Some(Comparison::Never)) => None,
        (Some(true), Some(_)) => comparison,
        _ => return Err(node.fault("a ComparisonOp and `Kind: SamplerComparison` go together")),
    };
    let sampler = Sampler {
        min_filter: filter("MinFilter", Filter::Linear)?,
        mag_filter: filter("MagFilter", Filter::Linear)?,
        mip_filter: filter("MipFilter", Filter::Nearest)?,
        address: fields
            .optional("Address", address)?
            .unwrap_or([AddressMode::ClampToEdge; 3]),
        border: fields
            .optional("BorderColor", |color| color.choice(BORDERS))?
            .unwrap_or(Border::TransparentBlack),
        normalized: fields.optional("Normalized", Node::flag)?.unwrap_or(true),
        min_lod: lod("MinLOD", 0.0)?,
        max_lod: lod("MaxLOD", f32::MAX)?,
        lod_bias: lod("MipLODBias", 0.0)?,
        compare,
    };
    if sampler.min_lod > sampler.max_lod {
        return Err(node.fault("MinLOD is above MaxLOD"));
    }
    Ok(sampler)
}

fn address(node: &Node) -> Result<[AddressMode; 3]> {
    if node.scalar().is_some() {
        return Ok([node.choice(ADDRESS_MODES)?; 3]);
    }
    match node.list()? {
        [u, v, w] => Ok([
            u.choice(ADDRESS_MODES)?,
            v.choice(ADDRESS_MODES)?,
            w.choice(ADDRESS_MODES)?,
        ]),
        _ => Err(node.fault("expected one address mode, or a list of three")),
    }
}
