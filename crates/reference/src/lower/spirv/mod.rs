//! Lowers SPIR-V shaders under Vulkan's rules, and kernels under OpenCL's.
//!
//! Each family of instructions has a function from an opcode to its [`Recipe`]. A value is the list
//! of its scalars, in the order of its members.

mod arithmetic;
mod atomics;
mod builtins;
mod collectives;
mod composites;
mod constants;
mod conversions;
mod cooperative;
mod copies;
mod declarations;
mod floats;
mod functions;
mod glsl;
mod images;
mod imports;
mod interface;
mod memory;
mod opencl;
mod printf;
mod rays;
mod sharing;
mod source_line;
mod subgroups;
mod types;
mod uniformity;
mod variables;

use std::rc::Rc;

use pipeline::shader::ShaderStage;
use rustc_hash::FxHashMap;
pub(super) use source_line::source_lines;
use spirv::Kind as Grammar;
use spirv::{Decoration, GlslOp, Instruction, Module, Op, OpenClOp};

use self::declarations::Declarations;
use self::types::{Kind, MatrixLayout, Type};
use super::bindings::Allocator;
use super::{Error, OperationSet, Request, Result};
use crate::arithmetic::Number;
use crate::ir::{CopyStep, Exit, ObjectId, Objects, Program, Register, Scalar, Shape};
use crate::lower::Builder;

#[derive(Clone)]
struct Value {
    ty: Rc<Type>,
    parts: Rc<[Scalar]>,
    /// For a pointer, how the matrices that it leads to are laid out.
    matrix: MatrixLayout,
    /// It is decorated NonUniform.
    marked: bool,
}

impl Value {
    fn new(ty: Rc<Type>, parts: Parts) -> Self {
        Self {
            ty,
            parts: parts.into(),
            matrix: MatrixLayout::default(),
            marked: false,
        }
    }
}

/// An instruction, an extended instruction, or the operation of a specialization constant.
struct Node<'m> {
    opcode: Op,
    result: Option<u32>,
    /// The type of the result, or void.
    ty: Rc<Type>,
    operands: &'m [u32],
}

type Parts = Vec<Scalar>;

/// How to lower one operation.
#[derive(Clone, Copy)]
enum Recipe {
    /// These three apply to each component. A scalar operand serves every component.
    One(fn(&Builder, Scalar) -> Scalar),
    Two(fn(&Builder, Scalar, Scalar) -> Scalar),
    Three(fn(&Builder, Scalar, Scalar, Scalar) -> Scalar),
    Whole(fn(&mut Lowering, &Node) -> Result<Parts>),
}

struct Lowering<'m> {
    b: &'m Builder,
    module: &'m Module,
    request: Request<'m>,
    declared: &'m Declarations<'m>,
    shape: Shape,
    void: Rc<Type>,
    types: FxHashMap<u32, Rc<Type>>,
    values: FxHashMap<u32, Value>,
    /// The objects of function variables, which every call of their function shares.
    locals: FxHashMap<u32, ObjectId>,
    /// The descriptors of each variable that has any, by the handle of the first.
    descriptor_arrays: FxHashMap<Register, Objects>,
    /// The one object of all the group-shared blocks, which alias.
    shared_blocks: Option<ObjectId>,
    /// The number of asynchronous copies so far, once the module has any.
    events: Option<Scalar>,
    allocator: Allocator,
    /// The functions that are being inlined.
    calls: Vec<u32>,
    /// The matrix layout of the pointer that the current instruction gives.
    result_matrix: MatrixLayout,
    /// The numbers of elements of its cooperative matrices, or-ed together.
    matrix_elements: u32,
}

