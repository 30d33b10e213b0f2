//! Keeps the control flow of a module whole after a branch has changed, and inlines calls.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::code::{Code, Instruction};

/// A label and its instructions. The last is the terminator.
struct Block {
    label: u32,
    body: Vec<Instruction>,
}

impl Block {
    fn targets(&self) -> impl Iterator<Item = u32> {
        self.body.last().into_iter().flat_map(Instruction::targets)
    }

    fn merge(&self) -> Option<&Instruction> {
        self.body
            .iter()
            .rev()
            .nth(1)
            .filter(|it| matches!(it.op, Op::SelectionMerge | Op::LoopMerge))
    }
}

impl Code {
    /// Each unconditional branch back to the head of a loop, with the label after the loop.
    pub(super) fn back_edges(&self) -> impl Iterator<Item = (usize, u32)> {
        let branches = self
            .instructions
            .iter()
            .enumerate()
            .filter(|(_, it)| it.op == Op::Branch);
        branches.filter_map(|(at, branch)| {
            let head = self
                .instructions
                .get(self.position(branch.operands[0])? + 1..at)?;
            let merge = head
                .iter()
                .take_while(|it| it.op != Op::Label)
                .find(|it| it.op == Op::LoopMerge)?;
            Some((at, merge.operands[0]))
        })
    }

    /// What takes the place of a call of `base` to a function of one block. `values` gets its result.
    pub(super) fn inlined(
        &mut self,
        base: &Self,
        call: &Instruction,
        values: &mut FxHashMap<u32, u32>,
    ) -> Option<Vec<Instruction>> {
        let function = base.instructions[base.position(call.operands[0])? + 1..].iter();
        let (mut ids, mut arguments) = (FxHashMap::default(), call.operands[1..].iter());
        let mut body = Vec::new();
        for old in function.take_while(|it| it.op != Op::FunctionEnd) {
            let mut new = old.clone();
            for &at in &old.ids {
                new.operands[at] = *ids.get(&old.operands[at]).unwrap_or(&old.operands[at]);
            }
            match old.op {
                Op::FunctionParameter => _ = ids.insert(old.id?, *arguments.next()?),
                Op::Label => {}
                Op::Return => return Some(body),
                Op::ReturnValue => {
                    values.insert(call.id?, new.operands[0]);
                    return Some(body);
                }
                _ if old.is_structure() => return None,
                _ => {
                    new.id = old.id.map(|id| *ids.entry(id).or_insert(self.fresh_id()));
                    body.push(new);
                }
            }
        }
        None
    }

    pub(super) fn mend_flow(&mut self) {
        let (mut blocks, mut values) = (Vec::<Block>::new(), FxHashMap::default());
        for instruction in std::mem::take(&mut self.instructions) {
            match (instruction.op, instruction.id, blocks.last_mut()) {
                (Op::Label, Some(label), _) => blocks.push(Block {
                    label,
                    body: Vec::new(),
                }),
                (Op::FunctionEnd, ..) => {
                    mend(&mut blocks, &mut values);
                    for Block { label, body } in blocks.drain(..) {
                        self.instructions
                            .push(Instruction::new(Op::Label, None, Some(label)));
                        self.instructions.extend(body);
                    }
                    self.instructions.push(instruction);
                }
                // One that has been inlined.
                (Op::Variable, _, Some(_)) => {
                    let first = &mut blocks[0].body;
                    first.insert(
                        first.iter().take_while(|it| it.op == Op::Variable).count(),
                        instruction,
                    );
                }
                (_, _, Some(block)) => block.body.push(instruction),
                (_, _, None) => self.instructions.push(instruction),
            }
        }
        self.substitute(&values);
    }
}

/// `values` gets what takes the place of each phi and label that goes.
fn mend(blocks: &mut Vec<Block>, values: &mut FxHashMap<u32, u32>) {
    drop_unreachable(blocks);
    let mut sources = FxHashMap::<u32, Vec<u32>>::default();
    for block in blocks.iter() {
        block
            .targets()
            .for_each(|target| sources.entry(target).or_default().push(block.label));
    }
    for block in blocks.iter_mut() {
        let own = sources.get(&block.label).map_or(&[][..], Vec::as_slice);
        block
            .body
            .retain_mut(|it| it.op != Op::Phi || mend_phi(it, own, values));
    }
    let named = FxHashSet::from_iter(
        blocks
            .iter()
            .filter_map(Block::merge)
            .flat_map(Instruction::uses),
    );
    let mut index = 0;
    while let Some(block) = blocks.get(index) {
        let only = block
            .body
            .last()
            .filter(|it| it.op == Op::Branch && block.merge().is_none());
        let next = only
            .map(|it| it.operands[0])
            .filter(|it| !named.contains(it) && sources[it].len() == 1);
        match blocks
            .iter()
            .position(|it| Some(it.label) == next)
            .filter(|at| *at > index)
        {
            Some(at) => {
                let next = blocks.remove(at);
                values.insert(next.label, blocks[index].label);
                blocks[index].body.pop();
                blocks[index].body.extend(next.body);
            }
            None => index += 1,
        }
    }
}

/// A block that a merge instruction names must stay, even if nothing branches to it.
fn drop_unreachable(blocks: &mut Vec<Block>) {
    let (mut reached, mut work) = (
        FxHashSet::default(),
        Vec::from_iter(blocks.first().map(|it| it.label)),
    );
    let places = FxHashMap::from_iter(blocks.iter().enumerate().map(|(at, it)| (it.label, at)));
    while let Some(label) = work.pop() {
        if let Some(&at) = places.get(&label).filter(|_| reached.insert(label)) {
            work.extend(blocks[at].targets());
        }
    }
    let mut ends = FxHashMap::default();
    for at in (0..blocks.len())
        .filter(|&at| reached.contains(&blocks[at].label))
        .collect::<Vec<_>>()
    {
        let (block, Some(merge)) = (&blocks[at], blocks[at].merge()) else {
            continue;
        };
        let repeats =
            |it: &Block| reached.contains(&it.label) && it.targets().any(|it| it == block.label);
        let is_loop = merge.op == Op::LoopMerge && blocks[at..].iter().any(repeats);
        if is_loop || block.targets().count() > 1 {
            ends.insert(
                merge.operands[0],
                Instruction::new(Op::Unreachable, None, None),
            );
            ends.extend(
                merge
                    .uses()
                    .nth(1)
                    .map(|label| (label, Instruction::branch(block.label))),
            );
        } else {
            let body = &mut blocks[at].body;
            body.remove(body.len() - 2);
        }
    }
    blocks.retain_mut(|block| {
        let end = ends
            .remove(&block.label)
            .filter(|_| !reached.contains(&block.label));
        end.map(|end| block.body = vec![end]).is_some() || reached.contains(&block.label)
    });
}

/// Leaves a phi the values of the blocks that still branch to it, and says whether it has a choice.
fn mend_phi(phi: &mut Instruction, sources: &[u32], values: &mut FxHashMap<u32, u32>) -> bool {
    let pairs = Vec::from_iter(
        phi.operands
            .chunks_exact(2)
            .filter(|pair| sources.contains(&pair[1])),
    );
    if let ([[value, _]], Some(id)) = (&pairs[..], phi.id) {
        values.insert(id, *value);
        return false;
    }
    *phi = Instruction::new(Op::Phi, phi.ty, phi.id).with_ids(&pairs.concat());
    true
}
