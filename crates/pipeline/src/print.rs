//! The YAML that offloader prints, laid out as LLVM's writer does, since tests match it.

use crate::Pipeline;
use crate::device::Execution;
use crate::expectation::Snapshot;
use crate::scalar::{Class, Scalar};
use crate::yaml::{self, Node, Value, quoted};

/// A line of a list is broken once it is past this column.
const WRAP_COLUMN: usize = 70;
/// The top-level keys that follow `Buffers`, in offloader's order.
const AFTER_BUFFERS: [&str; 8] = [
    "Samplers",
    "Results",
    "DescriptorSets",
    "Bindings",
    "DrawState",
    "PushConstants",
    "DispatchParameters",
    "Steps",
];

/// What printing needs beyond the job.
#[derive(Clone, Debug, Default)]
pub(crate) struct Document {
    pub yaml: String,
    pub buffers: Vec<PrintedBuffer>,
}

#[derive(Clone, Debug)]
pub(crate) struct PrintedBuffer {
    pub name: String,
    pub format: String,
    pub scalar: Scalar,
    pub channels: u32,
    pub stride: u32,
    pub elements: Vec<Snapshot>,
    pub counters: Vec<Snapshot>,
}

impl Pipeline {
    /// The pipeline with each buffer's final contents, as offloader prints it. An undefined
    /// element is the word `poison`.
    pub fn print(&self, execution: &Execution) -> String {
        let root = yaml::read(&self.document.yaml);
        let entries = root
            .as_ref()
            .ok()
            .and_then(|root| root.entries().ok())
            .unwrap_or_default();
        let echo = |writer: &mut Writer, keys: &[&str]| {
            for key in keys {
                if let Some(entry) = entries.iter().find(|entry| entry.key == *key) {
                    writer.entry(0, key, &entry.value);
                }
            }
        };
        let mut writer = Writer {
            text: "---".to_owned(),
            ..Writer::default()
        };
        echo(&mut writer, &["Shaders", "RuntimeSettings"]);
        writer.key(0, "Buffers");
        for buffer in &self.document.buffers {
            self.print_buffer(&mut writer, buffer, execution);
        }
        echo(&mut writer, &AFTER_BUFFERS);
        writer.text + "\n...\n"
    }

    fn print_buffer(&self, writer: &mut Writer, buffer: &PrintedBuffer, execution: &Execution) {
        let values = |snapshot: &Snapshot, scalar: Scalar| {
            let view = self.view(*snapshot, execution).ok();
            view.into_iter().flat_map(move |view| {
                let elements = view.bytes.chunks_exact(scalar.size).enumerate();
                elements.map(move |(index, bytes)| {
                    match view.undefined_in(index * scalar.size..(index + 1) * scalar.size) {
                        Some(_) => "poison".to_owned(),
                        None => scalar.show_as_llvm(scalar.load(bytes)),
                    }
                })
            })
        };
        writer.dash(2);
        writer.field(4, "Name", &quoted(&buffer.name));
        writer.field(4, "Format", &buffer.format);
        let array_size = buffer.elements.len() as u32;
        for (key, value, default) in [
            ("Channels", buffer.channels, 1),
            ("Stride", buffer.stride, 0),
            ("ArraySize", array_size, 1),
        ] {
            if value != default {
                writer.field(4, key, &value.to_string());
            }
        }
        let counter = Scalar::new(Class::Unsigned, 4);
        let counters: Vec<_> = buffer
            .counters
            .iter()
            .flat_map(|snapshot| values(snapshot, counter))
            .collect();
        match &counters[..] {
            [] => {}
            [counter] => writer.field(4, "Counter", counter),
            _ => {
                writer.key(4, "Counters");
                writer.flow(counters);
            }
        }
        writer.key(4, "Data");
        for element in &buffer.elements {
            if array_size > 1 {
                writer.dash(6);
            }
            writer.flow(values(element, buffer.scalar));
        }
        let image = buffer
            .elements
            .first()
            .and_then(|first| self.resources[first.resource.0].image);
        let [width, height, depth] = image.map_or([0; 3], |image| image.extent);
        writer.key(4, "OutputProps");
        for (key, value) in [("Height", height), ("Width", width), ("Depth", depth)] {
            writer.field(6, key, &value.to_string());
        }
        let more = image.map(|image| {
            [
                ("MipLevels", image.mip_levels),
                ("Layers", image.layers),
                ("Samples", image.samples),
            ]
        });
        for (key, value) in more.into_iter().flatten().filter(|(_, value)| *value != 1) {
            writer.field(6, key, &value.to_string());
        }
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    line_start: usize,
    /// The spaces that go between the last key and a value on its line.
    padding: usize,
    /// A dash has been written, and what it starts stays on its line.
    after_dash: bool,
}

impl Writer {
    fn column(&self) -> usize {
        self.text.len() - self.line_start
    }

    fn spaces(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n(' ', count));
    }

    fn line(&mut self, indent: usize) {
        if !std::mem::take(&mut self.after_dash) {
            self.text.push('\n');
            self.line_start = self.text.len();
            self.spaces(indent);
        }
    }

    fn dash(&mut self, indent: usize) {
        self.line(indent);
        self.text += "- ";
        (self.padding, self.after_dash) = (0, true);
    }

    fn key(&mut self, indent: usize, key: &str) {
        self.line(indent);
        self.text.extend([key, ":"]);
        self.padding = 16_usize.saturating_sub(key.len()).max(1);
    }

    fn value(&mut self, text: &str) {
        self.spaces(self.padding);
        self.text += text;
        self.after_dash = false;
    }

    fn field(&mut self, indent: usize, key: &str, value: &str) {
        self.key(indent, key);
        self.value(value);
    }

    fn flow(&mut self, items: impl IntoIterator<Item = String>) {
        self.value("[ ");
        let indent = self.column();
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text += ", ";
            }
            if self.column() > WRAP_COLUMN {
                self.line(indent);
            }
            self.text += &item;
        }
        self.text += " ]";
    }

    fn entry(&mut self, indent: usize, key: &str, node: &Node) {
        self.key(indent, key);
        self.node(indent + 2, node);
    }

    fn node(&mut self, indent: usize, node: &Node) {
        match &node.value {
            Value::Empty => self.value("[]"),
            Value::Scalar(text) => self.value(&quoted(text)),
            Value::List(items) if items.is_empty() => self.value("[]"),
            Value::List(items) if items.iter().all(|item| item.scalar().is_some()) => {
                self.flow(items.iter().filter_map(Node::scalar).map(quoted));
            }
            Value::List(items) => {
                for item in items {
                    self.dash(indent);
                    self.node(indent + 2, item);
                }
            }
            Value::Mapping(entries) if entries.is_empty() => self.value("{}"),
            Value::Mapping(entries) => {
                for entry in entries {
                    self.entry(indent, &entry.key, &entry.value);
                }
            }
        }
    }
}
