//! The module's metadata: the `dx.*` nodes as DXIL.rst lays them out, and the files of debug scopes.

use rustc_hash::FxHashMap;

use super::bitstream::{Block, Operands};
use super::unknown_value;
use crate::module::{Module, SourceLine, ValueId, ValueKind};
use crate::shader::{
    ComponentType, Element, EntryPoint, InterpolationMode, Resource, ResourceClass, ResourceKind,
    SemanticKind, Shader, WaveSize,
};
use crate::{Result, invalid};

const METADATA_BLOCK: u64 = 15;

const STRING: u64 = 1;
const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_NODE: u64 = 5;
const KIND: u64 = 6;
const LOCATION: u64 = 7;
const NAMED_NODE: u64 = 10;
const FILE: u64 = 16;
const SUBPROGRAM: u64 = 21;
const LEXICAL_BLOCK: u64 = 22;
const LEXICAL_BLOCK_FILE: u64 = 23;

const FLAGS_TAG: u32 = 0;
const THREADS_TAG: u32 = 4;
const SHADER_KIND_TAG: u32 = 8;
const WAVE_SIZE_TAG: u32 = 11;
const WAVE_SIZE_RANGE_TAG: u32 = 23;
const ELEMENT_TYPE_TAG: u32 = 0;
const STRIDE_TAG: u32 = 1;
const COMPUTE_KIND: u32 = 5;

/// No list of tags is longer, and no name; many nodes may share one.
const LONGEST_TAG_LIST: usize = 256;
const LONGEST_NAME: usize = 4096;

/// Nodes name each other by their position plus one. Zero is null.
enum Node<'a> {
    Text(Operands<'a>),
    Value(ValueId),
    List(&'a [u64]),
    /// The name, and the file's position among the files.
    File(u64, u32),
    Scope {
        file: u64,
    },
    /// What [`Metadata::source_line`] takes.
    Location([u64; 4]),
    Other,
}

#[derive(Default)]
pub(super) struct Metadata<'a> {
    nodes: Vec<Node<'a>>,
    /// These lists hold positions as they are.
    named: FxHashMap<String, &'a [u64]>,
}

impl<'a> Metadata<'a> {
    /// `values` is the number of the module's values.
    pub(super) fn read(module: &'a Block, values: usize) -> Result<Self> {
        let mut metadata = Self::default();
        let (mut name, mut files) = (String::new(), 0);
        for record in module.records_in(METADATA_BLOCK) {
            let operands = &record.operands[..];
            let operand = |index: usize| operands.get(index).copied().unwrap_or(0);
            let node = match record.code {
                KIND => continue,
                NAME => {
                    name = Operands(operands).text();
                    continue;
                }
                NAMED_NODE => {
                    metadata.named.insert(std::mem::take(&mut name), operands);
                    continue;
                }
                STRING => Node::Text(Operands(&operands[..operands.len().min(LONGEST_NAME)])),
                VALUE if operand(1) >= values as u64 => return Err(unknown_value()),
                VALUE => Node::Value(ValueId(operand(1) as u32)),
                NODE | DISTINCT_NODE => Node::List(operands),
                FILE => {
                    files += 1;
                    Node::File(operand(1), files - 1)
                }
                SUBPROGRAM => Node::Scope { file: operand(4) },
                LEXICAL_BLOCK | LEXICAL_BLOCK_FILE => Node::Scope { file: operand(2) },
                // Its scope cannot be null, and is named by its position as it is.
                LOCATION => Node::Location([
                    operand(1),
                    operand(2),
                    operand(3).wrapping_add(1),
                    operand(4),
                ]),
                _ => Node::Other,
            };
            metadata.nodes.push(node);
        }
        Ok(metadata)
    }

