//! Shrinks a program on its tree. Each candidate is defined, and has its own expected values.

use super::remove::{each_block, retain};
use super::retype::Retype;
use crate::Sample;
use crate::feature::Feature;
use crate::tree::{Block, Expr, Kind, Launch, Op, Program, Role, Space, Stmt, Type, Value, Var};

/// How many of the expressions inside one are tried in its place.
const INNER_TRIES: usize = 6;

/// The candidates for one place in a program, or `None` beyond the last place.
type Pass<'a> = &'a dyn Fn(&Sample, usize) -> Option<Vec<Program>>;

struct Search<'a> {
    best: Sample,
    is_wanted: &'a mut dyn FnMut(&Sample) -> Option<bool>,
}

impl Sample {
    /// The smallest program that is found of those that are wanted. An answer of `None` ends the search.
    pub fn shrink(self, mut is_wanted: impl FnMut(&Self) -> Option<bool>) -> Self {
        let mut search = Search {
            best: self,
            is_wanted: &mut is_wanted,
        };
        search.run();
        search.best
    }

    /// Each accepted edit makes this less, so a search ends. A larger program has more.
    pub fn size(&self) -> usize {
        let program = &self.program;
        let mut size = program.launch.invocations() + 8 * self.features().iter().count();
        program.each_stmt(|it| size += 8 + 2 * it.blocks().len());
        program.each_expr(|expr| {
            expr.ty
                .walk(&mut |it| size += usize::from(![1, 32].contains(&it.scalar().bits())));
            size += expr.ty.lanes()
                + match &expr.kind {
                    Kind::Literal(value) => 2 + usize::from(value.iter().any(|&it| it != 0)),
                    Kind::Opaque(_) => 4,
                    _ => 5,
                };
        });
        size
    }

    /// Of some features that the program has, it loses the one that leaves most of it.
    pub fn without_one_of(&self, features: impl Iterator<Item = Feature>) -> Option<Self> {
        features
            .filter_map(|it| self.without(it))
            .max_by_key(Self::size)
    }
}

impl Search<'_> {
    fn run(&mut self) -> Option<()> {
        let mut length = count_stmts(&self.best.program);
        self.sweep(&launches)?;
        while length > 3 {
            length /= 2;
            self.sweep(&|sample, at| deletions(sample, at, length))?;
        }
        loop {
            let before = self.best.size();
            self.sweep(&|sample, at| deletions(sample, at, 1))?;
            for pass in [
                signatures,
                flattenings,
                replacements,
                exposures,
                inlinings,
                retypings,
                launches,
            ] {
                self.sweep(&pass)?;
            }
            for feature in self.best.features().iter() {
                self.offer(self.best.without(feature))?;
            }
            if self.best.size() == before {
                return Some(());
            }
        }
    }

    fn sweep(&mut self, pass: Pass<'_>) -> Option<()> {
        let mut at = 0;
        'places: while let Some(candidates) = pass(&self.best, at) {
            for candidate in candidates {
                if self.offer(Sample::checked(candidate))? {
                    continue 'places;
                }
            }
            at += 1;
        }
        Some(())
    }

    /// Whether the candidate was taken.
    fn offer(&mut self, candidate: Option<Sample>) -> Option<bool> {
        match candidate {
            Some(it) if it.size() < self.best.size() && (self.is_wanted)(&it)? => self.best = it,
            _ => return Some(false),
        }
        Some(true)
    }
}

fn count_stmts(program: &Program) -> usize {
    let mut count = 0;
    program.each_stmt(|_| count += 1);
    count
}

fn launches(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let launch = *[Launch::SINGLE, Launch::Compute { size: 2, groups: 1 }].get(at)?;
    Some(vec![Program {
        launch,
        ..sample.program.clone()
    }])
}

fn retypings(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let retype = *Retype::all(&sample.program).get(at)?;
    Some(Vec::from_iter(retype.apply(&sample.program)))
}

/// Deletes a run of statements. Runs are counted from the end, since uses follow declarations.
fn deletions(sample: &Sample, at: usize, length: usize) -> Option<Vec<Program>> {
    let end = count_stmts(&sample.program)
        .checked_sub(at * length)
        .filter(|&it| it > 0)?;
    let (mut program, mut numbers) = (sample.program.clone(), 0..);
    let run = end.saturating_sub(length)..end;
    retain(&mut program, |_| {
        numbers.next().is_some_and(|it| !run.contains(&it))
    });
    Some(vec![sample.mend(program)])
}

