//! Constants and specialization constants. Each is lowered when it is first used.

use pipeline::resource::{AddressMode, Border, Filter, Sampler};
use spirv::{Decoration, Instruction, Op};

use super::types::MatrixLayout;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::Width;
use crate::ir::{BlockId, Object, Scalar, Site};
use crate::limits;
use crate::lower::{Error, Result};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::Constant | Op::SpecConstant => |l, node| {
            let high = node.operands.get(1).copied().unwrap_or(0);
            l.specialized(node, u64::from(high) << 32 | u64::from(node.word(0)?))
        },
        Op::ConstantTrue | Op::SpecConstantTrue => |l, node| l.specialized(node, 1),
        Op::ConstantFalse | Op::SpecConstantFalse => |l, node| l.specialized(node, 0),
        Op::ConstantNull => |l, node| l.filled(node, |width| l.b.constant(width, 0)),
        Op::Undef => |l, node| l.filled(node, |width| l.b.undefined(width, crate::lower::UNDEF)),
        Op::PoisonKHR => {
            |l, node| l.filled(node, |width| l.b.undefined(width, "it is an OpPoisonKHR"))
        }
        Op::ConstantSampler => |l, node| l.constant_sampler(node),
        Op::SpecConstantOp => |l, node| {
            let operation = Node {
                opcode: Op(node.word(0)?),
                ..node.skip(1)
            };
            let families = [
                super::arithmetic::recipe,
                super::composites::recipe,
                super::conversions::recipe,
                super::memory::chain_recipe,
            ];
            let recipe = families
                .into_iter()
                .find_map(|family| family(operation.opcode));
            l.apply(
                recipe.ok_or_else(|| {
                    Error::invalid(format!("{} cannot make a constant", operation.opcode))
                })?,
                &operation,
            )
        },
        _ => return None,
    }))
}

fn is_global_value(op: Op) -> bool {
    let name = op.name().unwrap_or_default();
    matches!(
        op,
        Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::PoisonKHR
    ) || name.starts_with("OpConstant")
        || name.starts_with("OpSpecConstant")
}

impl<'m> Lowering<'m> {
    /// Lowers a constant or a variable from before the functions, after those that it is made of.
    pub(super) fn define_on_demand(&mut self, id: u32) -> Result<()> {
        let mut pending = vec![id];
        let (block, site, matrix) = (
            self.b.enter(BlockId::ENTRY),
            self.b.site(),
            std::mem::take(&mut self.result_matrix),
        );
        while let Some(&id) = pending.last() {
            let Some(definition) = self.global_definition(id) else {
                pending.pop();
                continue;
            };
            // An operand comes earlier in the module, so this ends.
            let operands = self
                .module
                .operands(definition)
                .filter_map(|operand| operand.ok()?.id());
            let needed = operands.filter(|&operand| {
                self.global_definition(operand)
                    .is_some_and(|other| other.index < definition.index)
            });
            let before = pending.len();
            pending.extend(needed);
            self.b.spend(pending.len() - before)?;
            if pending.len() == before {
                pending.pop();
                let site = Site(definition.index as u32);
                if self.calls.len() > limits::NESTING {
                    return Err(Error::invalid("a constant is made of itself").at(site));
                }
                self.calls.push(id);
                let b = self.b;
                b.begin(site)
                    .and_then(|()| self.node(definition))
                    .and_then(|node| {
                        let parts = b.unvaried(|| self.lower_node(&node))?;
                        self.define(&node, parts)
                    })
                    .map_err(|error| error.at(site))?;
                self.calls.pop();
            }
        }
        self.result_matrix = matrix;
        self.b.enter(block);
        self.b.begin(site)
    }

    /// The instruction of a global value that has not been lowered yet.
    fn global_definition(&self, id: u32) -> Option<Instruction<'m>> {
        let definition = self
            .module
            .definition(id)
            .filter(|_| !self.values.contains_key(&id))?;
        let is_value = definition.result_type.is_some() && is_global_value(definition.opcode);
        (definition.index < self.declared.first_function && is_value).then_some(definition)
    }

    fn specialized(&self, node: &Node, default: u64) -> Result<Parts> {
        let width = node.ty.width()?;
        let id = node
            .result
            .and_then(|id| self.declared.decoration(id, None, Decoration::SpecId));
        let Some(given) = self
            .request
            .shader
            .specialization
            .iter()
            .find(|given| Some(given.id) == id)
        else {
            return Ok(vec![self.b.constant(width, default)]);
        };
        if width == Width::BOOL {
            return Ok(vec![
                self.b.boolean(given.bytes.iter().any(|&byte| byte != 0)),
            ]);
        } else if given.bytes.len() != width.bytes() as usize {
            let message = format!(
                "specialization constant {} has {} bytes, but the pipeline gives it {}",
                given.id,
                width.bytes(),
                given.bytes.len()
            );
            return Err(Error::mismatch(message));
        }
        Ok(vec![self.constant_from_bytes(&given.bytes, width)])
    }

    pub(super) fn constant_from_bytes(&self, bytes: &[u8], width: Width) -> Scalar {
        self.b.constant(
            width,
            bytes
                .iter()
                .take(width.bytes() as usize)
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        )
    }

    /// A value of the result's type, made scalar by scalar.
    pub(super) fn filled(&self, node: &Node, scalar: impl Fn(Width) -> Scalar) -> Result<Parts> {
        Ok(node
            .ty
            .leaves(MatrixLayout::default())?
            .into_iter()
            .map(|leaf| scalar(leaf.width))
            .collect())
    }

    fn constant_sampler(&self, node: &Node) -> Result<Parts> {
        let modes = [
            AddressMode::None,
            AddressMode::ClampToEdge,
            AddressMode::ClampToBorder,
            AddressMode::Repeat,
            AddressMode::MirroredRepeat,
        ];
        let address = *modes
            .get(node.word(0)? as usize)
            .ok_or_else(|| Error::invalid("the addressing mode is unknown"))?;
        let filter = if node.word(2)? == 0 {
            Filter::Nearest
        } else {
            Filter::Linear
        };
        let sampler = Sampler {
            min_filter: filter,
            mag_filter: filter,
            mip_filter: Filter::Nearest,
            address: [address; 3],
            border: Border::TransparentBlack,
            normalized: node.word(1)? != 0,
            min_lod: 0.0,
            max_lod: f32::MAX,
            lod_bias: 0.0,
            compare: None,
        };
        let object = Object {
            name: "a constant sampler".into(),
            sampler: Some(sampler),
            ..Object::default()
        };
        Ok(vec![
            self.b.handle(self.b.add_objects([object])?.first).word(),
        ])
    }
}
