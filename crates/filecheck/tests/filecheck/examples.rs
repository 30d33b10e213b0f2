use crosslit_filecheck::{Options, Source, Status, check, check_until, directives};

use crate::Case;

/// Arguments, checks, input, and FileCheck's exit status.
#[rustfmt::skip]
pub(crate) const EXAMPLES: &[(&str, &str, &str, u8)] = &[
    ("", "CHECK: a  b\r\nCHECK-SAME: c\nCHECK-NEXT: d\nCHECK-EMPTY:\n", "a\tb c\r\nd\n\n", 0),
    ("", "CHECK: a\nCHECK-NEXT: c\n", "a\nb\nc\n", 1),
    ("--version=0", "CHECK: a\n", "b\n", 1),
    ("", "CHECK: a\nCHECK-SAME: b\n", "a\nb\n", 1),
    ("", "CHECK-NOT: x\nCHECK: b\nCHECK-NOT: a\n", "a b x\n", 0),
    ("", "CHECK: a\nCHECK-NOT: {{x|y}}\n", "a\ny\n", 1),
    ("", "CHECK-COUNT-3: a{{[0-9]}}\nCHECK-NOT: a\n", "a1 a2\na3\n", 0),
    ("", "CHECK-DAG: b\nCHECK-DAG: a\nCHECK-DAG: a\nCHECK-NOT: x\nCHECK-DAG: c\n", "a b a c x\n", 0),
    ("", "CHECK-DAG: ab\nCHECK-DAG: {{b|c}}\n", "ab\n", 1),
    ("--allow-deprecated-dag-overlap", "CHECK-DAG: ab\nCHECK-DAG: b\n", "ab\n", 0),
    ("", "CHECK-LABEL: f:\nCHECK: x\nCHECK-LABEL: g:\nCHECK: x\n", "f:\ng:\nx\nx\n", 1),
    ("", "CHECK{LITERAL}: [[a]] {{b}}\nCOM: CHECK: no\nXCHECK: no\n", "[[a]] {{b}}\n", 0),
    ("", "CHECK: [[T:i1|i16]]\nCHECK: <[[T]]>\n", "i16 <i1>\n", 1),
    ("", "CHECK: [[A:a|ab]][[B:c|bcd]]{{d*}}\nCHECK: <[[A]],[[B]]>\n", "abcd <ab,c>\n", 0),
    ("", "CHECK: [[R:r[0-9]+]], [[R]]{{$}}\n", "r1, r2\nr3, r3\n", 0),
    ("", "CHECK: {{\\d[[:space:]]+(x|yz){2,3}[^a-c]$}}\n", "d \n xyzd\n", 0),
    ("", "CHECK: {{[[:<:]]a(.*, )?b+[[:>:]]}} [[V:(c|d)*]]e\n", "a, , bb cdce\n", 0),
    ("", "CHECK: [[#%#.4x,N:]]\nCHECK: [[#%d,min(N,1)-(2+1)]] [[#N+1]] [[@LINE]]\n", "0x00ff -2 0x0100 2\n", 0),
    ("-D#%X,N=0xffffffffffffffff -DS=a.b", "CHECK: [[#M:mul(N,16)]] [[S]]\n", "FFFFFFFFFFFFFFFF0 a.b\n", 0),
    ("", "CHECK: [[#div(1,0)]] [[UNDEFINED]]\n", "1\n", 1),
    ("--enable-var-scope", "CHECK: [[A:a]][[$B:b]]\nCHECK-LABEL: l\nCHECK: [[$B]][[A]]\n", "ab l ba\n", 1),
    ("--implicit-check-not=warning", "CHECK: warning: a\n", "warning: a\nwarning: b\n", 1),
    ("--match-full-lines", "CHECK: a{{.}}\n", "abc\n ab \n", 0),
    ("--match-full-lines --strict-whitespace", "CHECK: a\n", "a\n", 1),
    ("--ignore-case", "CHECK: Ab\nCHECK: {{[^x]Y+}}\n", "aB Xy zyY\n", 0),
    ("--check-prefixes=A,B", "A: a\n", "a\n", 2),
    ("--check-prefixes=A,B --allow-unused-prefixes", "A: a\nCHECK: b\n", "a\n", 0),
    ("", "CHECK-NEXT: a\n", "a\n", 2),
    ("", "CHECK_NEXT: a\n", "a\n", 2),
    ("", "CHECK: {{a**}}\n", "a\n", 2),
    ("", "CHECK-NOT: a\n", "", 2),
];

#[test]
fn examples_have_their_exit_status() {
    for &(arguments, checks, input, code) in EXAMPLES {
        let exit = Case::new(arguments, checks, input).run();
        let shown = String::from_utf8_lossy(&exit.stderr);
        assert_eq!(exit.code, Some(code), "{checks}{shown}");
    }
}

#[test]
fn a_mismatch_is_explained() {
    let exit = Case::new(
        "",
        "CHECK: [[R:%.]] =\nCHECK: ret [[R]]\n",
        "%1 = add\nret %2\n",
    )
    .run();
    let expected = include_str!("mismatch.txt");
    assert_eq!(String::from_utf8_lossy(&exit.stderr), expected);
}

#[test]
fn directives_are_listed_without_comments() {
    let options = Options::default();
    let found = directives(
        b"// RUN: CHECK: a\n// CHECK-NOT: b\n// CHECK-X: c\n",
        &options,
    );
    let found: Vec<_> = found.iter().map(|d| (d.line, d.text)).collect();
    assert_eq!(found, [(2, &b"CHECK-NOT: b"[..])]);
}

#[test]
fn patterns_that_invite_backtracking_finish() {
    let input = "a".repeat(100_000) + "\nb";
    for checks in [
        "CHECK: {{.*a.*a.*a.*[bc]}}x",
        "CHECK: {{(a|aa)*[bc]a}}",
        "CHECK: {{a+[bc]+a}}",
    ] {
        let (checks, input) = (Source::new("checks", checks), Source::new("input", &input));
        assert_eq!(
            check(checks, input, &Options::default()).status,
            Status::Failed
        );
    }
}

#[test]
fn a_long_search_can_be_stopped() {
    let checks = Source::new(
        "checks",
        "CHECK: [[A:.*]][[B:.*]][[C:.*]][[A]][[B]][[C]]{{[bc]}}",
    );
    let input = "a".repeat(10_000);
    let outcome = check_until(
        checks,
        Source::new("input", &input),
        &Options::default(),
        &|| true,
    );
    assert_eq!(outcome.status, Status::Interrupted);
}