/// Gives `change` the block of a statement, and its place there.
fn edit_stmt(program: &mut Program, at: usize, mut change: impl FnMut(&mut Block, usize)) {
    let mut before = 0;
    each_block(program, |block| {
        let index = at.checked_sub(before).filter(|&it| it < block.len());
        before += block.len();
        index.inspect(|&it| change(block, it));
    });
}

fn stmt_at(program: &mut Program, at: usize) -> Option<Stmt> {
    let mut found = None;
    edit_stmt(program, at, |block, index| {
        found = Some(block[index].clone())
    });
    found
}

/// A copy of `program`, which is the sample's or an edit of it, with a block in place of a statement.
fn spliced(sample: &Sample, program: &Program, at: usize, new: Block) -> Program {
    let mut program = program.clone();
    edit_stmt(&mut program, at, |block, index| {
        _ = block.splice(index..=index, new.clone())
    });
    program.drop_uncalled();
    sample.mend(program)
}

/// Puts something simpler in place of a statement, such as one of its blocks.
fn flattenings(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let mut program = sample.program.clone();
    let stmt = stmt_at(&mut program, at)?;
    let mut blocks = Vec::from_iter(stmt.blocks().into_iter().cloned());
    match stmt {
        Stmt::Loop { form, counter, .. } => {
            let first = Expr::number(&Type::U32, (!form.is_for()).into());
            blocks[0].insert(0, Stmt::Declare(counter, first));
        }
        Stmt::Switch(ref selector, ref cases) => {
            for index in (0..cases.len()).filter(|&it| !cases[it].labels.is_empty()) {
                let mut cases = cases.clone();
                cases.remove(index);
                blocks.push(vec![Stmt::Switch(selector.clone(), cases)]);
            }
        }
        Stmt::Call { .. } => blocks.extend(inlined_call(&mut program, &stmt)),
        Stmt::Emit { .. } | Stmt::Assign(..) | Stmt::Declare(..) => {
            blocks.push(vec![Stmt::emit(Expr::number(&Type::U32, 1))]);
        }
        _ => {}
    }
    let candidate = |new| spliced(sample, &program, at, new);
    Some(blocks.into_iter().map(candidate).collect())
}

/// In place of a statement, emits a value that it computes. A wrong value then no longer needs the
/// comparison or the branch that happened to show it, so one fault shrinks to one set of features.
fn exposures(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let stmt = stmt_at(&mut sample.program.clone(), at)?;
    let mut values = Vec::new();
    (stmt.exprs().into_iter()).for_each(|(role, root)| add_values(role, root, &mut values));
    values.retain(|it| it.ty.is_plain() && !it.args.is_empty());
    let emits = values
        .into_iter()
        .flat_map(lanes)
        .flat_map(Stmt::emit_words);
    let candidate = |emit| spliced(sample, &sample.program, at, vec![emit]);
    Some(emits.map(candidate).collect())
}

/// A function loses a parameter, or its result.
fn signatures(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let old = sample.program.functions.get(at)?;
    let candidate = |index: usize| {
        let (mut program, is_result) = (sample.program.clone(), index == old.parameters.len());
        let function = &mut program.functions[at];
        if is_result {
            function.result = None;
            for stmt in &mut function.body {
                stmt.walk_mut(&mut |it| {
                    if let Stmt::Return(value) = it {
                        *value = None;
                    }
                });
            }
        } else {
            function.parameters.remove(index);
        }
        program.each_stmt_mut(|stmt| match stmt {
            Stmt::Call { function, .. } if *function != old.number => {}
            Stmt::Call { result, .. } if is_result => *result = None,
            Stmt::Call { args, .. } => _ = args.remove(index),
            _ => {}
        });
        sample.mend(program)
    };
    Some((0..=old.parameters.len()).map(candidate).collect())
}

/// One lane of a vector, computed from scalars as far as it can be.
fn lane_of(vector: &Expr, lane: usize) -> Expr {
    let ty = Type::from(vector.ty.scalar());
    let pick = |value: &Value| Value::from_elem(value[lane], 1);
    match &vector.kind {
        _ if vector.ty.is_scalar() => vector.clone(),
        Kind::Literal(value) => Expr::leaf(ty, Kind::Literal(pick(value))),
        Kind::Opaque(value) => Expr::leaf(ty, Kind::Opaque(pick(value))),
        Kind::Swizzle(lanes) => lane_of(&vector.args[0], lanes[lane]),
        Kind::Construct => {
            let all =
                (vector.args.iter()).flat_map(|it| (0..it.ty.lanes()).map(move |at| (it, at)));
            let (part, at) = all.cycle().nth(lane).expect("a vector has parts");
            lane_of(part, at)
        }
        Kind::Op(op) if !matches!(op, Op::Cross | Op::Product) => {
            let op = if *op == Op::Scale { Op::Multiply } else { *op };
            Expr::op(
                op,
                ty,
                vector.args.iter().map(|it| lane_of(it, lane)).collect(),
            )
        }
        _ => vector.clone().part(lane),
    }
}

