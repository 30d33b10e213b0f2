//! `STRUCT`, and the names of data types.

use super::Parser;
use crate::amber::Result;
use crate::amber::layout::{ELEMENT_BYTES, Field, Layout, Numbers, Packing};

const PACKINGS: [Packing; 2] = [Packing::Std140, Packing::Std430];

impl Parser<'_> {
    pub(super) fn data_type(&self, name: &str, packing: Packing) -> Option<Layout> {
        let own = self.structs.known.get(name);
        (own.map(|layouts| layouts[packing as usize].clone()))
            .or_else(|| Some(Numbers::of_amberscript(name)?.layout(packing)))
            .or_else(|| Layout::of_format(name))
    }

    pub(super) fn structure(&mut self) -> Result<()> {
        let (line, name) = (self.lexer.line, self.structs.fresh(&mut self.lexer)?);
        let stride = self.lexer.eat("STRIDE").then(|| self.lexer.count());
        let stride = stride.transpose()?.map(|stride| stride as usize);
        self.lexer.end_of_statement()?;
        let mut layouts = PACKINGS.map(|packing| Layout {
            fields: Vec::new(),
            size: 0,
            alignment: if packing == Packing::Std140 { 16 } else { 1 },
            texel: None,
            attribute: None,
            has_stencil: false,
        });
        while self.lexer.is_inside(line)? {
            self.member(&mut layouts)?;
        }
        for layout in &mut layouts {
            layout.size = stride.unwrap_or(layout.size.next_multiple_of(layout.alignment));
        }
        let [.., tight] = &layouts;
        let Some(last) = tight.fields.last() else {
            return Err(self.lexer.error("the struct has no members"));
        };
        if !(last.offset + last.scalar.size..=ELEMENT_BYTES).contains(&tight.size) {
            return Err(self.lexer.error("the STRIDE is too small or too large"));
        }
        // A stride that suits only std430 leaves that the only layout.
        if end_of(&layouts[0]) > layouts[0].size {
            layouts[0] = layouts[1].clone();
        }
        (self.recipe).reserve(2 * layouts[0].fields.len() * size_of::<Field>(), line)?;
        self.structs.known.insert(name, layouts);
        Ok(())
    }

    /// `TYPE NAME [OFFSET n] [ARRAY_STRIDE n] [MATRIX_STRIDE n]`.
    fn member(&mut self, layouts: &mut [Layout; 2]) -> Result<()> {
        let unknown = self.lexer.expected("a data type");
        let type_name = self.lexer.word("a data type")?;
        self.lexer.word("the member's name")?;
        let (mut offset, mut column_stride) = (None, None);
        while self.lexer.peek().is_some() {
            let options = [("OFFSET", 0), ("MATRIX_STRIDE", 1), ("ARRAY_STRIDE", 2)];
            match (self.lexer.choice(&options)?, self.lexer.count()? as usize) {
                (0, value) => offset = Some(value),
                (1, value) => column_stride = Some(value),
                // An array has no size, so a member holds one element of it.
                _ => {}
            }
        }
        for (layout, packing) in layouts.iter_mut().zip(PACKINGS) {
            let member = match Numbers::of_amberscript(type_name).zip(column_stride) {
                Some((numbers, stride)) => Some(numbers.with_column_stride(stride)),
                None => self.data_type(type_name, packing),
            };
            let Some(member) = member else {
                return Err(unknown);
            };
            // A scalar may follow a vector of three directly.
            let is_vec3 = member.fields.len() == 3 && member.size == member.alignment;
            let start = offset.unwrap_or(layout.size.next_multiple_of(member.alignment));
            if start < end_of(layout) || start + member.size > ELEMENT_BYTES {
                let limit = format!("members are in order, within {ELEMENT_BYTES} bytes");
                return Err(self.lexer.error(limit));
            }
            layout.size = start
                + if is_vec3 {
                    end_of(&member)
                } else {
                    member.size
                };
            layout.alignment = layout.alignment.max(member.alignment);
            let fields = member.fields.iter().map(|field| Field {
                offset: start + field.offset,
                ..*field
            });
            layout.fields.extend(fields);
        }
        Ok(())
    }
}

fn end_of(layout: &Layout) -> usize {
    let last = layout.fields.last();
    last.map_or(0, |field| field.offset + field.scalar.size)
}
