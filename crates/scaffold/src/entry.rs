//! Finds a shader's entry points, and their stages, in its text.

use testfile::{Entry, Language, ShaderStage};

use crate::Error;
use crate::shader::pattern;

/// The entry point that was `asked` for, or else the likeliest. `None` is the module's only one.
/// `named` is the stage that the file's name gives.
pub(crate) fn choose(
    language: &Language,
    code: &str,
    named: Option<ShaderStage>,
    asked: Option<&str>,
) -> Result<Option<Entry>, Error> {
    let compute = |name: &str| entry(name, ShaderStage::Compute);
    let (mut found, sign) = match language {
        it if *it == Language::WGSL => (
            marked(r"(?s)@(compute|vertex|fragment)\b.*?\bfn\s+(\w+)", code),
            "no function has `@compute`, `@vertex` or `@fragment`",
        ),
        it if *it == Language::GLSL => (in_glsl(code, named), "there is no `main`"),
        it if *it == Language::OPENCL_C => (
            marked(r"(?s)\b(?:__)?(kernel)\b[^;{]*?\bvoid\s+(\w+)\s*\(", code),
            "no function is a `kernel`",
        ),
        it if *it == Language::SPIRV_ASSEMBLY => (
            marked(
                r#"OpEntryPoint\s+(GLCompute|Kernel|Vertex|Fragment)\s+\S+\s+"(\w+)""#,
                code,
            ),
            "it has none",
        ),
        it if *it == Language::LLVM_IR => return Ok(asked.map(compute)),
        _ => (
            in_hlsl(code),
            "no function has `[numthreads]`, or outputs a position, a colour or a depth",
        ),
    };
    if let Some(asked) = asked {
        // A macro may hide the name.
        let only_stage = (found.first().map(|it| it.stage))
            .or(code.contains("numthreads").then_some(ShaderStage::Compute));
        let own = found.iter().find(|it| it.name == asked).map(|it| it.stage);
        let stage = own.or(only_stage).ok_or(Error::Stage(sign.into()))?;
        return Ok(Some(entry(asked, stage)));
    }
    if found.iter().any(|it| it.stage == ShaderStage::Compute) {
        found.retain(|it| it.stage == ShaderStage::Compute);
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    found.dedup_by(|a, b| a.name == b.name);
    match (found.iter().find(|it| it.name == "main"), &found[..]) {
        (_, []) => Err(Error::Stage(sign.into())),
        (Some(it), _) | (_, [it]) => Ok(Some(it.clone())),
        _ => Err(Error::Entries(
            found.into_iter().map(|it| it.name).collect(),
        )),
    }
}

fn entry(name: &str, stage: ShaderStage) -> Entry {
    Entry {
        name: name.into(),
        stage,
    }
}

/// `heads` captures a word for the stage, and then the name.
fn marked(heads: &str, code: &str) -> Vec<Entry> {
    let heads = pattern(heads);
    let each = heads.captures_iter(code).map(|it| {
        let stage = match it[1].to_lowercase().as_str() {
            "vertex" => ShaderStage::Vertex,
            "fragment" | "pixel" => ShaderStage::Fragment,
            _ => ShaderStage::Compute,
        };
        entry(&it[2], stage)
    });
    each.collect()
}

fn in_glsl(code: &str, named: Option<ShaderStage>) -> Vec<Entry> {
    let signs = [
        (r"\blocal_size_", ShaderStage::Compute),
        (r"\bgl_Position\b", ShaderStage::Vertex),
        (r"\bgl_Frag|\blocation\b", ShaderStage::Fragment),
    ];
    let shown = || signs.iter().find(|(sign, _)| pattern(sign).is_match(code));
    let stage = named.or_else(|| Some(shown()?.1));
    let has_main = pattern(r"\bvoid\s+main\b").is_match(code);
    Vec::from_iter(has_main.then(|| entry("main", stage.unwrap_or(ShaderStage::Compute))))
}

/// A function with no attribute for its stage is known by the semantics of what it outputs.
fn in_hlsl(code: &str) -> Vec<Entry> {
    let mut found = marked(r"(?s)(?i:(numthreads))\s*\(.*?\bvoid\s+(\w+)\s*\(", code);
    let code = pattern(r"(?m)^[ \t]*#(?:.*\\\r?\n)*.*").replace_all(code, "");
    let stated = r#"(?s)\[\s*shader\s*\(\s*"(vertex|fragment|pixel)"\s*\).*?\w\s+(\w+)\s*\("#;
    found.extend(marked(stated, &code));
    let structs = pattern(r"\bstruct\s+(\w+)[^{;]*\{([^}]*)\}");
    let structs = Vec::from_iter(structs.captures_iter(&code).map(|it| it.extract::<2>().1));
    let with_members = |text: &str| {
        let words = Vec::from_iter(text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let own = structs.iter().filter(|[name, _]| words.contains(name));
        own.fold(text.to_owned(), |all, [_, members]| all + members)
            .to_lowercase()
    };
    let function = pattern(r"(\w+)\s+(\w+)\s*\(([^{};]*)\)\s*(:\s*\w+\s*)?\{");
    for it in function.captures_iter(&code) {
        let (mut outputs, inputs): (Vec<_>, Vec<_>) =
            (it[3].split(',')).partition(|it| it.split_whitespace().any(|word| word == "out"));
        outputs.extend([&it[1], it.get(4).map_or("", |it| it.as_str())]);
        let [outputs, inputs] = [outputs, inputs].map(|it| with_members(&it.join(" ")));
        let is_of_primitives = ["stream", "patch<"].iter().any(|it| inputs.contains(it));
        let stage = match &outputs {
            all if all.contains("sv_target") || all.contains("sv_depth") => ShaderStage::Fragment,
            all if all.contains("sv_position") && !is_of_primitives => ShaderStage::Vertex,
            _ if &it[2] == "main" && inputs.contains("sv_position") && !is_of_primitives => {
                ShaderStage::Fragment
            }
            _ => continue,
        };
        if found.iter().all(|known| known.name != it[2]) {
            found.push(entry(&it[2], stage));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stage_of_hlsl_follows_from_its_outputs() {
        let code = "#define SCALE(x) x\n\
            struct Varyings { float4 p : SV_Position; float2 uv : TEXCOORD0; };\n\
            struct Colours { float4 c : SV_TARGET0; };\n\
            float helper(Varyings v) { return v.p.x; }\n\
            [RootSignature(ROOT)] Varyings place(uint id : SV_VertexID) { }\n\
            void place_too(float3 a : A, out float4 p : SV_Position) { }\n\
            Colours paint(Varyings v) { }\n\
            float depth(Varyings v) : SV_Depth { }\n\
            [maxvertexcount(3)] void main(point Varyings v[1], inout PointStream<Varyings> s) { }";
        let found = in_hlsl(code).into_iter();
        assert_eq!(
            Vec::from_iter(found.map(|it| format!("{} {}", it.name, it.stage))),
            [
                "place vertex",
                "place_too vertex",
                "paint fragment",
                "depth fragment"
            ]
        );
    }
}
