//! Keeps the end of a line that has text of its own.
//!
//! The engine drops the line end after every statement and comment, which suits only a line that
//! has nothing else. After `// <% if a %>text<% endif %>`, the next line would join the comment.

use super::length::{Code, code_in};

/// Adds the `+` that keeps the line end to each tag that ends a line with text. It adds no lines.
pub(super) fn keep(text: &str) -> String {
    let (mut kept, mut copied, mut read) = (String::new(), 0, 0);
    let mut has_text = false;
    for (start, end) in tags(text) {
        let between = &text[read.min(start)..start];
        let own_line = between.rsplit('\n').next().unwrap_or_default();
        has_text = has_text && !between.contains('\n') || !own_line.trim().is_empty();
        let tag = &text[start..end];
        has_text |= tag.starts_with("${");
        let ends_line = text[end..].starts_with('\n') || text[end..].starts_with("\r\n");
        let inside = tag.strip_suffix("%>").or(tag.strip_suffix("#>"));
        if has_text && ends_line && inside.is_some_and(|it| !it.ends_with(['-', '+'])) {
            kept.extend([&text[copied..end - 2], "+"]);
            copied = end - 2;
        }
        read = end;
    }
    kept + &text[copied..]
}

/// Where each expression, statement and comment starts and ends, with its delimiters.
fn tags(text: &str) -> Vec<(usize, usize)> {
    let (mut tags, mut read) = (Vec::new(), 0);
    let add_comments = |tags: &mut Vec<_>, mut from: usize, to: usize| {
        while let Some(open) = text.get(from..to).and_then(|plain| plain.find("<#"))
            && let Some(length) = text[from + open..to].find("#>")
        {
            tags.push((from + open, from + open + length + 2));
            from += open + length + 2;
        }
    };
    for Code { start, end } in code_in(text) {
        let (open, end) = (start - 2, end.unwrap_or(text.len()));
        add_comments(&mut tags, read, open);
        let close = ["%>", "}"]
            .into_iter()
            .find(|it| text[end..].starts_with(it));
        read = end + close.map_or(0, str::len);
        tags.push((open, read));
    }
    add_comments(&mut tags, read, text.len());
    tags
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_line_of_tags_alone_loses_its_end() {
        // `^` marks where the `+` goes.
        for marked in [
            "// <% if a %>text<% endif ^%>\nnext",
            "<% if a %>${a}<% endif ^%>\r\nnext",
            "a <# why ^#>\n<# why #>\n",
            "a\n  <% if a %><% if b %>\nb<% endif -%>\n<% endif %>\n",
            "%% if a\n<% set b = '%>\n' %>\n%% endif\n",
            "a<% if b %> b<% endif %>",
        ] {
            let kept = super::keep(&marked.replace('^', ""));
            assert_eq!(kept, marked.replace('^', "+"));
        }
    }
}