pub(super) fn lower(module: &Module, request: Request) -> Result<Program> {
    let declared = Declarations::read(module, request.shader)?;
    let b = Builder::new(declared.floats(request.options.variation));
    let mut lowering = Lowering {
        b: &b,
        module,
        request,
        declared: &declared,
        shape: Shape::default(),
        void: Rc::new(Type::void()),
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        locals: FxHashMap::default(),
        descriptor_arrays: FxHashMap::default(),
        shared_blocks: None,
        events: None,
        allocator: Allocator::default(),
        calls: Vec::new(),
        result_matrix: MatrixLayout::default(),
        matrix_elements: 0,
    };
    lowering.declare_types()?;
    lowering.shape = lowering.dispatch_shape()?;
    if lowering.matrix_elements != 0 {
        // The size of such a type follows from the shape, whose constants need the other types.
        lowering.fit_subgroups_to_matrices()?;
        lowering.declare_types()?;
    }
    b.continue_after(Exit::Jump);
    lowering.define_addressed_buffers()?;
    lowering.define_program_variables()?;
    if declared.stage == ShaderStage::Fragment {
        lowering.open_fragment_stage()?;
    }
    let arguments = lowering.kernel_arguments()?;
    lowering.inline(declared.entry, arguments)?;
    if declared.stage != ShaderStage::Compute {
        lowering.write_outputs()?;
    }
    lowering.check_narrow_pointers()?;
    let (shape, has_copies) = (lowering.shape, lowering.events.is_some());
    if has_copies {
        b.copy_step(CopyStep::End);
    }
    let mut program = b.finish(shape);
    if has_copies {
        copies::watch_accesses(&mut program);
    }
    Ok(program)
}

fn recipe(op: Op) -> Option<Recipe> {
    let families = [
        arithmetic::recipe,
        memory::recipe,
        composites::recipe,
        conversions::recipe,
        constants::recipe,
        functions::recipe,
        atomics::recipe,
        subgroups::recipe,
        collectives::recipe,
        copies::recipe,
        images::recipe,
        rays::recipe,
        cooperative::recipe,
    ];
    families.into_iter().find_map(|family| family(op))
}

pub(super) fn operations() -> Vec<OperationSet> {
    let set = |name, kind: Grammar, implemented: fn(u32) -> bool| OperationSet {
        name,
        operations: kind
            .entries()
            .iter()
            .map(|entry| (entry.name().to_owned(), implemented(entry.value)))
            .collect(),
    };
    vec![
        set("SPIR-V", Grammar::Op, |op| {
            recipe(Op(op)).is_some()
                || functions::is_structure(Op(op))
                || declarations::is_declaration(Op(op))
        }),
        set("GLSL.std.450", Grammar::GlslOp, |op| {
            glsl::recipe(GlslOp(op)).is_some()
        }),
        set("OpenCL.std", Grammar::OpenClOp, |op| {
            opencl::recipe(OpenClOp(op)).is_some()
        }),
    ]
}

impl Node<'_> {
    fn word(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .ok_or_else(|| Error::invalid("an operand is missing"))
    }

    /// The operands from `index` on.
    fn rest(&self, index: usize) -> &[u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The same instruction without its first operands.
    fn skip(&self, count: usize) -> Node<'_> {
        Node {
            operands: self.rest(count),
            ty: Rc::clone(&self.ty),
            ..*self
        }
    }
}

