//! Control flow that a module's one instruction stands for, and the ids of an invocation.

use std::rc::Rc;

use crate::arithmetic::{Number, Width};
use crate::ir::{Action, BlockId, Exit, Fence, Input, Scalar, Shape, Structure};
use crate::lower::{Builder, Error, Result};

impl Builder {
    /// Jumps to a new block, and continues there.
    pub(in crate::lower) fn continue_after(&self, exit: Exit) -> BlockId {
        let next = self.block();
        self.exit(exit, [next]);
        self.enter(next);
        next
    }

    /// Starts an inlined call, and returns the block where the caller goes on. The call is a
    /// construct of its own, so that lanes reconverge after it.
    pub(in crate::lower) fn open_call(&self) -> BlockId {
        let (header, merge) = (self.continue_after(Exit::Jump), self.block());
        self.declare(
            header,
            Structure {
                merge,
                continue_target: None,
            },
        );
        self.continue_after(Exit::Jump);
        merge
    }

    pub(in crate::lower) fn return_to(
        &self,
        continuation: BlockId,
        results: &[Scalar],
        values: &[Scalar],
    ) {
        self.exit(Exit::Jump, [continuation]);
        for (&to, &from) in results.iter().zip(values) {
            self.assign_on_edge(self.current_block(), continuation, to, from);
        }
    }

    /// Applies a function to each component of `N` operands. A scalar serves every component.
    pub(in crate::lower) fn each_component<const N: usize, T>(
        &self,
        operands: &[Rc<[Scalar]>],
        mut apply: impl FnMut([Scalar; N]) -> T,
    ) -> Result<Vec<T>> {
        let count = operands.iter().map(|parts| parts.len()).max().unwrap_or(0);
        if operands
            .iter()
            .any(|parts| parts.len() != count && parts.len() != 1)
        {
            return Err(Error::invalid(
                "the operands have different numbers of components",
            ));
        }
        self.spend(count)?;
        Ok((0..count)
            .map(|n| {
                apply(std::array::from_fn(|operand| {
                    operands[operand][n % operands[operand].len()]
                }))
            })
            .collect())
    }

    pub(in crate::lower) fn barrier(&self, fence: Fence) {
        self.continue_after(Exit::Barrier {
            fence,
            iterations: Vec::new(),
        });
    }

    /// Runs `body` for each index from `start` up to `end`, by `step`.
    pub(in crate::lower) fn repeat<T>(
        &self,
        [start, end, step]: [Scalar; 3],
        body: impl FnOnce(Scalar) -> T,
    ) -> T {
        let index = self.scalar(end.width);
        self.assign(index, start);
        let header = self.continue_after(Exit::Jump);
        let (inside, merge) = (self.block(), self.block());
        self.declare(
            header,
            Structure {
                merge,
                continue_target: Some(inside),
            },
        );
        self.exit(Exit::Branch(self.lt(index, end).low), [inside, merge]);
        self.enter(inside);
        let result = body(index);
        self.assign(index, self.add(index, step));
        self.exit(Exit::Jump, [header]);
        self.enter(merge);
        result
    }

    /// Overwrites a scalar that is used as a variable.
    pub(in crate::lower) fn assign(&self, variable: Scalar, value: Scalar) {
        for (to, from) in variable.registers().zip([value.low, value.high]) {
            self.emit(Action::Move { to, from });
        }
    }

    /// Emits code that runs once, before the entry point.
    pub(in crate::lower) fn in_prologue<T>(&self, emit: impl FnOnce() -> T) -> T {
        let current = self.enter(BlockId::ENTRY);
        let result = emit();
        self.enter(current);
        result
    }

    /// Shows the first of an instruction's results in the trace.
    pub(in crate::lower) fn observe(&self, results: &[Scalar], number: Number) {
        self.emit(Action::Observe(
            results
                .iter()
                .take(16)
                .map(|&result| (result, number))
                .collect(),
        ));
    }

    /// An input along each axis.
    pub(in crate::lower) fn inputs(&self, input: fn(usize) -> Input) -> [Scalar; 3] {
        [0, 1, 2].map(|axis| self.input(input(axis)))
    }

    pub(in crate::lower) fn position(&self) -> Scalar {
        self.input(Input::Position)
    }

    pub(in crate::lower) fn global_id(&self, shape: &Shape, axis: usize) -> Scalar {
        self.global_id_of(shape, axis, self.input(Input::LocalId(axis)))
    }

    /// The global id of the invocation of this group that has the local id `local`.
    pub(in crate::lower) fn global_id_of(
        &self,
        shape: &Shape,
        axis: usize,
        local: Scalar,
    ) -> Scalar {
        let (group, side) = (self.input(Input::GroupId(axis)), shape.group_size[axis]);
        self.add(self.mul(group, self.word(side)), local)
    }

    pub(in crate::lower) fn flatten(
        &self,
        id: [Scalar; 3],
        [width, height, _]: [Scalar; 3],
    ) -> Scalar {
        self.add(
            id[0],
            self.mul(self.add(id[1], self.mul(id[2], height)), width),
        )
    }

    pub(in crate::lower) fn local_index(&self, shape: &Shape) -> Scalar {
        if shape.square_quads {
            self.flatten(
                self.inputs(Input::LocalId),
                shape.group_size.map(|size| self.word(size)),
            )
        } else {
            self.position()
        }
    }

    /// The invocation's index in its subgroup.
    pub(in crate::lower) fn lane(&self, shape: &Shape) -> Scalar {
        self.note_subgroup_shape();
        self.and(
            self.position(),
            self.constant(Width::WORD, u64::from(shape.subgroup_size) - 1),
        )
    }
}
