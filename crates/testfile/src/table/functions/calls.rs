//! `calls(...)`: calls of a builtin in one language, with the buffers that feed and check them.

use minijinja::value::Kwargs;
use minijinja::{Error, Value};
use oracle::accuracy::Language;
use oracle::builtin::{self, Arguments, Calls, Form, Overload, Type};

use super::{refusal, spelling};

const MOST_CALLS: usize = 1024;
const BUFFER_NAMES: [&str; 4] = ["a", "b", "c", "d"];

pub(super) fn calls(language: &str, pattern: &str, options: Kwargs) -> Result<Value, Error> {
    let language = parse_language(language)?;
    let name: &str = options.get("operation")?;
    let form = parse_form(
        options.get("type")?,
        options.get("width")?,
        options.get("vectors")?,
    )?;
    let count: usize = options.get("count")?;
    let arguments = match options.get("literal")? {
        Some(true) => Arguments::Literal,
        _ => Arguments::Loaded,
    };
    options.assert_all_used()?;
    if !(1..=MOST_CALLS).contains(&count) {
        return Err(refusal(format!("`count` is from 1 to {MOST_CALLS}")));
    }
    let overload = Overload {
        language,
        form,
        arguments,
    };
    let calls = builtin::calls(name, overload, count).map_err(|error| {
        let type_name = spelling::type_name(language, form);
        refusal(format!("`{name}` on {type_name}: {error}"))
    })?;
    Speller { overload, calls }.describe(pattern)
}

/// `type_name(language, type, width, vectors)`.
pub(super) fn type_name(
    language: &str,
    scalar: &str,
    width: Option<usize>,
    vectors: Option<usize>,
) -> Result<String, Error> {
    let form = parse_form(scalar, width, vectors)?;
    Ok(spelling::type_name(parse_language(language)?, form))
}

fn parse_language(name: &str) -> Result<Language, Error> {
    match name {
        "wgsl" => Ok(Language::Wgsl),
        "hlsl" => Ok(Language::Hlsl),
        "glsl" => Ok(Language::Glsl),
        "cl" => Ok(Language::OpenCl),
        _ => Err(refusal("the language is one of wgsl, hlsl, glsl and cl")),
    }
}

fn parse_form(scalar: &str, width: Option<usize>, vectors: Option<usize>) -> Result<Form, Error> {
    match (width.unwrap_or(1), vectors.unwrap_or(1)) {
        (width @ (1..=4 | 8 | 16), vectors @ 1) | (width @ 2..=4, vectors @ 2..=4) => Ok(Form {
            scalar: scalar.parse().map_err(refusal)?,
            width,
            vectors,
        }),
        _ => Err(refusal(
            "a width is 1 to 4, 8 or 16, and a matrix's sides are 2 to 4",
        )),
    }
}

struct Speller {
    overload: Overload,
    calls: Calls,
}

impl Speller {
    fn describe(&self, pattern: &str) -> Result<Value, Error> {
        let Self { overload, calls } = self;
        let types: Vec<_> = (calls.parameters.iter())
            .map(|parameter| spelling::type_name(overload.language, parameter.form))
            .collect();
        let pattern = pattern.replace("#r", &spelling::type_name(overload.language, calls.result));
        let count = match overload.arguments {
            Arguments::Literal => calls.arguments.len(),
            Arguments::Loaded => 1,
        };
        let expressions = (0..count).map(|call| {
            let arguments = types.iter().enumerate();
            let arguments = arguments.map(|(index, name)| self.argument(call, index, name));
            apply(&pattern, &arguments.collect::<Vec<_>>())
        });
        let inputs = (self.loaded().enumerate())
            .map(|(binding, index)| self.buffer(BUFFER_NAMES[index], binding, self.form(index)));
        let result = self.buffer("r", self.loaded().count(), calls.result);
        Ok(Value::from_pairs([
            (
                "expressions",
                Value::from(expressions.collect::<Result<Vec<_>, _>>()?),
            ),
            ("inputs", inputs.collect::<Vec<_>>().into()),
            ("result", result),
            (
                "type",
                spelling::type_name(overload.language, overload.form).into(),
            ),
            ("buffers", self.pipeline_buffers().into()),
        ]))
    }

