use std::fs;

use pipeline::Pipeline;
use pipeline::device::{Api, Contents, Execution};
use pipeline::job::{Job, Module, Step, SubgroupChoice, Target};
use spirv::Version;

use crate::{Language, PipelineSource, Program};

/// Seven lines, after which `b` is bound to the pipeline `p`.
fn script(buffer: &str, rest: &str) -> String {
    format!(
        "#!amber\nSHADER compute s GLSL\nvoid main() {{}} END\nBUFFER b {buffer}\nPIPELINE compute p\n\
         ATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\n{rest}"
    )
}

fn parse(text: &str) -> Program {
    super::parse(text, "a.amber").unwrap()
}

fn pipeline(program: &Program) -> &Pipeline {
    match &program.pipeline {
        Some(PipelineSource::Built(pipeline)) => pipeline,
        _ => panic!("{:?}", program.unsupported),
    }
}

fn job(program: &Program) -> Job {
    let (target, bytes) = (Target::SpirV, [].into());
    (pipeline(program).job(Api::Vulkan, vec![Module { target, bytes }])).unwrap()
}

fn first_buffer(text: &str) -> Vec<u8> {
    job(&parse(text)).resources.swap_remove(0).bytes
}

/// Whether the script passes if a dispatch leaves `bytes` in its buffer.
fn passes(text: &str, bytes: &[u8]) -> bool {
    let (bytes, undefined) = (bytes.to_vec(), Vec::new());
    let execution = Execution {
        reads: vec![Contents { bytes, undefined }],
        ..Execution::default()
    };
    pipeline(&parse(text)).compare(&execution, &[]).passed()
}

#[test]
fn each_initialiser_lays_out_its_type() {
    for (buffer, expected) in [
        (
            "DATA_TYPE int8 DATA -1 0x7f # a comment\n255 END",
            &[255, 127, 255][..],
        ),
        (
            "DATA_TYPE vec3<uint8> SIZE 2 FILL 7",
            &[7, 7, 7, 0, 7, 7, 7, 0],
        ),
        (
            "DATA_TYPE uint8[] STD140 DATA 1 2 END",
            &[1, 0, 0, 0, 2, 0, 0, 0],
        ),
        ("DATA_TYPE mat2x2<int8> DATA 1 2 3 4 END", &[1, 2, 3, 4]),
        (
            "DATA_TYPE mat2x2<int8> STD140 DATA 1 2 3 4 END",
            &[1, 2, 0, 0, 3, 4, 0, 0],
        ),
        (
            "DATA_TYPE int16 SIZE 2 \\\n SERIES_FROM 1 INC_BY -3",
            &[1, 0, 254, 255],
        ),
        (
            "DATA_TYPE float16 SIZE 2 SERIES_FROM 1 INC_BY 0.5",
            &[0, 0x3c, 0, 0x3e],
        ),
        // To the nearest half, this would be 0x34cd.
        ("DATA_TYPE float16 DATA 0.3 END", &[0xcc, 0x34]),
        ("DATA_TYPE R8G8_UNORM WIDTH 2 HEIGHT 1 FILL 9", &[9; 4]),
        (
            "DATA_TYPE B10G11R11_UFLOAT_PACK32 DATA 0x01020304 END",
            &[4, 3, 2, 1],
        ),
    ] {
        assert_eq!(first_buffer(&script(buffer, "")), expected, "{buffer}");
    }
}

#[test]
fn a_struct_is_laid_out_as_glsl_does() {
    let text = script("DATA_TYPE T DATA 1 2 3 4 5 6 END", "").replace(
        "#!amber",
        "#!amber\nSTRUCT T\n uint8 a\n vec3<uint8> b\n uint8 c\n uint16 d OFFSET 10\nEND",
    );
    assert_eq!(first_buffer(&text), [1, 0, 0, 0, 2, 3, 4, 5, 0, 0, 6, 0]);
}

#[test]
fn data_comes_from_files_beside_the_script() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.txt"), "\u{feff}1 # one\r\n0x2\r\n").unwrap();
    fs::write(folder.path().join("raw"), [3, 4]).unwrap();
    let grey = |level: u16| [level * 257, level * 257, level * 257, u16::MAX];
    let bitmap = pipeline::Bitmap {
        width: 2,
        height: 1,
        pixels: vec![grey(5), grey(6)],
        is_deep: false,
    };
    fs::write(folder.path().join("a.png"), bitmap.to_png().unwrap()).unwrap();
    let file = folder.path().join("a.amber").display().to_string();
    for (buffer, expected) in [
        ("DATA_TYPE uint8 SIZE 2 FILE TEXT \"a b.txt\"", &[1, 2][..]),
        ("DATA_TYPE uint8 SIZE 2 FILE BINARY raw", &[3, 4]),
        (
            "FORMAT R8G8B8A8_UNORM FILE PNG a.png",
            &[5, 5, 5, 255, 6, 6, 6, 255],
        ),
    ] {
        let program = super::parse(&script(buffer, ""), &file).unwrap();
        assert_eq!(job(&program).resources[0].bytes, expected);
        assert_eq!(program.inputs.len(), 1);
    }
}

