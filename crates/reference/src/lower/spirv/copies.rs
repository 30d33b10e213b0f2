//! OpenCL's asynchronous copies.
//!
//! The invocations share the elements out, and copy them at once. The machine then keeps the copy
//! "in flight" until the group waits for it, and checks every other access against it.

use pipeline::finding::FindingKind;
use spirv::{Op, StorageClass};

use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{
    Access, Action, CopyStep, Fence, Instruction, Program, Scalar, Scope, Storage, Strided, Update,
    Violation,
};
use crate::lower::recipe::Place;
use crate::lower::{Builder, Error, Result};

static DIFFERENT_ARGUMENTS: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the invocations of a group give different arguments to a copy or a wait",
    rule: "all work-items of a group must reach an asynchronous copy, and a wait for one, with the same argument values",
};

static NO_STRIDE: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the stride of an asynchronous copy is zero",
    rule: "the behaviour of async_work_group_strided_copy is undefined if its stride is 0",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::GroupAsyncCopy => |l, node| l.async_copy(node),
        Op::GroupWaitEvents => |l, node| l.wait_for_copies(node),
        _ => return None,
    }))
}

impl Builder {
    pub(super) fn copy_step(&self, step: CopyStep) {
        self.emit(Action::Copy(Box::new(step)));
    }
}

impl Lowering<'_> {
    /// Waits for the whole group, and checks that its invocations agree on some arguments.
    fn meet(&mut self, node: &Node, arguments: &[Scalar]) -> Result<()> {
        if self.scope(node, 0)? != Scope::Group {
            return Err(Error::invalid("a copy or a wait must have workgroup scope"));
        }
        self.b.barrier(Fence::default());
        self.require_same_in_group(arguments, &DIFFERENT_ARGUMENTS)
    }

    fn async_copy(&mut self, node: &Node) -> Result<Parts> {
        let (b, target, source) = (self.b, self.value(node, 1)?, self.value(node, 2)?);
        let element = self.pointee(&target.ty)?;
        let (count, stride) = (self.scalar(node, 3)?, self.scalar(node, 4)?);
        let (given, pointers) = (
            self.scalar(node, 5)?,
            [self.scalar(node, 1)?, self.scalar(node, 2)?],
        );
        self.meet(node, &[pointers[0], pointers[1], count, stride, given])?;
        b.forbid(b.is_zero(stride), &NO_STRIDE);
        b.copy_step(CopyStep::Name(given.low));
        let [count, stride] = [count, stride].map(|x| b.resize(x, Width::LONG));
        let strides = [target.storage()?, source.storage()?].map(|storage| match storage {
            StorageClass::Workgroup => b.like(stride, 1),
            _ => stride,
        });
        let place = |end: usize, index| {
            let pointer = b.advance(pointers[end], b.mul(index, strides[end]), element.size);
            Place::aligned(pointer, element.alignment.min(4))
        };
        // A copy is not ordered after what an invocation did before it. Elements go to invocations
        // that seldom have used them, and two read each one, so that the race detector sees this.
        let invocations = self.invocations();
        let share = |shift: Scalar, copy: &dyn Fn(Scalar)| {
            let turned = b.add(b.position(), shift);
            let first = b.compute(IntegerOp::Remainder, &[turned, invocations]);
            b.repeat([b.resize(first, Width::LONG), count, invocations], copy);
        };
        share(Scalar::ZERO, &|index| {
            b.load(place(1, index), 0, Width::BYTE);
        });
        share(b.shr(invocations, b.word(1)), &|index| {
            b.copy_bytes(
                place(0, index),
                place(1, index),
                b.word(element.size as u32),
            );
        });
        let event = b.select(b.is_set(given), given, self.new_event());
        let word = |x| {
            b.convert(x, Number::Unsigned, Number::Unsigned, Width::WORD)
                .low
        };
        let [target, source] = [0, 1].map(|end| Strided {
            object: pointers[end].high,
            offset: pointers[end].low,
            stride: word(strides[end]),
        });
        b.barrier(Fence::default());
        b.copy_step(CopyStep::Start {
            event: event.low,
            count: word(count),
            size: element.size as u32,
            target,
            source,
        });
        b.barrier(Fence::default());
        Ok(vec![event])
    }

    /// Every invocation counts the group's copies for itself.
    fn new_event(&mut self) -> Scalar {
        let b = self.b;
        let counter = *self.events.get_or_insert_with(|| {
            let counter = b.scalar(Width::WORD);
            b.in_prologue(|| b.assign(counter, b.word(0)));
            counter
        });
        let event = b.add(counter, b.word(1));
        b.assign(counter, event);
        event
    }

    fn wait_for_copies(&mut self, node: &Node) -> Result<Parts> {
        let (b, count, list) = (self.b, self.scalar(node, 1)?, self.scalar(node, 2)?);
        self.meet(node, &[count])?;
        let all = [b.like(count, 0), count, b.like(count, 1)];
        let size = if self.declared.narrow_pointers { 4 } else { 8 };
        let event = |index| {
            b.load(
                Place::aligned(b.advance(list, index, size), 4),
                0,
                Width::WORD,
            )
        };
        b.repeat(all, |index| {
            let event = event(index);
            b.emit(Action::Require {
                value: event.low,
                purpose: "the event that is waited for",
            });
            b.copy_step(CopyStep::Name(event.low));
            self.require_same_in_group(&[event], &DIFFERENT_ARGUMENTS)
        })?;
        // A list may have an event twice.
        b.repeat(all, |index| {
            b.copy_step(CopyStep::Release(event(index).low))
        });
        b.barrier(Fence::full(Scope::Group, [true, true, false]));
        Ok(Vec::new())
    }
}

/// Checks each access that may touch shared memory or a buffer against the copies in flight.
pub(super) fn watch_accesses(program: &mut Program) {
    let objects = &program.objects;
    let check = |access: &Access, writes| {
        let is_unshared = |index: usize| {
            objects[index].internal || matches!(objects[index].storage, Storage::Private(_))
        };
        let cannot_race = (access.candidates).is_some_and(|all| all.indices().all(is_unshared));
        (!cannot_race).then_some(CopyStep::Access {
            object: access.object.register,
            offset: access.offset,
            displacement: access.displacement,
            size: access.size,
            writes,
        })
    };
    for block in &mut program.blocks {
        for instruction in std::mem::take(&mut block.instructions) {
            let step = match &instruction.action {
                Action::Load { access, .. } => check(access, false),
                Action::Store { access, .. } => check(access, true),
                Action::Atomic(atomic) => {
                    check(&atomic.access, !matches!(atomic.update, Update::Load))
                }
                _ => None,
            };
            block.instructions.extend(step.map(|step| Instruction {
                site: instruction.site,
                action: Action::Copy(Box::new(step)),
            }));
            block.instructions.push(instruction);
        }
    }
}
