//! OpenCL C's `printf`, and `debugPrintfEXT`.

use spirv::literal_string;

use super::types::Kind;
use super::{Lowering, Node, Parts};
use crate::arithmetic::Number;
use crate::ir::{Action, Initial, Scalar, Storage};
use crate::lower::{Error, Result};

impl Lowering<'_> {
    /// It always succeeds, and so gives 0.
    pub(super) fn printf(&mut self, node: &Node) -> Result<Parts> {
        let format = self.scalar(node, 0)?;
        self.print(format, node, false).map(|()| vec![Scalar::ZERO])
    }

    /// Its format is an `OpString`, and each call is a line.
    pub(super) fn debug_printf(&mut self, node: &Node) -> Result<Parts> {
        let string = self.module.definition(node.word(0)?);
        let string = string.ok_or_else(|| Error::invalid("the format is not defined"))?;
        // It writes an unsigned integer of 64 bits as `%ul`.
        let text = literal_string(string.operands).0.replace("%ul", "%lu");
        let size = self.allocator.reserve(text.len() as u64, 1)?;
        let storage = Storage::Global(Initial::from_bytes(text.as_bytes()));
        let object = self.b.add_variable("a format".into(), storage, size)?;
        self.print(self.b.pointer_to(object), node, true)
            .map(|()| Vec::new())
    }

    fn print(&mut self, format: Scalar, node: &Node, ends_line: bool) -> Result<()> {
        let mut values = vec![(format, Number::Unsigned)];
        for index in 1..node.operands.len() {
            let value = self.value(node, index)?;
            if matches!(value.ty.kind, Kind::Struct { .. }) {
                return Err(Error::invalid("a structure cannot be printed"));
            }
            let number = value
                .ty
                .encoding
                .map_or(value.ty.number(), |_| Number::Float);
            values.extend(
                value
                    .parts
                    .iter()
                    .map(|it| (self.decoded(&value.ty, *it), number)),
            );
        }
        self.b.emit(Action::Print { values, ends_line });
        Ok(())
    }
}
