//! The variations of floats: what each changes, what forbids it, and which ones a job feels.

use crosslit_reference::Reference;
use pipeline::device::{Device, Options};
use pipeline::job::{Job, Step};
use pipeline::variation::Variation::{
    self, FlushDenormals, Fused, InexactHigh, InexactLow, KeepDenormals, OtherNans, Unfused,
};

use crate::kernel::{job, kernel};

const FLOATS: [Variation; 7] = [
    Fused,
    Unfused,
    FlushDenormals,
    KeepDenormals,
    OtherNans,
    InexactLow,
    InexactHigh,
];

/// Its square needs 25 bits, and so is 1 more than the nearest float, which is `-ADDEND`.
const FACTOR: f32 = 4097.0;
const ADDEND: f32 = -16_785_408.0;
const MULTIPLY_ADD: &str = "%p = OpFMul %f32 %a %b\n%x = OpFAdd %f32 %p %c";

fn buffers(operands: [f32; 3]) -> [Vec<u8>; 4] {
    let [a, b, c] = operands;
    [a, b, c, 0.0].map(|value| value.to_le_bytes().into())
}

/// `body` makes `%x` from `%a`, `%b` and `%c`.
fn opencl(declarations: &str, body: &str, operands: [f32; 3]) -> Job {
    let loads = "%a = OpLoad %f32 %in0\n%b = OpLoad %f32 %in1\n%c = OpLoad %f32 %in2";
    let body = format!("{loads}\n{body}\nOpStore %out %x");
    job(
        &kernel(["f32"; 3], "f32", declarations, &body),
        buffers(operands),
        [1, 1],
    )
}

fn vulkan(declarations: &str, body: &str, operands: [f32; 3]) -> Job {
    let each = |line: fn(usize) -> String| (0..4).map(line).collect::<String>();
    let text = format!(
        r#"OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        {bindings}
        %void = OpTypeVoid
        %f16 = OpTypeFloat 16
        %f32 = OpTypeFloat 32
        %u32 = OpTypeInt 32 0
        %zero = OpConstant %u32 0
        %block = OpTypeStruct %f32
        %p_block = OpTypePointer StorageBuffer %block
        %p_f32 = OpTypePointer StorageBuffer %f32
        %p_local = OpTypePointer Function %f32
        {variables}
        {declarations}
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %local = OpVariable %p_local Function
        {pointers}
        %a = OpLoad %f32 %at0
        %b = OpLoad %f32 %at1
        %c = OpLoad %f32 %at2
        {body}
        OpStore %at3 %x
        OpReturn
        OpFunctionEnd"#,
        bindings = each(|n| format!("OpDecorate %buffer{n} Binding {n}\n")),
        variables = each(|n| format!("%buffer{n} = OpVariable %p_block StorageBuffer\n")),
        pointers = each(|n| format!("%at{n} = OpAccessChain %p_f32 %buffer{n} %zero\n")),
    );
    let mut job = job(&text, buffers(operands), [1, 1]);
    if let Step::Dispatch(dispatch) = &mut job.steps[0] {
        for binding in &mut dispatch.arguments.bindings {
            binding.vulkan_binding = binding.kernel_argument;
        }
    }
    job
}

/// `None` for a result that is undefined.
fn bits(job: &Job, variation: Option<Variation>) -> Option<u32> {
    let options = Options {
        variation,
        ..Options::default()
    };
    let read = Reference.execute(job, &options).unwrap().reads.remove(0);
    (read.undefined.is_empty()).then(|| u32::from_le_bytes(read.bytes.try_into().unwrap()))
}

/// The results that differ from the usual one. The job must say that it feels their variations.
fn changes(job: &Job) -> Vec<(Variation, f32)> {
    let (usual, felt) = (
        bits(job, None),
        Reference.variations(job, &Options::default()),
    );
    let changed = FLOATS.into_iter().filter_map(|variation| {
        let result = bits(job, Some(variation)).filter(|&result| Some(result) != usual)?;
        assert!(felt.contains(&variation), "{variation} is not felt");
        Some((variation, f32::from_bits(result)))
    });
    changed.collect()
}

#[test]
fn a_product_fuses_with_its_sum_unless_the_module_forbids_that() {
    let operands = [FACTOR, FACTOR, ADDEND];
    let through_a_variable = "%p = OpFMul %f32 %a %b
        OpStore %local %p
        %q = OpLoad %f32 %local
        %minus = OpFNegate %f32 %c
        %x = OpFSub %f32 %minus %q";
    let contract = "OpDecorate %p FPFastMathMode AllowContract";
    for (job, fused) in [
        (vulkan("", MULTIPLY_ADD, operands), Some(1.0)),
        (vulkan("", through_a_variable, operands), Some(-1.0)),
        (vulkan(contract, MULTIPLY_ADD, operands), Some(1.0)),
        (opencl("", MULTIPLY_ADD, operands), Some(1.0)),
        (
            vulkan("OpDecorate %p NoContraction", MULTIPLY_ADD, operands),
            None,
        ),
        (
            vulkan("OpDecorate %x FPFastMathMode NSZ", MULTIPLY_ADD, operands),
            None,
        ),
        (
            opencl(
                "OpExecutionMode %main ContractionOff",
                MULTIPLY_ADD,
                operands,
            ),
            None,
        ),
    ] {
        assert_eq!(changes(&job), Vec::from_iter(fused.map(|x| (Fused, x))));
        let felt = Reference.variations(&job, &Options::default());
        assert_eq!(felt.contains(&Fused), fused.is_some());
    }
}

