//! `BUFFER` and `IMAGE`, and their first contents.

use std::rc::Rc;

use pipeline::job::ResourceId;
use pipeline::quote;
use pipeline::resource::{ImageShape, Resource};

use super::Parser;
use crate::amber::graphics::{self, Target};
use crate::amber::layout::{Field, Layout, Packing};
use crate::amber::lexer::{Lexer, Number};
use crate::amber::{Refusal, Result, invalid};

#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) id: ResourceId,
    pub(super) layout: Rc<Layout>,
    /// The other resource of a format that has depth and stencil.
    pub(super) stencil: Option<ResourceId>,
    /// It has the mip levels and the samples, whether or not the buffer has a size yet.
    shape: ImageShape,
}

impl Buffer {
    /// One of its resources, as a target.
    pub(super) fn target(&self, id: ResourceId) -> Target {
        Target {
            attachment: id.into(),
            mip_levels: self.shape.mip_levels,
            samples: self.shape.samples,
        }
    }
}

const ONE_TEXEL: ImageShape = ImageShape {
    extent: [1; 3],
    layers: 1,
    mip_levels: 1,
    samples: 1,
};

impl<'a> Parser<'a> {
    pub(super) fn buffer(&mut self) -> Result<()> {
        let (line, name) = (self.lexer.line, self.buffers.fresh(&mut self.lexer)?);
        let has_format = self
            .lexer
            .choice(&[("DATA_TYPE", false), ("FORMAT", true)])?;
        let layout = self.layout()?;
        let (mut shape, mut image) = (None, ONE_TEXEL);
        let bytes = if has_format {
            // It has a size only from a file, or from being the target of a copy or a draw.
            let mut bytes = Vec::new();
            while self.lexer.peek().is_some() {
                if self.lexer.eat("FILE") {
                    bytes = self.file(&layout, &mut shape)?;
                } else if !self.image_option(&mut image)? {
                    return Err(self.lexer.expected("MIP_LEVELS, SAMPLES or FILE"));
                }
            }
            shape = shape.map(|ImageShape { extent, .. }| ImageShape { extent, ..image });
            Some(bytes)
        } else if self.lexer.eat("SIZE") {
            let elements = self.lexer.count()? as usize;
            match self.lexer.eat("FILE") {
                true => Some(self.file(&layout, &mut shape)?),
                false => Some(self.generated(&layout, elements)?),
            }
        } else if self.lexer.eat("WIDTH") {
            let extent = [self.lexer.count()?, self.lexer.count_after("HEIGHT")?, 1];
            self.texels(
                &layout,
                shape.insert(ImageShape {
                    extent,
                    ..ONE_TEXEL
                }),
            )?
        } else if self.lexer.eat("DATA") {
            Some(self.data(&layout)?)
        } else {
            return Err(self.lexer.expected("DATA, SIZE or WIDTH"));
        };
        self.declare(name, layout, bytes, shape, line)?;
        (self.buffers.known.entry(name)).and_modify(|it| it.shape = shape.unwrap_or(image));
        Ok(())
    }

    pub(super) fn image(&mut self) -> Result<()> {
        let (line, name) = (self.lexer.line, self.buffers.fresh(&mut self.lexer)?);
        let (mut layout, mut shape) = (None, ONE_TEXEL);
        let axis = |word| {
            ["WIDTH", "HEIGHT", "DEPTH"]
                .iter()
                .position(|it| *it == word)
        };
        loop {
            if self.lexer.eat("DATA_TYPE") || self.lexer.eat("FORMAT") {
                layout = Some(self.layout()?);
            } else if let Some(axis) = self.lexer.take(axis) {
                shape.extent[axis] = self.lexer.count()?;
            } else if !self.image_option(&mut shape)? {
                break;
            }
        }
        let layout = layout.ok_or_else(|| self.lexer.expected("FORMAT or DATA_TYPE"))?;
        let bytes = self.texels(&layout, &shape)?;
        self.declare(name, layout, bytes, Some(shape), line)
    }

    /// Reads an option, if one is next. The shader's declaration gives the dimensions.
    fn image_option(&mut self, shape: &mut ImageShape) -> Result<bool> {
        if self.lexer.eat("MIP_LEVELS") {
            shape.mip_levels = self.lexer.count()?;
        } else if self.lexer.eat("SAMPLES") {
            shape.samples = self.lexer.count()?;
        } else {
            return Ok((["DIM_1D", "DIM_2D", "DIM_3D"].iter()).any(|word| self.lexer.eat(word)));
        }
        Ok(true)
    }

    /// `TYPE [STD140 | STD430]`.
    pub(super) fn layout(&mut self) -> Result<Layout> {
        let name = self.lexer.word("a data type")?;
        let packing = match !self.lexer.eat("STD430") && self.lexer.eat("STD140") {
            true => Packing::Std140,
            false => Packing::Std430,
        };
        let layout = self.data_type(name, packing);
        let layout = layout
            .ok_or_else(|| (self.lexer).error(format!("unknown data type {}", quote(name))))?;
        (self.recipe).reserve(layout.fields.len() * size_of::<Field>(), self.lexer.line)?;
        Ok(layout)
    }

    /// The first mip level of an image, if the statement gives it.
    fn texels(&mut self, layout: &Layout, shape: &ImageShape) -> Result<Option<Vec<u8>>> {
        let (line, level) = (
            self.lexer.line,
            ImageShape {
                samples: 1,
                ..*shape
            },
        );
        shape.check().map_err(|why| invalid(line, why))?;
        let texels = usize::try_from(level.texels_before(1)).unwrap_or(usize::MAX);
        if self.lexer.peek().is_none() {
            return Ok(None);
        } else if !self.lexer.eat("DATA") {
            return self.generated(layout, texels).map(Some);
        }
        let bytes = self.data(layout)?;
        match bytes.len() / layout.size {
            given if given == texels => Ok(Some(bytes)),
            given => Err(invalid(
                line,
                format!("the image has {texels} texels, and DATA {given}"),
            )),
        }
    }

