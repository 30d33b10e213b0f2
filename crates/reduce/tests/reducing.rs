//! Each pass, with judges that only read the text.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use crosslit_reduce::{Candidate, Directive, Judge, Traced, reduce};
use pipeline::Yaml;
use testfile::Language;

struct Reader<F> {
    is_interesting: F,
    /// The source of each candidate that was the best.
    history: Mutex<Vec<String>>,
    /// A word, and the value that is computed on its line.
    traced: Option<(&'static str, &'static str)>,
}

impl<F: Fn(&Candidate) -> bool + Sync> Judge for Reader<F> {
    type Proof = ();

    fn examine(&self, candidate: &Candidate) -> Option<()> {
        (self.is_interesting)(candidate).then_some(())
    }

    fn improved(&self, best: &Candidate, (): ()) {
        self.history.lock().unwrap().push(best.source.clone());
    }

    fn trace(&self, candidate: &Candidate) -> Vec<Traced> {
        let lines = candidate.source.lines().zip(1..);
        let traced = lines.filter_map(|(text, line)| {
            let value = self
                .traced
                .filter(|(word, _)| text.contains(word))?
                .1
                .into();
            Some(Traced { line, value })
        });
        traced.collect()
    }
}

fn reader<F>(is_interesting: F) -> Reader<F> {
    Reader {
        is_interesting,
        history: Mutex::default(),
        traced: None,
    }
}

fn tight(text: &str) -> String {
    text.split_whitespace().collect()
}

fn candidate(extension: &str, source: &str) -> Candidate {
    Candidate::new(Language::new(extension), source.into())
}

/// What is left of a source, without white space, if only `pattern` must go on matching it.
fn left(start: Candidate, pattern: &str) -> String {
    let pattern = regex::Regex::new(pattern).unwrap();
    let judge = reader(|it: &Candidate| pattern.is_match(&tight(&it.source)));
    tight(&reduce(start, &judge, NonZeroUsize::MIN).source)
}

const HLSL: &str = "
cbuffer Options : register(b0) { uint unused; };
struct Pair { uint a; float2 b; };
RWBuffer<uint> r : register(u1);
static uint inner(uint x, uint y) {
  uint s = x ^ y; // a comment
  [unroll] for (uint k = 0; k < 2; k++)
    if (s > k) s = s * 3 + fault(y + 5); else s--;
  return s + x;
}
uint outer(inout uint x) { x += 2; return inner(x, r[3]) * 7; }
[numthreads(64, 1, 1)]
void main(uint i : SV_GroupIndex) { uint v = i; r[i] = outer(v); }
";

#[test]
fn calls_loops_and_variables_melt_away_in_each_language() {
    let wgsl = "
        enable f16;
        alias Word = u32;
        const N: u32 = 4u;
        struct Pair { a: u32, @align(16) b: array<vec2<f32>, 2> }
        @group(0) @binding(0) var<storage, read_write> r: array<u32>;
        fn touch(p: ptr<function, u32>) { *p += 1u; }
        fn inner(x: u32) -> u32 {
          var s: u32 = bitcast<u32>(1i);
          touch(&s);
          loop { if s < N { s++; } continuing { break if s > 2u; } }
          switch x { case 1, 2: { s = 0u; } default: { s = s + fault(x >> 1u); } }
          return s;
        }
        @compute @workgroup_size(8)
        fn main(@builtin(local_invocation_index) i: u32) { r[i] = inner(i) + 1u; }";
    let glsl = "
        #version 450
        layout(local_size_x = 4, local_size_y = 2) in;
        layout(binding = 0) buffer Out { uint r[]; };
        shared float tile[4];
        uint inner(const uint x) { tile[x] = 1.0; return x > 2u ? fault(x) : 3u; }
        void main() { barrier(); r[gl_LocalInvocationIndex] = inner(r[1]); }";
    let opencl = "
        static uint inner(__global const uint *a) { uint s = a[0]; while (s > 1) { s = fault(s) / 2; } return s; }
        __attribute__((reqd_work_group_size(8, 1, 1)))
        kernel void k(global uint *r, constant uint *a) { r[get_global_id(0)] = (uint)(inner(r) + a[1]); }";
    for (extension, source, wanted) in [
        (
            "hlsl",
            HLSL,
            "[numthreads(0,0,0)]voidmain(){r[0]=fault(0);}",
        ),
        (
            "wgsl",
            wgsl,
            "@compute@workgroup_size(0)fnmain(){r[0]=fault(0);}",
        ),
        ("comp", glsl, "voidmain(){r[0]=fault(0);}"),
        ("cl", opencl, "kernelvoidk(globaluint*r){r[0]=fault(0);}"),
    ] {
        // The value must still reach the store, through any variables and calls.
        let judge = reader(|it: &Candidate| flows_to_the_store(&it.source));
        let result = reduce(candidate(extension, source), &judge, NonZeroUsize::MIN);
        assert_eq!(tight(&result.source), wanted, "{}", result.source);
    }
}

