//! Does without a private array that is filled once and then only read. It needs SSA form.
//!
//! Compilers make such an array for an argument by value, and to index a constant. Reads of a copy
//! go to its original, and a table of constants is made once for the dispatch.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::promote::{enclosed_variables, fixed_offset};
use crate::ir::{Access, Action, Initial, ObjectId, Program, Register, Storage};

/// A block, and an instruction of it.
type Point = (usize, usize);

/// The instructions that touch one variable, in order.
#[derive(Default)]
struct Uses {
    loads: Vec<Point>,
    stores: Vec<(Point, Register, Access)>,
    /// Its stores and its resets.
    changes: Vec<Point>,
}

struct Survey {
    uses: BTreeMap<ObjectId, Uses>,
    /// The loads from variables, by their results.
    loaded: FxHashMap<Register, (Point, ObjectId, Access)>,
}

pub(super) fn elide_copies(program: &mut Program) -> Option<()> {
    let (graph, survey) = (Graph::new(program)?, Survey::new(program));
    let (mut dropped, mut originals) = (FxHashSet::default(), FxHashSet::default());
    // Each variable may need a walk over all the blocks.
    let mut patience = 64 * program.blocks.len();
    for (&id, uses) in &survey.uses {
        let Some(filling) = survey
            .filling(program, id)
            .filter(|_| !originals.contains(&id))
        else {
            continue;
        };
        if filling.reaches_every_load(&survey, uses, &graph, &mut patience) {
            if let Storage::Same(original) = filling.storage {
                originals.insert(original);
            }
            let object = &mut program.objects[id.index()];
            (object.storage, object.usage.written) = (filling.storage, false);
            dropped.extend(uses.changes.iter().copied());
        }
    }
    let mut index = 0;
    for (here, block) in program.blocks.iter_mut().enumerate() {
        block.instructions.retain(|_| {
            index += 1;
            !dropped.contains(&(here, index - 1))
        });
        index = 0;
    }
    Some(())
}

/// How all the stores to a variable, which are in one block, can be done without.
struct Filling {
    storage: Storage,
    /// The first load from the original, or else the first store.
    start: Point,
    last_store: Point,
}

impl Survey {
    fn new(program: &mut Program) -> Self {
        let variables = enclosed_variables(program);
        let mut survey = Self {
            uses: variables
                .values()
                .map(|&id| (id, Uses::default()))
                .collect(),
            loaded: FxHashMap::default(),
        };
        for (here, block) in program.blocks.iter().enumerate() {
            for (index, instruction) in block.instructions.iter().enumerate() {
                let (point, action) = ((here, index), &instruction.action);
                let id = match action {
                    Action::Reset(id) => Some(id),
                    _ => (action.access()).and_then(|it| variables.get(&it.object.register)),
                };
                let Some((&id, uses)) = id.and_then(|id| Some((id, survey.uses.get_mut(id)?)))
                else {
                    continue;
                };
                match *action {
                    Action::Load { to, access } => {
                        uses.loads.push(point);
                        survey.loaded.insert(to, (point, id, access));
                    }
                    Action::Store { from, access } => {
                        uses.stores.push((point, from, access));
                        uses.changes.push(point);
                    }
                    _ => uses.changes.push(point),
                }
            }
        }
        survey
    }

    /// `None` unless each word is stored once, in order: all constants, or all from one variable.
    fn filling(&self, program: &Program, id: ObjectId) -> Option<Filling> {
        let (stores, size) = (&self.uses[&id].stores, program.objects[id.index()].size);
        let (first_store, last_store) = (stores.first()?.0, stores.last()?.0);
        let is_word = |word: u32, access: &Access| {
            access.size == 4 && fixed_offset(program, access) == Some(4 * word)
        };
        let is_whole = first_store.0 == last_store.0
            && 4 * stores.len() == size as usize
            && (0..).zip(stores).all(|(word, it)| is_word(word, &it.2));
        is_whole.then_some(())?;
        let constants = stores.iter().map(|&(_, value, _)| program.known(value));
        if let Some(words) = constants.collect::<Option<Vec<_>>>() {
            let undefined = vec![0; words.len()];
            return Some(Filling {
                storage: Storage::Global(Initial { words, undefined }),
                start: first_store,
                last_store,
            });
        }
        let (mut start, original, _) = *self.loaded.get(&stores[0].1)?;
        for (word, (_, value, _)) in (0..).zip(stores) {
            let (point, from, access) = self.loaded.get(value)?;
            (*from == original && point.0 == last_store.0 && is_word(word, access)).then_some(())?;
            start = start.min(*point);
        }
        let source = &program.objects[original.index()];
        let fits = source.size == size && matches!(source.storage, Storage::Private(_));
        (fits && original != id).then_some(Filling {
            storage: Storage::Same(original),
            start,
            last_store,
        })
    }
}

impl Filling {
    /// Whether each load comes after the filling, with no other change to either variable between.
    fn reaches_every_load(
        &self,
        survey: &Survey,
        uses: &Uses,
        graph: &Graph,
        patience: &mut usize,
    ) -> bool {
        let is_store = |point: &Point| uses.stores.binary_search_by_key(point, |it| it.0).is_ok();
        let mut spoilers = Vec::from_iter(uses.changes.iter().copied().filter(|it| !is_store(it)));
        if let Storage::Same(original) = self.storage {
            spoilers.extend(&survey.uses[&original].changes);
        }
        spoilers.sort_unstable();
        let is_spoilt = |from: Point, to: Point| {
            let next = spoilers.get(spoilers.partition_point(|&point| point < from));
            next.is_some_and(|&point| point < to)
        };
        let (mut pending, mut seen) = (uses.loads.clone(), FxHashSet::default());
        while let Some(point @ (block, _)) = pending.pop() {
            let is_filled = block == self.start.0 && point > self.last_store;
            let from = if is_filled { self.start } else { (block, 0) };
            // Before the last store of its block, a load may see half of a filling.
            let is_early = block == self.start.0 && !is_filled;
            if is_early || is_spoilt(from, point) || !is_filled && (block == 0 || *patience == 0) {
                return false;
            }
            if !is_filled {
                *patience -= 1;
                let earlier = graph.ways_in[block]
                    .iter()
                    .filter(|it| seen.insert(it.from));
                pending.extend(earlier.map(|way| (way.from, usize::MAX)));
            }
        }
        true
    }
}
