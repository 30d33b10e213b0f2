//! Lowers DXIL under Direct3D 12's rules. Its instructions mean what they mean in LLVM 3.7.
//!
//! Each family of `dx.op` operations has a function from a name to its [`Recipe`]. A value is the
//! list of its scalars, in the order of its members.

mod arithmetic;
mod buffers;
mod descriptors;
mod functions;
mod handles;
mod instructions;
mod memory;
mod rays;
mod signatures;
mod source;
mod textures;
mod threads;
mod values;

use std::rc::Rc;

use dxil::{Constant, EntryPoint, FunctionId, Module, Op, TypeId, ValueId};
use pipeline::device::Api;
use pipeline::shader::{Shader, ShaderStage};
use rustc_hash::FxHashMap;
pub(crate) use source::Source;

use self::handles::Handles;
use super::bindings::Allocator;
use super::{Error, OperationSet, Request, Result};
use crate::arithmetic::{Number, Width};
use crate::ir::{Exit, ObjectId, Program, Scalar, Shape};
use crate::lower::{Builder, Denormals, FloatMode, Floats, Latitude};

type Parts = Vec<Scalar>;

/// A call of a `dx.op` function.
struct Call<'m> {
    name: &'static str,
    result: Option<ValueId>,
    /// Those after the opcode.
    arguments: &'m [ValueId],
}

/// How to lower one operation.
#[derive(Clone, Copy)]
enum Recipe {
    /// These three apply to each component.
    One(fn(&Builder, Scalar) -> Scalar),
    Two(fn(&Builder, Scalar, Scalar) -> Scalar),
    Three(fn(&Builder, Scalar, Scalar, Scalar) -> Scalar),
    Whole(fn(&mut Lowering, &Call) -> Result<Parts>),
}

struct Lowering<'m> {
    b: &'m Builder,
    source: &'m Source,
    module: &'m Module,
    request: Request<'m>,
    entry: &'m EntryPoint,
    /// A pointer to the variable of each output, by its id.
    outputs: FxHashMap<u32, Scalar>,
    shape: Shape,
    /// `half` and `i16` take 16 bits in a buffer. As minimum precisions they take 32.
    native_halves: bool,
    values: FxHashMap<ValueId, Rc<[Scalar]>>,
    /// For each value, a bit for each of its members that anything reads.
    members_used: Vec<u8>,
    handles: Handles,
    /// The objects of `alloca`s, which every call of their function shares.
    locals: FxHashMap<ValueId, ObjectId>,
    allocator: Allocator,
    /// The functions that are being inlined.
    calls: Vec<FunctionId>,
}

pub(super) fn lower(source: &Source, request: Request) -> Result<Program> {
    let module = &source.module;
    let entry = entry_point(module, request.shader)?;
    if module
        .shader
        .resources
        .iter()
        .any(|it| it.is_rasterizer_ordered)
    {
        return Err(Error::unsupported("rasterizer-ordered views"));
    }
    let shape = match request.shader.stage {
        ShaderStage::Compute => dispatch_shape(module, entry, request)?,
        _ => request.shape(None, None)?,
    };
    let singles = match module[entry.function].attribute("fp32-denorm-mode") {
        Some("ftz") => Denormals::Flushed,
        Some("preserve") => Denormals::Kept,
        _ => Denormals::Open,
    };
    let floats = Floats::new(Api::DirectX, request.options.variation, |width| FloatMode {
        denormals: if width == Width::WORD {
            singles
        } else {
            Denormals::Kept
        },
        rounding: None,
    });
    let b = Builder::new(floats);
    b.continue_after(Exit::Jump);
    let mut lowering = Lowering {
        b: &b,
        source,
        module,
        request,
        entry,
        outputs: FxHashMap::default(),
        shape,
        native_halves: entry.has_native_low_precision(),
        values: FxHashMap::default(),
        members_used: members_used(module),
        handles: Handles::default(),
        locals: FxHashMap::default(),
        allocator: Allocator::default(),
        calls: Vec::new(),
    };
    lowering.open_stage()?;
    b.floats.within(Latitude::Uncontracted, || {
        lowering.inline(entry.function, &[])
    })?;
    lowering.write_outputs()?;
    Ok(b.finish(shape))
}

