use super::*;

const BASE: &str = "\
[values]
suffix = ''
[axes]
width = [1, 2]
---
// REQUIRES: ${type}
//--- source.hlsl if width == 1
${hlsl}${suffix} {{%[0-9]+}}
%% for i in range(width + 1)
  r[${i}] = <% if i %>one<% else %>zero<% endif %>;
%% endfor
//--- source.wgsl
%% set list = [width, '_', true]
${list}
";

const TYPES: &str = "\
extends = 'base.inc'
name = '${type}x${width}'
exclude = ['type == \"u32\" and width == 1']
[axes.type]
u32 = { hlsl = 'uint' }
f32 = { hlsl = 'float', suffix = '!' }
";

fn load(text: &str) -> Result<Table, TableError> {
    Table::load(Path::new("a.table"), &|path| match path.to_str() {
        Some("a.table") => Ok(text.into()),
        Some("base.inc") => Ok(BASE.into()),
        _ => Err(io::ErrorKind::NotFound.into()),
    })
}

fn expand(text: &str) -> Result<Vec<(String, String)>, TableError> {
    let table = load(text)?;
    let members = table.members().iter();
    members
        .map(|member| Ok((member.name.clone(), table.text(member)?)))
        .collect()
}

#[test]
fn a_table_expands_in_the_order_of_its_axes() {
    let tests = expand(TYPES).unwrap();
    let names: Vec<_> = tests.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["u32x2.test", "f32x1.test", "f32x2.test"]);
    assert_eq!(
        tests[0].1,
        "// REQUIRES: u32\n//--- source.wgsl\n[2, _, true]\n"
    );
    assert_eq!(
        tests[1].1,
        "// REQUIRES: f32\n//--- source.hlsl\nfloat! {{%[0-9]+}}\n  r[0] = zero;\n  r[1] = one;\n\
         //--- source.wgsl\n[1, _, true]\n"
    );
}

#[test]
fn an_outline_has_only_the_sections_that_shape_the_test() {
    let table = load(TYPES).unwrap();
    assert_eq!(
        table.outline(&table.members()[1]).unwrap().unwrap(),
        "// REQUIRES: f32\n//--- source.hlsl\n//--- source.wgsl\n"
    );
    let table = load("axes.s = ['vertex']\n---\n//--- source.hlsl\n// ENTRY: f ${s}").unwrap();
    assert_eq!(
        table.outline(&table.members()[0]).unwrap().unwrap(),
        "//--- source.hlsl\n// ENTRY: f vertex\n"
    );
}

#[test]
fn the_last_sections_are_made_only_for_their_language() {
    let table = load(TYPES).unwrap();
    let member = &table.members()[1];
    let [hlsl, wgsl] = [Language::HLSL, Language::WGSL].map(|it| table.text_for(member, &[&it]));
    let whole = table.text(member).unwrap();
    assert_eq!(hlsl.unwrap() + "//--- source.wgsl\n[1, _, true]\n", whole);
    assert_eq!(wgsl.unwrap(), whole);
}

#[test]
fn an_outline_has_the_sections_that_later_conditions_depend_on() {
    let text = "axes.a = [1]\n---\n%% set both = false\n//--- source.wgsl\n%% set both = true\n\
                //--- source.hlsl if both\nx\n";
    let table = load(text).unwrap();
    assert_eq!(
        table.outline(&table.members()[0]).unwrap().unwrap(),
        "//--- source.wgsl\n//--- source.hlsl\n"
    );
}

