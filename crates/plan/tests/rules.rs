//! Which rule decides a test.

use crosslit_plan::FileError;
use crosslit_plan::expectations::Expectations;
use evaluate::BackendName;
use pipeline::finding::FindingKind::{DataRace, OutOfBounds};
use verdict::{Expect, Expected};

const RULES: &str = "
[[expect]]
backends = '*/driver'
verdict = 'xfail'
reason = 'known'

[[expect]]
allow = 'data-race'
";

/// What `rules` make of a test's `own` directives on a device.
fn resolve(rules: &str, device: &str, own: Expected) -> Result<Expected, FileError> {
    let scratch = tempfile::tempdir().unwrap();
    let folder = dunce::canonicalize(&scratch).unwrap();
    std::fs::write(folder.join("expectations.toml"), rules).unwrap();
    let (test, mut expectations) = (folder.join("a.test"), Expectations::default());
    expectations.load_above(&test)?;
    let backend = BackendName {
        compiler: Some("compiler".into()),
        inherits: [].into(),
        device: Some(device.into()),
    };
    Ok(expectations.resolve(&test, "a.test", &backend, own))
}

#[test]
fn a_rule_is_for_its_backends_and_an_allowance_leaves_the_verdict() {
    for (device, verdict) in [("reference", Expect::Pass), ("driver", Expect::XFail)] {
        let own = Expected {
            allow: vec![OutOfBounds.into()],
            ..Expected::default()
        };
        let expected = resolve(RULES, device, own).unwrap();
        assert_eq!(expected.verdict, verdict);
        assert_eq!(expected.allow, [OutOfBounds.into(), DataRace.into()]);
    }
}

#[test]
fn no_rule_brings_back_a_test_that_excludes_itself() {
    let own = Expected::by_directive(Expect::Unsupported, "no Half");
    let expected = resolve(RULES, "driver", own).unwrap();
    assert_eq!(expected.verdict, Expect::Unsupported);
}

#[test]
fn an_empty_list_does_not_make_a_rule_cover_everything() {
    for key in ["tests", "backends", "stage"] {
        let rules = format!("\n[[expect]]\nverdict = 'xfail'\nreason = 'known'\n{key} = []");
        let error = resolve(&rules, "driver", Expected::default()).unwrap_err();
        let wanted = format!("expectations.toml:2: `{key}` is empty");
        assert!(error.to_string().contains(&wanted), "{error}");
    }
}
