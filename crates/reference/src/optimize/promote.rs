//! Moves private variables out of memory where that changes nothing.
//!
//! A variable that is only ever accessed at fixed offsets becomes registers. One that is never
//! written is shared by the whole dispatch.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{
    Access, Action, Cause, Constant, Instruction, Object, ObjectId, Origin, Program, Register,
    Role, Storage,
};
use crate::limits::{self, Exceeded};

#[derive(Default)]
struct Variable {
    /// The size accessed at each fixed offset, and the register that will hold it.
    slots: BTreeMap<u32, (u32, Register)>,
    /// Some access is not to a whole slot, or two slots overlap.
    indexed: bool,
    written: bool,
}

/// Objects, by the registers that hold their handles.
pub(super) type Owners = FxHashMap<Register, ObjectId>;

/// Returns whether any variable became registers.
pub(super) fn promote_variables(program: &mut Program) -> Result<bool, Exceeded> {
    let owners = enclosed_variables(program);
    let mut variables = survey(program, &owners);
    for (&id, variable) in &mut variables {
        if !variable.indexed {
            variable
                .slots
                .values_mut()
                .for_each(|slot| slot.1 = program.register());
        } else if !variable.written {
            let storage = &mut program.objects[id.index()].storage;
            if let Storage::Private(initial) = std::mem::take(storage) {
                *storage = Storage::Global(initial);
            }
        }
    }
    variables.retain(|_, variable| !variable.indexed);
    let mut size = 0;
    for index in 0..program.blocks.len() {
        let mut rewritten = Vec::new();
        for instruction in std::mem::take(&mut program.blocks[index].instructions) {
            rewrite(program, &owners, &variables, instruction, &mut rewritten);
            if size + rewritten.len() > 2 * limits::INSTRUCTIONS {
                return Err(Exceeded::INSTRUCTIONS);
            }
        }
        size += rewritten.len();
        program.blocks[index].instructions = rewritten;
    }
    for id in variables.keys() {
        program.objects[id.index()].storage = Storage::None;
    }
    Ok(!variables.is_empty())
}

pub(super) fn objects_where(program: &Program, is_wanted: impl Fn(&Object) -> bool) -> Owners {
    let objects = (0..).map(ObjectId).zip(&program.objects);
    let wanted = objects.filter(|(_, object)| is_wanted(object));
    wanted
        .map(|(id, _)| (program.notes.handles[id.index()], id))
        .collect()
}

pub(super) fn private_variables(program: &Program) -> Owners {
    objects_where(program, |it| matches!(it.storage, Storage::Private(_)))
}

/// The private variables whose address is never used as a value.
pub(super) fn enclosed_variables(program: &mut Program) -> Owners {
    let mut owners = private_variables(program);
    let mut escape = |register: &mut Register, _| _ = owners.remove(register);
    for block in &mut program.blocks {
        for Instruction { action, .. } in &mut block.instructions {
            match action {
                Action::Load { access, .. } => escape(&mut access.offset, Role::Read),
                Action::Store { from, access } => {
                    escape(from, Role::Read);
                    escape(&mut access.offset, Role::Read);
                }
                _ => action.visit_registers(&mut escape),
            }
        }
        block.visit_exit_registers(&mut escape);
    }
    owners
}

fn survey(program: &Program, owners: &Owners) -> BTreeMap<ObjectId, Variable> {
    let mut variables = BTreeMap::from_iter(owners.values().map(|&id| (id, Variable::default())));
    for action in program.actions() {
        if let Some(access) = action.access()
            && let Some(&id) = owners.get(&access.object.register)
        {
            let variable = variables.entry(id).or_default();
            let offset = offset_within(program, id, access).filter(|it| it % 4 + access.size <= 4);
            let new = (access.size, Register::ZERO);
            let slot = offset.map(|offset| variable.slots.entry(offset).or_insert(new));
            variable.indexed |= slot.is_none_or(|slot| slot.0 != access.size);
            variable.written |= matches!(action, Action::Store { .. });
        }
    }
    for variable in variables.values_mut() {
        let mut pairs = variable.slots.iter().zip(variable.slots.keys().skip(1));
        variable.indexed |= pairs.any(|((offset, (size, _)), &next)| offset + size > next);
    }
    variables
}

/// The offset of an access, if that is constant and aligned.
pub(super) fn fixed_offset(program: &Program, access: &Access) -> Option<u32> {
    let offset = program.known(access.offset)?;
    let is_aligned = offset.is_multiple_of(access.alignment);
    (offset.checked_add(access.displacement)).filter(|_| is_aligned)
}

/// The same, if the access is within the object too.
pub(super) fn offset_within(program: &Program, id: ObjectId, access: &Access) -> Option<u32> {
    let room = program.objects[id.index()].size.checked_sub(access.size)?;
    fixed_offset(program, access).filter(|&offset| offset <= room)
}

fn rewrite(
    program: &mut Program,
    owners: &Owners,
    promoted: &BTreeMap<ObjectId, Variable>,
    Instruction { site, action }: Instruction,
    out: &mut Vec<Instruction>,
) {
    let slot = |access: &Access| {
        let variable = promoted.get(owners.get(&access.object.register)?)?;
        Some(variable.slots.get(&fixed_offset(program, access)?)?.1)
    };
    let action = match action {
        Action::Load { to, access } => {
            slot(&access).map_or(action, |from| Action::Move { to, from })
        }
        Action::Store { from, access } => {
            slot(&access).map_or(action, |to| Action::Move { to, from })
        }
        Action::Reset(id) => {
            let Storage::Private(initial) = &program.objects[id.index()].storage else {
                return;
            };
            let Some(variable) = promoted.get(&id) else {
                return out.push(Instruction { site, action });
            };
            let declared_at = program.objects[id.index()].declared_at;
            let origin = Origin::new(declared_at.unwrap_or(site), Cause::Unwritten(id));
            let values: Vec<_> = variable
                .slots
                .iter()
                .map(|(&offset, &(size, to))| {
                    let (bits, undefined) = initial.part(offset, size);
                    let constant = Constant {
                        bits,
                        undefined,
                        origin,
                    };
                    (to, constant)
                })
                .collect();
            for (to, constant) in values {
                out.push(Instruction {
                    site,
                    action: Action::Move {
                        to,
                        from: program.constant(constant),
                    },
                });
            }
            return;
        }
        _ => action,
    };
    out.push(Instruction { site, action });
}
