//! Keeps what `printf` writes.

use pipeline::device::DeviceError;
use pipeline::finding::FindingKind;

use super::batch::Run;
use super::fault::OrHalt;
use crate::arithmetic::Number;
use crate::ir::{ObjectId, Scalar, Storage};
use crate::limits;
use crate::printf::{self, Argument};

/// What a dispatch has printed.
#[derive(Default)]
pub(crate) struct Printed {
    /// Each with its group and its position.
    calls: Vec<([u32; 2], String)>,
    bytes: usize,
}

impl Printed {
    /// For a dispatch of a job that has printed `bytes` so far.
    pub(crate) fn after(bytes: usize) -> Self {
        Self {
            calls: Vec::new(),
            bytes,
        }
    }

    /// By group, then by invocation, and then in the order of the calls.
    pub(crate) fn into_text(mut self) -> String {
        self.calls.sort_by_key(|(invocation, _)| *invocation);
        self.calls.into_iter().map(|(_, text)| text).collect()
    }
}

impl Run<'_, '_> {
    /// The first of `values` points to the format.
    pub(super) fn print(&mut self, values: &[(Scalar, Number)], ends_line: bool) -> OrHalt {
        for register in values.iter().flat_map(|(value, _)| value.registers()) {
            self.require(register, "what is printed")?;
        }
        for lane in (self.active & !self.progress.helpers).iter() {
            let arguments = values.iter().map(|&(value, number)| Argument {
                bits: self.registers.bits(value, lane),
                width: value.width,
                number,
            });
            let mut text = match printf::format(arguments, |it| self.constant_string(it)) {
                Ok(text) => text,
                Err(why) => {
                    let rule = "behaviour is undefined unless each conversion of a format is valid, and has an argument of its kind";
                    self.report(FindingKind::UndefinedOperation, lane, rule, || (why, None))?;
                    continue;
                }
            };
            if ends_line && !text.ends_with('\n') {
                text.push('\n');
            }
            let (point, printed) = (self.point(lane), &mut self.worker.records.printed);
            printed.bytes += text.len() + 1;
            if printed.bytes > limits::PRINTED_BYTES {
                let limit = limits::PRINTED_BYTES;
                let why = format!("what the job prints is past the limit of {limit} bytes");
                return Err(DeviceError::Unresolved(why).into());
            }
            printed.calls.push(([point.group, point.position], text));
        }
        Ok(())
    }

    /// The string that a pointer leads to, if that is a constant.
    fn constant_string(&self, pointer: u64) -> Option<String> {
        let id = ObjectId::near((pointer >> 32) as u32);
        let object = self.launch.objects.get(id.index())?;
        let Storage::Global(initial) = &object.storage else {
            return None;
        };
        let bytes = initial.words.iter().flat_map(|it| it.to_le_bytes());
        let rest = bytes
            .take(object.size as usize)
            .skip(pointer as u32 as usize);
        Some(String::from_utf8_lossy(&Vec::from_iter(rest.take_while(|it| *it != 0))).into())
    }
}
