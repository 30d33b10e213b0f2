//! Builds a program, and folds what is constant as it goes.
//!
//! Methods take `&self`, so that a formula can be written as one expression.

use std::cell::{Cell, RefCell};

use pipeline::job::ResourceId;
use rustc_hash::FxHashSet;

use super::{Error, Floats, Result};
use crate::arithmetic::{IntegerOp, Operation, Partial, Width};
use crate::ir::*;
use crate::limits::{self, Exceeded};

pub(crate) struct Builder {
    program: RefCell<Program>,
    block: Cell<BlockId>,
    site: Cell<Site>,
    size: Cell<usize>,
    pub floats: Floats,
    /// The values that are inputs of a Direct3D pixel shader, as they came.
    unmodified_inputs: RefCell<FxHashSet<Register>>,
}

impl Builder {
    pub(crate) fn new(floats: Floats) -> Self {
        let mut program = Program::new();
        program.notes.handles = vec![program.register(), program.register()];
        program.block();
        Self {
            program: RefCell::new(program),
            block: Cell::new(BlockId::ENTRY),
            site: Cell::default(),
            size: Cell::new(0),
            floats,
            unmodified_inputs: RefCell::default(),
        }
    }

    pub(crate) fn finish(self, shape: Shape) -> Program {
        let mut program = self.program.into_inner();
        program.shape = shape;
        program.felt = self.floats.into_felt();
        program
    }

    /// Says which instruction of the module comes next, and refuses a program that is too large.
    pub(crate) fn begin(&self, site: Site) -> Result<()> {
        self.site.set(site);
        self.spend(1)
    }

    /// Counts work against the limit on a program's size.
    pub(crate) fn spend(&self, work: usize) -> Result<()> {
        self.size.set(self.size.get() + work);
        if self.size.get() > limits::INSTRUCTIONS {
            return Err(Exceeded::INSTRUCTIONS.into());
        }
        Ok(())
    }

    /// Notes that the module asks for the size of its subgroups, or for a place in one.
    pub(crate) fn note_subgroup_shape(&self) {
        self.program.borrow_mut().reads_subgroup_shape = true;
    }

    /// Notes that the program is right only while a resource has the bytes that it has now.
    pub(crate) fn note_folded(&self, resource: Option<ResourceId>) {
        self.program.borrow_mut().folded.extend(resource);
    }

    pub(crate) fn note_push_constants(&self, object: ObjectId) {
        self.program.borrow_mut().push_constants.push(object);
    }

    pub(crate) fn with_interface<T>(&self, read: impl FnOnce(&mut Interface) -> T) -> T {
        read(&mut self.program.borrow_mut().interface)
    }

    /// It must have been computed in the prologue.
    pub(crate) fn note_unmodified_input(&self, value: Scalar) {
        self.unmodified_inputs.borrow_mut().insert(value.low);
    }

    /// Whether a derivative of it is defined wherever it is taken (Direct3D 11.3, 16.8.2).
    pub(crate) fn is_unmodified_input(&self, value: Scalar) -> bool {
        let is_constant =
            self.floats.api == pipeline::device::Api::DirectX && self.known(value).is_some();
        is_constant || self.unmodified_inputs.borrow().contains(&value.low)
    }

    pub(crate) fn input(&self, input: Input) -> Scalar {
        self.program.borrow_mut().input(input).word()
    }

    pub(crate) fn site(&self) -> Site {
        self.site.get()
    }

    pub(crate) fn emit(&self, action: Action) {
        let instruction = Instruction {
            site: self.site.get(),
            action,
        };
        self.size.set(self.size.get() + 1);
        self.program.borrow_mut().blocks[self.block.get().index()]
            .instructions
            .push(instruction);
    }

    pub(crate) fn register(&self) -> Register {
        self.program.borrow_mut().register()
    }

    /// Registers for a new value.
    pub(crate) fn scalar(&self, width: Width) -> Scalar {
        self.by_halves(width, |_| self.register())
    }

    /// Makes a scalar from one register for each of its words.
    pub(crate) fn by_halves(&self, width: Width, mut half: impl FnMut(u32) -> Register) -> Scalar {
        let low = half(0);
        let high = if width > Width::WORD {
            half(32)
        } else {
            Register::ZERO
        };
        Scalar { low, high, width }
    }

    // Blocks.

    pub(crate) fn block(&self) -> BlockId {
        self.size.set(self.size.get() + 1);
        self.program.borrow_mut().block()
    }

    pub(crate) fn current_block(&self) -> BlockId {
        self.block.get()
    }

    /// Returns the block that was current.
    pub(crate) fn enter(&self, block: BlockId) -> BlockId {
        self.block.replace(block)
    }

