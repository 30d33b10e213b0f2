//! Writes the other shader of a draw, in the language of the user's: a vertex shader that feeds a
//! fragment shader's inputs, or a fragment shader that shows a vertex shader's outputs.

use pipeline::scalar::{Class, Scalar};
use testfile::{Language, ShaderStage};

use crate::signature::Port;

/// The name of its entry point, in a language that gives a choice.
pub(crate) const ENTRY: &str = "companion";
/// A float varying grows by this much across the target.
const SLOPE: f32 = 0.5;

pub(crate) struct Companion<'a> {
    /// Its own.
    pub(crate) stage: ShaderStage,
    pub(crate) varyings: &'a [Port],
}

/// What a fragment shader shows where the vertex shader outputs nothing but a position.
pub(crate) fn plain_colour() -> Port {
    Port {
        name: "covered".into(),
        location: Some(0),
        component: 0,
        semantic: None,
        scalar: crate::resource::FLOAT,
        channels: 1,
    }
}

impl Companion<'_> {
    pub(crate) fn source(&self, language: &Language) -> String {
        match language {
            it if *it == Language::GLSL => self.glsl(),
            it if *it == Language::WGSL => self.wgsl(),
            it if *it == Language::SPIRV_ASSEMBLY => self.assembly(),
            _ => self.hlsl(),
        }
    }

    fn is_vertex(&self) -> bool {
        self.stage == ShaderStage::Vertex
    }

    fn has_16_bits(&self) -> bool {
        self.varyings.iter().any(|it| it.scalar.size == 2)
    }

    /// One line for each varying, which gets its number, itself and its location.
    fn lines(&self, line: impl Fn(usize, &Port, u32) -> String) -> String {
        let each = self.varyings.iter().enumerate();
        String::from_iter(each.map(|(at, it)| line(at, it, it.location.unwrap_or(0)) + "\n"))
    }

    fn glsl(&self) -> String {
        let ty = |it: &Port| {
            let (scalar, prefix) = match (it.scalar.class, it.scalar.size) {
                (Class::Float, 2) => ("float16_t", "f16"),
                (Class::Signed, 2) => ("int16_t", "i16"),
                (_, 2) => ("uint16_t", "u16"),
                (Class::Float, _) => ("float", ""),
                (Class::Signed, _) => ("int", "i"),
                _ => ("uint", "u"),
            };
            match it.channels {
                1 => scalar.to_owned(),
                count => format!("{prefix}vec{count}"),
            }
        };
        let mut text = String::from("#version 450\n");
        if self.has_16_bits() {
            text += "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
        }
        let way = if self.is_vertex() { "out" } else { "flat in" };
        text += &self.lines(|at, it, location| {
            let component = match it.component {
                0 => String::new(),
                first => format!(", component = {first}"),
            };
            format!(
                "layout(location = {location}{component}) {way} {} v{at};",
                ty(it)
            )
        });
        if self.is_vertex() {
            let values = self.lines(|at, it, _| format!("  v{at} = {};", value(at, it, &ty(it))));
            return format!(
                "{text}void main() {{\n  vec2 uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;\n  \
                 gl_Position = vec4(uv * 2.0 - 1.0, 0.5, 1.0);\n{values}}}"
            );
        } else if self.varyings.is_empty() {
            return text + "layout(location = 0) out float c0;\nvoid main() { c0 = 1.0; }";
        }
        text += &self.lines(|at, it, _| format!("layout(location = {at}) out {} c{at};", ty(it)));
        let copies = self.lines(|at, _, _| format!("  c{at} = v{at};"));
        format!("{text}void main() {{\n{copies}}}")
    }

    fn wgsl(&self) -> String {
        let ty = |it: &Port| {
            let scalar = format!("{}{}", letter(it.scalar), 8 * it.scalar.size);
            match it.channels {
                1 => scalar,
                count => format!("vec{count}<{scalar}>"),
            }
        };
        let members = self.lines(|at, it, location| {
            let is_flat = !self.is_vertex() || it.scalar.class != Class::Float;
            let flat = if is_flat { " @interpolate(flat)" } else { "" };
            format!("  @location({location}){flat} v{at}: {},", ty(it))
        });
        let enable = if self.has_16_bits() {
            "enable f16;\n"
        } else {
            ""
        };
        let text = format!(
            "{enable}struct Varyings {{\n{members}  @builtin(position) position: vec4f,\n}}\n"
        );
        if self.is_vertex() {
            let values =
                self.lines(|at, it, _| format!("  all.v{at} = {};", value(at, it, &ty(it))));
            return format!(
                "{text}@vertex fn {ENTRY}(@builtin(vertex_index) id: u32) -> Varyings {{\n  \
                 let uv = vec2f(vec2(id & 1, id >> 1)) * 2;\n  var all: Varyings;\n  \
                 all.position = vec4(uv * 2 - 1, 0.5, 1);\n{values}  return all;\n}}"
            );
        } else if self.varyings.is_empty() {
            return format!("@fragment fn {ENTRY}() -> @location(0) f32 {{ return 1; }}");
        }
        let colours = self.lines(|at, it, _| format!("  @location({at}) c{at}: {},", ty(it)));
        let copies = Vec::from_iter((0..self.varyings.len()).map(|at| format!("all.v{at}")));
        format!(
            "{text}struct Colours {{\n{colours}}}\n\
             @fragment fn {ENTRY}(all: Varyings) -> Colours {{ return Colours({}); }}",
            copies.join(", ")
        )
    }

    fn hlsl(&self) -> String {
        let ty = |it: &Port| {
            let scalar = match (it.scalar.class, it.scalar.size) {
                (Class::Float, 2) => "min16float",
                (Class::Signed, 2) => "min16int",
                (_, 2) => "min16uint",
                (Class::Float, _) => "float",
                (Class::Signed, _) => "int",
                _ => "uint",
            };
            match it.channels {
                1 => scalar.to_owned(),
                count => format!("{scalar}{count}"),
            }
        };
        let are_in_order = (self.varyings.iter().zip(0..)).all(|(it, at)| it.location == Some(at));
        let members = self.lines(|at, it, location| {
            let place = match are_in_order {
                true => String::new(),
                false => format!("[[vk::location({location})]] "),
            };
            let flat = if self.is_vertex() {
                ""
            } else {
                "nointerpolation "
            };
            let semantic = it.semantic.clone().unwrap_or(format!("TEXCOORD{at}"));
            format!("  {place}{flat}{} v{at} : {semantic};", ty(it))
        });
        let text = format!("struct Varyings {{\n  float4 position : SV_Position;\n{members}}};\n");
        if self.is_vertex() {
            let values =
                self.lines(|at, it, _| format!("  all.v{at} = {};", value(at, it, &ty(it))));
            return format!(
                "{text}Varyings {ENTRY}(uint id : SV_VertexID) {{\n  \
                 float2 uv = float2(id & 1, id >> 1) * 2;\n  Varyings all;\n  \
                 all.position = float4(uv * 2 - 1, 0.5, 1);\n{values}  return all;\n}}"
            );
        } else if self.varyings.is_empty() {
            return format!("float {ENTRY}() : SV_Target {{ return 1; }}");
        }
        let colours = self.lines(|at, it, _| format!("  {} c{at} : SV_Target{at};", ty(it)));
        let copies = self.lines(|at, _, _| format!("  colours.c{at} = all.v{at};"));
        format!(
            "{text}struct Colours {{\n{colours}}};\n\
             Colours {ENTRY}(Varyings all) {{\n  Colours colours;\n{copies}  return colours;\n}}"
        )
    }

    fn assembly(&self) -> String {
        let scalar = |it: &Port| format!("%{}{}", letter(it.scalar), 8 * it.scalar.size);
        let ty = |it: &Port| match it.channels {
            1 => scalar(it),
            count => format!("{}x{count}", scalar(it)),
        };
        let mut types = Vec::from(
            [
                "%void = OpTypeVoid",
                "%fn = OpTypeFunction %void",
                "%f32 = OpTypeFloat 32",
            ]
            .map(String::from),
        );
        let mut declare = |line: String| {
            if !types.contains(&line) {
                types.push(line);
            }
        };
        let (mut variables, mut decorations, mut body) =
            (String::new(), String::new(), String::new());
        let mut variable = |name: &str, class: &str, port: &Port, own: &[String]| {
            let bits = 8 * port.scalar.size;
            declare(match port.scalar.class {
                Class::Float => format!("{} = OpTypeFloat {bits}", scalar(port)),
                class => format!(
                    "{} = OpTypeInt {bits} {}",
                    scalar(port),
                    u8::from(class == Class::Signed)
                ),
            });
            let ty = ty(port);
            if port.channels > 1 {
                declare(format!(
                    "{ty} = OpTypeVector {} {}",
                    scalar(port),
                    port.channels
                ));
            }
            declare(format!("{ty}_{class} = OpTypePointer {class} {ty}"));
            declare(format!("{name} = OpVariable {ty}_{class} {class}"));
            variables += &format!(" {name}");
            own.iter()
                .for_each(|it| decorations += &format!("OpDecorate {name} {it}\n"));
        };
        let place = |it: &Port| {
            let location = it.location.unwrap_or(0);
            vec![
                format!("Location {location}"),
                format!("Component {}", it.component),
            ]
        };
        let (float, mut constants) = (plain_colour(), String::from("%one = OpConstant %f32 1\n"));
        if self.is_vertex() {
            let id = Port {
                scalar: crate::resource::WORD,
                ..float.clone()
            };
            variable("%id", "Input", &id, &["BuiltIn VertexIndex".into()]);
            variable(
                "%position",
                "Output",
                &Port {
                    channels: 4,
                    ..float
                },
                &["BuiltIn Position".into()],
            );
            constants +=
                "%half = OpConstant %f32 0.5\n%two = OpConstant %f32 2\n%1 = OpConstant %u32 1\n";
            body += "%index = OpLoad %u32 %id\n%column = OpBitwiseAnd %u32 %index %1\n\
                     %row = OpShiftRightLogical %u32 %index %1\n";
            // The corners have a `uv` of 0 or 2, so `SLOPE * uv` is 0 or 1.
            for (axis, step) in [("x", "%column"), ("y", "%row")] {
                body += &format!(
                    "%rise_{axis} = OpConvertUToF %f32 {step}\n%uv_{axis} = OpFMul %f32 %rise_{axis} %two\n\
                     %span_{axis} = OpFMul %f32 %uv_{axis} %two\n%{axis} = OpFSub %f32 %span_{axis} %one\n"
                );
            }
            body += "%corner = OpCompositeConstruct %f32x4 %x %y %half %one\nOpStore %position %corner\n";
            for (at, it) in self.varyings.iter().enumerate() {
                variable(&format!("%v{at}"), "Output", it, &place(it));
                let mut whole = String::new();
                for channel in 0..it.channels {
                    let name = format!("%v{at}_{channel}");
                    whole += &format!(" {name}");
                    if it.scalar == crate::resource::FLOAT {
                        constants +=
                            &format!("{name}_start = OpConstant %f32 {}\n", start(at, channel));
                        body += &format!(
                            "{name} = OpFAdd %f32 {name}_start %rise_{}\n",
                            axis(channel)
                        );
                    } else {
                        constants += &format!("{name} = OpConstant {} 1\n", scalar(it));
                    }
                }
                if it.channels > 1 {
                    body += &format!("%v{at}_all = OpCompositeConstruct {}{whole}\n", ty(it));
                    whole = format!(" %v{at}_all");
                }
                body += &format!("OpStore %v{at}{whole}\n");
            }
        } else if self.varyings.is_empty() {
            variable("%c0", "Output", &float, &place(&float));
            body += "OpStore %c0 %one\n";
        } else {
            for (at, it) in self.varyings.iter().enumerate() {
                variable(
                    &format!("%v{at}"),
                    "Input",
                    it,
                    &[place(it), vec!["Flat".into()]].concat(),
                );
                variable(
                    &format!("%c{at}"),
                    "Output",
                    it,
                    &[format!("Location {at}")],
                );
                body += &format!(
                    "%copy{at} = OpLoad {} %v{at}\nOpStore %c{at} %copy{at}\n",
                    ty(it)
                );
            }
        }
        let capabilities = match self.has_16_bits() {
            true => "OpCapability Float16\nOpCapability Int16\nOpCapability StorageInputOutput16\n",
            false => "",
        };
        let (model, mode) = match self.is_vertex() {
            true => ("Vertex", ""),
            false => ("Fragment", "OpExecutionMode %main OriginUpperLeft\n"),
        };
        format!(
            "OpCapability Shader\n{capabilities}OpMemoryModel Logical GLSL450\n\
             OpEntryPoint {model} %main \"{ENTRY}\"{variables}\n{mode}{decorations}{}\n{constants}\
             %main = OpFunction %void None %fn\n%start = OpLabel\n{body}OpReturn\nOpFunctionEnd",
            types.join("\n")
        )
    }
}

fn letter(scalar: Scalar) -> char {
    match scalar.class {
        Class::Float => 'f',
        Class::Signed => 'i',
        _ => 'u',
    }
}

/// A float varying's value at the target's first corner. No two neighbours have the same.
fn start(index: usize, channel: u32) -> f32 {
    0.25 + ((3 * index as u32 + channel) % 8) as f32 / 32.0
}

fn axis(channel: u32) -> &'static str {
    ["x", "y"][channel as usize % 2]
}

/// The value of a varying of the type `ty`, in terms of `uv`, which runs from 0 to 1 across the target.
fn value(index: usize, port: &Port, ty: &str) -> String {
    let channels = (0..port.channels).map(|channel| match port.scalar.class {
        Class::Float => format!(
            "{:?} + {SLOPE} * uv.{}",
            start(index, channel),
            axis(channel)
        ),
        _ => "1".into(),
    });
    format!("{ty}({})", Vec::from_iter(channels).join(", "))
}
