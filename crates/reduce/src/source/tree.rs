//! The little that the passes need to know of a program's syntax, in any language.

use std::ops::Range;

use testfile::Language;

use super::tokens::{self, Class, Token};

/// What lies deeper than this is left as one node.
pub(super) const DEPTH_LIMIT: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its children are *items*, each of which may be left out. Its span has no braces.
    Block,
    /// The one statement of an `if` or a loop that has no braces. It has one item.
    Bare,
    /// Its child is its body.
    Function,
    /// Its children are the values that it starts with.
    Variable,
    /// A struct, an alias or a block of resources. Its child is a block of members.
    Type,
    /// `a = b;`, `a += b;` or `a++;`. Its first child is the target.
    Assignment,
    Return,
    /// A branch, a loop or a block in braces.
    Control,
    Statement,
    Name,
    Literal,
    /// A call of a name. Its children are the arguments.
    Call,
    Parentheses,
    /// `a[b]` or `a.b`.
    Access,
    Binary,
    /// Any other expression.
    Operation,
}

impl Kind {
    pub(super) fn is_expression(self) -> bool {
        use Kind::{Access, Binary, Call, Literal, Name, Operation, Parentheses};
        matches!(
            self,
            Name | Literal | Call | Parentheses | Access | Binary | Operation
        )
    }

    pub(super) fn has_items(self) -> bool {
        matches!(self, Self::Block | Self::Bare)
    }

    pub(super) fn is_declaration(self) -> bool {
        matches!(self, Self::Function | Self::Variable | Self::Type)
    }
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) span: Range<usize>,
    /// What it declares or calls.
    pub(super) names: Vec<String>,
    pub(super) children: Vec<Node>,
}

impl Node {
    pub(super) fn new(kind: Kind, span: Range<usize>, children: Vec<Self>) -> Self {
        Self {
            kind,
            span,
            names: Vec::new(),
            children,
        }
    }

    /// One of the kinds that have items, which spans just those.
    pub(super) fn of_items(kind: Kind, items: Vec<Self>) -> Self {
        let ends = items.first().zip(items.last());
        let span = ends.map_or(0..0, |(first, last)| first.span.start..last.span.end);
        Self::new(kind, span, items)
    }

    pub(super) fn named(self, names: Vec<String>) -> Self {
        Self { names, ..self }
    }

    /// Itself and all below it, each before its children.
    pub(super) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// Each item below it, after the block that holds it, in the order of the text.
    pub(super) fn items(&self) -> Vec<(&Self, &Self)> {
        let blocks = self.descendants().filter(|it| it.kind.has_items());
        let mut items =
            Vec::from_iter(blocks.flat_map(|it| it.children.iter().map(move |item| (it, item))));
        items.sort_by_key(|(_, item)| item.span.start);
        items
    }

    pub(super) fn contains(&self, span: &Range<usize>) -> bool {
        self.span.start <= span.start && span.end <= self.span.end
    }
}

pub(super) struct Tree<'a> {
    pub(super) language: &'a Language,
    pub(super) text: &'a str,
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) root: Node,
    /// How many parts of the text the parser did not understand.
    pub(super) errors: usize,
}

pub(super) struct Parameter<'t, 'a> {
    pub(super) name: &'a str,
    pub(super) tokens: &'t [Token<'a>],
}

impl<'a> Tree<'a> {
    /// In a language that has no parser, the whole text is one error.
    pub(super) fn parse(text: &'a str, language: &'a Language) -> Self {
        let tokens = tokens::split(text);
        let parsed = super::parse::parse(text, &tokens, language);
        let (items, errors) = parsed.unwrap_or((Vec::new(), 1));
        let mut root = Node::new(Kind::Block, 0..text.len(), items);
        widen(&mut root, &tokens, text);
        root.span = 0..text.len();
        Self {
            language,
            text,
            tokens,
            root,
            errors,
        }
    }

