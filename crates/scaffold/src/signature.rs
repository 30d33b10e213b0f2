//! What a vertex or a fragment shader takes from the stage before it, and gives to the next.

use dxil::SemanticKind;
use pipeline::scalar::Scalar;
use spirv::{BuiltIn, Decoration, EntryPoint, Instruction, Op, StorageClass};

use crate::dxil_resources;
use crate::spirv_types::Types;

/// No API has more locations.
const LOCATIONS_LIMIT: u32 = 32;

/// Built-in values are not among its ports.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) writes_depth: bool,
}

/// A scalar or a vector. An array, a matrix or a struct has a port for each of its locations.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub(crate) name: String,
    /// `None` if only DXIL has the port.
    pub(crate) location: Option<u32>,
    /// The first of its location.
    pub(crate) component: u32,
    /// HLSL's, with its index.
    pub(crate) semantic: Option<String>,
    pub(crate) scalar: Scalar,
    pub(crate) channels: u32,
}

impl Signature {
    pub(crate) fn of_spirv(types: &Types<'_>, entry: &EntryPoint<'_>) -> Self {
        let mut signature = Self::default();
        let variables = entry.interface.iter();
        for variable in variables.filter_map(|id| types.module.definition(*id)) {
            let (Some(id), Some(ty)) = (variable.result, types.pointee(variable)) else {
                continue;
            };
            let of = |kind| types.decoration(id, None, kind);
            signature.writes_depth |= of(Decoration::BuiltIn) == Some(BuiltIn::FragDepth.0);
            let ports = match variable.operands.first().map(|it| StorageClass(*it)) {
                Some(StorageClass::Input) => &mut signature.inputs,
                Some(StorageClass::Output) if of(Decoration::Index) != Some(1) => {
                    &mut signature.outputs
                }
                _ => continue,
            };
            let name = types.name(id, None).unwrap_or_default();
            // DXC names a variable after its semantic.
            let semantic = name.split_once(".var.").map(|(_, it)| it);
            let mut walk = Walk {
                types,
                ports,
                name: semantic.unwrap_or(&name),
                is_semantic: semantic.is_some(),
                location: of(Decoration::Location),
                component: of(Decoration::Component).unwrap_or(0),
                row: 0,
            };
            walk.add(ty);
        }
        signature.inputs.sort_by_key(|it| it.location);
        signature.outputs.sort_by_key(|it| it.location);
        signature
    }

    pub(crate) fn of_dxil(entry: &dxil::EntryPoint) -> Self {
        let ports = |elements: &[dxil::Element]| {
            let own = elements
                .iter()
                .filter(|it| matches!(it.kind, SemanticKind::Arbitrary | SemanticKind::Target));
            let rows = own.flat_map(|it| it.indices.iter().map(move |index| (it, *index)));
            Vec::from_iter(rows.map(|(it, index)| Port {
                name: format!("{}{index}", it.name),
                location: (it.kind == SemanticKind::Target).then_some(index),
                component: 0,
                semantic: Some(format!("{}{index}", it.name)),
                scalar: dxil_resources::scalar(it.component_type),
                channels: it.columns,
            }))
        };
        let is_depth = |it: &dxil::Element| {
            use SemanticKind::{Depth, DepthGreaterEqual, DepthLessEqual};
            matches!(it.kind, Depth | DepthGreaterEqual | DepthLessEqual)
        };
        Self {
            inputs: ports(&entry.inputs),
            outputs: ports(&entry.outputs),
            writes_depth: entry.outputs.iter().any(is_depth),
        }
    }

    /// DXIL's ports with SPIR-V's locations. Only DXIL keeps those that the shader does not use.
    pub(crate) fn joined(self, dxil: Self) -> Self {
        let located = |spirv: Vec<Port>, mut dxil: Vec<Port>| {
            let are_all_kept = spirv.len() == dxil.len();
            for (index, port) in dxil.iter_mut().enumerate() {
                let is_twin = |it: &&Port| match (&it.semantic, &port.semantic) {
                    (Some(a), Some(b)) => a.eq_ignore_ascii_case(b),
                    _ => false,
                };
                let twin = spirv.iter().find(is_twin);
                let twin = twin.or(spirv.get(index).filter(|_| are_all_kept));
                port.location = port.location.or(twin.and_then(|it| it.location));
            }
            dxil
        };
        Self {
            inputs: located(self.inputs, dxil.inputs),
            outputs: located(self.outputs, dxil.outputs),
            ..dxil
        }
    }

    /// Gives each port that has no location one that is free.
    pub(crate) fn place(&mut self) {
        for ports in [&mut self.inputs, &mut self.outputs] {
            let taken = Vec::from_iter(ports.iter().filter_map(|it| it.location));
            let mut free = (0..).filter(|it| !taken.contains(it));
            for port in ports {
                port.location = port.location.or_else(|| free.next());
            }
        }
    }
}

/// Lists the ports of one variable.
struct Walk<'a> {
    types: &'a Types<'a>,
    ports: &'a mut Vec<Port>,
    name: &'a str,
    is_semantic: bool,
    /// That of the next port. A built-in has none.
    location: Option<u32>,
    component: u32,
    /// The ports of this variable so far.
    row: u32,
}

impl Walk<'_> {
    fn add(&mut self, ty: Instruction<'_>) {
        let types = self.types;
        let part = |index| types.operand(ty, index).filter(|it| it.index < ty.index);
        let (element, count) = match (ty.opcode, ty.operands) {
            (Op::TypeVector, &[_, channels]) => return self.push(part(0), channels),
            (Op::TypeMatrix, &[_, columns]) => (part(0), columns),
            (Op::TypeArray, &[_, length]) => (part(0), types.constant(length).unwrap_or(1)),
            (Op::TypeStruct, members) => {
                for (index, member) in (0..members.len()).filter_map(|it| Some((it, part(it)?))) {
                    let of = |kind| types.decoration(ty.result?, Some(index as u32), kind);
                    self.location = of(Decoration::Location).or(self.location);
                    self.component = of(Decoration::Component).unwrap_or(0);
                    self.add(member);
                }
                return;
            }
            _ => return self.push(Some(ty), 1),
        };
        for element in (0..count.min(LOCATIONS_LIMIT)).filter_map(|_| element) {
            if self.location.is_some_and(|it| it < LOCATIONS_LIMIT) {
                self.add(element);
            }
        }
    }

    fn push(&mut self, scalar: Option<Instruction<'_>>, channels: u32) {
        let location = self.location.filter(|it| *it < LOCATIONS_LIMIT);
        let (Some(location), Some(scalar)) = (location, scalar.and_then(Types::scalar)) else {
            return;
        };
        let word = self.name.trim_end_matches(|c: char| c.is_ascii_digit());
        let index = self.name[word.len()..].parse().unwrap_or(0_u32);
        let numbered = format!("{word}{}", index.saturating_add(self.row));
        self.ports.push(Port {
            semantic: self.is_semantic.then(|| numbered.clone()),
            name: match self.row {
                0 => self.name.into(),
                _ => numbered,
            },
            location: Some(location),
            component: self.component,
            scalar,
            channels,
        });
        (self.location, self.row) = (Some(location + 1), self.row + 1);
    }
}