    pub(crate) fn exit(&self, exit: Exit, targets: impl IntoIterator<Item = BlockId>) {
        let block = &mut self.program.borrow_mut().blocks[self.block.get().index()];
        block.exit = exit;
        block.exit_site = self.site.get();
        block.edges = targets.into_iter().map(Edge::to).collect();
    }

    pub(crate) fn declare(&self, header: BlockId, structure: Structure) {
        self.program
            .borrow_mut()
            .notes
            .structure
            .insert(header, structure);
    }

    /// Sets `to` on every edge from one block to another.
    pub(crate) fn assign_on_edge(
        &self,
        source: BlockId,
        target: BlockId,
        to: Scalar,
        from: Scalar,
    ) {
        for edge in &mut self.program.borrow_mut().blocks[source.index()].edges {
            self.size.set(self.size.get() + 1);
            if edge.target == target {
                edge.moves.extend(to.registers().zip([from.low, from.high]));
            }
        }
    }

    // Constants.

    pub(crate) fn constant(&self, width: Width, bits: u64) -> Scalar {
        self.partial(width, Partial::defined(bits), Origin::NONE)
    }

    pub(crate) fn undefined(&self, width: Width, reason: &'static str) -> Scalar {
        self.partial(
            width,
            Partial {
                bits: 0,
                undefined: u64::MAX,
            },
            self.origin(reason),
        )
    }

    fn partial(&self, width: Width, value: Partial, origin: Origin) -> Scalar {
        self.by_halves(width, |shift| {
            let [bits, undefined] =
                [value.bits, value.undefined].map(|bits| (width.wrap(bits) >> shift) as u32);
            self.program.borrow_mut().constant(Constant {
                bits,
                undefined,
                origin,
            })
        })
    }

    pub(crate) fn origin(&self, reason: &'static str) -> Origin {
        let program = &mut *self.program.borrow_mut();
        let index = program
            .reasons
            .iter()
            .position(|&known| known == reason)
            .unwrap_or_else(|| {
                program.reasons.push(reason);
                program.reasons.len() - 1
            });
        Origin::new(self.site.get(), Cause::Reason(index as u16))
    }

    /// The value of a scalar that is constant and defined.
    pub(crate) fn known(&self, scalar: Scalar) -> Option<u64> {
        scalar.value(|register| self.program.borrow().known(register))
    }

    /// The value of a register that is the same throughout the dispatch, such as a handle.
    pub(crate) fn initial_value(&self, register: Register) -> Option<Constant> {
        let handle = self.sole_object(register).map(|object| Constant {
            bits: object.handle(),
            ..Constant::default()
        });
        handle.or(self.program.borrow().constants[register.index()])
    }

    // Objects.

    pub(crate) fn add_objects(&self, objects: impl IntoIterator<Item = Object>) -> Result<Objects> {
        let program = &mut *self.program.borrow_mut();
        let first = ObjectId(program.objects.len() as u16);
        for object in objects {
            if program.objects.len() == limits::OBJECTS {
                return Err(Error::limit(
                    "the number of variables and descriptors",
                    limits::OBJECTS,
                ));
            }
            let (id, handle) = (ObjectId(program.objects.len() as u16), program.register());
            program.notes.provenance.insert(handle, Objects::one(id));
            program.objects.push(object);
            program.notes.handles.push(handle);
        }
        Ok(Objects {
            first,
            count: program.objects.len() as u16 - first.0,
        })
    }

    pub(crate) fn with_object<T>(&self, id: ObjectId, read: impl FnOnce(&mut Object) -> T) -> T {
        read(&mut self.program.borrow_mut().objects[id.index()])
    }

    pub(crate) fn object_sizes(&self) -> Vec<u32> {
        self.program
            .borrow()
            .objects
            .iter()
            .map(|object| object.size)
            .collect()
    }

    pub(crate) fn handle(&self, object: ObjectId) -> Register {
        self.program.borrow().notes.handles[object.index()]
    }

    /// The object whose handle this register always holds.
    pub(crate) fn sole_object(&self, handle: Register) -> Option<ObjectId> {
        self.candidates(handle)
            .map(|objects| objects.first)
            .filter(|&first| self.handle(first) == handle)
    }

    pub(crate) fn candidates(&self, handle: Register) -> Option<Objects> {
        self.program.borrow().notes.provenance.get(&handle).copied()
    }

    /// Notes that a computed handle refers to one of `objects`, or to none.
    pub(crate) fn derive(&self, handle: Register, objects: Objects) {
        if self.initial_value(handle).is_none() {
            self.program
                .borrow_mut()
                .notes
                .provenance
                .entry(handle)
                .or_insert(objects);
        }
    }