    pub(super) fn text_of(&self, node: &Node) -> &'a str {
        &self.text[node.span.clone()]
    }

    /// The indices of the tokens that start in `span`.
    pub(super) fn indices(&self, span: &Range<usize>) -> Range<usize> {
        let at = |offset| self.tokens.partition_point(|it| it.start < offset);
        at(span.start)..at(span.end.max(span.start))
    }

    pub(super) fn tokens_in(&self, span: &Range<usize>) -> &[Token<'a>] {
        &self.tokens[self.indices(span)]
    }

    /// The words in `span` that do not follow a dot, as members do.
    pub(super) fn words_in(&self, span: &Range<usize>) -> impl Iterator<Item = &Token<'a>> {
        let is_member = |at: usize| at > 0 && matches!(self.tokens[at - 1].text, "." | "->");
        let indices = self.indices(span).filter(move |&at| !is_member(at));
        indices
            .map(|at| &self.tokens[at])
            .filter(|it| it.class == Class::Word)
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &Node> {
        let all = self.root.descendants();
        all.filter(|it| {
            it.kind == Kind::Function && !it.names.is_empty() && !it.children.is_empty()
        })
    }

    /// `entries` are a [`Candidate`](crate::Candidate)'s.
    pub(super) fn is_entry(&self, function: &Node, entries: &[String]) -> bool {
        let name = function.names.first().map_or("", String::as_str);
        let mut head = self
            .tokens_in(&function.span)
            .iter()
            .take_while(|it| it.text != "{");
        function.kind == Kind::Function
            && match entries {
                [] => name == "main" || head.any(|it| matches!(it.text, "kernel" | "__kernel")),
                _ => entries.iter().any(|entry| entry == name),
            }
    }

    pub(super) fn parameters(&self, function: &Node) -> Option<Vec<Parameter<'_, 'a>>> {
        let (tokens, name) = (self.tokens_in(&function.span), function.names.first()?);
        let open = 1 + tokens
            .windows(2)
            .position(|it| it[0].text == name && it[1].text == "(")?;
        let list = tokens::separated(&tokens[open + 1..tokens::closing(tokens, open)?], true);
        let list = list.into_iter().filter(|it| it.len() > 1);
        list.map(|tokens| {
            Some(Parameter {
                name: declared_name(tokens)?,
                tokens,
            })
        })
        .collect()
    }

    /// The calls of `name` under `node`.
    pub(super) fn calls<'n>(node: &'n Node, name: &str) -> impl Iterator<Item = &'n Node> {
        (node.descendants()).filter(move |it| it.kind == Kind::Call && it.names[0] == name)
    }

    /// Whether something under `node` assigns to `name` or a part of it, or takes its address.
    pub(super) fn modifies(&self, node: &Node, name: &str) -> bool {
        node.descendants().any(|it| {
            let operators = self.tokens_in(&it.span).iter().map(|it| it.text);
            let writes = match it.kind {
                Kind::Assignment => true,
                Kind::Operation => {
                    let after = it.children.first().map(|it| self.indices(&it.span).end);
                    let after = after
                        .and_then(|at| self.tokens.get(at))
                        .filter(|next| next.start < it.span.end);
                    operators.take(1).any(|it| matches!(it, "++" | "--" | "&"))
                        || after.is_some_and(|it| {
                            it.text.ends_with('=') || matches!(it.text, "++" | "--")
                        })
                }
                _ => false,
            };
            writes
                && it
                    .children
                    .first()
                    .is_some_and(|target| self.root_name(target) == Some(name))
        })
    }

    /// `a` for `a[i].x`.
    pub(super) fn root_name(&self, target: &Node) -> Option<&'a str> {
        self.words_in(&target.span).next().map(|it| it.text)
    }

    /// An expression as it must be written inside another.
    pub(super) fn operand(&self, node: &Node) -> String {
        match node.kind {
            Kind::Binary | Kind::Operation => format!("({})", self.text_of(node)),
            _ => self.text_of(node).into(),
        }
    }
}

/// In `inout float a[2] : B` and in `@location(0) a: f32`, the last word before the name ends.
fn declared_name<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let (mut depth, mut name) = (0, None);
    for token in tokens {
        match token.text {
            ":" | "=" if depth == 0 => break,
            _ if depth == 0 && token.class == Class::Word => name = Some(token.text),
            _ => depth += token.nesting(),
        }
    }
    name
}

/// Gives each item the words before it that were masked, and the `;` after it.
fn widen(node: &mut Node, tokens: &[Token<'_>], text: &str) {
    node.children
        .iter_mut()
        .for_each(|child| widen(child, tokens, text));
    if node.kind != Kind::Block {
        return;
    }
    let mut floor = 0;
    for item in &mut node.children {
        let at = |offset| tokens.partition_point(|it| it.start < offset);
        let is_own = |it: &&Token<'_>| {
            it.start >= floor
                && !matches!(it.text, ";" | "{" | "}")
                && (it.text != ":" || text[item.span.clone()].starts_with('{'))
                && !tokens::is_in_directive(text, it.start)
        };
        if let Some(first) = tokens[..at(item.span.start)]
            .iter()
            .rev()
            .take_while(is_own)
            .last()
        {
            item.span.start = first.start;
        }
        if let Some(next) = tokens.get(at(item.span.end)).filter(|it| it.text == ";") {
            item.span.end = next.end();
        }
        floor = item.span.end;
    }
    if let Some((first, last)) = node.children.first().zip(node.children.last()) {
        node.span = first.span.start..last.span.end;
    }
}
