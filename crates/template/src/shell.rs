//! Reads a shell's command line far enough to see which programs it runs. Nothing is expanded.

use std::path::Path;

/// Programs that run the command which follows their own options.
const LAUNCHERS: &str = "! { if then elif else while until do exec command env time timeout nice \
    nohup stdbuf taskset ccache sccache wine wine64 valgrind sh bash dash zsh python python3 perl \
    ruby node";
/// Commands that move files about or steer a script, and compile nothing.
const PLUMBING: &str = "} : . [ [[ fi done for case esac cd set export ulimit umask exit shift trap \
    test true false echo printf read sleep cat cp mv rm ln mkdir mktemp touch tee head tail grep \
    sed tr dirname basename pwd readlink realpath";
/// How deep `sh -c '...'` is followed.
const NESTING_LIMIT: usize = 4;

/// The characters of a line that are outside quotes and mean more to a shell than themselves.
pub(crate) fn operators(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut is_escaped) = (None, false);
    text.char_indices().filter(move |&(_, c)| {
        match (open, c) {
            _ if is_escaped => is_escaped = false,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => open = Some(c),
            (Some(quote), _) if quote == c => open = None,
            (None, '|' | '&' | ';' | '<' | '>' | '(') | (None | Some('"'), '$' | '`') => {
                return true;
            }
            _ => {}
        }
        false
    })
}

/// The commands of a script that may compile, in order. Each starts with its own program, and not
/// with a launcher such as `env` or `timeout 9`.
pub fn tool_commands(script: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    collect(script, NESTING_LIMIT, &mut commands);
    commands
}

fn collect(script: &str, depth: usize, commands: &mut Vec<Vec<String>>) {
    let is_in = |list: &str, word: &str| {
        let name = Path::new(word).file_name().unwrap_or(word.as_ref());
        list.split_whitespace().any(|known| name == known)
    };
    let is_preamble = |word: &str| {
        let is_assignment = word
            .split_once('=')
            .is_some_and(|(to, _)| !to.contains('/'));
        let is_amount = word.trim_end_matches(['s', 'm']).parse::<f64>().is_ok();
        is_assignment || is_amount || word.starts_with('-') || is_in(LAUNCHERS, word)
    };
    let script = script.replace("\\\n", " ");
    let lines = script.lines().filter(|line| !line.trim().starts_with('#'));
    for text in lines.flat_map(simple_commands) {
        let words = shlex::split(text.trim_end_matches([')', ' '])).unwrap_or_default();
        let inner = words
            .windows(2)
            .find(|pair| pair[1] == "-c" && pair[0].ends_with("sh"));
        let inner = inner.and_then(|_| words.iter().skip_while(|word| *word != "-c").nth(1));
        if let (Some(inner), 1..) = (inner, depth) {
            collect(inner, depth - 1, commands);
            continue;
        }
        let words = Vec::from_iter(words.into_iter().skip_while(|word| is_preamble(word)));
        if words.first().is_some_and(|first| !is_in(PLUMBING, first)) {
            commands.push(words);
        }
    }
}

fn simple_commands(line: &str) -> Vec<&str> {
    let separates = |&(at, c): &(usize, char)| match c {
        '&' => !line[..at].ends_with('>') && !line[at..].starts_with("&>"),
        '(' => !line[..at].ends_with('$'),
        _ => matches!(c, '|' | ';'),
    };
    let ends = operators(line).filter(separates).map(|(at, _)| at);
    let mut start = 0;
    let piece = |end: usize| &line[std::mem::replace(&mut start, end + 1)..end];
    ends.chain([line.len()]).map(piece).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_programs_of_a_line_are_found() {
        for (line, programs) in [
            ("dxc a -Fo b 2>&1 && cp b c", "dxc"),
            (
                "cd x; A=1 timeout 9s env -i /opt/cc 'a;b' | opt > o",
                "/opt/cc opt",
            ),
            ("sh -c 'one && (two)'", "one two"),
            ("python3 tool.py -c a", "tool.py"),
            (
                "#!/bin/sh\n# it's so\nexec \\\n clang-22 \"$@\"\n",
                "clang-22",
            ),
            ("cat a > b", ""),
        ] {
            let commands = super::tool_commands(line);
            let found = Vec::from_iter(commands.iter().map(|words| words[0].as_str()));
            assert_eq!(found.join(" "), programs, "{line}");
        }
    }
}