fn lanes(value: &Expr) -> Vec<Expr> {
    match value.ty.part_count() {
        0 => vec![value.clone()],
        count => (0..count).map(|it| value.clone().part(it)).collect(),
    }
}

/// The body of a function that is called once and does not return early. Its parameters become local.
fn inlined_call(program: &mut Program, call: &Stmt) -> Option<Block> {
    let Stmt::Call {
        function,
        args,
        result,
    } = call
    else {
        return None;
    };
    let (callee, mut calls) = (program.function(*function).clone(), 0);
    program.each_stmt(|it| {
        calls +=
            usize::from(matches!(it, Stmt::Call { function, .. } if *function == callee.number));
    });
    let returns_early = (callee.body.iter()).any(|it| it.has(|it| matches!(it, Stmt::Return(_))));
    (calls == 1 && !returns_early).then_some(())?;
    let (mut block, mut copies) = (Vec::new(), Vec::new());
    for (arg, &parameter) in args.iter().zip(&callee.parameters) {
        program.variables[parameter.0].space = Space::Local;
        block.push(Stmt::Declare(parameter, arg.expr.clone()));
        if arg.role == Role::Place {
            copies.push(Stmt::Assign(arg.expr.clone(), program.read(parameter)));
        }
    }
    block.extend(callee.body);
    block.extend(
        result
            .zip(callee.result)
            .map(|(var, value)| Stmt::Declare(var, value)),
    );
    block.extend(copies);
    Some(block)
}

/// The expressions that may be replaced by others of their type, outermost first.
fn values(program: &Program) -> Vec<&Expr> {
    let mut values = Vec::new();
    program.each_root(|role, root| add_values(role, root, &mut values));
    values
}

fn add_values<'a>(role: Role, root: &'a Expr, values: &mut Vec<&'a Expr>) {
    match role {
        Role::Value => root.walk(&mut |it| values.push(it)),
        Role::Place => (root.chain().flat_map(|it| it.args.get(1)))
            .for_each(|index| index.walk(&mut |it| values.push(it))),
    }
}

/// An expression becomes the value that it had, or something inside it.
fn replacements(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let old = *values(&sample.program).get(at)?;
    let leaf = |kind| Expr::leaf(old.ty.clone(), kind);
    let mut news = vec![leaf(Kind::Literal(sample.value_of(old)))];
    if old.ty.is_plain() {
        news.push(leaf(Kind::Opaque(sample.value_of(old))));
    }
    if let Kind::Swizzle(lanes) = &old.kind
        && let [lane] = lanes[..]
    {
        news.push(lane_of(&old.args[0], lane));
    }
    let mut inner = Vec::new();
    old.args
        .iter()
        .for_each(|arg| arg.walk(&mut |it| inner.push(it)));
    inner.retain(|it| it.ty == old.ty && it.literal().is_none());
    news.extend(inner.into_iter().take(INNER_TRIES).cloned());
    Some(news.iter().map(|it| sample.replacing(old, it)).collect())
}

/// A variable that is never assigned to gives way to its first value.
fn inlinings(sample: &Sample, at: usize) -> Option<Vec<Program>> {
    let (mut assigned, mut declared): (Vec<Var>, _) = (Vec::new(), Vec::new());
    (sample.program)
        .each_root(|role, it| assigned.extend(it.root().filter(|_| role == Role::Place)));
    sample.program.each_stmt(|stmt| match stmt {
        // A subgroup operation must stay in uniform control flow.
        Stmt::Declare(
            _,
            Expr {
                kind: Kind::Op(op), ..
            },
        ) if op.is_subgroup() => {}
        // HLSL builds an aggregate in a statement of its own, which a condition would not guard.
        Stmt::Declare(_, value) if value.ty.is_aggregate() && value.root().is_none() => {}
        Stmt::Declare(var, value) if !assigned.contains(var) => declared.push((*var, value)),
        _ => {}
    });
    let (var, value) = *declared.get(at)?;
    let mut program = sample.program.clone();
    retain(&mut program, |it| it.declared() != Some(var));
    program.each_expr_mut(|it| {
        if it.var() == Some(var) {
            *it = value.clone();
        }
    });
    Some(vec![program])
}