#[test]
fn only_some_multiply_adds_may_be_rounded_either_way() {
    let operands = [FACTOR, FACTOR, ADDEND];
    let of = |api: fn(&str, &str, [f32; 3]) -> Job, op: &str| {
        changes(&api("", &format!("%x = {op} %a %b %c"), operands))
    };
    assert_eq!(of(vulkan, "OpExtInst %f32 %glsl Fma"), [(Unfused, 0.0)]);
    assert_eq!(of(vulkan, "OpFmaKHR %f32"), []);
    assert_eq!(of(opencl, "OpExtInst %f32 %cl mad"), [(Fused, 1.0)]);
    assert_eq!(of(opencl, "OpExtInst %f32 %cl fma"), []);
}

#[test]
fn denormals_vary_as_far_as_the_execution_mode_allows() {
    let (body, operands) = ("%x = OpFMul %f32 %a %b", [1e-40, 1024.0, 0.0]);
    let under = |mode| changes(&vulkan(mode, body, operands));
    assert_eq!(under(""), [(FlushDenormals, 0.0)]);
    assert_eq!(under("OpExecutionMode %main DenormPreserve 32"), []);
    let kept = [(KeepDenormals, 1e-40 * 1024.0)];
    assert_eq!(under("OpExecutionMode %main DenormFlushToZero 32"), kept);
    assert_eq!(
        changes(&opencl("", body, operands)),
        [(FlushDenormals, 0.0)]
    );
}

#[test]
fn a_nan_changes_where_it_is_computed_and_not_where_it_is_copied() {
    let operands = [f32::NAN, 1.0, 0.0];
    let sum = vulkan("", "%x = OpFAdd %f32 %a %b", operands);
    assert_eq!(bits(&sum, Some(OtherNans)), Some(u32::MAX));
    let copy = vulkan("", "%x = OpCopyObject %f32 %a", operands);
    assert_eq!(changes(&copy), []);
    assert_eq!(Reference.variations(&copy, &Options::default()), []);
}

#[test]
fn inexact_operations_go_to_the_ends_that_their_api_allows() {
    let ends = |low, high| [(InexactLow, low), (InexactHigh, high)];
    let sine = |api: fn(&str, &str, [f32; 3]) -> Job, function: &str| {
        let changes = changes(&api(
            "",
            &format!("%x = OpExtInst %f32 {function} %a"),
            [1.0; 3],
        ));
        Vec::from_iter(
            changes
                .iter()
                .map(|&(_, x)| (f64::from(x) - 1_f64.sin()).abs()),
        )
    };
    let ulp = f64::from(f32::EPSILON) / 2.0;
    for (errors, most) in [
        (sine(vulkan, "%glsl Sin"), 1.0 / 2048.0),
        (sine(opencl, "%cl sin"), 4.0 * ulp),
        (sine(opencl, "%cl half_sin"), 8191.0 * ulp),
    ] {
        let is_at_end = |error| (most - ulp..=most).contains(error);
        assert!(
            errors.len() == 2 && errors.iter().all(is_at_end),
            "{errors:?}"
        );
    }

    let narrow = "%h = OpFConvert %f16 %a\n%x = OpFConvert %f32 %h";
    assert_eq!(
        changes(&vulkan("", narrow, [2049.5; 3])),
        [(InexactLow, 2048.0)]
    );
    let to_nearest = "OpExecutionMode %main RoundingModeRTE 16";
    assert_eq!(changes(&vulkan(to_nearest, narrow, [2049.5; 3])), []);

    let sum = "%x = OpFAdd %f32 %a %b";
    let relaxed = vulkan("OpDecorate %x RelaxedPrecision", sum, [-2048.0, -1.0, 0.0]);
    assert_eq!(changes(&relaxed), ends(-2050.0, -2048.0));
    let round = "%x = OpExtInst %f32 %glsl Round %a";
    assert_eq!(changes(&vulkan("", round, [2.5; 3])), [(InexactHigh, 3.0)]);
}

#[test]
fn fast_math_flags_leave_undefined_what_they_rule_out() {
    let quotient = "%x = OpFDiv %f32 %a %b";
    let default =
        "%flags = OpConstant %u32 2\nOpExecutionModeId %main FPFastMathDefault %f32 %flags";
    let overridden = format!("{default}\nOpDecorate %x FPFastMathMode None");
    for (declarations, a, b, is_defined) in [
        ("", 1.0, 0.0, true),
        ("OpDecorate %x FPFastMathMode NotNaN", 1.0, 0.0, true),
        ("OpDecorate %x FPFastMathMode NotNaN", 0.0, 0.0, false),
        (
            "OpDecorate %x FPFastMathMode NotInf",
            1.0,
            f32::INFINITY,
            false,
        ),
        ("OpDecorate %x FPFastMathMode Fast", 1.0, 0.0, false),
        (default, 1.0, 2.0, true),
        (default, 1.0, 0.0, false),
        (&overridden, 1.0, 0.0, true),
    ] {
        let result = bits(&vulkan(declarations, quotient, [a, b, 0.0]), None);
        assert_eq!(result.is_some(), is_defined, "{declarations}: {a} / {b}");
    }
}
