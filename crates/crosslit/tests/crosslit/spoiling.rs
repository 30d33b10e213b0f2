//! A passing test with one obligation spoilt never passes, whatever its format.
//!
//! In the templates, `«word»` is mistyped, `«=NUMBER»` is changed, and `«right¦wrong¦...»` is replaced.
//! `$IN` is a random input, and `$OUT` is twice that.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::sandbox::{CROSSLIT, Sandbox};

/// How many different slips each word and each number gets.
const SLIPS: usize = 4;

const WGSL: &str = "@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(1) fn main() { r[0] = 2 * a[0]; }
@vertex fn corner() -> @builtin(position) vec4f { return vec4f(); }
@fragment fn paint() -> @location(0) vec4f { return vec4f(); }";

/// The same as [`WGSL`]'s `main`.
const ASSEMBLY: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %block BufferBlock
OpMemberDecorate %block 0 Offset 0
OpDecorate %a DescriptorSet 0
OpDecorate %a Binding 0
OpDecorate %r DescriptorSet 0
OpDecorate %r Binding 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%block = OpTypeStruct %uint
%to_block = OpTypePointer Uniform %block
%to_uint = OpTypePointer Uniform %uint
%zero = OpConstant %uint 0
%a = OpVariable %to_block Uniform
%r = OpVariable %to_block Uniform
%main = OpFunction %void None %signature
%start = OpLabel
%from = OpAccessChain %to_uint %a %zero
%to = OpAccessChain %to_uint %r %zero
%once = OpLoad %uint %from
%twice = OpIAdd %uint %once %once
OpStore %to %twice
OpReturn
OpFunctionEnd"#;

const SHORT: &str = "// «ENTRY»«:¦¦ :» «main compute¦corner vertex¦paint fragment¦main fragment»
// «CHECK»«:¦¦ :¦;» «OpIMul¦OpFAdd»
«//--- ¦// --- ¦//-- ¦//---¦ //--- ¦// »«source».«wgsl»
$WGSL
// «CHECK-SPIRV»: «OpReturn¦OpKill»
// «CHECK-NEXT»: «OpFunctionEnd¦OpLabel»
// «CHECK-NOT»: «OpFDiv¦{{.*}}»
«//--- ¦// --- ¦//-- ¦//---¦ //--- ¦// ¦//--- end\n// »«pipeline».«yaml»
«Buffers»:
  - { Name: a, Format: UInt32, Data: [«=$IN»], «Affects»: «r¦kept¦absent» }
  - { Name: r, Format: UInt32, «Expect»: [«=$OUT»] }
  - { Name: kept, Format: UInt32, Data: [1], Expect: [«=1»] }
  - { Name: wanted, Format: UInt32, Data: [«=$OUT»] }
«¦...\n¦---\n¦//--- end\n»«Steps»:
  - Dispatch: { «Arguments: [a, r, kept]¦Arguments: [a, r]¦Arguments: [a, r, kept], DispatchGroupCount: [0]» }
  - «Check»: { Name: «r¦a¦wanted», «Expect»: [«=$OUT»] }
«¦...\n¦---\n¦//--- end\n»«Results»:
  - { Result: same, Rule: «BufferExact», «Actual»: «r¦a¦wanted», «Expected»: «wanted¦a¦r» }
";

/// Each source has a compiler of its own, so losing one of them would go unnoticed.
const TWO_SOURCES: &str = "«//--- ¦// ¦//-- »«source».«wgsl»
$WGSL
//--- «source».«spvasm»
$ASSEMBLY
//--- pipeline.yaml
Buffers: [{ Name: a, Format: UInt32, Data: [$IN] }, { Name: r, Format: UInt32, Expect: [«=$OUT»] }]
";

const LONG: &str = "#--- «source».«spvasm»
$ASSEMBLY
#--- «pipeline».«yaml»
---
Shaders: [{ Stage: «Compute¦Vertex¦Pixel», Entry: «main» }]
Buffers:
  - { Name: a, Format: UInt32, Data: [«=$IN»], «Affects»: «r¦wanted» }
  - { Name: r, Format: UInt32, FillSize: 4 }
  - { Name: wanted, Format: UInt32, Data: [«=$OUT»] }
DescriptorSets:
  - Resources:
      - { Name: a, Kind: RWStructuredBuffer, VulkanBinding: { Binding: 0 } }
      - { Name: «r¦wanted», Kind: RWStructuredBuffer, VulkanBinding: { Binding: 1 } }
