//! Makes the tree with tree-sitter's grammars. Those of HLSL and GLSL extend that of C, and share its
//! names for nodes.

use testfile::Language;
use tree_sitter::{Node as Syntax, Parser};

use super::masks;
use super::tokens::Token;
use super::tree::{DEPTH_LIMIT, Kind, Node};

/// The items at the top of the text, and the number of errors.
pub(super) fn parse(
    text: &str,
    tokens: &[Token<'_>],
    language: &Language,
) -> Option<(Vec<Node>, usize)> {
    let (grammar, seen) = match language {
        it if [Language::HLSL, Language::SLANG].contains(it) => (
            tree_sitter_hlsl::LANGUAGE_HLSL,
            masks::constructors(text, tokens),
        ),
        it if *it == Language::GLSL => (tree_sitter_glsl::LANGUAGE_GLSL, masks::glsl(text, tokens)),
        it if *it == Language::OPENCL_C => (tree_sitter_c::LANGUAGE, masks::opencl(text, tokens)),
        it if *it == Language::WGSL => (tree_sitter_c::LANGUAGE, masks::wgsl(text, tokens)),
        _ => return None,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let tree = parser.parse(&seen, None)?;
    let mut reader = Reader {
        text,
        errors: 0,
        depth: 0,
    };
    let items = reader.items(tree.root_node());
    Some((items, reader.errors))
}

struct Reader<'a> {
    text: &'a str,
    errors: usize,
    depth: usize,
}

fn children(node: Syntax<'_>) -> Vec<Syntax<'_>> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|it| it.kind() != "comment")
        .collect()
}

fn fields<'t>(node: Syntax<'t>, field: &str) -> Vec<Syntax<'t>> {
    node.children_by_field_name(field, &mut node.walk())
        .collect()
}

fn is_statement(node: Syntax<'_>) -> bool {
    node.kind().ends_with("_statement") || node.kind() == "declaration"
}

