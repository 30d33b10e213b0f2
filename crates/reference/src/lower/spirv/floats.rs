//! What a module's execution modes and decorations say about its floats.

use numerics::float::Rounding;
use pipeline::device::Api;
use pipeline::variation::Variation;
use spirv::{Decoration, ExecutionMode, FPFastMathMode, Instruction, Op};

use super::declarations::Declarations;
use super::types::Type;
use super::{Lowering, Node, Parts, Value, arithmetic, conversions};
use crate::arithmetic::{Number, Width};
use crate::ir::Scalar;
use crate::lower::{Builder, Denormals, FloatMode, Floats, Latitude, Result};

impl Declarations<'_> {
    pub(super) fn floats(&self, variation: Option<Variation>) -> Floats {
        let api = if self.is_kernel {
            Api::OpenCl
        } else {
            Api::Vulkan
        };
        Floats::new(api, variation, |width| {
            let asks = |mode| self.modes(mode).any(|operands| operands == [width.0]);
            let denormals = if asks(ExecutionMode::DenormFlushToZero) {
                Denormals::Flushed
            } else if asks(ExecutionMode::DenormPreserve) || self.is_kernel && width == Width::LONG
            {
                Denormals::Kept
            } else {
                Denormals::Open
            };
            let rounding = (asks(ExecutionMode::RoundingModeRTZ).then_some(Rounding::TowardZero))
                .or(asks(ExecutionMode::RoundingModeRTE).then_some(Rounding::NearestEven));
            FloatMode {
                denormals,
                rounding,
            }
        })
    }
}

fn float_width(ty: &Type) -> Option<Width> {
    let (number, width) = ty.component?;
    (number == Number::Float).then_some(width)
}

/// Whether an instruction computes with its operands, and does not merely move them.
fn computes(op: Op) -> bool {
    op == Op::ExtInst
        || arithmetic::recipe(op).is_some()
        || op != Op::Bitcast && conversions::recipe(op).is_some()
}

impl<'m> Lowering<'m> {
    /// Lowers an instruction of a function, under the flags that it has for its floats.
    pub(super) fn with_float_flags(
        &mut self,
        instruction: Instruction<'m>,
        node: &Node,
        lower: impl FnOnce(&mut Self) -> Result<Parts>,
    ) -> Result<Parts> {
        let (b, flags) = (self.b, self.fast_math(instruction, node)?);
        let contracts = match flags {
            _ if self.is_decorated(node, Decoration::NoContraction) => false,
            _ if self.declared.is_kernel => {
                (self.declared.modes(ExecutionMode::ContractionOff).next()).is_none()
            }
            Some(flags) => flags.contains(FPFastMathMode::AllowContract),
            None => true,
        };
        let latitude = if contracts {
            Latitude::Contracted
        } else {
            Latitude::Uncontracted
        };
        b.floats.within(latitude, || {
            let mut parts = lower(self)?;
            if let Some(flags) = flags {
                self.break_promises(instruction, node, flags, &mut parts)?;
            }
            if float_width(&node.ty) == Some(Width::WORD)
                && self.is_decorated(node, Decoration::RelaxedPrecision)
            {
                parts.iter_mut().for_each(|part| *part = b.relaxed(*part));
            }
            Ok(parts)
        })
    }

    /// The operands that are floats, if the instruction computes with them.
    fn float_operands(&mut self, instruction: Instruction<'m>) -> Result<Vec<Value>> {
        if !computes(instruction.opcode) {
            return Ok(Vec::new());
        }
        let module = self.module;
        let ids = (module.operands(instruction)).filter_map(|operand| operand.ok()?.id());
        let floats: Vec<_> = ids
            .filter(|&id| Some(id) != instruction.result)
            .filter(|&id| {
                let ty = module.definition(id).and_then(|it| it.result_type);
                (ty.and_then(|ty| float_width(self.types.get(&ty)?))).is_some()
            })
            .collect();
        floats.into_iter().map(|id| self.value_by_id(id)).collect()
    }

    /// The flags of an instruction's own decoration, or else the entry point's default ones.
    fn fast_math(
        &mut self,
        instruction: Instruction<'m>,
        node: &Node,
    ) -> Result<Option<FPFastMathMode>> {
        let declared = self.declared;
        let own = |id| declared.decoration(id, None, Decoration::FPFastMathMode);
        let mut flags = node.result.and_then(own);
        let mut defaults = declared.modes(ExecutionMode::FPFastMathDefault).peekable();
        if flags.is_none() && defaults.peek().is_some() && computes(node.opcode) {
            let operands = self.float_operands(instruction)?;
            let types = operands.iter().map(|operand| &operand.ty).chain([&node.ty]);
            let widths: Vec<_> = types.filter_map(|ty| float_width(ty)).collect();
            // Where an instruction has floats of two widths, it has the flags of both.
            for default in defaults {
                if let &[ty, bits] = default
                    && widths.contains(&self.type_by_id(ty)?.width()?)
                {
                    flags = Some(flags.unwrap_or(0) | self.constant_by_id(bits)? as u32);
                }
            }
        }
        Ok(flags
            .map(FPFastMathMode)
            .map(|flags| match flags.contains(FPFastMathMode::Fast) {
                true => FPFastMathMode(u32::MAX),
                false => flags,
            }))
    }

    /// Makes a result undefined where it, or an operand, is what NotNaN or NotInf says it is not.
    fn break_promises(
        &mut self,
        instruction: Instruction<'m>,
        node: &Node,
        flags: FPFastMathMode,
        parts: &mut Parts,
    ) -> Result<()> {
        type Test = fn(&Builder, Scalar) -> Scalar;
        let promises: [(_, Test, _); 2] = [
            (
                FPFastMathMode::NotNaN,
                Builder::is_nan,
                "an operand or the result is a NaN, which the fast-math flag NotNaN rules out",
            ),
            (
                FPFastMathMode::NotInf,
                Builder::is_infinite,
                "an operand or the result is infinite, which the fast-math flag NotInf rules out",
            ),
        ];
        let (b, operands, results) = (self.b, self.float_operands(instruction)?, parts.clone());
        let own = float_width(&node.ty).map(|_| &results[..]);
        for (_, test, reason) in promises.into_iter().filter(|it| flags.contains(it.0)) {
            for (index, part) in parts.iter_mut().enumerate() {
                // A component depends on the same one of an operand of its size, else on all.
                let floats = operands.iter().map(|operand| &operand.parts[..]).chain(own);
                let relevant = floats.flat_map(|all| match all.len() == results.len() {
                    true => &all[index..=index],
                    false => all,
                });
                let broken = b.unvaried(|| b.any(relevant.map(|&x| test(b, x))));
                *part = b.undefined_if(broken, *part, reason);
                b.spend(1)?;
            }
        }
        Ok(())
    }
}
