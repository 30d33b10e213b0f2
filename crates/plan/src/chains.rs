//! The chains that `backends` and `--backend` name. No other chain exists.

use compilers::Definition;

use crate::config::Config;
use crate::limits::{CHAINS, LINKS};
use crate::pattern::{BackendPattern, CompilerPattern, PatternError};

impl Config {
    /// Adds to its compilers each chain that one of `patterns` matches. A part that matches nothing
    /// adds none, since another configuration of the run may have it.
    pub(crate) fn add_chains(&mut self, patterns: &[String]) -> Result<(), PatternError> {
        let names = Vec::from_iter(self.compilers.iter().map(|it| it.name.clone()));
        let given = self
            .compilers
            .iter()
            .filter(|it| !it.is_chain() || it.runs_unasked);
        let links = Vec::from_iter(given.cloned());
        for text in patterns {
            let Some(pattern) = BackendPattern::parse(text, &names)?.compiler else {
                continue;
            };
            for chain in expand(&pattern, &links)? {
                if !self.compilers.iter().any(|it| it.name == chain.name) {
                    self.compilers.push(chain);
                }
            }
            if self.compilers.len() > links.len() + CHAINS {
                return Err(PatternError::TooManyChains);
            }
        }
        Ok(())
    }
}

fn expand(
    pattern: &CompilerPattern,
    links: &[Definition],
) -> Result<Vec<Definition>, PatternError> {
    let name = pattern.name();
    // A table's own name may have a `+` in it.
    if pattern.parts().len() == 1 || links.iter().any(|it| name.as_ref() == Some(&it.name)) {
        return Ok(Vec::new());
    } else if pattern.parts().len() > LINKS {
        return Err(PatternError::TooManyLinks);
    }
    let matching = |index| {
        links
            .iter()
            .filter(move |it| pattern.part_matches(index, &it.name))
    };
    let mut chains = Vec::from_iter(matching(0).cloned());
    for index in 1..pattern.parts().len() {
        let pairs = chains
            .iter()
            .flat_map(|chain| matching(index).map(move |next| (chain, next)));
        if let Some((chain, next)) = pairs.clone().find(|(a, b)| name.is_some() && !a.feeds(b)) {
            return Err(PatternError::Misfit {
                first: chain.name.clone(),
                target: chain.target.to_string(),
                next: next.name.clone(),
                language: next.language.to_string(),
            });
        }
        let fitting = pairs
            .filter(|(chain, next)| chain.feeds(next))
            .take(CHAINS + 1);
        chains = fitting.map(|(chain, next)| chain.then(next)).collect();
        if chains.len() > CHAINS {
            return Err(PatternError::TooManyChains);
        }
    }
    chains.retain(|it| name.is_some() || !it.takes_a_module());
    Ok(chains)
}
