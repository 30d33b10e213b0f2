//! Checks what every pass may assume of a program, and must leave true.

use super::{
    Action, Block, BlockId, Exit, Program, Register, Role, Scalar, Storage, reverse_post_order,
};
use crate::arithmetic::Width;

type Check = Result<(), String>;

fn require(holds: bool, problem: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(problem()) }
}

impl Program {
    /// Says what is wrong with the program. Its blocks must have been put in order.
    pub(crate) fn verify(&self) -> Check {
        require(!self.blocks.is_empty(), || "there is no block".into())?;
        require(self.known(Register::ZERO) == Some(0), || {
            "v0 is not zero".into()
        })?;
        for object in &self.objects {
            if let Storage::Same(other) = object.storage {
                require(self.is_private(other.index()), || {
                    format!("`{}` stands for an object that is not private", object.name)
                })?;
            }
        }
        let is_fixed = self.fixed_registers();
        for (id, block) in (0..).map(BlockId).zip(&self.blocks) {
            let checked = (self.verify_exit(block))
                .and_then(|()| verify_registers(block, &is_fixed))
                .and_then(|()| {
                    let mut actions = block.instructions.iter().map(|it| &it.action);
                    actions.try_for_each(|action| self.verify_action(action))
                });
            checked.map_err(|problem| format!("block{}: {problem}", id.0))?;
        }
        self.verify_loops()
    }

    /// A loop that counted no steps could run for ever.
    fn verify_loops(&self) -> Check {
        let onward = |index: usize| {
            let block = &self.blocks[index];
            let edges = block.edges.iter().map(|edge| edge.target.index());
            edges.filter(|_| !matches!(block.exit, Exit::Repeat))
        };
        let mut is_passed = vec![false; self.blocks.len()];
        for index in reverse_post_order(self.blocks.len(), onward) {
            is_passed[index] = true;
            require(onward(index).all(|target| !is_passed[target]), || {
                format!("block{index}: it closes a loop without `repeat`")
            })?;
        }
        Ok(())
    }

    fn is_private(&self, object: usize) -> bool {
        let storage = self.objects.get(object).map(|it| &it.storage);
        matches!(storage, Some(Storage::Private(_)))
    }

    fn verify_exit(&self, block: &Block) -> Check {
        let wanted = match &block.exit {
            Exit::Finish | Exit::Unreachable => 0,
            Exit::Jump | Exit::Repeat | Exit::Barrier { .. } => 1,
            Exit::Branch(_) => 2,
            Exit::Switch { cases, .. } => 1 + cases.len(),
        };
        require(block.edges.len() == wanted, || {
            format!("it has {} edges, and needs {wanted}", block.edges.len())
        })?;
        for edge in &block.edges {
            let target = edge.target.0;
            require(edge.target.index() < self.blocks.len(), || {
                format!("there is no block{target}")
            })?;
            require(
                edge.moves.is_empty() || !matches!(block.exit, Exit::Barrier { .. }),
                || "the edge of a barrier has moves".into(),
            )?;
        }
        Ok(())
    }

    fn verify_action(&self, action: &Action) -> Check {
        if let Some(access) = action.access() {
            require(matches!(access.size, 1..=8), || {
                format!("an access has {} bytes", access.size)
            })?;
            require(access.alignment.is_power_of_two(), || {
                format!("an access is aligned to {} bytes", access.alignment)
            })?;
            let end = access.candidates.map_or(0, |all| all.indices().end);
            require(end <= self.objects.len(), || {
                format!("there is no object o{}", end - 1)
            })?;
        }
        match *action {
            Action::Compute {
                operation,
                to,
                operands,
            } => {
                operands
                    .into_iter()
                    .chain([to])
                    .try_for_each(verify_scalar)?;
                require(
                    to.width == operation.result_width(operands[0].width),
                    || format!("v{} has the wrong width for {operation:?}", to.low.0),
                )
            }
            Action::Reset(id) => require(id.index() < self.objects.len(), || {
                format!("there is no object o{}", id.0)
            }),
            _ => Ok(()),
        }
    }
}

fn verify_scalar(scalar: Scalar) -> Check {
    let fits = (Width::BOOL..=Width::LONG).contains(&scalar.width);
    require(
        fits && (scalar.is_wide() || scalar.high == Register::ZERO),
        || format!("v{} cannot have {} bits", scalar.low.0, scalar.width.0),
    )
}

fn verify_registers(block: &Block, is_fixed: &[bool]) -> Check {
    let mut problem = None;
    let mut block = block.clone();
    block.visit_registers(&mut |register, role| match is_fixed.get(register.index()) {
        None => problem = Some(format!("there is no register v{}", register.0)),
        Some(true) if role == Role::Written => {
            problem = Some(format!("v{} is fixed, but is written", register.0));
        }
        Some(_) => {}
    });
    problem.map_or(Ok(()), Err)
}