    /// Notes that a computed handle refers to the object that `source` does, or to none.
    pub(crate) fn derive_from(&self, handle: Register, source: Register) {
        match self.candidates(source) {
            Some(objects) => self.derive(handle, objects),
            None if handle == source => {}
            None => drop(
                self.program
                    .borrow_mut()
                    .notes
                    .advanced_from
                    .insert(handle, source),
            ),
        }
    }

    // Arithmetic.

    /// A product, a sum or a difference that may be fused with another. It is never folded.
    pub(crate) fn contractible(&self, operation: Operation, a: Scalar, b: Scalar) -> Scalar {
        let to = self.scalar(a.width);
        self.program.borrow_mut().notes.contractible.insert(to.low);
        self.emit(Action::Compute {
            operation,
            to,
            operands: [a, b, Scalar::ZERO],
        });
        to
    }

    /// Applies an operation exactly as the machine has it, whatever the float modes.
    pub(crate) fn compute(&self, operation: impl Into<Operation>, given: &[Scalar]) -> Scalar {
        let operation = operation.into();
        let operands: [Scalar; 3] =
            std::array::from_fn(|n| given.get(n).copied().unwrap_or(Scalar::ZERO));
        let width = operands[0].width;
        // An operand of another width comes only from an invalid module, or is an integer count.
        let operands = match operation {
            Operation::Integer(_) => operands.map(|operand| self.resize(operand, width)),
            _ => operands,
        };
        let result_width = operation.result_width(width);
        let known = operands.map(|operand| self.known(operand));
        if let [Some(a), Some(b), Some(c)] = known {
            return self.constant(result_width, operation.evaluate(width, [a, b, c]));
        }
        if let Operation::Integer(op) = operation
            && let Some(same) = op.identity(width, known[0], known[1])
        {
            return operands[same];
        }
        let to = self.scalar(result_width);
        self.emit(Action::Compute {
            operation,
            to,
            operands,
        });
        to
    }

    /// Extends with zeros, or truncates.
    pub(crate) fn resize(&self, value: Scalar, width: Width) -> Scalar {
        if width >= value.width {
            return Scalar { width, ..value };
        }
        let mut low = value.low.word();
        if width < Width::WORD {
            low = self.compute(
                IntegerOp::And,
                &[low, self.constant(Width::WORD, width.ones())],
            );
        }
        Scalar::narrow(low.low, width)
    }

    pub(crate) fn select(&self, condition: Scalar, if_set: Scalar, if_clear: Scalar) -> Scalar {
        let if_clear = self.resize(if_clear, if_set.width);
        if let Some(known) = self.known(condition) {
            return if known != 0 { if_set } else { if_clear };
        }
        self.by_halves(if_set.width, |shift| {
            let choices =
                [if_set, if_clear].map(|choice| if shift == 0 { choice.low } else { choice.high });
            if choices[0] == choices[1] {
                return choices[0];
            }
            let to = self.register();
            self.emit(Action::Select {
                to,
                condition: condition.low,
                choices,
            });
            to
        })
    }

    /// `value`, but undefined for `reason` where `condition` holds.
    pub(crate) fn undefined_if(
        &self,
        condition: Scalar,
        value: Scalar,
        reason: &'static str,
    ) -> Scalar {
        if self.known(condition) == Some(0) {
            return value;
        }
        let origin = self.origin(reason);
        self.by_halves(value.width, |shift| {
            let (to, from) = (
                self.register(),
                if shift == 0 { value.low } else { value.high },
            );
            let bits = (value.width.ones() >> shift) as u32;
            self.emit(Action::Taint {
                to,
                from,
                condition: condition.low,
                bits,
                origin,
            });
            to
        })
    }

    /// Makes it a finding for a word to be undefined.
    pub(crate) fn require(&self, value: Scalar, purpose: &'static str) {
        let value = value.low;
        self.emit(Action::Require { value, purpose });
    }

    /// Makes it undefined behaviour for `condition` to hold.
    pub(crate) fn forbid(&self, condition: Scalar, violation: &'static Violation) {
        if self.known(condition) != Some(0) {
            self.require(condition, "whether this operation is allowed");
            self.emit(Action::Forbid {
                condition: condition.low,
                violation: *violation,
            });
        }
    }

    /// Like [`Self::forbid`], but an undefined condition is no finding. Optimised code computes
    /// with undefined operands whose results it never uses.
    pub(crate) fn forbid_if_defined(&self, condition: Scalar, violation: &'static Violation) {
        if self.known(condition) != Some(0) {
            self.emit(Action::Forbid {
                condition: condition.low,
                violation: *violation,
            });
        }
    }
}