impl Reader<'_> {
    fn word(&self, node: Syntax<'_>) -> String {
        self.text.get(node.byte_range()).unwrap_or_default().into()
    }

    fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = (self.depth < DEPTH_LIMIT).then(|| read(self));
        self.depth -= 1;
        result.unwrap_or_default()
    }

    fn items(&mut self, parent: Syntax<'_>) -> Vec<Node> {
        let label = ["value", "condition", "name"].map(|it| parent.child_by_field_name(it));
        let mut items: Vec<Node> = Vec::new();
        for child in children(parent)
            .into_iter()
            .filter(|it| !label.contains(&Some(*it)))
        {
            match items.last_mut() {
                // The grammar takes the head of a `cbuffer` for a variable, and its members for a block.
                Some(head) if child.kind() == "compound_statement" && self.is_buffer_head(head) => {
                    let members = self.block(child);
                    let names = members
                        .children
                        .iter()
                        .flat_map(|it| it.names.clone())
                        .collect();
                    *head = Node::new(Kind::Type, head.span.start..child.end_byte(), vec![members])
                        .named(names);
                }
                Some(last)
                    if self.word(child) == ";" && !self.text[last.span.clone()].ends_with(';') => {}
                _ => items.push(self.statement(child)),
            }
        }
        items
    }

    fn is_buffer_head(&self, item: &Node) -> bool {
        let text = &self.text[item.span.clone()];
        item.kind == Kind::Variable
            && !text.ends_with(';')
            && (text.contains("cbuffer") || text.contains("tbuffer"))
    }

    fn block(&mut self, node: Syntax<'_>) -> Node {
        Node::of_items(Kind::Block, self.deeper(|it| it.items(node)))
    }

    fn statement(&mut self, node: Syntax<'_>) -> Node {
        let new = |kind, children| Node::new(kind, node.byte_range(), children);
        let inner = children(node);
        match (node.kind(), inner.last()) {
            ("function_definition", _) => {
                let body = fields(node, "body").into_iter().map(|it| self.block(it));
                new(Kind::Function, body.collect()).named(self.declared(node))
            }
            ("template_declaration" | "attributed_statement", Some(&last)) => Node {
                span: node.byte_range(),
                ..self.statement(last)
            },
            ("declaration" | "field_declaration" | "type_definition" | "struct_specifier", _) => {
                self.declaration(node)
            }
            ("compound_statement" | "case_statement", _) => {
                new(Kind::Control, vec![self.block(node)])
            }
            ("return_statement", _) => new(Kind::Return, self.parts(node)),
            ("expression_statement", Some(&only)) => match only.kind() {
                "assignment_expression" | "update_expression" => {
                    new(Kind::Assignment, self.parts(only))
                }
                _ => new(Kind::Statement, self.parts(node)),
            },
            (
                "if_statement" | "for_statement" | "while_statement" | "do_statement"
                | "switch_statement",
                _,
            ) => new(Kind::Control, self.parts(node)),
            ("preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif", _) => {
                new(Kind::Control, vec![self.block(node)])
            }
            ("namespace_definition", Some(&body)) => new(Kind::Control, vec![self.block(body)]),
            (kind, _) => {
                self.errors += usize::from(kind == "ERROR");
                new(Kind::Statement, Vec::new())
            }
        }
    }

    fn declaration(&mut self, node: Syntax<'_>) -> Node {
        let inner = children(node);
        let has_members = |it: &Syntax<'_>| it.kind() == "field_declaration_list";
        let own = inner
            .iter()
            .copied()
            .chain(fields(node, "type").into_iter().flat_map(children));
        let mut names = self.declared(node);
        let Some(list) = own.into_iter().find(has_members) else {
            let values = fields(node, "declarator")
                .into_iter()
                .flat_map(|it| fields(it, "value"));
            let values = values.flat_map(|it| self.expression(it)).collect();
            let kind = if node.kind() == "type_definition" {
                Kind::Type
            } else {
                Kind::Variable
            };
            return Node::new(kind, node.byte_range(), values).named(names);
        };
        let members = self.block(list);
        let head = list.parent().into_iter().flat_map(children);
        names.extend(
            head.filter(|it| it.kind().ends_with("identifier"))
                .map(|it| self.word(it)),
        );
        // The members of a GLSL block that has no name of its own are variables.
        if node.kind() == "declaration" && inner.last() == Some(&list) {
            names.extend(members.children.iter().flat_map(|it| it.names.clone()));
        }
        Node::new(Kind::Type, node.byte_range(), vec![members]).named(names)
    }

    /// The names inside a node's declarators.
    fn declared(&self, node: Syntax<'_>) -> Vec<String> {
        let innermost = |outer| {
            std::iter::successors(Some(outer), |it: &Syntax<'_>| {
                it.child_by_field_name("declarator")
            })
            .last()
        };
        let names = fields(node, "declarator").into_iter().filter_map(innermost);
        names
            .filter(|it| it.kind().ends_with("identifier"))
            .map(|it| self.word(it))
            .collect()
    }

    /// The expressions and bodies under a node. Types and attributes are neither.
    fn parts(&mut self, node: Syntax<'_>) -> Vec<Node> {
        let (first, is_statement_itself) =
            (node.child_by_field_name("initializer"), is_statement(node));
        self.deeper(|reader| {
            let mut parts = Vec::new();
            for child in children(node) {
                match child.kind() {
                    "compound_statement" => parts.push(reader.block(child)),
                    "declaration" if Some(child) == first => parts.push(reader.statement(child)),
                    _ if is_statement(child) => {
                        parts.push(Node::of_items(Kind::Bare, vec![reader.statement(child)]))
                    }
                    "else_clause"
                    | "condition_clause"
                    | "argument_list"
                    | "subscript_argument_list" => {
                        parts.extend(reader.parts(child));
                    }
                    "parenthesized_expression"
                        if is_statement_itself && node.kind() != "return_statement" =>
                    {
                        parts.extend(reader.parts(child));
                    }
                    _ => parts.extend(reader.expression(child)),
                }
            }
            parts
        })
    }

    fn expression(&mut self, node: Syntax<'_>) -> Option<Node> {
        let kind = match node.kind() {
            _ if node.is_missing() || node.is_error() => {
                self.errors += 1;
                return None;
            }
            "identifier" => Kind::Name,
            "number_literal" | "true" | "false" => Kind::Literal,
            "call_expression" => return Some(self.call(node)),
            "parenthesized_expression" => Kind::Parentheses,
            "subscript_expression" | "field_expression" => Kind::Access,
            "binary_expression" => Kind::Binary,
            kind if kind.ends_with("_expression") || kind == "initializer_list" => Kind::Operation,
            _ => return None,
        };
        Some(Node::new(kind, node.byte_range(), self.parts(node)))
    }

    fn call(&mut self, node: Syntax<'_>) -> Node {
        let arguments = fields(node, "arguments")
            .into_iter()
            .flat_map(|it| self.parts(it))
            .collect();
        match node.child_by_field_name("function") {
            Some(name) if name.kind() == "identifier" => {
                Node::new(Kind::Call, node.byte_range(), arguments).named(vec![self.word(name)])
            }
            // The grammar cannot tell `(uint)(a + b)` from a call.
            Some(callee) if callee.kind() == "parenthesized_expression" => {
                Node::new(Kind::Operation, node.byte_range(), arguments)
            }
            _ => Node::new(Kind::Call, node.byte_range(), arguments).named(vec![String::new()]),
        }
    }
}