impl<'m> Lowering<'m> {
    fn node(&self, instruction: Instruction<'m>) -> Result<Node<'m>> {
        let ty = instruction
            .result_type
            .map_or_else(|| Ok(Rc::clone(&self.void)), |id| self.type_by_id(id))?;
        Ok(Node {
            opcode: instruction.opcode,
            result: instruction.result,
            ty,
            operands: instruction.operands,
        })
    }

    /// The result of an instruction that is not part of a function's structure.
    fn lower_node(&mut self, node: &Node) -> Result<Parts> {
        let recipe = recipe(node.opcode).ok_or_else(|| Error::unimplemented(node.opcode))?;
        self.check_uniformity(node)?;
        if let Some(parts) = self.on_encoded_floats(node)? {
            return Ok(parts);
        } else if matches!(node.ty.kind, Kind::Cooperative { .. })
            && let Some(parts) = self.on_cooperative_matrix(node)?
        {
            return Ok(parts);
        }
        self.apply(recipe, node)
    }

    fn apply(&mut self, recipe: Recipe, node: &Node) -> Result<Parts> {
        let b = self.b;
        match recipe {
            Recipe::One(each) => self.each(node, |[x]| each(b, x)),
            Recipe::Two(each) => self.each(node, |[x, y]| each(b, x, y)),
            Recipe::Three(each) => self.each(node, |[x, y, z]| each(b, x, y, z)),
            Recipe::Whole(whole) => whole(self, node),
        }
    }

    /// Applies a function to each component of the first operands.
    fn each<const N: usize, T>(
        &mut self,
        node: &Node,
        apply: impl FnMut([Scalar; N]) -> T,
    ) -> Result<Vec<T>> {
        let operands = (0..N)
            .map(|index| self.parts(node, index))
            .collect::<Result<Vec<_>>>()?;
        self.b.each_component(&operands, apply)
    }

    fn define(&mut self, node: &Node, mut parts: Parts) -> Result<()> {
        let matrix = std::mem::take(&mut self.result_matrix);
        let Some(id) = node.result else {
            return Ok(());
        };
        if parts.len() != node.ty.count()? {
            return Err(Error::invalid(
                "the result does not have the components that its type has",
            ));
        }
        self.b.spend(parts.len())?;
        if let Some((_, width)) = node.ty.component {
            parts
                .iter_mut()
                .for_each(|part| *part = self.b.resize(*part, width));
        }
        let marked = self.is_decorated(node, Decoration::NonUniform);
        self.values.insert(
            id,
            Value {
                ty: Rc::clone(&node.ty),
                parts: parts.into(),
                matrix,
                marked,
            },
        );
        Ok(())
    }

    fn is_decorated(&self, node: &Node, decoration: Decoration) -> bool {
        node.result
            .is_some_and(|id| self.declared.decoration(id, None, decoration).is_some())
    }

    fn type_by_id(&self, id: u32) -> Result<Rc<Type>> {
        self.types
            .get(&id)
            .cloned()
            .ok_or_else(|| Error::invalid(format!("{} is not a type", self.module.describe_id(id))))
    }

    fn value_by_id(&mut self, id: u32) -> Result<Value> {
        if !self.values.contains_key(&id) {
            self.define_on_demand(id)?;
        }
        let value = self.values.get(&id).cloned();
        value.ok_or_else(|| {
            Error::invalid(format!(
                "{} is used where it has no value",
                self.module.describe_id(id)
            ))
        })
    }

    fn value(&mut self, node: &Node, index: usize) -> Result<Value> {
        self.value_by_id(node.word(index)?)
    }

    fn parts(&mut self, node: &Node, index: usize) -> Result<Rc<[Scalar]>> {
        Ok(self.value(node, index)?.parts)
    }

    fn scalar(&mut self, node: &Node, index: usize) -> Result<Scalar> {
        self.array::<1>(node, index).map(|[only]| only)
    }

    fn array<const N: usize>(&mut self, node: &Node, index: usize) -> Result<[Scalar; N]> {
        self.parts(node, index)?[..].try_into().map_err(|_| {
            Error::invalid(format!(
                "operand {} does not have {N} components",
                index + 1
            ))
        })
    }

    fn constant_by_id(&mut self, id: u32) -> Result<u64> {
        let known = self
            .value_by_id(id)?
            .parts
            .first()
            .and_then(|&part| self.b.known(part));
        known.ok_or_else(|| {
            Error::unimplemented(format!(
                "this use of {}, whose value is not constant",
                self.module.describe_id(id)
            ))
        })
    }

    fn constant(&mut self, node: &Node, index: usize) -> Result<u32> {
        Ok(self
            .constant_by_id(node.word(index)?)?
            .try_into()
            .unwrap_or(u32::MAX))
    }

    /// Adds an instruction, with its result if it has one, to the trace.
    fn observe(&self, result: Option<u32>) {
        if self.request.options.trace.is_some() {
            match result.and_then(|id| self.values.get(&id)) {
                // The offset is the part of a pointer that means something to a reader.
                Some(value) if matches!(value.ty.kind, Kind::Pointer { .. }) => self
                    .b
                    .observe(&[value.parts[0].low.word()], Number::Unsigned),
                Some(value) if value.ty.is_opaque() => self.b.observe(&[], Number::Unsigned),
                Some(value) => self.b.observe(&value.parts, value.ty.number()),
                None => self.b.observe(&[], Number::Unsigned),
            }
        }
    }
}