#[test]
fn each_expectation_tells_right_from_wrong() {
    let float = |value: f32| value.to_le_bytes().to_vec();
    for (ty, expect, right, wrong) in [
        (
            "int8",
            "IDX 1 EQ -2 3",
            vec![9, 254, 3, 9],
            vec![9, 254, 4, 9],
        ),
        ("int8", "IDX 0 NE 1", vec![0; 4], vec![1; 4]),
        ("int8", "IDX 0 LT 0", vec![255; 4], vec![0; 4]),
        ("uint8", "IDX 0 LE 7", vec![7; 4], vec![255; 4]),
        ("uint8", "IDX 0 GT 7", vec![8; 4], vec![7; 4]),
        ("float", "IDX 0 GE 1", float(1.0), float(f32::NAN)),
        ("float", "IDX 0 EQ 0.0", float(-0.0), float(1e-40)),
        ("float", "IDX 0 EQ nan", float(-f32::NAN), float(0.0)),
        (
            "float",
            "IDX 0 TOLERANCE .5 EQ 10",
            float(10.5),
            float(10.6),
        ),
        ("float", "IDX 0 TOLERANCE 10% EQ 10", float(9.0), float(8.9)),
        (
            "float16",
            "IDX 0 LT 0.3",
            vec![0xcc, 0x34, 0, 0],
            vec![0xcd, 0x34, 0, 0],
        ),
        (
            "vec3<uint8>",
            "IDX 0 EQ 1 2 3",
            vec![1, 2, 3, 9],
            vec![1, 2, 9, 3],
        ),
        ("uint8", "EQ_BUFFER c", vec![0; 4], vec![0, 0, 0, 1]),
        (
            "uint8",
            "RMSE_BUFFER c TOLERANCE 1",
            vec![2, 0, 0, 0],
            vec![2, 1, 0, 0],
        ),
        (
            "R8G8B8A8_UNORM",
            "EQ_HISTOGRAM_EMD_BUFFER c TOLERANCE 0.1",
            vec![25; 4],
            vec![26; 4],
        ),
        (
            "B8G8R8A8_UNORM",
            "IDX 0 0 SIZE 1 1 EQ_RGB 1 2 3",
            vec![3, 2, 1, 9],
            vec![1, 2, 3, 9],
        ),
        (
            "R8G8B8A8_UNORM",
            "IDX 0 0 SIZE 1 1 EQ_RGBA 9 9 9 9 TOLERANCE 0.01",
            vec![11; 4],
            vec![12; 4],
        ),
        (
            "R8G8B8A8_UNORM",
            "IDX 0 0 SIZE 1 1 EQ_RGB 100 100 100 TOLERANCE 20%",
            vec![124; 4],
            vec![82; 4],
        ),
        (
            "R32_SFLOAT",
            "IDX 0 0 SIZE 1 1 EQ_RGB 255 0 0",
            float(1.001),
            float(1.003),
        ),
    ] {
        let one = first_buffer(&script(&format!("DATA_TYPE {ty} SIZE 1 FILL 0"), ""));
        let buffer = format!("DATA_TYPE {ty} WIDTH {} HEIGHT 1 FILL 0", 4 / one.len());
        let text = script(
            &buffer,
            &format!("BUFFER c {buffer}\nRUN p 1 1 1\nEXPECT b {expect}"),
        );
        assert!(passes(&text, &right) && !passes(&text, &wrong), "{expect}");
    }
}

const MANY_STATEMENTS: &str = "
DEVICE_FEATURE SubgroupSupportedOperations.shuffleRelative
DEVICE_EXTENSION VK_KHR_spirv_1_4
SET ENGINE_DATA fence_timeout_ms 100
VIRTUAL_FILE \"a.h\"
// It does not END here.
END
IMAGE i FORMAT R32_UINT DIM_2D WIDTH 2 HEIGHT 2 MIP_LEVELS 2
SAMPLER linear MAG_FILTER linear ADDRESS_MODE_U clamp_to_edge
BUFFER push DATA_TYPE uint8 DATA 5 END
BUFFER copy FORMAT R8_UINT
DERIVE_PIPELINE q FROM p
  ATTACH s ENTRY_POINT main SPECIALIZE 2 AS float 1
  BIND BUFFER_ARRAY b b AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 1 0 DESCRIPTOR_RANGE -1 2
  BIND BUFFER i AS combined_image_sampler SAMPLER linear DESCRIPTOR_SET 1 BINDING 0 BASE_MIP_LEVEL 1
  BIND BUFFER push AS push_constant
  SUBGROUP s
    REQUIRED_SIZE MAX
  END