    /// `FILL v` or `SERIES_FROM v INC_BY v`.
    fn generated(&mut self, layout: &Layout, elements: usize) -> Result<Vec<u8>> {
        let is_series = self
            .lexer
            .choice(&[("FILL", false), ("SERIES_FROM", true)])?;
        (self.recipe).reserve(elements.saturating_mul(layout.size), self.lexer.line)?;
        let mut next = self.lexer.number()?;
        if !self.recipe.generates(elements * layout.size) {
            if is_series {
                self.lexer.keyword("INC_BY")?;
                self.lexer.number()?;
            }
            return Ok(vec![0; elements * layout.size]);
        } else if !is_series {
            let element = layout.encode(std::iter::repeat_n(next, layout.fields.len()));
            return Ok(element
                .map_err(|why| self.lexer.error(why))?
                .repeat(elements));
        } else if layout.fields.len() > 1 {
            return Err(self.lexer.error("a series is of scalars"));
        }
        self.lexer.keyword("INC_BY")?;
        let step = self.lexer.number()?;
        let series = (0..elements).map(|_| {
            let after = match (next, step) {
                (Number::Whole(a), Number::Whole(b)) => Number::Whole(a.wrapping_add(b)),
                (a, b) => Number::Real(a.real() + b.real()),
            };
            std::mem::replace(&mut next, after)
        });
        layout.encode(series).map_err(|why| self.lexer.error(why))
    }

    /// The values up to `END`.
    fn data(&mut self, layout: &Layout) -> Result<Vec<u8>> {
        let (line, mut values) = (self.lexer.line, Vec::new());
        while self.lexer.is_inside(line)? {
            values.push(self.lexer.require("a number or END", Number::parse)?);
        }
        self.encode(layout, values, line)
    }

    fn encode(&mut self, layout: &Layout, values: Vec<Number>, line: usize) -> Result<Vec<u8>> {
        self.recipe.reserve(layout.bytes_for(values.len()), line)?;
        (layout.encode(values.into_iter())).map_err(|why| invalid(line, why))
    }

    /// `[TEXT | BINARY | PNG] NAME`. As in Amber, the file decides the size.
    fn file(&mut self, layout: &Layout, shape: &mut Option<ImageShape>) -> Result<Vec<u8>> {
        let line = self.lexer.line;
        let kind =
            (self.lexer).take(|word| ["TEXT", "BINARY", "PNG"].contains(&word).then_some(word));
        let name = self.lexer.word("a file")?;
        let bytes = match kind {
            Some("TEXT") => {
                let text = self.recipe.files.text(name, line)?;
                let (mut lexer, mut values) = (Lexer::new(&text, 1), Vec::new());
                while lexer.advance() && !lexer.eat("END") {
                    values.push(lexer.number().map_err(|refusal| match refusal {
                        Refusal::Invalid(it) => invalid(line, format!("{name}:{}: {it}", it.line)),
                        other => other,
                    })?);
                }
                return self.encode(layout, values, line);
            }
            Some("BINARY") => self.recipe.files.bytes(name, line)?,
            _ if layout.size != 4 => return Err(invalid(line, "a PNG has texels of four bytes")),
            _ => {
                let picture = self.recipe.files.png(name, line)?;
                let extent = [picture.width, picture.height, 1];
                *shape = Some(ImageShape {
                    extent,
                    ..ONE_TEXEL
                });
                picture
                    .pixels
                    .as_flattened()
                    .iter()
                    .map(|it| (it >> 8) as u8)
                    .collect()
            }
        };
        self.recipe.reserve(bytes.len(), line)?;
        Ok(bytes)
    }

    /// An image with no `bytes` starts undefined.
    pub(super) fn declare(
        &mut self,
        name: &'a str,
        layout: Layout,
        bytes: Option<Vec<u8>>,
        image: Option<ImageShape>,
        line: usize,
    ) -> Result<()> {
        let poisoned = bytes.is_none();
        let mut bytes = bytes.unwrap_or_default();
        if let Some(shape) = image {
            shape.check().map_err(|why| invalid(line, why))?;
            let texels = usize::try_from(shape.texels_before(shape.mip_levels));
            let size = texels.unwrap_or(usize::MAX).saturating_mul(layout.size);
            self.recipe.reserve(size - bytes.len(), line)?;
            if shape.samples > 1 {
                let texels = bytes.chunks(layout.size);
                bytes = texels
                    .flat_map(|it| it.repeat(shape.samples as usize))
                    .collect();
            }
            bytes.resize(size, if poisoned { pipeline::POISON } else { 0 });
        }
        let resource = Resource {
            scene: None,
            addresses: Vec::new(),
            name: name.into(),
            bytes,
            poisoned,
            stride: 0,
            texel: layout.texel,
            image,
        };
        let stencil = layout
            .has_stencil
            .then(|| graphics::stencil_beside(self.recipe, name, line));
        let buffer = Buffer {
            stencil: stencil.transpose()?,
            id: self.recipe.add(resource, line)?,
            layout: layout.into(),
            shape: image.unwrap_or(ONE_TEXEL),
        };
        self.buffers.known.insert(name, buffer);
        Ok(())
    }
}
