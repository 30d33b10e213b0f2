//! Which link of a compiler each `FLAGS` line is for.

use compilers::{Definition, LinkDefinition, names};
use globset::Glob;
use testfile::{Flags, Program};

use crate::Subject;

/// The last link at which the chain so far has a name that the line's glob matches. So
/// `FLAGS(dxc-*)` is for the first link of `dxc-spirv+spirv-opt`, and `FLAGS(*+spirv-opt)` for the second.
pub fn link_for(flags: &Flags, compiler: &Definition) -> Result<Option<usize>, globset::Error> {
    let matcher = |part: &str| match part.contains(['*', '?', '[', '{']) && part != "*" {
        true => Glob::new(part).map(|glob| Some(glob.compile_matcher())),
        false => Ok(None),
    };
    let parts = names::parts(&flags.compilers).map(|part| Ok((part, matcher(part)?)));
    let parts = parts.collect::<Result<Vec<_>, globset::Error>>()?;
    let matches = |name: &String| {
        names::matches(&parts, name, |(text, glob), part| match glob {
            Some(glob) => glob.is_match(part),
            None => *text == "*" || *text == part,
        })
    };
    let is_named = |link: &LinkDefinition| link.chain_names.iter().any(matches);
    Ok(compiler.links().iter().rposition(is_named))
}

/// The words for each link.
pub(crate) fn of(
    program: &Program,
    subject: &Subject<'_>,
    compiler: &Definition,
) -> Result<Vec<Vec<String>>, String> {
    let folder = subject.folder.to_string_lossy();
    let mut words = vec![Vec::new(); compiler.links().len()];
    for flags in &program.flags {
        let link = link_for(flags, compiler)
            .map_err(|error| format!("{}:{}: {error}", subject.name, flags.line))?;
        if let Some(link) = link {
            words[link].extend(flags.words.iter().map(|word| word.replace("%S", &folder)));
        }
    }
    Ok(words)
}