    fn node(&self, reference: u64) -> Option<&Node<'a>> {
        self.nodes
            .get(usize::try_from(reference.checked_sub(1)?).ok()?)
    }

    fn text(&self, reference: u64) -> Option<String> {
        match self.node(reference)? {
            Node::Text(text) => Some(text.text()),
            _ => None,
        }
    }

    pub(super) fn files(&self) -> Vec<String> {
        let name = |node: &Node| match node {
            Node::File(name, _) => Some(self.text(*name).unwrap_or_default()),
            _ => None,
        };
        self.nodes.iter().filter_map(name).collect()
    }

    pub(super) fn source_line(
        &self,
        [line, column, scope, inlined_at]: [u64; 4],
    ) -> Option<SourceLine> {
        Some(SourceLine {
            file: self.file_of(scope)?,
            line: line.try_into().ok().filter(|&line| line > 0)?,
            column: column.try_into().ok()?,
            inlined_at,
        })
    }

    pub(super) fn inlined_calls(&self) -> FxHashMap<u64, SourceLine> {
        let calls = (1..)
            .zip(&self.nodes)
            .filter_map(|(reference, node)| match node {
                Node::Location(fields) => Some((reference, self.source_line(*fields)?)),
                _ => None,
            });
        calls.collect()
    }

    /// The position in [`Metadata::files`] of a scope's file.
    fn file_of(&self, scope: u64) -> Option<u32> {
        let Node::Scope { file } = self.node(scope)? else {
            return None;
        };
        let Node::File(_, position) = self.node(*file)? else {
            return None;
        };
        Some(*position)
    }

    pub(super) fn shader(&self, module: &Module) -> Result<Shader> {
        let named = |name: &str| {
            let positions = self.named.get(name).copied().unwrap_or_default();
            positions.iter().map(|position| Field {
                metadata: self,
                module,
                reference: position.wrapping_add(1),
            })
        };
        let malformed = |name| {
            invalid(format!(
                "the module's {name} metadata is missing or malformed"
            ))
        };
        let model = named("dx.shaderModel").next().and_then(|model| {
            Some((
                model.at(0).text()?,
                model.at(1).number()?,
                model.at(2).number()?,
            ))
        });
        let (kind, major, minor) = model.ok_or_else(|| malformed("dx.shaderModel"))?;
        // A library's first entry has no function. It holds what the others share.
        let (shared, entries): (Vec<_>, Vec<_>) =
            named("dx.entryPoints").partition(|entry| entry.at(0).is_null());
        let shared_flags = shared.first().map_or(0, |entry| flags(entry.at(4)));
        let entry_points = entries
            .into_iter()
            .map(|entry| entry_point(entry, &kind, shared_flags))
            .collect::<Option<_>>()
            .ok_or_else(|| malformed("dx.entryPoints"))?;
        let mut resources = Vec::new();
        if let Some(tables) = named("dx.resources").next() {
            for (class, table) in ResourceClass::ALL.into_iter().zip(tables.items()) {
                for record in table.items() {
                    resources
                        .push(resource(class, record).ok_or_else(|| malformed("dx.resources"))?);
                }
            }
        }
        Ok(Shader {
            kind,
            model: (major, minor),
            entry_points,
            resources,
        })
    }
}

/// A node that may be null, or of another kind than is wanted.
#[derive(Clone, Copy)]
struct Field<'a> {
    metadata: &'a Metadata<'a>,
    module: &'a Module,
    reference: u64,
}

impl Field<'_> {
    fn is_null(self) -> bool {
        self.reference == 0
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let references = match self.metadata.node(self.reference) {
            Some(Node::List(references)) => *references,
            _ => &[],
        };
        references.iter().map(move |reference| Self {
            reference: *reference,
            ..self
        })
    }

    fn at(self, index: usize) -> Self {
        self.items().nth(index).unwrap_or(Self {
            reference: 0,
            ..self
        })
    }

    /// The value after `tag` in a list of tags and values.
    fn tagged(self, tag: u32) -> Option<Self> {
        let pair = self
            .items()
            .take(LONGEST_TAG_LIST)
            .step_by(2)
            .position(|found| found.number() == Some(tag))?;
        Some(self.at(2 * pair + 1))
    }

    fn text(self) -> Option<String> {
        self.metadata.text(self.reference)
    }

    fn value(self) -> Option<ValueId> {
        match self.metadata.node(self.reference)? {
            Node::Value(value) => Some(*value),
            _ => None,
        }
    }

    fn bits(self) -> Option<u64> {
        self.module.bits(self.value()?)
    }

    fn number(self) -> Option<u32> {
        self.bits().map(|bits| bits as u32)
    }
}

