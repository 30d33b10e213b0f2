//! The line of each instruction.

use super::Syntax;
use super::operands::{
    access, candidates, fence, handle, object, origin, register, registers, scalar,
};
use crate::arithmetic::{Number, Operation};
use crate::ir::{
    Action, Atomic, Coherence, CopyStep, Locate, Outside, QuadLine, Register, Sample, SampleForm,
    SampleOutput, Scalar, Scan, Strided, Texel, Update,
};

pub(super) fn action(s: &mut impl Syntax, action: &mut Action) {
    match action {
        Action::Compute {
            operation,
            to,
            operands,
        } => compute(s, operation, to, operands),
        Action::Move { to, from } => {
            register(s, "", to);
            register(s, " = ", from);
        }
        Action::Select {
            to,
            condition,
            choices,
        } => {
            register(s, "", to);
            register(s, " = select ", condition);
            registers(s, ", ", choices);
        }
        Action::Taint {
            to,
            from,
            condition,
            bits,
            origin: why,
        } => {
            register(s, "", to);
            register(s, " = taint ", from);
            register(s, " if ", condition);
            s.keyed("bits", bits, u32::MAX);
            origin(s, why);
        }
        Action::Forbid {
            condition,
            violation,
        } => {
            register(s, "forbid ", condition);
            s.numbered(" ", &mut violation.kind);
            for phrase in [&mut violation.message, &mut violation.rule] {
                s.mark(" ");
                s.phrase(phrase);
            }
        }
        Action::Require { value, purpose } => {
            register(s, "require ", value);
            s.mark(" for ");
            s.phrase(purpose);
        }
        Action::Freeze { to, from } => {
            register(s, "", to);
            register(s, " = freeze ", from);
        }
        Action::Load { to, access: place } => {
            register(s, "", to);
            access(s, " = load ", place);
        }
        Action::Store {
            from,
            access: place,
        } => {
            register(s, "store ", from);
            access(s, " to ", place);
        }
        Action::Atomic(it) => atomic(s, it),
        Action::Reset(id) => object(s, "reset ", id),
        Action::Describe {
            to,
            object,
            property,
        } => {
            register(s, "", to);
            register(s, " = describe ", object);
            s.numbered(" ", property);
        }
        Action::Fence(it) => fence(s, "fence ", it),
        Action::SubgroupBarrier(it) => fence(s, "subgroup_barrier ", it),
        Action::Shuffle {
            to,
            from,
            lane,
            bits,
            origin: why,
        } => {
            register(s, "", to);
            register(s, " = shuffle ", from);
            register(s, " from ", lane);
            s.keyed("bits", bits, u32::MAX);
            origin(s, why);
        }
        Action::QuadDifference(it) => {
            register(s, "", &mut it.to);
            register(s, " = quad_difference ", &mut it.from);
            s.numbered(" along ", &mut it.axis);
            s.keyed("line", &mut it.line, QuadLine::Own);
            origin(s, &mut it.origin);
        }
        Action::Match { to, value, wanted } => {
            registers(s, "", to);
            register(s, " = match ", value);
            register(s, ", ", wanted);
        }
        Action::Scan(it) => scan(s, it),
        Action::Locate(it) => locate(s, it),
        Action::ReadTexel(it) => {
            registers(s, "", &mut it.channels);
            texel(s, " = read_texel ", it);
        }
        Action::WriteTexel(it) => {
            registers(s, "write_texel ", &mut it.channels);
            texel(s, " to ", it);
        }
        Action::Sample(it) => sample(s, it),
        Action::Copy(step) => copy_step(s, step),
        Action::Output { port, from } => {
            register(s, "output ", from);
            s.numbered(" to ", port);
        }
        Action::Demote => s.mark("demote"),
        Action::Ask { to, question } => {
            register(s, "", to);
            s.numbered(" = ask ", question);
        }
        Action::Step => s.mark("step"),
        Action::Observe(values) => {
            s.mark("observe");
            numbers(s, values);
        }
        Action::Print { values, ends_line } => {
            s.mark("print");
            s.flag("line", ends_line);
            numbers(s, values);
        }
        Action::Proceed(it) => {
            registers(s, "", &mut it.after);
            registers(s, " = proceed ", &mut it.before);
            s.flag("far_first", &mut it.choices.far_first);
            s.flag("other_edges", &mut it.choices.other_edges);
        }
        Action::MatrixProduct(it) => {
            s.numbered("multiply ", &mut it.sizes);
            s.numbered(" ", &mut it.sum);
            s.numbered(" ", &mut it.spread);
            let lists = it.operands.iter_mut().chain([&mut it.to]);
            for (opening, all) in [" of ", " by ", " plus ", " into "].into_iter().zip(lists) {
                s.list(opening, all, |s, it| register(s, "", it));
            }
        }
        Action::Mark(range) => {
            s.numbered("mark ", &mut range.start);
            s.numbered(" to ", &mut range.end);
        }
    }
}

fn numbers(s: &mut impl Syntax, values: &mut Vec<(Scalar, Number)>) {
    s.list(" ", values, |s, (value, number)| {
        scalar(s, "", value);
        s.numbered(" as ", number);
    });
}

