//! The `RTS0` part: a serialised D3D12 root signature of version 1.0, 1.1 or 1.2.

use crate::container::Words;
use crate::shader::ResourceClass;
use crate::{Error, Result, invalid, limits};

const WHAT: &str = "root signature";
/// A range with this offset follows the one before it.
const APPEND: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct RootSignature {
    pub parameters: Vec<RootParameter>,
    pub static_samplers: Vec<StaticSampler>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RootParameter {
    Table(Vec<DescriptorRange>),
    /// `count` 32-bit values, which the shader sees as a constant buffer.
    Constants {
        register: u32,
        space: u32,
        count: u32,
    },
    Descriptor {
        class: ResourceClass,
        register: u32,
        space: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorRange {
    pub class: ResourceClass,
    /// `u32::MAX` is unbounded.
    pub count: u32,
    pub register: u32,
    pub space: u32,
    /// In descriptors from the start of the table. "Append" has been worked out.
    pub offset: u32,
}

/// The numbers are those of D3D12's enumerations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StaticSampler {
    /// `D3D12_FILTER`: linear for mip (0x1), mag (0x4) and min (0x10); anisotropic (0x40); and the
    /// reduction in bits 7 and 8: standard, comparison, minimum or maximum.
    pub filter: u32,
    /// From 1: wrap, mirror, clamp, border, mirror once.
    pub address: [u32; 3],
    pub lod_bias: f32,
    /// From 1: never, less, equal, less or equal, greater, not equal, greater or equal, always.
    pub comparison: u32,
    /// From 0: transparent black, opaque black, opaque white, and the last two as integers.
    pub border: u32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub register: u32,
    pub space: u32,
    /// `D3D12_SAMPLER_FLAGS`: an integer border (1), and coordinates that are not normalised (2).
    pub flags: u32,
}

impl RootSignature {
    pub fn read(part: &[u8]) -> Result<Self> {
        let mut header = Words::at(part, 0, WHAT);
        let version = match header.word()? {
            version @ 1..=3 => version - 1,
            other => {
                return Err(invalid(format!(
                    "the root signature has the unknown version {other}"
                )));
            }
        };
        let mut reader = Reader {
            part,
            version,
            items: 0,
        };
        let parameters = reader.list(&mut header, Reader::parameter)?;
        let static_samplers = reader.list(&mut header, Reader::static_sampler)?;
        Ok(Self {
            parameters,
            static_samplers,
        })
    }
}

struct Reader<'a> {
    part: &'a [u8],
    version: u32,
    items: usize,
}

impl Reader<'_> {
    /// Reads a count and an offset from `header`, and then the items there.
    fn list<T>(
        &mut self,
        header: &mut Words,
        mut item: impl FnMut(&mut Self, &mut Words) -> Result<T>,
    ) -> Result<Vec<T>> {
        let count = header.word()?;
        let mut words = Words::at(self.part, header.word()?, WHAT);
        let items = (0..count).map(|_| {
            self.items += 1;
            if self.items > limits::ROOT_ITEMS {
                return Err(Error::Unsupported(format!(
                    "a root signature of more than {} items",
                    limits::ROOT_ITEMS
                )));
            }
            item(self, &mut words)
        });
        items.collect()
    }

    fn parameter(&mut self, words: &mut Words) -> Result<RootParameter> {
        let (kind, _visibility) = (words.word()?, words.word()?);
        let mut payload = Words::at(self.part, words.word()?, WHAT);
        let class = match kind {
            0 => return self.table(&mut payload).map(RootParameter::Table),
            1 => {
                return Ok(RootParameter::Constants {
                    register: payload.word()?,
                    space: payload.word()?,
                    count: payload.word()?,
                });
            }
            2 => ResourceClass::ConstantBuffer,
            3 => ResourceClass::Srv,
            4 => ResourceClass::Uav,
            _ => {
                return Err(invalid(format!(
                    "a root parameter has the unknown type {kind}"
                )));
            }
        };
        Ok(RootParameter::Descriptor {
            class,
            register: payload.word()?,
            space: payload.word()?,
        })
    }

    fn table(&mut self, header: &mut Words) -> Result<Vec<DescriptorRange>> {
        let mut next = 0_u32;
        self.list(header, |reader, words| {
            let class = ResourceClass::from_code(words.word()?)
                .ok_or_else(|| invalid("a descriptor range has an unknown type"))?;
            let (count, register, space) = (words.word()?, words.word()?, words.word()?);
            if reader.version >= 1 {
                let _flags = words.word()?;
            }
            let offset = Some(words.word()?)
                .filter(|offset| *offset != APPEND)
                .unwrap_or(next);
            next = offset.saturating_add(count);
            Ok(DescriptorRange {
                class,
                count,
                register,
                space,
                offset,
            })
        })
    }

    fn static_sampler(&mut self, words: &mut Words) -> Result<StaticSampler> {
        Ok(StaticSampler {
            filter: words.word()?,
            address: [words.word()?, words.word()?, words.word()?],
            lod_bias: f32::from_bits(words.word()?),
            comparison: {
                let _anisotropy = words.word()?;
                words.word()?
            },
            border: words.word()?,
            min_lod: f32::from_bits(words.word()?),
            max_lod: f32::from_bits(words.word()?),
            register: words.word()?,
            space: words.word()?,
            flags: {
                let _visibility = words.word()?;
                if self.version >= 2 { words.word()? } else { 0 }
            },
        })
    }
}