/// Follows names from `fault` through assignments and returns, with no regard to order or scope.
fn flows_to_the_store(source: &str) -> bool {
    let pattern = |text| regex::Regex::new(text).unwrap();
    let (mut reached, mut function) = (vec!["fault"], "");
    let (head, target) = (
        pattern(r"(\w+)\(.*\)\s*(->\s*\w+\s*)?\{"),
        pattern(r"(\w+)(\[[^=]*\])?(: \w+)? = "),
    );
    for piece in source.split_inclusive([';', '{']).cycle().take(500) {
        let name = head.captures(piece).map(|it| it.get(1).unwrap().as_str());
        function = name
            .filter(|it| !["get_global_id", "workgroup_size"].contains(it))
            .unwrap_or(function);
        let value = piece
            .split_once(" = ")
            .or(piece.split_once("return"))
            .map_or("", |it| it.1);
        let mut words = value.split(|c: char| !c.is_alphanumeric() && c != '_');
        if words.any(|it| reached.contains(&it)) {
            reached.push(
                target
                    .captures(piece)
                    .map_or(function, |it| it.get(1).unwrap().as_str()),
            );
        }
    }
    reached.contains(&"r")
}

#[test]
fn threads_change_neither_the_result_nor_the_way_to_it() {
    let histories = [1, 2, 5].map(|threads| {
        let judge =
            reader(|it: &Candidate| flows_to_the_store(&it.source) && it.source.contains("++"));
        reduce(
            candidate("hlsl", HLSL),
            &judge,
            NonZeroUsize::new(threads).unwrap(),
        );
        judge.history.into_inner().unwrap()
    });
    assert!(histories[0].len() > 10);
    assert!(histories[0] == histories[1] && histories[0] == histories[2]);
}

#[test]
fn no_variable_is_left_to_be_read_before_it_is_written() {
    let source = "void main() { uint a; a = 5; use(a, a); }";
    let left = left(candidate("hlsl", source), r"uinta;.*use\(a,a\)");
    assert_eq!(left, "voidmain(){uinta;a=0;use(a,a);}");
}

#[test]
fn includes_conditions_and_macros_are_written_out() {
    let source = "#include \"a.h\"\n#include \"a.h\"\n#if defined(LEVEL) && LEVEL * 2 > 3\n#define F CALL\n#else\n#define F other\n#endif\n\
                  void main() { F(fa, \\\n TWICE(x)); }";
    let start = Candidate {
        includes: vec![(
            "a.h".into(),
            "#pragma once\n#define CALL(f, x) f ## ult(x)\n#define TWICE(x) x * x\n".into(),
        )],
        directives: vec![Directive {
            keyword: "FLAGS(*)".into(),
            words: vec!["-DLEVEL=2".into()],
        }],
        ..candidate("hlsl", source)
    };
    assert_eq!(
        left(start, r"F\(fa|fault\(x\*x\)"),
        "voidmain(){fault(x*x);}"
    );
}