/// Operands that the operation does not take are zero, and are left out.
fn compute(s: &mut impl Syntax, operation: &mut Operation, to: &mut Scalar, all: &mut [Scalar; 3]) {
    scalar(s, "", to);
    s.numbered(" = ", operation);
    scalar(s, " ", &mut all[0]);
    let mut absent = Scalar::ZERO;
    if let Operation::Integer(_) = operation {
        absent.width = all[0].width;
    }
    let has_third = all[2] != absent;
    let shown = [all[1] != absent || has_third, has_third];
    for (operand, is_shown) in all[1..].iter_mut().zip(shown) {
        if s.maybe(", ", is_shown) {
            scalar(s, "", operand);
        } else {
            *operand = absent;
        }
    }
}

fn atomic(s: &mut impl Syntax, atomic: &mut Atomic) {
    scalar(s, "", &mut atomic.to);
    match &mut atomic.update {
        Update::Load => s.mark(" = atomic load"),
        Update::Store => s.mark(" = atomic store"),
        Update::Exchange => s.mark(" = atomic exchange"),
        Update::CompareExchange(expected) => scalar(s, " = atomic compare ", expected),
        Update::Combine(operation) => s.numbered(" = atomic ", operation),
    }
    scalar(s, " ", &mut atomic.operand);
    access(s, " at ", &mut atomic.access);
    fence(s, " order ", &mut atomic.fence);
    fence(s, " else ", &mut atomic.failure);
    origin(s, &mut atomic.outside);
}

fn scan(s: &mut impl Syntax, scan: &mut Scan) {
    scalar(s, "", &mut scan.to);
    s.numbered(" = scan ", &mut scan.span);
    s.numbered(" ", &mut scan.operation);
    scalar(s, " ", &mut scan.value);
    s.keyed("identity", &mut scan.identity, 0);
    s.numbered(" cluster=", &mut scan.cluster);
    s.optional(" partition ", &mut scan.partition, |s, masks| {
        registers(s, "", masks)
    });
}

/// An operand that is left out where it is zero.
fn unless_zero(s: &mut impl Syntax, opening: &str, operand: &mut Register) {
    if s.maybe(opening, *operand != Register::ZERO) {
        register(s, "", operand);
    }
}

fn locate(s: &mut impl Syntax, locate: &mut Locate) {
    register(s, "", &mut locate.to);
    handle(s, " = locate ", &mut locate.image);
    registers(s, " at ", &mut locate.texel);
    unless_zero(s, " layer ", &mut locate.layer);
    unless_zero(s, " level ", &mut locate.level);
    unless_zero(s, " sample ", &mut locate.sample);
    s.keyed("outside", &mut locate.outside, Outside::Finding);
}

fn texel(s: &mut impl Syntax, opening: &str, texel: &mut Texel) {
    register(s, opening, &mut texel.image);
    register(s, "[", &mut texel.offset);
    s.mark("]");
    candidates(s, &mut texel.candidates);
    s.numbered(" as ", &mut texel.taken_for);
    s.keyed("end", &mut texel.end, None);
    s.keyed("coherence", &mut texel.coherence, Coherence::FULL);
}

fn sample(s: &mut impl Syntax, sample: &mut Sample) {
    registers(s, "", &mut sample.to);
    s.numbered(" = sample ", &mut sample.dimension);
    handle(s, " ", &mut sample.image);
    handle(s, " with ", &mut sample.sampler);
    registers(s, " at ", &mut sample.coordinates);
    unless_zero(s, " layer ", &mut sample.layer);
    if s.maybe(" offset ", sample.offset != [Register::ZERO; 3]) {
        registers(s, "", &mut sample.offset);
    }
    unless_zero(s, " lod ", &mut sample.lod);
    s.optional(" gradients ", &mut sample.gradients, |s, both| {
        registers(s, "", both.as_flattened_mut())
    });
    for (opening, operand) in [
        (" min_lod ", &mut sample.min_lod),
        (" reference ", &mut sample.reference),
    ] {
        s.optional(opening, operand, |s, it| register(s, "", it));
    }
    s.numbered(" as ", &mut sample.taken_for);
    s.keyed("output", &mut sample.output, SampleOutput::Filtered);
    s.numbered(" api=", &mut sample.api);
    s.keyed("form", &mut sample.form, SampleForm::default());
    s.keyed("end", &mut sample.end, None);
    origin(s, &mut sample.outside);
}

fn copy_step(s: &mut impl Syntax, step: &mut CopyStep) {
    match step {
        CopyStep::Start {
            event,
            count,
            size,
            target,
            source,
        } => {
            register(s, "copy start ", event);
            register(s, " count ", count);
            s.keyed("size", size, 4);
            strided(s, " to ", target);
            strided(s, " from ", source);
        }
        CopyStep::Name(event) => register(s, "copy name ", event),
        CopyStep::Release(event) => register(s, "copy release ", event),
        CopyStep::Access {
            object,
            offset,
            displacement,
            size,
            writes,
        } => {
            register(s, "copy access ", object);
            register(s, "[", offset);
            s.numbered(" + ", displacement);
            s.mark("]");
            s.keyed("size", size, 4);
            s.flag("writes", writes);
        }
        CopyStep::End => s.mark("copy end"),
    }
}

fn strided(s: &mut impl Syntax, opening: &str, end: &mut Strided) {
    register(s, opening, &mut end.object);
    register(s, "[", &mut end.offset);
    register(s, "] by ", &mut end.stride);
}
