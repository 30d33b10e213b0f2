//! Lines up all the instructions under a pairing, and shows those that differ.

use std::fmt::{self, Write};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::pairing::{NEW, OLD, Pairing};
use crate::text::colour::{GREEN, RED, RESET};
use crate::text::{INDENT, Names, Printer};
use crate::{Module, Op};

const DEFAULT_CONTEXT: usize = 2;
/// An unchanged line, such as a whole embedded source, is cut after this many characters.
const LONGEST_CONTEXT_LINE: usize = 200;

/// How a difference is shown. Each flag is one of spirv-diff's.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// How many unchanged instructions stand before and after each change.
    pub context: usize,
    pub no_indent: bool,
    pub no_header: bool,
    pub with_id_map: bool,
    pub color: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            context: DEFAULT_CONTEXT,
            no_indent: false,
            no_header: false,
            with_id_map: false,
            color: false,
        }
    }
}

#[derive(Clone, Copy)]
enum Row {
    /// By its index in the new module.
    Same(usize),
    Removed(usize),
    Added(usize),
}

/// Displays as `-` and `+` lines, one for each instruction, with some context.
pub struct Difference<'a> {
    old: &'a Module,
    new: &'a Module,
    /// What `-` lines call the old module's ids.
    old_names: Names,
    rows: Vec<Row>,
    /// Each old id that has a counterpart, with that.
    ids: Vec<(u32, u32)>,
    /// Declarations or functions changed places as well, which the rows do not show.
    also_moved: bool,
}

impl<'a> Difference<'a> {
    pub(super) fn of(pairing: &Pairing<'_, 'a>) -> Self {
        let [old, new] = pairing.sides;
        let texts = [OLD, NEW].map(|side| canonical_words(pairing, side));
        let keys = texts.each_ref().map(|(words, spans)| {
            spans
                .iter()
                .map(|span| &words[span.clone()])
                .collect::<Vec<_>>()
        });
        let order = old_in_new_order(pairing);
        let mut rows = line_up(&order, &keys, pairing.stop);
        let moves = drop_moved_declarations(&mut rows, pairing, &keys);
        let mut also_moved = moves || !order.is_sorted();
        // Where the order is all that changed, it is the change to show.
        if also_moved && rows.iter().all(|row| matches!(row, Row::Same(_))) {
            rows = line_up(&Vec::from_iter(0..old.module.len()), &keys, pairing.stop);
            also_moved = false;
        }
        let old_names = old_names(pairing, &rows);
        Self {
            old: old.module,
            new: new.module,
            old_names,
            rows,
            ids: pairing.ids().collect(),
            also_moved,
        }
    }

    /// The number of `-` and `+` lines.
    pub fn changed_lines(&self) -> usize {
        2 * self.header_changes().count()
            + self
                .rows
                .iter()
                .filter(|row| !matches!(row, Row::Same(_)))
                .count()
    }

    fn header_changes(&self) -> impl Iterator<Item = (String, String)> {
        let fields = |module: &Module| {
            [
                format!("; Version: {}", module.version()),
                format!("; Schema: {}", module.schema()),
            ]
        };
        fields(self.old)
            .into_iter()
            .zip(fields(self.new))
            .filter(|(old, new)| old != new)
    }

    pub fn render(&self, layout: &Layout) -> String {
        let mut text = String::new();
        if layout.with_id_map {
            let mut ids = self.ids.clone();
            ids.sort_unstable();
            text += " Src ->  Dst\n";
            text.extend(ids.iter().map(|(old, new)| format!("{old:4} -> {new:4}\n")));
        }
        let change = |mark, line: &str, text: &mut String| {
            let colour = if mark == '-' { RED } else { GREEN };
            text.extend(layout.color.then_some(colour));
            write_line(mark, line, usize::MAX, text);
            if layout.color {
                text.insert_str(text.len() - 1, RESET);
            }
        };
        for (old, new) in self.header_changes().filter(|_| !layout.no_header) {
            change('-', &old, &mut text);
            change('+', &new, &mut text);
        }
        let [mut old, mut new] = [
            Printer::new(self.old, &self.old_names),
            Printer::new(self.new, self.new.names()),
        ];
        let indent = if layout.no_indent { 0 } else { INDENT };
        (old.indent, new.indent) = (indent, indent);
        (old.lossless, new.lossless) = (true, true);
        let (mut function, mut shown) = (None, 0);
        for hunk in self.hunks(layout.context) {
            function = self.rows[shown..=hunk.start]
                .iter()
                .rev()
                .find_map(|&row| self.function_started_by(row))
                .or(function);
            let _ = writeln!(
                text,
                "@@ {} @@",
                function.as_deref().unwrap_or("declarations")
            );
            shown = hunk.start;
            for &row in &self.rows[hunk] {
                match row {
                    Row::Removed(index) => change('-', &old.describe(index), &mut text),
                    Row::Added(index) => change('+', &new.describe(index), &mut text),
                    Row::Same(index) => {
                        write_line(' ', &new.describe(index), LONGEST_CONTEXT_LINE, &mut text)
                    }
                }
            }
        }
        if self.also_moved {
            text += "@@ some declarations or functions also changed places @@\n";
        }
        text
    }

