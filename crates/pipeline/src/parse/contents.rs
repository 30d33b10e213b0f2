//! What a buffer holds before the first step.

use std::io::Read;
use std::path::Path;

use super::buffers::lists;
use super::format::Format;
use super::series::Series;
use crate::address::Address;
use crate::limits;
use crate::poison::POISON;
use crate::scalar::Scalar;
use crate::yaml::{self, Fields, Node, Result, quote};

/// What the buffer's other keys say.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub format: Format,
    /// Its `ArraySize`.
    pub count: usize,
    pub image_size: Option<u64>,
}

/// Nothing is built but what the text or a file holds, so that the size can be refused first.
pub(super) struct Start {
    /// The bytes of each element of the array.
    pub size: u64,
    source: Source,
}

enum Source {
    /// Each element's first bytes. Zeros follow them.
    Bytes(std::vec::IntoIter<Vec<u8>>),
    Repeat(Vec<u8>),
    Series(Scalar, Series),
    Poison,
}

impl Start {
    /// `File` is relative to `folder`.
    pub(super) fn read(fields: Fields, shape: Shape, folder: &Path) -> Result<Self> {
        let Shape { format, count, .. } = shape;
        let fill_size = fields.optional("FillSize", Node::count)?;
        let fill_size = fill_size.filter(|size| *size > 0);
        let fill_value = fields.optional("FillValue", |value| format.value(value))?;
        let size = fields.optional("Size", Node::positive)?.map(u64::from);
        if fill_size.is_none() && fill_value.is_some_and(|value| value != 0) {
            let why = "FillValue needs a FillSize, in bytes";
            return Err(fields.require("FillValue")?.fault(why));
        }
        let mut given = ["Data", "Fill", "File", "Fields"]
            .into_iter()
            .filter_map(|key| Some((key, fields.get(key)?)));
        match (given.next(), given.next(), fill_size, size) {
            (None, _, Some(size), None) => {
                let mut element = Vec::new();
                format.scalar.append(fill_value.unwrap_or(0), &mut element);
                let (size, source) = (size.into(), Source::Repeat(element));
                Ok(Self { size, source })
            }
            (None, _, None, size) => Ok(Self {
                size: open_size(fields, shape, size)?,
                source: Source::Poison,
            }),
            (Some(("Data", data)), None, None, None) => Ok(Self::of(listed(data, shape)?)),
            (Some(("File", name)), None, None, None) => Ok(Self::of(file(name, shape, folder)?)),
            (Some(("Fill", fill)), None, None, size) => {
                let size = open_size(fields, shape, size)?;
                check_whole(fill, size, format)?;
                let values = (size / format.scalar.size as u64).saturating_mul(count as u64);
                let source = Source::Series(format.scalar, Series::read(fill, format, values)?);
                Ok(Self { size, source })
            }
            (Some(("Fields", list)), None, None, size) => Self::of_fields(list, shape, size),
            _ => Err(fields.mark.fault(
                "a buffer has only one of Data, FillSize, Size, Fill, File and Fields, \
                 but that Size may stand beside Fill or Fields",
            )),
        }
    }

    fn of(elements: Vec<Vec<u8>>) -> Self {
        Self {
            size: elements.iter().map(Vec::len).max().unwrap_or(0) as u64,
            source: Source::Bytes(elements.into_iter()),
        }
    }

    fn of_fields(list: &Node, shape: Shape, size: Option<u64>) -> Result<Self> {
        let (mut elements, mut room) = (Vec::new(), limits::RESOURCE_BYTES as usize);
        for values in lists(list, shape.count)? {
            let mut bytes = Vec::new();
            lay_out(
                values,
                &mut bytes,
                room,
                "bytes that are left for resources",
            )?;
            room -= bytes.len();
            elements.push(bytes);
        }
        let mut start = Self::of(elements);
        match size {
            Some(size) if size < start.size => {
                let why = format!("these take {} bytes, and Size is {size}", start.size);
                return Err(list.fault(why));
            }
            Some(size) => start.size = size,
            None => start.size = start.size.next_multiple_of(shape.format.scalar.size as u64),
        }
        match start.size {
            0 => Err(list.fault("Fields lists no values")),
            _ => Ok(start),
        }
    }

    pub(super) fn is_poison(&self) -> bool {
        matches!(self.source, Source::Poison)
    }

    pub(super) fn next_element(&mut self) -> Vec<u8> {
        let size = self.size as usize;
        let mut bytes = match &mut self.source {
            Source::Bytes(elements) => elements.next().unwrap_or_default(),
            Source::Repeat(element) if element.iter().all(|byte| *byte == 0) => vec![0; size],
            Source::Repeat(element) => element.repeat(size.div_ceil(element.len())),
            Source::Series(scalar, series) => {
                let mut bytes = Vec::with_capacity(size);
                (0..size / scalar.size).for_each(|_| scalar.append(series.advance(), &mut bytes));
                bytes
            }
            Source::Poison => vec![POISON; size],
        };
        bytes.resize(size, 0);
        bytes
    }
}

