//! `ShTest(execute_external=True)`: the RUN lines become one script for bash, unless they are so
//! plain that the internal shell does the same.

use std::path::Path;

use process::{Command, Exit, quote};
use script::{RunLine, Shell};

use crate::execute::Ending;
use crate::log;

/// The name by which `--external` sends every such test to bash.
pub(crate) const BASH: &str = "bash";

/// The first words that bash deals with itself, but for `echo`.
const BASH_WORDS: &str = ". : alias bg bind break builtin caller case cd command compgen complete \
    compopt continue coproc declare dirs disown do done elif else enable esac eval exec exit export \
    false fc fg fi for function getopts hash help history if in jobs kill let local logout mapfile \
    popd printf pushd pwd read readarray readonly return select set shift shopt source suspend test \
    then time times trap true type typeset ulimit umask unalias unset until wait while";

/// lit's versions of these differ from the system's, which bash would run.
const SYSTEM_TOOLS: [&str; 4] = ["cat", "diff", "mkdir", "rm"];

/// An internal shell that does with these lines just what bash would, if there can be one. Most
/// tests for bash are plain pipelines, and this gives them the built-ins and fork servers.
pub(crate) fn stand_in(shell: &Shell, lines: &[RunLine]) -> Option<Shell> {
    let usual = shell.pipefail && shell.env.get("BASH_ENV").is_none();
    let is_plain = |line: &RunLine| {
        has_plain_syntax(&line.text)
            && script::commands(&line.text).is_ok_and(|all| all.iter().all(|c| is_plain_command(c)))
    };
    let wanted = !shell.external.iter().any(|tool| tool == BASH);
    (usual && wanted && lines.iter().all(is_plain)).then(|| {
        let mut shell = shell.clone();
        shell.external.extend(SYSTEM_TOOLS.map(String::from));
        let real = dunce::canonicalize(&shell.cwd);
        shell.env.set("PWD", real.as_ref().unwrap_or(&shell.cwd));
        shell
    })
}

/// Words, quotes that expand nothing, `|`, `&&` and redirections.
fn has_plain_syntax(mut rest: &str) -> bool {
    loop {
        let is_ordinary = |c: char| c.is_ascii_alphanumeric() || " \t_@%+=:,./-<>".contains(c);
        rest = rest.trim_start_matches(is_ordinary);
        let quoted = |quote: char| rest.strip_prefix(quote)?.split_once(quote);
        let inert = |(inside, _): &(&str, &str)| !inside.contains(['$', '`', '\\']);
        let after = (quoted('\'').or(quoted('"').filter(inert)))
            .filter(|(inside, _)| !inside.contains("%{readfile:"))
            .map(|(_, after)| after)
            // To lit alone, `"2">` redirects stderr.
            .filter(|after| !after.starts_with(['<', '>']))
            .or(rest.strip_prefix("&&"))
            .or(rest.strip_prefix("&1 "))
            .or(rest.strip_suffix("&1").filter(|before| before.is_empty()))
            .or(rest.strip_prefix('|').filter(|it| !it.starts_with('|')));
        match after {
            Some(after) => rest = after,
            None => return rest.is_empty(),
        }
    }
}

fn is_plain_command(words: &[String]) -> bool {
    let is = |word: &String, name: &str| word.rsplit('/').next() == Some(name);
    let is_wrapper = |word: &&String| is(word, "not") || is(word, "env") || word.contains('=');
    let (wrappers, command) = words.split_at(words.iter().take_while(is_wrapper).count());
    let [program, arguments @ ..] = command else {
        return false;
    };
    let first_text = arguments.iter().find(|word| *word != "-n");
    let differs = words[0].contains('=')
        || program == "!"
        || program.starts_with('-')
        || wrappers.iter().filter(|word| is(word, "not")).count() > 1
        || BASH_WORDS.split(' ').any(|name| is(program, name))
        || is(program, "echo") && first_text.is_some_and(|word| word.starts_with('-'))
        // Under bash, it breaks the pipe that it reads.
        || is(program, "head");
    !differs
}

/// Runs the lines in `shell`'s directory, environment and limits. The script is kept beside the
/// test's other temporary files, whose names start with `temporary`.
pub(crate) fn run(
    bash: &Path,
    shell: &Shell,
    lines: &[RunLine],
    temporary: &Path,
) -> Result<Ending, String> {
    let file = temporary.with_added_extension("script");
    let steps: Vec<_> = lines.iter().map(step).collect();
    let options = if shell.pipefail {
        "set -o pipefail\n"
    } else {
        ""
    };
    std::fs::write(&file, format!("{options}{}\n", steps.join(" &&\n")))
        .map_err(|error| format!("cannot write {}: {error}", file.display()))?;

    let mut command = Command::new(bash).arg(&file);
    command.cwd = Some(shell.cwd.clone());
    command.env = shell.env.clone();
    let output = command
        .run(&shell.limits)
        .map_err(|error| error.to_string())?;
    Ok(Ending {
        status: output.exit.status(),
        limit: Some(output.exit).filter(|exit: &Exit| exit.is_limit()),
        stdout: log::excerpt(&output.stdout),
        stderr: log::excerpt(&output.stderr),
    })
}

/// Names the line on stderr, and then runs it with bash's trace on.
fn step(line: &RunLine) -> String {
    let label = format!("{} # {}", line.text, log::place(line));
    let quietly = |command| format!("{{ {command}; }} 2>/dev/null");
    let (off, on) = (quietly("set +x"), quietly("set -x"));
    let announce = format!("{off} && echo {} >&2 && {on}", quote(&label));
    match line.text.as_str() {
        "" => announce,
        text => format!("{announce} && {{ {}; }}", read_files(text)),
    }
}

/// Replaces each `%{readfile:FILE}`. A file that is missing makes the command fail.
fn read_files(mut rest: &str) -> String {
    let (mut command, mut tests) = (String::new(), String::new());
    while let Some((before, name, after)) = script::split_readfile(rest) {
        command += &format!("{before}$(cat {name})");
        tests += &format!(" && test -e {name}");
        rest = after;
    }
    command + rest + &tests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lines_are_kept_from_bash() {
        let is_kept = |text: &str| {
            let (mut shell, text) = (Shell::new("."), text.to_owned());
            shell.env.remove("BASH_ENV");
            stand_in(&shell, &[RunLine { line: 1, text }]).is_some()
        };
        for plain in [
            "/bin/not llc -o - <a.ll 2>&1 | FileCheck a.ll --implicit-check-not='{{$}}'",
            "env A=1 tool \"a b\" >>log && echo -n done 2>&1",
        ] {
            assert!(is_kept(plain), "{plain}");
        }
        #[rustfmt::skip]
        let others = [
            "tool $HOME", "tool \"$HOME\"", "tool *.ll", "tool a\\ b", "tool 'open", "tool ~",
            "tool {a,b}", "tool # note", "a || b", "a; b", "a &", "a |& b", "a 2>&1x", "(a)", "! a",
            "A=1 tool", "cd a", "not not tool", "env", "echo -e a", "a <<END", "if a",
            "echo '2'>file", "echo -n -n -e a", "a | head", "env -i tool",
        ];
        for other in others {
            assert!(!is_kept(other), "{other}");
        }
    }
}