«¦...\n¦---\n»«Results»:
  - { Result: same, Rule: «BufferExact», «Actual»: «r¦a¦wanted», Expected: «wanted¦a¦r» }
...
#--- end
# RUN: split-file %s %t
# RUN: '$CROSSLIT' asm %t/source.spvasm --spirv-version 1.0 -o %t.spv
# RUN: %offloader %t/pipeline.yaml %t.spv | FileCheck %s
# «CHECK»: Data: [ «=$OUT» ]
";

const AMBER_SCRIPT: &str = "#!«amber¦amer¦ amber¦Amber»
SHADER «compute¦vertex¦fragment» s SPIRV-ASM
$ASSEMBLY
«END»
BUFFER a DATA_TYPE uint32 DATA «=$IN» END
BUFFER r DATA_TYPE uint32 DATA 0 END
BUFFER wanted DATA_TYPE uint32 DATA «=$OUT» END
PIPELINE «compute¦graphics» p
ATTACH s
BIND BUFFER a AS storage DESCRIPTOR_SET 0 BINDING 0
BIND BUFFER «r¦wanted» AS storage DESCRIPTOR_SET 0 BINDING 1
END
«RUN¦# RUN» p «1¦0» 1 1«\n¦ # once\r»«EXPECT» «r¦a¦wanted» IDX 0 «EQ¦NE¦LT» «=$OUT»
«EXPECT» «r¦a¦wanted» «EQ_BUFFER» «wanted¦a¦r»
";

const VK_SCRIPT: &str = "[«compute¦vertex¦fragment» shader spirv]
$ASSEMBLY
[«test»]
ssbo 0:0 subdata uint 0 «=$IN»
ssbo 0:1 subdata uint 0 0
«compute¦# compute» «1¦0» 1 1«\n¦ # once\r»«probe» ssbo uint 0:«1¦0¦2» 0 «==¦!=¦<» «=$OUT»
";

const TABLE: &str = "axes.n = [«=$IN»]
name = 'only'
«---¦--¦# ---»
//--- «source».«wgsl»
$WGSL
// <% if n %>a remark<% endif %>
// «CHECK-SPIRV»: «OpIMul¦OpFAdd»
// <% if not n %>COM:<% endif %>
// «CHECK»: «OpReturn¦OpKill»
//--- «pipeline».«yaml»
Buffers:
  - { Name: a, Format: UInt32, Data: [${«n»}], «Affects»: r }
  - { Name: r, Format: UInt32, «Expect»: [«=$OUT»] }
";

/// One key pressed wrongly.
fn mistype(word: &str, rng: &mut Rng) -> String {
    let mut letters = word.as_bytes().to_vec();
    let at = rng.usize(..letters.len());
    match rng.u8(..5) {
        0 => _ = letters.remove(at),
        1 => letters.insert(at, letters[at]),
        2 => letters.swap(at, at.saturating_sub(1)),
        3 if letters[at].is_ascii_alphabetic() => letters[at] ^= 0x20,
        _ => {
            letters[at] = if letters[at].is_ascii_lowercase() {
                b'q'
            } else {
                b'Q'
            }
        }
    }
    String::from_utf8(letters).unwrap()
}

/// The right text of a mark, and then its wrong ones.
fn choices(mark: &str, rng: &mut Rng) -> Vec<String> {
    if mark.contains('¦') {
        return mark.split('¦').map(String::from).collect();
    }
    let right = mark.trim_start_matches('=');
    let wrong = (0..SLIPS).map(|_| match right.parse::<u32>() {
        Ok(number) => (number ^ 1 << rng.u32(..16)).to_string(),
        Err(_) => mistype(right, rng),
    });
    let wrong = Vec::from_iter(wrong.filter(|wrong| wrong != right));
    [vec![right.to_owned()], wrong].concat()
}