    fn hunks(&self, context: usize) -> Vec<Range<usize>> {
        let mut hunks: Vec<Range<usize>> = Vec::new();
        for (at, _) in self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| !matches!(row, Row::Same(_)))
        {
            let hunk =
                at.saturating_sub(context)..context.saturating_add(at + 1).min(self.rows.len());
            match hunks.last_mut() {
                Some(last) if last.end >= hunk.start => last.end = hunk.end,
                _ => hunks.push(hunk),
            }
        }
        hunks
    }

    fn function_started_by(&self, row: Row) -> Option<String> {
        let (instruction, names) = match row {
            Row::Removed(index) => (self.old.instruction(index), &self.old_names),
            Row::Same(index) | Row::Added(index) => (self.new.instruction(index), self.new.names()),
        };
        let id = instruction
            .result
            .filter(|_| instruction.opcode == Op::Function)?;
        Some(format!("function %{}", names.text(id)))
    }
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Layout::default()))
    }
}

/// Keeps an instruction on one line, whatever its strings hold.
fn write_line(mark: char, line: &str, longest: usize, text: &mut String) {
    text.push(mark);
    let mut characters = line.chars();
    for character in characters.by_ref().take(longest) {
        match character.is_control() {
            true => text.extend(character.escape_default()),
            false => text.push(character),
        }
    }
    *text += if characters.next().is_some() {
        "...\n"
    } else {
        "\n"
    };
}

/// Words that are the same for two instructions only if they are the same under the pairing,
/// and the span of each instruction's.
fn canonical_words(pairing: &Pairing, side: usize) -> (Vec<u32>, Vec<Range<usize>>) {
    let module = pairing.sides[side];
    let first_unpaired = if side == OLD {
        0
    } else {
        pairing.sides[OLD].nodes.len() as u32
    };
    let mut words = Vec::with_capacity(2 * module.module.words().len());
    let spans = (0..module.module.len()).map(|index| {
        let start = words.len();
        words.extend(module.shape(index));
        let mentions = module.mentions(index).iter();
        words.extend(mentions.map(|&node| {
            pairing
                .colour(side, node as usize)
                .unwrap_or(first_unpaired + node)
        }));
        start..words.len()
    });
    let spans = spans.collect();
    (words, spans)
}

/// The old module's instructions, with its functions in the order of their partners.
fn old_in_new_order(pairing: &Pairing) -> Vec<usize> {
    let old = pairing.sides[OLD];
    let mut place = 0;
    let placed = old.functions.iter().map(|body| {
        let partner = old
            .result(body.start)
            .and_then(|node| pairing.body(NEW, pairing.partner(OLD, node)?));
        place = partner.map_or(place, |partner| partner.start);
        (place, body.clone())
    });
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|(place, _)| *place);
    old.declarations
        .clone()
        .chain(placed.into_iter().flat_map(|(_, body)| body))
        .collect()
}

fn line_up(old_order: &[usize], keys: &[Vec<&[u32]>; 2], stop: align::Stop<'_>) -> Vec<Row> {
    let old_keys: Vec<_> = old_order.iter().map(|&index| keys[OLD][index]).collect();
    let mut rows = Vec::with_capacity(keys[NEW].len());
    let (mut old_next, mut new_next) = (0, 0);
    let end = (old_keys.len(), keys[NEW].len());
    for (old, new) in align::common(&old_keys, &keys[NEW], stop)
        .into_iter()
        .chain([end])
    {
        rows.extend(old_order[old_next..old].iter().copied().map(Row::Removed));
        rows.extend((new_next..new).map(Row::Added));
        rows.push(Row::Same(new));
        (old_next, new_next) = (old + 1, new + 1);
    }
    rows.pop();
    rows
}

/// Shows a declaration that only moved as unchanged, in its new place. Tells whether any did.
fn drop_moved_declarations(
    rows: &mut Vec<Row>,
    pairing: &Pairing,
    keys: &[Vec<&[u32]>; 2],
) -> bool {
    let (mut places, mut changed) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for (place, &row) in rows.iter().enumerate() {
        let (side, index) = match row {
            Row::Removed(index) => (OLD, index),
            Row::Added(index) => (NEW, index),
            Row::Same(_) => continue,
        };
        if pairing.sides[side].declarations.contains(&index) {
            places[side].push((place, index));
            changed[side].push(keys[side][index]);
        }
    }
    let mut gone = FxHashSet::default();
    for (old, new) in align::in_turn(&changed[OLD], &changed[NEW]) {
        let (place, index) = places[NEW][new];
        rows[place] = Row::Same(index);
        gone.insert(places[OLD][old].1);
    }
    rows.retain(|row| !matches!(row, Row::Removed(index) if gone.contains(index)));
    !gone.is_empty()
}

/// An old id goes by its partner's name. One with no partner keeps its own, with `old_` before
/// it where that could be taken for one of the new module's.
fn old_names(pairing: &Pairing, rows: &[Row]) -> Names {
    let [old, new] = pairing.sides;
    let removed = rows.iter().filter_map(|&row| {
        if let Row::Removed(index) = row {
            Some(index)
        } else {
            None
        }
    });
    let (mut names, mut in_use) = (Names::numeric(), None);
    for &node in removed.flat_map(|index| old.mentions(index)) {
        let id = old.nodes[node as usize].id;
        let name = match pairing.partner(OLD, node as usize) {
            Some(partner) => new.module.names().text(new.nodes[partner].id),
            None => {
                let all = || {
                    new.nodes
                        .iter()
                        .filter_map(|node| new.module.names().get(node.id))
                        .collect::<FxHashSet<_>>()
                };
                match old.module.names().get(id) {
                    Some(name) if !in_use.get_or_insert_with(all).contains(name) => name.to_owned(),
                    _ => format!("old_{}", old.module.names().text(id)),
                }
            }
        };
        names.set(id, &name);
    }
    names
}
