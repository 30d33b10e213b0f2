//! What a link is given: a test's source, or what the link before it wrote.

use std::borrow::Cow;

use spirv::{Module, Version};
use testfile::{Entry, Language, Source};

use crate::bindings::Rebinding;
use crate::preset::Family;
use crate::{Compiled, LinkDefinition, Needs, Request, Target, ToolError, hlsl};

pub(crate) struct Input<'a> {
    pub(crate) file_name: String,
    pub(crate) bytes: Cow<'a, [u8]>,
    /// The entry point as this input names it, and as the test does.
    pub(crate) entry: Entry,
    pub(crate) test_entry: &'a str,
    pub(crate) spirv_version: Option<Version>,
    pub(crate) needs: Needs,
    pub(crate) before: Option<&'a Compiled>,
    /// What the link's output carries, unless the link itself changes that.
    pub(crate) history: History,
    source: &'a Source,
}

/// What the links so far have done to a shader, as far as later links and devices must know.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) links: usize,
    /// The entry point's name, if a link has changed it.
    pub(crate) entry: Option<String>,
    /// That of the last module.
    pub(crate) spirv_version: Option<Version>,
    pub(crate) needs: Option<Needs>,
    /// Who wrote this HLSL, which has not been compiled since.
    pub(crate) dialect: Option<Dialect>,
    pub(crate) rebinding: Rebinding,
}

#[derive(Clone, Debug)]
pub(crate) enum Dialect {
    Naga,
    /// The `#define` lines give specialisation constants their values.
    SpirvCross {
        defines: String,
    },
}

impl<'a> Input<'a> {
    pub(crate) fn new(link: &LinkDefinition, request: &Request<'a>) -> Result<Self, ToolError> {
        let source = request.source;
        let mut input = Self {
            file_name: source.file_name.clone(),
            bytes: source.text.as_bytes().into(),
            entry: request.entry.clone(),
            test_entry: &request.entry.name,
            spirv_version: source.spirv_version,
            needs: request.needs,
            before: request.before,
            history: History::default(),
            source,
        };
        if let Some(before) = request.before {
            input.follow(before, link)?;
        }
        Ok(input)
    }

    fn follow(&mut self, before: &'a Compiled, link: &LinkDefinition) -> Result<(), ToolError> {
        self.bytes = (&*before.bytes).into();
        self.history = before.history.clone();
        let module = self.module();
        let history = &mut self.history;
        if let Some(module) = module {
            history.spirv_version = Some(module.version());
            history.needs = Some(self.needs.with_those_of(module));
            history.rebinding.is_from_spirv = true;
        }
        self.spirv_version = history.spirv_version.or(self.spirv_version);
        self.needs = history.needs.unwrap_or(self.needs);
        if let Some(name) = &history.entry {
            self.entry.name.clone_from(name);
        }
        // Tools go by a file's ending, and GLSL has two.
        self.file_name = match before.target.is_text() {
            true => format!(
                "{}.{}",
                stem(&before.file_name),
                before.target.as_language()
            ),
            false => before.file_name.clone(),
        };
        if let (Some(dialect), false) = (&history.dialect, link.target.is_text()) {
            let text = String::from_utf8_lossy(&before.bytes);
            let bound = hlsl::bind(&text, dialect, &link.target, &mut history.rebinding)?;
            self.bytes = bound.into_bytes().into();
            // The file that the link before wrote is kept as it was.
            self.file_name = match dialect {
                Dialect::Naga => "naga.hlsl".into(),
                Dialect::SpirvCross { .. } => format!("{}.bound.hlsl", stem(&before.file_name)),
            };
        }
        Ok(())
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub(crate) fn module(&self) -> Option<&'a Module> {
        self.before?.spirv.as_ref()?.as_ref().ok()
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.source.is_kernel()
    }

    pub(crate) fn is_from_naga(&self) -> bool {
        matches!(self.history.dialect, Some(Dialect::Naga))
    }

    /// Whether the link is to assemble it, as one module of a test whose others it compiles.
    pub(crate) fn is_assembly_for(&self, link: &LinkDefinition) -> bool {
        let language = &self.source.language;
        link.is(Family::Assembler)
            || self.before.is_none()
                && *language == Language::SPIRV_ASSEMBLY
                && !link.takes(language)
    }

    /// A name for the link's output that no other module of the test has. Goldens hold it.
    pub(crate) fn output_name(&self, link: &LinkDefinition, request: &Request<'_>) -> String {
        let of_source = stem(&self.source.file_name);
        let start = match self.before {
            None => of_source.into(),
            Some(_) if self.is_from_naga() && link.target == Target::Dxil => "naga".into(),
            Some(_) => format!("{of_source}.{}-{}", self.history.links + 1, link.name),
        };
        // One entry point has a module for each set of constants.
        let bytes = (request.constants.iter())
            .flat_map(|it| it.id.to_le_bytes().into_iter().chain(it.bytes.clone()));
        let hash = bytes.fold(None, |hash: Option<u32>, byte| {
            Some((hash.unwrap_or(0x811c_9dc5) ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        });
        let constants = hash.map(|hash| format!(".{hash:08x}")).unwrap_or_default();
        let (Entry { name, stage }, extension) = (request.entry, link.target.extension());
        format!("{start}.{name}.{}{constants}.{extension}", stage.name())
    }
}

fn stem(file_name: &str) -> &str {
    file_name
        .rsplit_once('.')
        .map_or(file_name, |(stem, _)| stem)
}
