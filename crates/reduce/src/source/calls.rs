//! Passes that inline functions, and take parameters away from them.

use rustc_hash::{FxHashMap, FxHashSet};
use testfile::Language;

use super::edit::{Edit, pass, stepwise_pass};
use super::tokens::span_of;
use super::tree::{Kind, Node, Parameter, Tree};
use crate::search::{Edits, Grain, Subject};

/// Each function that is called once, or that only returns an expression, goes into its callers.
pub(super) fn inline(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let list = |tree: &Tree<'_>| {
        let functions = tree
            .functions()
            .filter(|it| !tree.is_entry(it, &best.entries));
        Vec::from_iter(functions.map(|it| it.names[0].clone()))
    };
    stepwise_pass(best, list, |tree, name| {
        let mut functions = tree.functions().filter(|it| it.names[0] == *name);
        let (Some(function), None) = (functions.next(), functions.next()) else {
            return None;
        };
        let calls = Vec::from_iter(Tree::calls(&tree.root, name));
        let is_short =
            matches!(&function.children[0].children[..], [only] if only.kind == Kind::Return);
        if calls.is_empty() || calls.len() > 1 && !is_short {
            return None;
        }
        let each = calls.into_iter().map(|call| inlined(tree, function, call));
        let edit = each
            .collect::<Option<Edit>>()?
            .and(Edit::delete(function.span.clone()));
        (super::size(&edit.apply(tree.text)) < super::size(tree.text)).then_some(edit)
    })
}

/// The body goes before the statement that has the call, and what it returns in the call's place.
fn inlined(tree: &Tree<'_>, function: &Node, call: &Node) -> Option<Edit> {
    let (body, parameters) = (&function.children[0], tree.parameters(function)?);
    let result = body.children.last().filter(|it| it.kind == Kind::Return);
    let returns = body
        .descendants()
        .filter(|it| it.kind == Kind::Return)
        .count();
    if returns > usize::from(result.is_some()) || parameters.len() != call.children.len() {
        return None;
    }
    let caller = tree.functions().find(|it| it.contains(&call.span))?;
    let (block, statement) = caller
        .items()
        .into_iter()
        .rfind(|(_, it)| it.contains(&call.span))?;
    let mut renamed = fresh_names(tree, function, &parameters, caller);
    let mut before = String::new();
    for (parameter, argument) in parameters.iter().zip(&call.children) {
        let is_place = parameter
            .tokens
            .iter()
            .any(|it| matches!(it.text, "out" | "inout" | "*" | "ptr"));
        let uses = tree
            .words_in(&body.span)
            .filter(|it| it.text == parameter.name)
            .count();
        let is_plain = uses <= 1 || matches!(argument.kind, Kind::Name | Kind::Literal);
        if is_place || is_plain && !tree.modifies(body, parameter.name) {
            renamed.insert(parameter.name, tree.operand(argument));
            continue;
        }
        let words = parameter.tokens.iter().skip_while(|it| it.text == "in");
        let declaration = with_names(
            tree,
            words.clone().next()?.start..words.last()?.end(),
            &renamed,
        );
        let keyword = if *tree.language == Language::WGSL {
            "let "
        } else {
            ""
        };
        before += &format!("{keyword}{declaration} = {};\n", tree.text_of(argument));
    }
    let statements = body.span.start..result.map_or(body.span.end, |it| it.span.start);
    before += &with_names(tree, statements, &renamed);
    let value = result.and_then(|it| it.children.first());
    let use_of_it = match value {
        Some(value) if statement.kind != Kind::Statement => {
            let text = with_names(tree, value.span.clone(), &renamed);
            let is_whole = !matches!(value.kind, Kind::Binary | Kind::Operation);
            Edit::replace(
                call.span.clone(),
                if is_whole { text } else { format!("({text})") },
            )
        }
        _ => Edit::delete(statement.span.clone()),
    };
    let (start, end) = (statement.span.start, statement.span.end);
    Some(match (before.trim_end(), block.kind) {
        ("", Kind::Block) => use_of_it,
        (before, Kind::Block) => Edit::replace(start..start, format!("{before}\n")).and(use_of_it),
        (before, _) => (Edit::replace(start..start, format!("{{\n{before}\n")).and(use_of_it))
            .and(Edit::replace(end..end, "\n}")),
    })
}

/// A new name for each of the function's own that its caller has too.
fn fresh_names<'n>(
    tree: &Tree<'n>,
    function: &'n Node,
    parameters: &[Parameter<'_, 'n>],
    caller: &Node,
) -> FxHashMap<&'n str, String> {
    let locals = function
        .descendants()
        .filter(|it| it.kind == Kind::Variable);
    let own = locals
        .flat_map(|it| &it.names)
        .map(String::as_str)
        .chain(parameters.iter().map(|it| it.name));
    let callers = FxHashSet::from_iter(tree.words_in(&caller.span).map(|it| it.text));
    let mut taken = FxHashSet::from_iter(tree.tokens.iter().map(|it| it.text.to_owned()));
    let fresh = own
        .filter(|name| callers.contains(name))
        .filter_map(|name| {
            let new = (1..)
                .map(|number| format!("{name}_{number}"))
                .find(|it| taken.insert(it.clone()))?;
            Some((name, new))
        });
    fresh.collect()
}

fn with_names(
    tree: &Tree<'_>,
    span: std::ops::Range<usize>,
    renamed: &FxHashMap<&str, String>,
) -> String {
    let edit = Edit::from_iter(tree.words_in(&span).filter_map(|word| {
        let start = word.start - span.start;
        Some(Edit::replace(
            start..start + word.text.len(),
            renamed.get(word.text)?,
        ))
    }));
    edit.apply(&tree.text[span])
}

/// Each parameter that its function does not name, with its arguments.
pub(super) fn parameters(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let mut edits = Vec::new();
        for function in tree.functions() {
            let parameters = tree.parameters(function).unwrap_or_default();
            let spans = Vec::from_iter(parameters.iter().filter_map(|it| span_of(it.tokens)));
            for (index, parameter) in parameters.iter().enumerate() {
                if tree
                    .words_in(&function.children[0].span)
                    .any(|it| it.text == parameter.name)
                {
                    continue;
                }
                let calls = Tree::calls(&tree.root, &function.names[0])
                    .filter(|it| it.children.len() == spans.len());
                let lists = calls
                    .map(|call| Vec::from_iter(call.children.iter().map(|it| it.span.clone())));
                edits.push(
                    lists
                        .chain([spans.clone()])
                        .map(|list| Edit::omit_from(&list, index))
                        .collect(),
                );
            }
        }
        edits
    })
}
