//! Runs only the first few passes of an optimiser, to find the one at fault.

use std::path::Path;

use process::Command;

use crate::preset::{Family, Method, Translator};
use crate::{Compiler, Link, ToolError, Workspace};

/// The starts of spirv-opt's flags that are options, and no passes.
const OPTIONS: [&str; 13] = [
    "--before-hlsl-legalization",
    "--max-id-bound",
    "--preserve-",
    "--print-all",
    "--relax-block-layout",
    "--relax-logical-pointer",
    "--relax-struct-store",
    "--scalar-block-layout",
    "--skip-",
    "--target-env",
    "--time-report",
    "--validate-after-all",
    "--workgroup-scalar-block-layout",
];
/// Its flags that stand for a list of passes, which `--help` gives.
const RECIPES: [&str; 3] = ["-O", "-Os", "--legalize-hlsl"];
/// How LLVM's `-opt-bisect-limit` starts its line on a pass that it leaves out.
const LEFT_OUT: &str = "BISECT: NOT running pass (";

impl Compiler {
    /// The same, but that one link runs only its first `limit` passes, if it can be told to.
    pub fn with_pass_limit(&self, link: usize, limit: usize) -> Option<Self> {
        let mut own = self.clone();
        let link = own.links.get_mut(link)?;
        link.pass_limit = Some(limit);
        let is_spirv_opt = matches!(
            link.definition.method,
            Method::Translator(Translator::SpirvOpt)
        );
        (is_spirv_opt || link.bisect_flags().is_some()).then_some(own)
    }
}

impl Link {
    /// What comes before `-opt-bisect-limit`, for a compiler that is made of LLVM.
    fn bisect_flags(&self) -> Option<&'static [&'static str]> {
        match self.definition.method {
            Method::Family(Family::ClangOpenCl | Family::ClangHlsl) => Some(&["-mllvm"]),
            Method::Family(Family::Llc) => Some(&[]),
            _ => None,
        }
    }

    /// Makes `arguments` keep to the limit. For spirv-opt it returns the first pass that is left out.
    pub(crate) fn limit_passes(
        &self,
        program: &Path,
        arguments: &mut Vec<String>,
        workspace: &mut Workspace,
    ) -> Result<Option<String>, ToolError> {
        let Some(limit) = self.pass_limit else {
            return Ok(None);
        };
        if let Some(flags) = self.bisect_flags() {
            arguments.extend(
                flags
                    .iter()
                    .map(|&it| it.into())
                    .chain([format!("-opt-bisect-limit={limit}")]),
            );
            return Ok(None);
        }
        let help = match arguments.iter().any(|it| RECIPES.contains(&it.as_str())) {
            true => {
                workspace
                    .run(&self.definition.name, &Command::new(program).arg("--help"))?
                    .stdout
            }
            false => Vec::new(),
        };
        let (options, mut passes) = options_and_passes(arguments, &String::from_utf8_lossy(&help));
        let next = passes.get(limit).cloned();
        passes.truncate(limit);
        *arguments = [options, passes].concat();
        Ok(next)
    }

    /// The first pass that LLVM says it has left out, such as `instcombine on main`.
    pub(crate) fn pass_left_out(&self, stderr: &[u8]) -> Option<String> {
        let said = String::from_utf8_lossy(self.pass_limit.map(|_| stderr)?);
        let rest = said.lines().find_map(|line| line.strip_prefix(LEFT_OUT))?;
        Some(rest.split_once(") ")?.1.into())
    }
}

/// A pass is one word. The value of a flag that takes one is joined to it.
fn options_and_passes(arguments: &[String], help: &str) -> (Vec<String>, Vec<String>) {
    let mut flags = Vec::<String>::new();
    for word in arguments {
        let recipe = help
            .lines()
            .skip_while(|line| line.trim() != word)
            .skip_while(|line| !line.starts_with('\t'));
        let recipe = Vec::from_iter(
            recipe.map_while(|line| Some(format!("--{}", line.strip_prefix('\t')?.trim()))),
        );
        match flags.last_mut() {
            _ if RECIPES.contains(&word.as_str()) && !recipe.is_empty() => flags.extend(recipe),
            Some(flag) if !word.starts_with('-') => flag.extend(["=", word]),
            _ => flags.push(word.clone()),
        }
    }
    flags
        .into_iter()
        .partition(|flag| OPTIONS.iter().any(|it| flag.starts_with(it)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_recipe_stands_for_its_passes() {
        let help =
            "  -O\n    Optimize:\n\n\t\tccp\n\t\tscalar-replacement=0\n\n  -Os\n\n\t\tother\n";
        let arguments = [
            "--target-env",
            "vulkan1.3",
            "--loop-unroll",
            "-O",
            "--preserve-bindings",
        ]
        .map(String::from);
        let (options, passes) = super::options_and_passes(&arguments, help);
        assert_eq!(options, ["--target-env=vulkan1.3", "--preserve-bindings"]);
        assert_eq!(passes, ["--loop-unroll", "--ccp", "--scalar-replacement=0"]);
    }
}
