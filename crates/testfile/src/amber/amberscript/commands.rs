//! `RUN`, `COPY`, `EXPECT` and `REPEAT`.

use pipeline::resource::Resource;
use pipeline::scalar::{Class, Scalar};

use super::Parser;
use super::buffers::Buffer;
use crate::amber::lexer::count;
use crate::amber::probe::{self, Margin, Relation, Run};
use crate::amber::recipe::{Action, Command, Measure};
use crate::amber::{Result, unsupported};

impl Parser<'_> {
    pub(super) fn command(&mut self) -> Result<Command> {
        let line = self.lexer.line;
        if !self.lexer.eat("REPEAT") {
            return self.repeatable("a statement of AmberScript");
        }
        let positive = |word| count(word).filter(|count| *count > 0);
        let (count, mut body) = (self.lexer.require("a count above 0", positive)?, Vec::new());
        while self.lexer.is_inside(line)? {
            body.push(self.repeatable("RUN, CLEAR, COPY, EXPECT or END")?);
            self.lexer.end_of_statement()?;
        }
        let action = Action::Repeat(count, body);
        Ok(Command { line, action })
    }

    fn repeatable(&mut self, wanted: &str) -> Result<Command> {
        let line = self.lexer.line;
        let action = if self.lexer.eat("RUN") {
            self.run()?
        } else if self.lexer.eat("COPY") {
            self.copy()?
        } else if self.lexer.eat("EXPECT") {
            self.expect()?
        } else if let Some(action) = self.clear()? {
            action
        } else {
            return Err(self.lexer.expected(wanted));
        };
        Ok(Command { line, action })
    }

    fn run(&mut self) -> Result<Action> {
        let lexer = &mut self.lexer;
        lexer.eat("TIMED_EXECUTION");
        let pipeline = self.pipelines.find(lexer)?;
        self.has_run = true;
        self.recipe.reserve(pipeline.weight(), lexer.line)?;
        if pipeline.graphics.is_some() {
            let pipeline = pipeline.clone();
            return self.draw(&pipeline);
        }
        Ok(pipeline.dispatch([lexer.count()?, lexer.count()?, lexer.count()?]))
    }

    pub(super) fn named_buffer(&mut self) -> Result<Buffer> {
        let buffer = self.buffers.find(&mut self.lexer)?.clone();
        self.in_use.insert(buffer.id);
        Ok(buffer)
    }

    fn resource(&self, buffer: &Buffer) -> &Resource {
        self.recipe.builder.resource(buffer.id)
    }

    fn copy(&mut self) -> Result<Action> {
        let from = self.named_buffer()?;
        if from.stencil.is_some() {
            return Err(unsupported(
                self.lexer.line,
                "COPY of a buffer of both depth and stencil",
            ));
        }
        self.lexer.keyword("TO")?;
        let to = self.buffers.find(&mut self.lexer)?.clone();
        let (size, image) = (self.resource(&from).bytes.len(), self.resource(&from).image);
        // A buffer that is there only to be copied to takes the size of its source.
        if self.in_use.insert(to.id) || self.resource(&to).bytes.is_empty() {
            self.recipe.reserve(size, self.lexer.line)?;
            let target = self.recipe.builder.resource_mut(to.id);
            (target.bytes, target.image) = (vec![0; size], image);
        }
        if from.id == to.id || self.resource(&to).bytes.len() < size {
            let rule = "a copy goes to another buffer, which is at least as large";
            return Err(self.lexer.error(rule));
        }
        let (from, to, offset) = (from.id, to.id, 0);
        Ok(Action::Copy { from, to, offset })
    }

    fn expect(&mut self) -> Result<Action> {
        let buffer = self.named_buffer()?;
        if (self.resource(&buffer).image).is_some_and(|image| image.samples > 1) {
            return Err(unsupported(
                self.lexer.line,
                "EXPECT on a multisampled image",
            ));
        } else if buffer.stencil.is_some() {
            return Err(unsupported(
                self.lexer.line,
                "EXPECT on a buffer of both depth and stencil",
            ));
        } else if !self.lexer.eat("IDX") {
            return self.compare(&buffer);
        }
        let x = self.lexer.count()?;
        match self.lexer.take(count) {
            Some(y) => self.rectangle(&buffer, [x, y]),
            None => Ok(Action::Expect(buffer.id, self.values(&buffer, x as usize)?)),
        }
    }

    fn margins(&mut self) -> Result<Vec<Margin>> {
        if !self.lexer.eat("TOLERANCE") {
            return Ok(Vec::new());
        }
        let margins = Margin::list(&mut self.lexer);
        match margins.len() {
            1..=4 => Ok(margins),
            _ => Err(self.lexer.error("TOLERANCE takes one to four numbers")),
        }
    }

    fn values(&mut self, buffer: &Buffer, offset: usize) -> Result<Vec<Run>> {
        let relation = match self.margins()?.first() {
            Some(margin) => (self.lexer).choice(&[("EQ", Relation::Within(Some(*margin)))])?,
            None => self.lexer.choice(&[
                ("EQ", Relation::Equal),
                ("NE", Relation::NotEqual),
                ("LT", Relation::Less),
                ("LE", Relation::LessEqual),
                ("GT", Relation::Greater),
                ("GE", Relation::GreaterEqual),
            ])?,
        };
        let size = buffer.layout.size;
        if !offset.is_multiple_of(size) {
            let message = format!("IDX counts bytes, and an element starts at every {size}");
            return Err(self.lexer.error(message));
        }
        probe::values(&buffer.layout, offset, relation, &self.lexer.numbers()?)
            .map_err(|why| self.lexer.error(why))
    }

    fn rectangle(&mut self, buffer: &Buffer, corner: [u32; 2]) -> Result<Action> {
        let size = [self.lexer.count_after("SIZE")?, self.lexer.count()?];
        let channels = self.lexer.choice(&[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
        let level = |word: &str| Some(f64::from(word.parse::<u8>().ok()?) / 255.0);
        let colour = (0..channels).map(|_| self.lexer.require("a number from 0 to 255", level));
        let colour = colour.collect::<Result<Vec<_>>>()?;
        let margins = self.margins()?;
        let width = self.resource(buffer).image.map_or(1, |it| it.extent[0]);
        let area = (width, [corner, size]);
        let (scalar, rectangle) =
            probe::rectangle(&buffer.layout, area, &colour, &margins, self.lexer.line)?;
        Ok(Action::Probe(buffer.id, scalar, rectangle))
    }

    fn compare(&mut self, buffer: &Buffer) -> Result<Action> {
        let kinds = ["EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"];
        let kind = self
            .lexer
            .take(|word| kinds.contains(&word).then_some(word));
        let kind =
            kind.ok_or_else(|| self.lexer.expected(&format!("IDX, {}", kinds.join(", "))))?;
        let (other, layout) = (self.named_buffer()?, &buffer.layout);
        let sizes = [buffer, &other].map(|each| self.resource(each).bytes.len());
        if layout.fields != other.layout.fields || sizes[0] != sizes[1] {
            return Err(self.lexer.error("the buffers differ in type or in size"));
        }
        let uniform = layout.scalar().filter(|it| layout.size % it.size == 0);
        let byte = Scalar::new(Class::Unsigned, 1);
        let mut limit = || {
            self.lexer.keyword("TOLERANCE")?;
            self.lexer.number().map(|limit| limit.real())
        };
        let measure = match (kind, uniform) {
            ("EQ_BUFFER", _) => Measure::Bytes,
            ("RMSE_BUFFER", Some(scalar)) => {
                let mut counted = vec![false; layout.size / scalar.size];
                for field in &layout.fields {
                    counted[field.offset / scalar.size] = true;
                }
                Measure::RootMeanSquare(limit()?, counted)
            }
            ("RMSE_BUFFER", None) => {
                return Err(unsupported(self.lexer.line, "RMSE_BUFFER on mixed types"));
            }
            _ if uniform == Some(byte) && layout.fields.len() == 4 => Measure::Histogram(limit()?),
            _ => {
                return Err(self
                    .lexer
                    .error("a histogram is of four unsigned 8-bit channels"));
            }
        };
        Ok(Action::Compare {
            actual: buffer.id,
            other: other.id,
            scalar: uniform.unwrap_or(byte),
            measure,
        })
    }
}