fn entry_point<'m>(module: &'m Module, shader: &Shader) -> Result<&'m EntryPoint> {
    let (stage, name) = (shader.stage, shader.entry.as_deref());
    let entries = module
        .shader
        .entry_points
        .iter()
        .filter(|entry| match stage {
            ShaderStage::Compute => entry.is_compute,
            _ => module.shader.kind == stage.profile(),
        });
    let mut named = entries.filter(|entry| name.is_none_or(|name| name == entry.name));
    Err(Error::mismatch(match (named.next(), named.next(), name) {
        (Some(entry), None, _) => return Ok(entry),
        (None, _, Some(name)) => format!("the module has no {stage} shader named `{name}`"),
        (None, _, None) => format!("the module has no {stage} shader"),
        (Some(_), Some(_), _) => {
            format!("the module has several {stage} shaders, and the pipeline names none")
        }
    }))
}

fn dispatch_shape(module: &Module, entry: &EntryPoint, request: Request) -> Result<Shape> {
    let threads = entry
        .threads
        .ok_or_else(|| Error::invalid("the compute shader has no `numthreads`"))?;
    let wave_size = entry.wave_size.map(|allowed| {
        // A device that lacks the preferred size takes another from the range.
        let is_varied = request.varied_subgroup_size(threads).is_some();
        let preferred = allowed.preferred.filter(|_| !is_varied);
        preferred.unwrap_or(
            request
                .subgroup_size(threads)
                .min(allowed.max)
                .max(allowed.min),
        )
    });
    let mut shape = request.shape(Some(threads), wave_size)?;
    // Shader model 6.6 lays out the quads of a two-dimensional group as squares.
    let mut operations =
        every_op(module).filter_map(|op| dxil::operation_name(module.operation(op)?.0));
    shape.square_quads = module.shader.model >= (6, 6)
        && threads[0] % 2 == 0
        && threads[1] % 2 == 0
        && operations.any(uses_quads);
    Ok(shape)
}

fn uses_quads(name: &str) -> bool {
    name.starts_with("Quad") || name.starts_with("Deriv") || textures::needs_derivatives(name)
}

fn every_op(module: &Module) -> impl Iterator<Item = &Op> {
    module
        .functions
        .iter()
        .flat_map(|function| &function.instructions)
        .map(|instruction| &instruction.op)
}

/// Several loads return four components whatever the source asked for. The others are not read.
fn members_used(module: &Module) -> Vec<u8> {
    let mut used = vec![0; module.values.len()];
    for op in every_op(module) {
        match op {
            Op::ExtractValue { aggregate, indices } => {
                used[aggregate.0 as usize] |= 1 << indices.first().map_or(0, |&index| index.min(7))
            }
            _ => op
                .operands()
                .into_iter()
                .for_each(|operand| used[operand.0 as usize] = u8::MAX),
        }
    }
    used
}

fn recipe(name: &str) -> Option<Recipe> {
    let families = [
        arithmetic::recipe,
        handles::recipe,
        buffers::recipe,
        textures::recipe,
        threads::recipe,
        signatures::recipe,
        rays::recipe,
    ];
    families.into_iter().find_map(|family| family(name))
}

pub(super) fn operations() -> OperationSet {
    let names = dxil::operation_names()
        .iter()
        .filter(|name| !name.starts_with("Reserved"));
    OperationSet {
        name: "DXIL",
        operations: names
            .map(|&name| (name.to_owned(), recipe(name).is_some()))
            .collect(),
    }
}

