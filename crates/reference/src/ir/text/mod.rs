//! The text form of a program. `docs/ir.md` has an example.
//!
//! Each kind of line is described once, by calls to a [`Syntax`]. The printer answers those calls by
//! writing a value, and the parser by reading it, so the two cannot drift apart.

mod actions;
mod declarations;
mod operands;
#[cfg(test)]
mod parse;
mod print;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Block, Edge, Exit, Instruction, Site};

/// A value that is written in RON, the notation of Rust's own literals.
trait Value: Serialize + DeserializeOwned + PartialEq {}

impl<T: Serialize + DeserializeOwned + PartialEq> Value for T {}

/// Prints or parses the parts of one line.
trait Syntax: Sized {
    /// Text that may be absent. The printer writes it if `is_there`. Returns whether it is there.
    fn maybe(&mut self, text: &str, is_there: bool) -> bool;

    fn mark(&mut self, text: &str);

    fn value(&mut self, value: &mut impl Value);

    /// Bits, in hexadecimal.
    fn bits(&mut self, bits: &mut u32);

    /// Text that lives as long as the program.
    fn phrase(&mut self, phrase: &mut &'static str);

    /// A number that follows a prefix, as in `v3`.
    fn numbered(&mut self, prefix: &str, number: &mut impl Value) {
        self.mark(prefix);
        self.value(number);
    }

    /// A key and its value, unless that is the usual one.
    fn keyed<T: Value>(&mut self, key: &str, value: &mut T, usual: T) {
        if self.maybe(&format!(" {key}="), *value != usual) {
            self.value(value);
        } else {
            *value = usual;
        }
    }

    fn flag(&mut self, name: &str, flag: &mut bool) {
        *flag = self.maybe(&format!(" {name}"), *flag);
    }

    /// Something that follows `opening`, if it is there.
    fn optional<T: Default>(
        &mut self,
        opening: &str,
        item: &mut Option<T>,
        each: impl FnOnce(&mut Self, &mut T),
    ) {
        if self.maybe(opening, item.is_some()) {
            each(self, item.get_or_insert_default());
        }
    }

    /// Items with commas between them. An empty list has no `opening` either.
    fn list<T: Default>(
        &mut self,
        opening: &str,
        items: &mut Vec<T>,
        each: impl Fn(&mut Self, &mut T),
    ) {
        let mut done = 0;
        while self.maybe(if done == 0 { opening } else { ", " }, done < items.len()) {
            items.resize_with(items.len().max(done + 1), T::default);
            each(self, &mut items[done]);
            done += 1;
        }
    }
}

fn site(s: &mut impl Syntax, site: &mut Site) {
    if s.maybe(" @", site.0 != 0) {
        s.value(&mut site.0);
    }
}

fn instruction(s: &mut impl Syntax, instruction: &mut Instruction) {
    actions::action(s, &mut instruction.action);
    site(s, &mut instruction.site);
}

/// The last line of a block.
fn exit(s: &mut impl Syntax, block: &mut Block) {
    match &mut block.exit {
        Exit::Finish => s.mark("finish"),
        Exit::Unreachable => s.mark("unreachable"),
        Exit::Jump => s.mark("jump"),
        Exit::Repeat => s.mark("repeat"),
        Exit::Branch(condition) => operands::register(s, "branch ", condition),
        Exit::Switch { selector, cases } => {
            operands::scalar(s, "switch ", selector);
            s.list(" on ", cases, |s, case| s.value(case));
        }
        Exit::Barrier { fence, iterations } => {
            operands::fence(s, "barrier ", fence);
            s.list(" in ", iterations, |s, it| operands::register(s, "", it));
        }
    }
    s.list(" -> ", &mut block.edges, edge);
    site(s, &mut block.exit_site);
}

fn edge(s: &mut impl Syntax, edge: &mut Edge) {
    s.numbered("block", &mut edge.target.0);
    s.list("(", &mut edge.moves, |s, (to, from)| {
        operands::register(s, "", to);
        operands::register(s, " = ", from);
    });
    if !edge.moves.is_empty() {
        s.mark(")");
    }
}
