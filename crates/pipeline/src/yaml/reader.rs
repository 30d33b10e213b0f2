//! Reads a text of one YAML document. Tags and scalars of several lines are refused.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Entry, Fault, Mark, Node, Result, Value, quote};
use crate::limits;

pub(crate) fn read(text: &str) -> Result<Node<'_>> {
    let mut reader = Reader {
        text: text.strip_prefix('\u{feff}').unwrap_or(text),
        ..Reader::default()
    };
    reader.skip_space();
    reader.take_marker("---");
    let root = reader.block_after(None)?;
    if !reader.at_end() {
        return Err(reader.unexpected("the end of the pipeline; check this line's indentation"));
    }
    reader.skip_remarks();
    if reader.peek().is_some() {
        let message = "the pipeline has ended at `...` or `---`, so nothing reads this; remove \
                       that line, or make this a comment";
        return Err(reader.mark().fault(message));
    }
    Ok(root)
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    /// Inside brackets or braces.
    Flow,
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    depth: usize,
    anchors: HashMap<&'a str, Node<'a>>,
    copied: usize,
}

fn is_space(byte: Option<u8>) -> bool {
    matches!(byte, None | Some(b' ' | b'\t' | b'\r' | b'\n'))
}

fn is_flow_indicator(byte: Option<u8>) -> bool {
    matches!(byte, Some(b',' | b'[' | b']' | b'{' | b'}'))
}

/// The number of nodes in a tree, and its depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(count, depth): (usize, usize), child: &Node| {
        let (more, below) = measure(child);
        (count + more, depth.max(below + 1))
    };
    match &node.value {
        Value::List(items) => items.iter().fold((1, 0), add),
        Value::Mapping(entries) => {
            let keys: usize = entries.iter().map(|entry| entry.key.len() / 64).sum();
            let values = entries.iter().map(|entry| &entry.value);
            values.fold((1 + keys, 0), add)
        }
        Value::Scalar(text) => (1 + text.len() / 64, 0),
        Value::Empty => (1, 0),
    }
}