impl Call<'_> {
    fn id(&self, index: usize) -> Result<ValueId> {
        self.arguments
            .get(index)
            .copied()
            .ok_or_else(|| Error::invalid(format!("{} has too few arguments", self.name)))
    }
}

impl Lowering<'_> {
    fn operation(
        &mut self,
        opcode: u32,
        arguments: &[ValueId],
        result: Option<ValueId>,
    ) -> Result<Parts> {
        let name = dxil::operation_name(opcode)
            .ok_or_else(|| Error::unimplemented(format!("the DXIL operation {opcode}")))?;
        let call = Call {
            name,
            result,
            arguments,
        };
        if name.starts_with("Wave")
            && !name.starts_with("WaveGetLane")
            && !self.has_helpers_in_waves()
        {
            let reason = "it is the result of a wave operation in a helper lane";
            return self.b.unless_helper(reason, || self.apply(&call));
        }
        self.apply(&call)
    }

    fn apply(&mut self, call: &Call) -> Result<Parts> {
        let (b, name) = (self.b, call.name);
        match recipe(name)
            .ok_or_else(|| Error::unimplemented(format!("the DXIL operation {name}")))?
        {
            Recipe::One(each) if arithmetic::reads_denormals_as_zero(name) => {
                self.each([call.id(0)?], |[x]| each(b, arithmetic::as_tabulated(b, x)))
            }
            Recipe::One(each) => self.each([call.id(0)?], |[x]| each(b, x)),
            Recipe::Two(each) => self.each([call.id(0)?, call.id(1)?], |[x, y]| each(b, x, y)),
            Recipe::Three(each) => self
                .each([call.id(0)?, call.id(1)?, call.id(2)?], |[x, y, z]| {
                    each(b, x, y, z)
                }),
            Recipe::Whole(whole) => whole(self, call),
        }
    }

    fn argument(&mut self, call: &Call, index: usize) -> Result<Scalar> {
        self.scalar(call.id(index)?)
    }

    fn arguments<const N: usize>(&mut self, call: &Call, first: usize) -> Result<[Scalar; N]> {
        let mut scalars = [Scalar::ZERO; N];
        for (index, scalar) in (first..).zip(&mut scalars) {
            *scalar = self.argument(call, index)?;
        }
        Ok(scalars)
    }

    /// An argument that is `undef` where the source left it out.
    fn optional(&mut self, call: &Call, index: usize) -> Result<Option<Scalar>> {
        let id = call.id(index)?;
        if matches!(self.module.constant(id), Some(Constant::Undefined)) {
            Ok(None)
        } else {
            self.scalar(id).map(Some)
        }
    }

    fn literal(&self, call: &Call, index: usize) -> Result<u32> {
        let bits = self.module.bits(call.id(index)?);
        bits.map(|bits| bits as u32).ok_or_else(|| {
            Error::invalid(format!(
                "argument {} of {} is not a constant",
                index + 1,
                call.name
            ))
        })
    }

    /// The one of `choices` that a constant argument numbers.
    fn choice<T: Copy>(&self, call: &Call, index: usize, choices: &[T]) -> Result<T> {
        let number = self.literal(call, index)?;
        choices
            .get(number as usize)
            .copied()
            .ok_or_else(|| Error::invalid(format!("{} has no mode {number}", call.name)))
    }

    fn result_type(&self, call: &Call) -> Result<TypeId> {
        call.result
            .map(|result| self.module[result].ty)
            .ok_or_else(|| Error::invalid(format!("{} has no result", call.name)))
    }

    /// The kind and width of the first scalar of the result.
    fn result_number(&self, call: &Call) -> Result<(Number, Width)> {
        self.first_number(self.result_type(call)?)
    }

    fn uses_member(&self, call: &Call, member: usize) -> bool {
        call.result
            .is_some_and(|result| self.members_used[result.0 as usize] >> member.min(7) & 1 != 0)
    }
}