/// The passing test, and then each spoilt one, with what was done to it.
fn variants(template: &str, rng: &mut Rng) -> Vec<(String, String)> {
    let input = rng.u32(1000..9000);
    let template = (template.replace("$IN", &input.to_string()))
        .replace("$OUT", &(2 * input).to_string())
        .replace("$WGSL", WGSL)
        .replace("$ASSEMBLY", ASSEMBLY);
    let pieces = template.split(['«', '»']).enumerate();
    let pieces = Vec::from_iter(pieces.map(|(index, piece)| match index % 2 {
        0 => vec![piece.replace("$CROSSLIT", CROSSLIT)],
        _ => choices(piece, rng),
    }));
    let with = |spoilt: usize, wrong: &str| {
        let chosen = pieces.iter().enumerate();
        String::from_iter(chosen.map(|(at, it)| if at == spoilt { wrong } else { &it[0] }))
    };
    let mut all = vec![("nothing".to_owned(), with(usize::MAX, ""))];
    for (at, piece) in pieces.iter().enumerate() {
        let spoil = |wrong: &String| {
            (
                format!("mark {}: {:?} as {wrong:?}", at / 2, piece[0]),
                with(at, wrong),
            )
        };
        all.extend(piece[1..].iter().map(spoil));
    }
    all
}

/// Whether the files of a run passed: none of their results, if they have any, stands out.
fn passes(sandbox: &Sandbox, arguments: &str) -> impl Fn(&str) -> bool + use<> {
    let run = sandbox.run(arguments);
    assert!(!run.results().is_empty() || run.status != 0, "{}", run.text);
    let mut all_pass = BTreeMap::new();
    for result in run.results() {
        let name = result["test"].as_str().unwrap().split(['.', '/']).next();
        let is_pass = result["verdict"].as_str().unwrap().ends_with("PASS");
        *all_pass.entry(name.unwrap().to_owned()).or_insert(true) &= is_pass;
    }
    move |name| all_pass.get(name).copied().unwrap_or(run.status != 2)
}

fn never_passes_spoilt(template: &str, suffix: &str) {
    let variants = variants(template, &mut Rng::with_seed(14));
    let sandbox = Sandbox::new();
    sandbox.file(&format!("0.{suffix}"), &variants[0].1);
    sandbox.run("").exits(0).says("PASS");
    for (number, (_, text)) in variants.iter().enumerate() {
        sandbox.file(&format!("{number}.{suffix}"), text);
    }
    // A table that cannot be read may stop a whole run.
    let together = (suffix != "table").then(|| passes(&sandbox, ""));
    let passed = variants
        .iter()
        .enumerate()
        .filter(|(number, _)| match &together {
            Some(passes) => passes(&number.to_string()),
            None => passes(&sandbox, &format!("{number}.{suffix}"))(&number.to_string()),
        });
    assert_eq!(
        Vec::from_iter(passed.map(|(_, (spoilt, _))| spoilt)),
        ["nothing"]
    );
}

#[test]
fn the_short_form() {
    never_passes_spoilt(SHORT, "test");
    never_passes_spoilt(TWO_SOURCES, "test");
}

#[test]
fn the_long_form() {
    never_passes_spoilt(LONG, "test");
}

#[test]
fn amber_script() {
    never_passes_spoilt(AMBER_SCRIPT, "amber");
}

#[test]
fn vk_script() {
    never_passes_spoilt(VK_SCRIPT, "vkscript");
}

#[test]
fn a_table() {
    never_passes_spoilt(TABLE, "table");
}

/// Each line of a golden is dropped or doubled in turn. Then it is emptied, and then removed.
#[test]
fn a_golden() {
    let sandbox = Sandbox::new();
    let test = format!("//--- source.spvasm\n{ASSEMBLY}\n");
    let golden = |number| format!("{number}.test.spirv-asm.golden");
    sandbox
        .tool("spirv-val", "")
        .file("crosslit.toml", "goldens = ['**']");
    sandbox.file("0.test", &test).crosslit("bless").exits(0);
    let text = sandbox.read(&golden(0));
    let mut rng = Rng::with_seed(14);
    let instructions = text
        .split_inclusive('\n')
        .filter(|line| line.contains("Op"));
    let spoil = |line: &str| text.replacen(line, &line.repeat(2 * rng.usize(..2)), 1);
    let spoilt = Vec::from_iter(instructions.map(spoil).chain([String::new()]));
    for (number, text) in (1..).zip(&spoilt) {
        sandbox
            .file(&format!("{number}.test"), &test)
            .file(&golden(number), text);
    }
    sandbox.file(&format!("{}.test", spoilt.len() + 1), &test);
    let passes = passes(&sandbox, "");
    let passed = (0..=spoilt.len() + 1).filter(|number| passes(&number.to_string()));
    assert_eq!(Vec::from_iter(passed), [0]);
}
