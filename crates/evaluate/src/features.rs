//! The names that `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if` see on a backend.

use pipeline::device::{Api, DeviceError, OPTIONAL_FEATURES};
use script::{Directives, Features};

use crate::{AssignedDevice, Backend, Setup};

const LATEST_SHADER_MODEL: u8 = 9;

impl Backend {
    /// With no compiler to settle the API, a device takes the first that the test accepts.
    pub fn features(
        &self,
        setup: &Setup,
        directives: &Directives,
    ) -> Result<&Features, &DeviceError> {
        let choices = self.features.get_or_init(|| self.feature_sets(setup));
        let choices = choices.as_ref()?;
        let accepted = (choices.iter()).find(|set| directives.exclusion(set).is_none());
        Ok(accepted.unwrap_or(&choices[0]))
    }

    /// The API that the source is compiled for, which in a chain may not be the one that executes it.
    fn source_api(&self) -> Option<Api> {
        let target = self.compiler.as_ref()?.definition.first_module_target();
        target.api(self.api == Some(Api::OpenCl))
    }

    /// Never empty.
    fn feature_sets(&self, setup: &Setup) -> Result<Vec<Features>, DeviceError> {
        let mut shared: Features = of_host().map(String::from).collect();
        shared.extend(setup.features.iter().cloned());
        if setup.substitutions.contains_key("%goldenimage_dir") {
            shared.insert("goldenimage".into());
        }
        shared.extend(
            self.compiler
                .iter()
                .flat_map(|c| c.definition.features.clone()),
        );
        let Some(AssignedDevice { device, .. }) = &self.device else {
            if self.compiler.is_some() {
                shared.extend(OPTIONAL_FEATURES.map(String::from));
                shared.extend((0..=LATEST_SHADER_MODEL).map(|minor| format!("SM_6_{minor}")));
                shared.extend(self.source_api().map(|api| api.name().into()));
            }
            return Ok(vec![shared]);
        };
        shared.insert(device.name().into());
        let mut sets = Vec::new();
        for api in Api::ALL {
            if self.api.map_or(device.serves(api), |own| own == api) {
                let rename = |name: String| match self.source_api() {
                    Some(source) if name == api.name() => source.name().into(),
                    _ => name,
                };
                let own = device.features(api)?.into_iter().map(rename);
                sets.push(shared.iter().cloned().chain(own).collect());
            }
        }
        Ok(if sets.is_empty() { vec![shared] } else { sets })
    }
}

/// Whether a test that is run with `features` would also be run by a device whose only subgroup
/// size is `size`.
pub(crate) fn accepts_subgroup_size(
    directives: &Directives,
    features: &Features,
    size: u32,
) -> bool {
    let others = features.iter().filter(|it| !it.starts_with("WaveSize_"));
    let features = others.cloned().chain([format!("WaveSize_{size}")]);
    directives.exclusion(&features.collect()).is_none()
}

/// The offload suite's names for the host, and LLVM's.
fn of_host() -> impl Iterator<Item = &'static str> {
    let system: &[_] = match std::env::consts::OS {
        "linux" => &["Linux", "system-linux"],
        "macos" => &["Darwin", "system-darwin"],
        "windows" => &["Windows", "system-windows"],
        _ => &[],
    };
    let arm = cfg!(target_arch = "aarch64").then_some("host-arm64");
    system.iter().copied().chain(arm)
}