#[test]
fn an_expression_becomes_its_value_and_a_type_a_simpler_one() {
    let is_interesting = |it: &Candidate| {
        ["=fault(a*b)", "=fault(4000000000u)"]
            .iter()
            .any(|end| tight(&it.source).contains(&format!("r{end}")))
    };
    let judge = Reader {
        traced: Some(("*", "4000000000")),
        ..reader(is_interesting)
    };
    let result = reduce(
        candidate("hlsl", "void main() { r = fault(a * b); }"),
        &judge,
        NonZeroUsize::MIN,
    );
    assert_eq!(tight(&result.source), "voidmain(){r=fault(4000000000u);}");
    assert_eq!(
        left(
            candidate("hlsl", "static const double4 r; void main() { r.x; }"),
            r"\dr;|[te]r;"
        ),
        "floatr;"
    );
}

#[test]
fn a_language_with_no_parser_shrinks_by_lines() {
    let source = "; a comment\ndefine void @main() {\n  %a = add i32 1, 2\n  %b = fault i32 0\n  ret void\n}\n";
    assert_eq!(
        left(candidate("ll", source), "%b=faulti320"),
        "definevoid@main(){%b=faulti320}"
    );
}

#[test]
fn flags_buffers_and_groups_shrink_and_later_bindings_move_up() {
    let yaml = "Buffers:\n- { Name: a, Format: UInt32, Size: 64, Fill: { Random: 1 } }\n\
                - { Name: r, Format: UInt32, Data: [5, 6, 7, 8], Expect: [_, _, _, _] }\n\
                DispatchParameters: { DispatchGroupCount: [64, 3, 1] }";
    let start = Candidate {
        pipeline: Yaml::parse(yaml),
        directives: vec![Directive {
            keyword: "FLAGS(*)".into(),
            words: ["-a", "-b", "-c"].map(String::from).into(),
        }],
        ..candidate(
            "hlsl",
            "RWBuffer<uint> r : register(u1);\nvoid main() { r; }",
        )
    };
    let judge = reader(|it: &Candidate| {
        let root = it.pipeline.as_ref().unwrap();
        let place = root.items_of("Buffers").iter().position(|it| {
            it.items_of("Data").get(1) == Some(&Yaml::scalar(6)) && it.get("Expect").is_some()
        });
        let groups = root
            .get("DispatchParameters")
            .and_then(|it| it.items_of("DispatchGroupCount").first()?.number());
        place.is_some_and(|place| it.source.contains(&format!("register(u{place})")))
            && groups >= Some(2)
            && it
                .directives
                .iter()
                .any(|it| it.words.contains(&"-b".into()))
    });
    let result = reduce(start, &judge, NonZeroUsize::MIN);
    assert_eq!(result.directives[0].words, ["-b"]);
    assert_eq!(
        result.pipeline.unwrap().to_string(),
        "Buffers:\n  - { Name: r, Format: UInt32, Data: [0, 6], Expect: [_, _] }\nDispatchParameters: { DispatchGroupCount: [2, 1, 1] }\n"
    );
}

#[test]
fn no_text_makes_a_pass_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = Vec::from_iter(HLSL.split_inclusive([' ', '(', '\n']).chain([
        "é", "#if ", "#define ", "@", "fn ", "struct ", "->", "/*", ": ", "\"",
    ]));
    for extension in ["hlsl", "wgsl", "comp", "cl"].repeat(20) {
        let text = String::from_iter((0..30).map(|_| pieces[random.usize(..pieces.len())]));
        let judge = reader(|it: &Candidate| !it.source.len().is_multiple_of(3));
        let start = candidate(extension, &text);
        assert!(
            reduce(start.clone(), &judge, NonZeroUsize::MIN).length() <= start.length()
                || text.contains('#')
        );
    }
}