END
REPEAT 2
  RUN q 3 2 1
END
COPY b TO copy
EXPECT copy IDX 0 EQ 1
";

#[test]
fn a_derived_pipeline_replaces_what_it_binds_again() {
    let text = script("DATA_TYPE uint8 SIZE 4 FILL 0", MANY_STATEMENTS);
    for text in [text.replace('\n', "\r\n"), text] {
        let program = parse(&text);
        let (source, job) = (&program.variants[0].sources[0], job(&program));
        assert_eq!(
            (source.first_line, source.spirv_version),
            (3, Some(Version::new(1, 4)))
        );
        assert_eq!(job.features[0], "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT");
        assert!(job.resources[1].poisoned && job.resources[1].bytes.len() == 5 * 4);
        let [
            Step::Dispatch(_),
            Step::Dispatch(last),
            Step::Copy { .. },
            Step::Read(_),
        ] = &job.steps[..]
        else {
            panic!("{:?}", job.steps);
        };
        assert_eq!(
            (last.groups, &last.arguments.push_constants[..]),
            ([3, 2, 1], &[5][..])
        );
        assert_eq!(last.shader.specialization[0].bytes, 1f32.to_le_bytes());
        assert_eq!(last.subgroup_choice, SubgroupChoice::Largest);
        let ranges = Vec::from_iter(last.arguments.descriptors().map(|it| it.range.clone()));
        assert_eq!(ranges, [Some(1..4), Some(0..2), None]);
    }
}

#[test]
fn a_derived_pipeline_keeps_its_entry_point_and_constants_for_another_shader() {
    let rest = "SHADER compute t GLSL\nvoid other() {} END\nDERIVE_PIPELINE q FROM p\nATTACH t\nEND\nRUN q 1 1 1";
    let text = script("DATA_TYPE uint8 SIZE 4 FILL 0", rest).replace(
        "ATTACH s",
        "ATTACH s ENTRY_POINT other SPECIALIZE 1 AS uint32 7",
    );
    let program = parse(&text);
    assert_eq!(
        pipeline(&program).entries()[1].name.as_deref(),
        Some("other")
    );
    let module = Module {
        target: Target::SpirV,
        bytes: [].into(),
    };
    let job = pipeline(&program)
        .job(Api::Vulkan, vec![module; 2])
        .unwrap();
    let [Step::Dispatch(dispatch)] = &job.steps[..] else {
        panic!("{:?}", job.steps);
    };
    assert_eq!(dispatch.shader.specialization[0].bytes, [7, 0, 0, 0]);
}

#[test]
fn a_pipeline_that_never_runs_reaches_the_device_only_if_none_does() {
    let steps = |rest: &str| {
        let rest = format!("PIPELINE compute q\nATTACH s\nEND\n{rest}");
        job(&parse(&script("DATA_TYPE uint8 SIZE 4 FILL 0", &rest)))
            .steps
            .len()
    };
    assert_eq!([steps(""), steps("RUN p 1 1 1")], [2, 1]);
}

#[test]
fn the_target_of_a_copy_takes_the_size_of_its_source() {
    for size in [1, 9] {
        let rest = format!("BUFFER c DATA_TYPE uint8 SIZE {size} FILL 0\nCOPY b TO c");
        let job = job(&parse(&script("DATA_TYPE uint8 SIZE 4 FILL 0", &rest)));
        assert_eq!(job.resources[1].bytes.len(), 4);
    }
}

const VKSCRIPT: &str = "# A comment.
[require]
shaderInt16
[compute shader spirv]
OpCapability Shader
[test]
ssbo 1:2 3
ssbo 1:2 subdata uint16_t 2 0x102
uniform u8vec2 2 7 8
compute entrypoint other
compute 1 1 1
ssbo 1:2 subdata uint16_t 4 9
tolerance 10%
probe ssbo uint16_t 1:2 0 ~= 100
";

