//! Features that nothing has. A test that requires one never runs, and an `XFAIL` or
//! `UNSUPPORTED` that names one does nothing.

use std::collections::BTreeMap;

use plan::{Config, DeviceSettings};
use slips::intended;
use testfile::{Body, Test};

use crate::finding::{Findings, Kind};
use crate::lit_config::LitConfig;
use crate::named_features;

/// Those of hosts, the levels of `OPT`, and those that offload-test-suite has for devices that we cannot drive.
const ELSEWHERE: &str = "true Linux Darwin Windows system-linux system-darwin system-windows \
    host-arm64 arm64 x64 x86 AVX512 Metal WARP Clang-Vulkan goldenimage \
    O0 O1 O2 O3";

/// Names that start so belong to open-ended families.
#[rustfmt::skip]
const FAMILIES: [&str; 10] = [
    "VK_", "cl_", "SPV_", "__opencl_c_", "SM_6_", "WaveSize_", "Intel-", "Apple", "metal-", "target=",
];

/// How a whole suite uses features.
#[derive(Default)]
pub(crate) struct Uses {
    /// How many lines name each.
    counts: BTreeMap<String, usize>,
    /// Whether some test is one that only `crosslit run` can run.
    has_own_tests: bool,
}

impl Uses {
    pub(crate) fn add(&mut self, test: &Test) {
        for (_, name) in named_features(&test.directives) {
            *self.counts.entry(name.into()).or_default() += 1;
        }
        self.has_own_tests |= match &test.body {
            Body::Program(_) => true,
            Body::Script(script) => ["%dxc_target", "%offloader", "%on_device"]
                .iter()
                .any(|word| script.commands.contains(word)),
        };
    }

    pub(crate) fn check(
        &self,
        test: &Test,
        config: &Config,
        lit: &LitConfig,
        of_devices: &[String],
        findings: &mut Findings,
    ) {
        for (line, name) in named_features(&test.directives) {
            let of_compilers: Vec<_> = config
                .compilers
                .iter()
                .flat_map(|it| it.features.clone())
                .collect();
            let known = (of_devices.iter().chain(&of_compilers).chain(&lit.strings))
                .chain(config.features.iter().chain(config.devices.keys()))
                .chain(config.devices.values().flat_map(DeviceSettings::features))
                .map(String::as_str)
                .chain(ELSEWHERE.split_whitespace());
            if FAMILIES.iter().any(|it| name.starts_with(it)) || known.clone().any(|it| it == name)
            {
                continue;
            }
            // Where the features cannot all be known, only a slip is reported. lit's suites
            // write theirs in lower case.
            let all_are_known = match lit.exists {
                true => !lit.computes_features,
                false => {
                    self.has_own_tests
                        || !config.files.is_empty()
                        || name.starts_with(char::is_uppercase)
                }
            };
            let own_count = self.counts.get(name).copied().unwrap_or(0);
            let usual = self
                .counts
                .iter()
                .filter(|&(_, &count)| count >= 5 * own_count);
            let is_telling = |it: &&str| {
                let is_the_suites = lit.strings.contains(*it) || self.counts.contains_key(*it);
                all_are_known || is_the_suites && it.len() > 4 && own_count < 5
            };
            let candidates = known.chain(usual.map(|(name, _)| name.as_str()));
            let advice = match intended(name, candidates.filter(is_telling)) {
                Some(other) => format!("it may be a slip for `{other}`"),
                None if all_are_known && lit.exists => "no lit config adds it".to_owned(),
                None if all_are_known => "list it under `features` in crosslit.toml".to_owned(),
                None => continue,
            };
            let message = format!("nothing has the feature `{name}`; {advice}");
            findings.add(line, Kind::UnknownFeature, message);
        }
    }
}