    fn form(&self, parameter: usize) -> Form {
        self.calls.parameters[parameter].form
    }

    /// The parameters whose arguments come from a buffer.
    fn loaded(&self) -> impl Iterator<Item = usize> {
        (0..self.calls.parameters.len()).filter(|&index| self.is_loaded(index))
    }

    fn is_loaded(&self, parameter: usize) -> bool {
        self.overload.arguments == Arguments::Loaded
            && !self.calls.parameters[parameter].is_constant
    }

    fn argument(&self, call: usize, parameter: usize, type_name: &str) -> String {
        let (language, form) = (self.overload.language, self.form(parameter));
        if !self.is_loaded(parameter) {
            let numbers = self.calls.arguments[call][parameter].iter();
            let literals = numbers.map(|&it| spelling::literal(language, form.scalar, it));
            return spelling::construct(language, type_name, literals);
        }
        let (buffer, size) = (BUFFER_NAMES[parameter], form.components());
        let test = if form.scalar == Type::Bool {
            " != 0"
        } else {
            ""
        };
        if size == 1 {
            return format!("{buffer}[i]{test}");
        }
        let loads = (0..size).map(|index| format!("{buffer}[{size} * i + {index}]{test}"));
        spelling::construct(language, type_name, loads)
    }

    fn buffer(&self, name: &str, binding: usize, form: Form) -> Value {
        let language = self.overload.language;
        let components = (0..form.components()).map(|it| spelling::component(language, form, it));
        let element = spelling::scalar_type(language, spelling::stored(form.scalar));
        Value::from_pairs([
            ("name", Value::from(name)),
            ("binding", binding.into()),
            ("element", element.into()),
            ("type", spelling::type_name(language, form).into()),
            ("components", components.collect::<Vec<_>>().into()),
        ])
    }

    fn pipeline_buffers(&self) -> String {
        let mut text = String::new();
        for index in self.loaded() {
            let (name, scalar) = (BUFFER_NAMES[index], self.form(index).scalar);
            let numbers = self.calls.arguments.iter().flat_map(|call| &call[index]);
            write_buffer(
                &mut text,
                name,
                scalar,
                "Affects: r, Data",
                numbers,
                spelling::write_number,
            );
            text.push('\n');
        }
        let (scalar, expected) = (
            self.calls.result.scalar,
            self.calls.expected.iter().flatten(),
        );
        write_buffer(
            &mut text,
            "r",
            scalar,
            "Expect",
            expected,
            spelling::write_expected,
        );
        text
    }
}

fn write_buffer<'a, T: Copy + 'a>(
    text: &mut String,
    name: &str,
    scalar: Type,
    key: &str,
    values: impl Iterator<Item = &'a T>,
    write: fn(&mut String, Type, T),
) {
    let format = spelling::format(scalar);
    *text += &format!("  - {{ Name: {name}, Format: {format}, {key}: [");
    for (index, &value) in values.enumerate() {
        text.push_str(if index == 0 { "" } else { ", " });
        write(text, scalar, value);
    }
    text.push_str("] }");
}

/// A name is called with all the arguments. In any other pattern, `#0` is the first of them.
fn apply(pattern: &str, arguments: &[String]) -> Result<String, Error> {
    let Some((start, rest)) = pattern.split_once('#') else {
        return Ok(format!("{pattern}({})", arguments.join(", ")));
    };
    let mut text = start.to_owned();
    for piece in rest.split('#') {
        let index = piece.get(..1).and_then(|digit| digit.parse::<usize>().ok());
        let argument = index
            .and_then(|index| arguments.get(index))
            .ok_or_else(|| {
                let last = arguments.len() - 1;
                refusal(format!(
                    "in `{pattern}`, an argument is one of #0 to #{last}"
                ))
            })?;
        text.extend([argument, &piece[1..]]);
    }
    Ok(text)
}
