//! Puts the value that an expression had in its place. A fault that needs particular inputs then no
//! longer needs the code that computed them.

use super::edit::{Edit, pass};
use super::expressions;
use super::tokens::is_in_directive;
use super::tree::{Kind, Node, Tree};
use crate::Traced;
use crate::search::{Edits, Grain, Subject};

/// Debug information gives lines, so the judge traces a copy that has each token on a line of its
/// own. The value of an expression is the last that was computed on its lines.
pub(super) fn traced(Subject { best, trace }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let mut nodes = expressions::values(tree);
        nodes.retain(|(parent, it)| it.kind != Kind::Literal && parent.kind != Kind::Parentheses);
        if nodes.is_empty() {
            return Vec::new();
        }
        let (text, lines) = spread(tree);
        let trace = trace(&best.with_source(text));
        let edits = nodes.into_iter().flat_map(|(_, node)| {
            let values = values_of(node, tree, &lines, &trace);
            values
                .into_iter()
                .flat_map(spellings)
                .map(|it| Edit::replace(node.span.clone(), it))
        });
        edits.collect()
    })
}

/// The text with a line for each token, and those lines.
fn spread(tree: &Tree<'_>) -> (String, Vec<usize>) {
    let (mut text, mut lines, mut line, mut from) = (String::new(), Vec::new(), 1, 0);
    for token in &tree.tokens {
        let gap = &tree.text[from..token.start];
        let stays = from == 0 || !gap.contains('\n') && is_in_directive(tree.text, token.start);
        text += if stays {
            gap.trim_start_matches('\n')
        } else {
            "\n"
        };
        text += token.text;
        line += usize::from(!stays);
        lines.push(line);
        from = token.end();
    }
    (text + "\n", lines)
}

/// The values that a node had in the trace. In a loop, those of the first and last iterations.
fn values_of<'t>(
    node: &Node,
    tree: &Tree<'_>,
    lines: &[usize],
    trace: &'t [Traced],
) -> Vec<&'t str> {
    let is_own = |it: &Traced| {
        lines[tree.indices(&node.span)]
            .binary_search(&it.line)
            .is_ok()
    };
    let runs = trace
        .chunk_by(|a, b| is_own(a) == is_own(b))
        .filter_map(|run| run.last().filter(|it| is_own(it)));
    Traced::first_and_last(runs)
}

/// A module need not say whether an integer has a sign. `constants` has tried the simplest values.
fn spellings(value: &str) -> Vec<String> {
    match value.parse::<i128>() {
        Ok(0 | 1) => Vec::new(),
        Ok(negative @ ..0) => vec![format!("({value})"), format!("{}u", negative as u32)],
        Ok(large @ 0x8000_0000..=0xffff_ffff) => {
            vec![format!("{value}u"), format!("({})", large as i32)]
        }
        Ok(_) => vec![value.into(), format!("{value}u")],
        Err(_) => match value.parse::<f64>() {
            Ok(float) if float.is_finite() && float < 0.0 => vec![format!("({value})")],
            Ok(float) if float.is_finite() => vec![value.into()],
            _ => Vec::new(),
        },
    }
}