fn flags(properties: Field) -> u64 {
    properties
        .tagged(FLAGS_TAG)
        .and_then(Field::bits)
        .unwrap_or(0)
}

fn entry_point(entry: Field, module_kind: &str, shared_flags: u64) -> Option<EntryPoint> {
    let ValueKind::Function(function) = entry.module[entry.at(0).value()?].kind else {
        return None;
    };
    let properties = entry.at(4);
    let threads = |sizes: Field| {
        Some([
            sizes.at(0).number()?,
            sizes.at(1).number()?,
            sizes.at(2).number()?,
        ])
    };
    let wave_size = |sizes: Field| {
        let [min, max, preferred] =
            [0, 1, 2].map(|index| sizes.at(index).number().filter(|size| *size > 0));
        Some(WaveSize {
            min: min?,
            max: max.or(min)?,
            preferred,
        })
    };
    Some(EntryPoint {
        name: entry.at(1).text()?,
        function,
        is_compute: properties
            .tagged(SHADER_KIND_TAG)
            .map_or(module_kind == "cs", |kind| {
                kind.number() == Some(COMPUTE_KIND)
            }),
        threads: properties.tagged(THREADS_TAG).and_then(threads),
        wave_size: properties
            .tagged(WAVE_SIZE_RANGE_TAG)
            .or(properties.tagged(WAVE_SIZE_TAG))
            .and_then(wave_size),
        flags: flags(properties) | shared_flags,
        inputs: signature(entry.at(2).at(0))?,
        outputs: signature(entry.at(2).at(1))?,
    })
}

/// A signature has 32 rows of four columns, so no more elements than that.
fn signature(elements: Field) -> Option<Vec<Element>> {
    let element = |record: Field| {
        let number = |index| record.at(index).number();
        let rows = number(6).filter(|rows| (1..=32).contains(rows))?;
        let index = |row| record.at(4).at(row as usize).number();
        Some(Element {
            id: number(0)?,
            name: record.at(1).text()?,
            component_type: ComponentType::from_code(number(2)?)?,
            kind: SemanticKind::from_code(number(3)?),
            indices: (0..rows).map(index).collect::<Option<_>>()?,
            interpolation: InterpolationMode::from_code(number(5)?)
                .unwrap_or(InterpolationMode::Undefined),
            columns: number(7).filter(|columns| *columns <= 4)?,
        })
    };
    elements.items().take(4 * 128).map(element).collect()
}

fn resource(class: ResourceClass, record: Field) -> Option<Resource> {
    let number = |index| record.at(index).number();
    let (kind, tags) = match class {
        ResourceClass::Srv => (ResourceKind::from_code(number(6)?)?, Some(record.at(8))),
        ResourceClass::Uav => (ResourceKind::from_code(number(6)?)?, Some(record.at(10))),
        ResourceClass::ConstantBuffer => (ResourceKind::CBuffer, None),
        ResourceClass::Sampler => (ResourceKind::Sampler, None),
    };
    let tagged = |tag| tags?.tagged(tag)?.number();
    Some(Resource {
        class,
        id: number(0)?,
        symbol: record.at(1).value(),
        name: record.at(2).text().unwrap_or_default(),
        space: number(3)?,
        lower_bound: number(4)?,
        size: number(5)?,
        kind,
        stride: tagged(STRIDE_TAG),
        element_type: tagged(ELEMENT_TYPE_TAG).and_then(ComponentType::from_code),
        globally_coherent: class == ResourceClass::Uav && number(7)? != 0,
        has_counter: class == ResourceClass::Uav && number(8).is_some_and(|it| it != 0),
        constant_bytes: number(6)
            .filter(|_| kind == ResourceKind::CBuffer)
            .unwrap_or(0),
        is_rasterizer_ordered: class == ResourceClass::Uav && number(9).is_some_and(|it| it != 0),
    })
}