#[test]
fn a_pipeline_is_never_made_without_its_source() {
    let text = "axes.a = [1]\n---\n//--- source.hlsl\n//--- pipeline.wgsl.yaml\n\
                //--- pipeline.yaml\n//--- source.wgsl\n//--- source.cl\n";
    let table = load(text).unwrap();
    let made = table.text_for(&table.members()[0], &[&Language::HLSL]);
    assert!(made.unwrap().ends_with("//--- source.wgsl\n"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let table = format!("{}{}", "values = { type = 'a', hlsl = 'b' }\n", &BASE[9..]);
    let table = table.replace("suffix = ''\n", "").replace("${suffix}", "");
    let windows = format!("\u{feff}{}", table.replace('\n', "\r\n"));
    assert_eq!(expand(&windows).unwrap(), expand(&table).unwrap());
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let axis = |name: &str, length: usize| format!("{name} = {:?}\n", Vec::from_iter(0..length));
    let huge = format!("[axes]\n{}{}---\nx", axis("a", 1001), axis("b", 1000));
    let large = format!("[axes]\n{}{}---\nx", axis("a", 101), axis("b", 1000));
    let chain = "1 +\n".repeat(100_000);
    let long = format!("axes.a = [1]\n---\n${{ {{'}}': 1}} + {chain} 1}}");
    let condition = format!("axes.a = [1]\nexclude = '''{chain} 1'''\n---\nx");
    let branches = format!("axes.a = [1]\n---\n%% if a\n{}", "%% elif a\n".repeat(9999));
    for (text, wanted) in [
        (
            long.as_str(),
            "a.table:3: an expression or statement has at most",
        ),
        (
            &condition,
            "a.table:2: an expression or statement has at most",
        ),
        (&branches, "a.table:504: a template has at most 500 `elif`s"),
        (
            "axes.a = [1]\nexclude = [\n'b == 1']\n---\nx",
            "a.table:3: nothing fills `b`: it is no axis or value of this table, which has a",
        ),
        (
            "axes.a = [1]\nname = '${c}'\n---\nx",
            "a.table:2: nothing fills `c`",
        ),
        (
            "axes.a = [1]\n---\nd\n//--- source.hlsl\n<% if a == 2 %>\n${d}\n<% endif %>",
            "a.table:6: nothing fills `d`",
        ),
        (
            "axes.a = [[1]]\nname = 'n'\n---\n//--- s\n\n//--- t\n${a[1]}",
            "a.table:7: a placeholder on this line has no value (in the test `n.test`)",
        ),
        (
            "[axes.a]\nx = { b = 1 }\ny = {}\n---\n${b}",
            "a.table:3: the row `y` does not fill `b`",
        ),
        (
            "axes = { a = [1], b = [1, 2] }\nname = '${a}'\n---\nx",
            "a.table:2: two tests are named `1.test`: the one with a = 1, b = 1, and",
        ),
        (
            "axes.a = ['../x']\n---\nx",
            "a.table:1: `../x` cannot name a test",
        ),
        (
            "axes.a = [1]\n---\n%% set n = namespace(a=1)\n%% for i in range(200)\n\
             %% set n.a = [n.a]\n%% endfor\n${n.a}",
            "a.table:5: lists are nested at most 100 deep",
        ),
        (
            "axes.a = [1]\n---\n<% set n = namespace(a=1) %><% for i in range(999) %>\
             <% for j in range(999) -%><%- set n.a = {'in': n.a} -%><% endfor %><% endfor %>",
            "a.table:3: lists are nested at most 100 deep",
        ),
        (
            "axes.a = [1]\n---\n%% set n = namespace(a=1)\n%% for i in range(90)\n\
             %% set n.a = [n.a, n.a]\n%% endfor",
            "a.table:5: the template is past the limit",
        ),
        (&huge, "a.table:3: with the axis `b`, the table is past"),
        (&large, "a.table:3: the table makes more than the limit"),
        (
            "axes.a = [1]\n---\n<% for i in range(9999) %><% for j in range(9999) %>\
             <% endfor %><% endfor %>",
            "a.table:3: the template is past the limit",
        ),
        (
            "axes.a = [1]\n---\n%% for i in range(9999)\n${'x' * 9999}\n%% endfor",
            "a.table:3: the text is past the limit",
        ),
        (
            "axes.a = [1]\n---\n//--- s\n%% if a\n//--- t\n%% endif\n",
            "a.table:4: syntax error",
        ),
        (
            "axes.a = [1]\n//--- source.hlsl\n",
            "a.table:2: a line of `---`",
        ),
        ("\naxis = 1", "a.table:2: unknown key `axis`"),
        ("\nextends = 'a.table'", "a.table:2: `extends` leads in a"),
        ("\nextends = 'b'", "a.table:2: cannot read b"),
        ("extends = 'base.inc'", "base.inc:6: nothing fills `type`"),
        (
            "axes.a = [1]\nexclude = 'a'\n---\nx",
            "a.table:2: the exclusions leave no test",
        ),
    ] {
        let error = expand(text).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{error}\nis not\n{wanted}");
    }
}