impl<'a> Reader<'a> {
    /// The node on the lines that follow, if they are indented further than `parent`.
    fn block_after(&mut self, parent: Option<u32>) -> Result<Node<'a>> {
        let mark = self.mark();
        self.skip_space();
        if self.at_end() || Some(self.mark().column) <= parent {
            return Ok(Node {
                mark,
                value: Value::Empty,
            });
        }
        self.nested(|reader| {
            if reader.peek() == Some(b'&') {
                reader.anchored(|reader| reader.block_after(parent))
            } else if reader.at_dash() {
                reader.block_list()
            } else if reader.at_key() {
                reader.block_mapping()
            } else {
                reader.rest_of_line()
            }
        })
    }

    fn block_list(&mut self) -> Result<Node<'a>> {
        let mark = self.mark();
        let mut items = Vec::new();
        while self.continues(mark.column)? && self.at_dash() {
            self.at += 1;
            items.push(self.block_after(Some(mark.column))?);
        }
        Ok(Node {
            mark,
            value: Value::List(items),
        })
    }

    fn block_mapping(&mut self) -> Result<Node<'a>> {
        let start = self.mark();
        let mut entries = Vec::new();
        while self.continues(start.column)? {
            if !self.at_key() {
                return Err(self.unexpected("`key: value`"));
            }
            let mark = self.mark();
            let key = self.scalar(Context::Block)?;
            self.at += 1;
            let value = self.block_value(mark)?;
            entries.push(Entry { key, mark, value });
        }
        Ok(Node {
            mark: start,
            value: Value::Mapping(entries),
        })
    }

    fn block_value(&mut self, key: Mark) -> Result<Node<'a>> {
        let mark = self.mark();
        self.skip_space();
        let next = self.mark();
        if self.at_end() || next.line != key.line && next.column <= key.column {
            // A list may stand at the indentation of its key.
            if next.column == key.column && self.at_dash() {
                return self.block_list();
            }
            Ok(Node {
                mark,
                value: Value::Empty,
            })
        } else if next.line != key.line {
            self.block_after(Some(key.column))
        } else if self.peek() == Some(b'&') {
            self.anchored(|reader| reader.block_value(key))
        } else {
            self.rest_of_line()
        }
    }

    /// Whether the next line belongs to the list or mapping at `column`.
    fn continues(&self, column: u32) -> Result<bool> {
        let mark = self.mark();
        if self.at_end() {
            Ok(false)
        } else if self.text[self.line_start..self.at].starts_with('\t') {
            Err(mark.fault("this line is indented with a tab; YAML needs spaces"))
        } else if mark.column > column {
            Err(mark.fault("this line is not indented as the ones before it are"))
        } else {
            Ok(mark.column == column)
        }
    }

    fn rest_of_line(&mut self) -> Result<Node<'a>> {
        let node = self.inline(Context::Block)?;
        let line = self.line;
        self.skip_space();
        if self.line == line && self.peek().is_some() {
            return Err(self.unexpected("the end of the line"));
        }
        Ok(node)
    }

    fn inline(&mut self, context: Context) -> Result<Node<'a>> {
        let mark = self.mark();
        let value = match self.peek() {
            Some(b'[') => Value::List(self.flow(b']', |reader| reader.inline(Context::Flow))?),
            Some(b'{') => Value::Mapping(self.flow(b'}', Self::flow_entry)?),
            Some(b'*') => return self.alias(),
            Some(b'&') => {
                return self.anchored(|reader| {
                    reader.skip_space();
                    reader.inline(context)
                });
            }
            _ => Value::Scalar(self.scalar(context)?),
        };
        Ok(Node { mark, value })
    }

    fn flow<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (open, closer) = (self.mark(), char::from(close));
        self.at += 1;
        self.nested(|reader| {
            let mut items = Vec::new();
            let mut separated = true;
            loop {
                reader.skip_space();
                match reader.peek() {
                    Some(b',') => {
                        reader.at += 1;
                        separated = true;
                    }
                    Some(byte) if byte == close => {
                        reader.at += 1;
                        return Ok(items);
                    }
                    _ if reader.at_end() => {
                        return Err(open.fault(format!("this is never closed with `{closer}`")));
                    }
                    _ if separated => {
                        items.push(item(reader)?);
                        separated = false;
                    }
                    _ => return Err(reader.unexpected(&format!("`,` or `{closer}`"))),
                }
            }
        })
    }

    fn flow_entry(&mut self) -> Result<Entry<'a>> {
        let mark = self.mark();
        let key = self.scalar(Context::Flow)?;
        if self.peek() != Some(b':') {
            return Err(mark.fault(format!("expected `key: value`, found {}", quote(&key))));
        }
        self.at += 1;
        self.skip_space();
        let value = match self.peek() {
            Some(b',' | b'}') => Node {
                mark,
                value: Value::Empty,
            },
            _ => self.inline(Context::Flow)?,
        };
        Ok(Entry { key, mark, value })
    }

    /// Reads a scalar and the blanks after it.
    fn scalar(&mut self, context: Context) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some(quote @ (b'"' | b'\'')) => return self.quoted(char::from(quote)),
            Some(b'!' | b'|' | b'>' | b'%' | b'@' | b'`' | b'[' | b'{') => {
                return Err(self.unexpected("a value; quote text that starts with this character"));
            }
            _ => {}
        }
        let ends_flow = |byte| context == Context::Flow && is_flow_indicator(byte);
        let start = self.at;
        while let Some(byte) = self.peek() {
            let ends = match byte {
                b'\n' | b'\r' => true,
                b':' => is_space(self.peek_at(1)) || ends_flow(self.peek_at(1)),
                b'#' => self.text[..self.at].ends_with([' ', '\t']),
                _ => ends_flow(Some(byte)),
            };
            if ends {
                break;
            }
            self.at += 1;
        }
        match self.text[start..self.at].trim_ascii_end() {
            "" => Err(self.unexpected("a value")),
            text => Ok(Cow::Borrowed(text)),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<Cow<'a, str>> {
        let mark = self.mark();
        let mut text = String::new();
        let mut rest = self.text[self.at + 1..].chars();
        loop {
            match rest.next() {
                None | Some('\n') => return Err(mark.fault("this quote is not closed on its line")),
                Some('\'') if quote == '\'' && rest.as_str().starts_with('\'') => {
                    text.extend(rest.next())
                }
                Some('\\') if quote == '"' => text.push(match rest.next() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some(same @ ('"' | '\\' | '/' | ' ')) => same,
                    _ => return Err(mark.fault(r#"the escapes in a string are \n, \t, \" and \\"#)),
                }),
                Some(character) if character == quote => break,
                Some(character) => text.push(character),
            }
        }
        self.at = self.text.len() - rest.as_str().trim_start_matches([' ', '\t']).len();
        Ok(Cow::Owned(text))
    }

    fn anchored(&mut self, read: impl FnOnce(&mut Self) -> Result<Node<'a>>) -> Result<Node<'a>> {
        let name = self.anchor_name();
        let node = self.nested(read)?;
        self.charge(measure(&node))?;
        self.anchors.insert(name, node.clone());
        Ok(node)
    }

    fn alias(&mut self) -> Result<Node<'a>> {
        let mark = self.mark();
        let name = self.anchor_name();
        let Some(node) = self.anchors.get(name) else {
            return Err(mark.fault(format!("no anchor is named {}", quote(name))));
        };
        self.charge(measure(node))?;
        Ok(self.anchors[name].clone())
    }

    fn anchor_name(&mut self) -> &'a str {
        self.at += 1;
        let start = self.at;
        while !is_space(self.peek()) && !is_flow_indicator(self.peek()) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// Accounts for a copy of a tree.
    fn charge(&mut self, (count, depth): (usize, usize)) -> Result<()> {
        self.copied += count;
        if self.copied > limits::ALIASED_NODES {
            let limit = limits::ALIASED_NODES;
            return Err(self.mark().fault(format!(
                "anchors and aliases copy more than the limit of {limit} values"
            )));
        }
        self.check_depth(self.depth + depth)
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            let limit = limits::NESTING;
            return Err(self
                .mark()
                .fault(format!("this nests past the limit of {limit} levels")));
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.check_depth(self.depth)?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Skips blanks, line breaks and comments.
    fn skip_space(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'\n') => {
                    self.at += 1;
                    self.line = self.line.saturating_add(1);
                    self.line_start = self.at;
                }
                Some(b'#') => {
                    let rest = &self.text[self.at..];
                    self.at += rest.find('\n').unwrap_or(rest.len());
                }
                _ => return,
            }
        }
    }

    /// Skips what may follow the document: its markers, and the test's comments and directives.
    fn skip_remarks(&mut self) {
        loop {
            let line = self.text[self.at..].lines().next().unwrap_or_default();
            let is_shouted = |c: char| c.is_ascii_uppercase() || "-_0123456789".contains(c);
            let label = line.split_once(':').map(|(label, _)| label);
            if self.at_marker("...") || self.at_marker("---") {
                self.at += 3;
            } else if line.starts_with(['/', ';'])
                || label.is_some_and(|it| it.chars().all(is_shouted))
            {
                self.at += line.len();
            } else {
                return;
            }
            self.skip_space();
        }
    }

    fn at_key(&mut self) -> bool {
        if matches!(self.peek(), Some(b'[' | b'{')) || self.at_dash() {
            return false;
        }
        let start = self.at;
        let is_key = self.scalar(Context::Block).is_ok() && self.peek() == Some(b':');
        self.at = start;
        is_key
    }

    fn at_dash(&self) -> bool {
        self.peek() == Some(b'-') && is_space(self.peek_at(1))
    }

    fn at_marker(&self, marker: &str) -> bool {
        self.at == self.line_start
            && self.text[self.at..].starts_with(marker)
            && is_space(self.peek_at(marker.len()))
    }

    fn take_marker(&mut self, marker: &str) {
        if self.at_marker(marker) {
            self.at += marker.len();
            self.skip_space();
        }
    }

    fn at_end(&self) -> bool {
        self.peek().is_none() || self.at_marker("...") || self.at_marker("---")
    }

    fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    fn mark(&self) -> Mark {
        Mark {
            line: self.line,
            column: (self.at - self.line_start) as u32,
        }
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let found = self.text[self.at..].lines().next().unwrap_or_default();
        self.mark().fault(format!(
            "unexpected {}: expected {wanted}",
            quote(found.trim_end())
        ))
    }
}