#[test]
fn vkscript_sizes_a_buffer_in_elements_and_writes_between_dispatches() {
    let program = parse(VKSCRIPT);
    assert_eq!(program.variants[0].language, Language::SPIRV_ASSEMBLY);
    assert_eq!(
        pipeline(&program).entries()[0].name.as_deref(),
        Some("other")
    );
    let job = job(&program);
    assert_eq!(job.resources[0].bytes, [0, 0, 2, 1, 0, 0]);
    let [
        Step::Dispatch(dispatch),
        Step::Copy { offset: 4, .. },
        Step::Read(_),
    ] = &job.steps[..]
    else {
        panic!("{:?}", job.steps);
    };
    assert_eq!(dispatch.arguments.push_constants, [0, 0, 7, 8]);
    assert!(passes(VKSCRIPT, &[110, 0, 0, 0, 0, 0]) && !passes(VKSCRIPT, &[111, 0, 0, 0, 0, 0]));
}

#[test]
fn a_binary_shader_becomes_its_assembly() {
    let module = spirv::assemble("OpCapability Shader", &Default::default()).unwrap();
    let hex = String::from_iter(module.to_bytes().iter().map(|byte| format!("{byte:#x} ")));
    let program = parse(&format!(
        "[compute shader spirv hex]\n{hex}\n[test]\ncompute 1 1 1"
    ));
    let source = &program.variants[0].sources[0];
    assert!(source.text.contains("OpCapability Shader"));
    assert_eq!(source.spirv_version, Some(module.version()));
}

#[test]
fn a_rectangle_outside_its_image_fails() {
    let probe = |size| {
        script("FORMAT R8_UNORM", "").replace(
            "BUFFER b FORMAT R8_UNORM",
            "IMAGE b FORMAT R8_UNORM DIM_2D WIDTH 2 HEIGHT 2 FILL 0",
        ) + &format!("\nEXPECT b IDX 0 0 SIZE {size} EQ_RGB 0 0 0")
    };
    assert!(passes(&probe("2 2"), &[0; 4]));
    assert!(!passes(&probe("3 1"), &[0; 4]) && !passes(&probe("1 3"), &[0; 4]));
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    for (rest, words) in [
        ("EXPECT c IDX 0 EQ 1", "no buffer is named"),
        ("EXPECT b IDX 1 EQ 1", "IDX counts bytes"),
        ("EXPECT b IDX 4 EQ 1 2", "the values end at byte 12"),
        ("EXPECT b IDX 0 EQ", "expected a number"),
        ("EXPECT b IDX 0 EQ 0.5", "whole numbers"),
        ("EXPECT b IDX 0 0 SIZE 0 1 EQ_RGB 0 0 0", "is empty"),
        ("EXPCET b IDX 0 EQ 1", "EXPCET"),
        ("RUN p 1 1 1 1", "the end of the line"),
        ("BUFFER b DATA_TYPE int8 DATA END", "already"),
        ("BUFFER c DATA_TYPE int8 DATA\n1\n", "has no END"),
        (
            "BUFFER c DATA_TYPE int8 SIZE 1 FILE TEXT absent",
            "cannot read",
        ),
        (
            "BUFFER c DATA_TYPE double SIZE 4000000000 FILL 0",
            "past the limit",
        ),
        (
            "IMAGE c FORMAT R8_UINT WIDTH 4000000000 HEIGHT 4000000000",
            "past the limit",
        ),
        ("REPEAT 4000000000 RUN p 1 1 1\nEND", "the limit is"),
        ("REPEAT 0\nEXPECT b IDX 0 EQ 1\nEND", "a count above 0"),
        ("VIRTUAL_FILE ../a\nEND", "plain relative name"),
    ] {
        let text = script("DATA_TYPE int32 SIZE 2 FILL 0", rest);
        let error = super::parse(&text, "a.amber").unwrap_err();
        assert!(
            error.line == 9 && error.message.contains(words),
            "{rest}: {error:?}"
        );
    }
}

#[test]
fn no_word_in_the_place_of_another_makes_a_panic() {
    let amberscript = script("DATA_TYPE uint8 SIZE 4 FILL 0", MANY_STATEMENTS);
    for text in [&amberscript[..], VKSCRIPT] {
        let words: Vec<_> = text.split_inclusive([' ', '\n']).collect();
        for index in 0..words.len() {
            for other in [
                "",
                "0 ",
                "4294967295 ",
                "-1 ",
                "nan ",
                "END\n",
                "é\\\n",
                "\"",
            ] {
                let text = [&words[..index], &[other], &words[index + 1..]]
                    .concat()
                    .concat();
                if let Err(error) = super::parse(&text, "a.amber") {
                    assert!((1..=text.lines().count() + 1).contains(&error.line));
                }
            }
        }
    }
}