/// The size of a buffer whose contents do not give one.
fn open_size(fields: Fields, shape: Shape, given: Option<u64>) -> Result<u64> {
    let values = fields.get("Expect").filter(|it| it.scalar().is_none());
    let length = values.map(|values| Ok(lists(values, shape.count)?[0].list()?.len()));
    let expected = (length.transpose()?).map(|length| (length * shape.format.scalar.size) as u64);
    given.or(shape.image_size).or(expected).ok_or_else(|| {
        fields.mark.fault(match fields.get("Fill") {
            Some(_) => "this buffer has no size: give it Size, in bytes, or a list in Expect",
            None => "this buffer has no size: give it Data, FillSize, Size or a list in Expect",
        })
    })
}

pub(super) fn check_whole(node: &Node, size: u64, format: Format) -> Result<()> {
    match format.scalar.size as u64 {
        each if size.is_multiple_of(each) => Ok(()),
        each => Err(node.fault(format!(
            "the buffer's {size} bytes are no whole number of {each}-byte values"
        ))),
    }
}

fn listed(data: &Node, shape: Shape) -> Result<Vec<Vec<u8>>> {
    let lists = lists(data, shape.count)?;
    let length = lists[0].list()?.len();
    let bytes = lists.iter().map(|list| match list.list()?.len() {
        other if other != length => Err(list.fault(format!(
            "this list has {other} values, and the first has {length}"
        ))),
        _ => shape.format.bytes(list),
    });
    bytes.collect()
}

/// The file's bytes, in one equal part for each element of the array.
fn file(name: &Node, shape: Shape, folder: &Path) -> Result<Vec<Vec<u8>>> {
    let (path, shown) = (folder.join(name.text()?), quote(name.text()?));
    let cannot = |why: &dyn std::fmt::Display| name.fault(format!("cannot read {shown}: {why}"));
    let metadata = path.metadata().map_err(|error| cannot(&error))?;
    // A pipe or a device may never end.
    if !metadata.is_file() {
        return Err(cannot(&"it is no plain file"));
    } else if metadata.len() > limits::RESOURCE_BYTES {
        let most = limits::RESOURCE_BYTES;
        return Err(cannot(&format!("it is past the limit of {most} bytes")));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes))
        .map_err(|error| cannot(&error))?;
    let (total, count) = (bytes.len(), shape.count);
    if total == 0 {
        return Err(name.fault(format!("{shown} is empty")));
    } else if !total.is_multiple_of(count) {
        let why = format!("ArraySize is {count}, which does not divide the file's {total} bytes");
        return Err(name.fault(why));
    }
    check_whole(name, (total / count) as u64, shape.format)?;
    Ok(match count {
        1 => vec![bytes],
        _ => bytes.chunks(total / count).map(<[u8]>::to_vec).collect(),
    })
}

/// Each `{ AddressOf: NAME }`, with the byte at which it starts.
pub(super) type Addresses<'a> = Vec<(usize, &'a Node<'a>)>;

/// Those of a list of values that starts at byte `start`.
pub(super) fn addresses_in<'a>(data: &'a Node<'a>, start: usize) -> Result<Addresses<'a>> {
    let items = (start..).step_by(Address::SIZE).zip(data.list()?);
    Ok(items
        .filter(|(_, it)| matches!(it.value, yaml::Value::Mapping(_)))
        .collect())
}

/// Writes a list of `{ Format, Offset, Data }` in `bytes`, which may grow to `most` of `what`.
pub(super) fn lay_out<'a>(
    values: &'a Node<'a>,
    bytes: &mut Vec<u8>,
    most: usize,
    what: &str,
) -> Result<Addresses<'a>> {
    let mut addresses = Vec::new();
    for node in values.list()? {
        let fields = node.fields(&["Format", "Offset", "Data"])?;
        let data = Format::parse(fields.require("Format")?)?.bytes(fields.require("Data")?)?;
        let offset = fields.optional("Offset", Node::count)?;
        let offset = offset.map_or(bytes.len(), |offset| offset as usize);
        let end = offset.saturating_add(data.len());
        if end > most {
            return Err(node.fault(format!("this is past the limit of {most} {what}")));
        }
        bytes.resize(bytes.len().max(end), 0);
        bytes[offset..end].copy_from_slice(&data);
        addresses.extend(addresses_in(fields.require("Data")?, offset)?);
    }
    Ok(addresses)
}

/// The paths that a pipeline's buffers give as `File`. A text that is no pipeline has none.
pub fn data_files(text: &str) -> Vec<String> {
    fn under<'a>(node: &'a Node<'a>, key: &str) -> Option<&'a Node<'a>> {
        let entry = node.entries().ok()?.iter().find(|it| it.key == key)?;
        Some(&entry.value)
    }
    let root = yaml::read(text).ok();
    let buffers = root.iter().flat_map(|it| under(it, "Buffers")?.list().ok());
    let names = buffers.flatten().flat_map(|it| under(it, "File")?.scalar());
    names.map(String::from).collect()
}
