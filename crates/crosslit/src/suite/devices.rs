//! The concrete devices, and the arguments that steer them.

use std::cell::RefCell;
use std::sync::Arc;

use drivers::DeviceConfig;
use evaluate::AssignedDevice;
use external::External;
use pipeline::device::{Device, Options, Shortcuts};
use pipeline::variation::Variation;
use plan::{DeviceSettings, Devices};
use verdict::attribution::Role;

#[derive(clap::Args)]
#[command(next_help_heading = "Devices")]
pub(super) struct DeviceArguments {
    /// On the reference device, count unordered stores of identical bytes as a race
    #[arg(long)]
    strict_races: bool,
    /// The reference device's subgroup size, where module and pipeline name none [default: 32]
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// Have the reference device make this other legal choice, such as `backward` or `fused`
    #[arg(long, value_name = "NAME")]
    variation: Option<Variation>,
    /// The reference device's passes and vector code: auto, none, all, or compare none with all
    #[arg(long, value_name = "WHICH", default_value = "auto")]
    shortcuts: Shortcuts,
    /// Turn errors of Vulkan's validation layers into failures
    #[arg(long)]
    validation_layers: bool,
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let size = text.parse().ok();
    size.filter(|size: &u32| size.is_power_of_two() && *size <= 128)
        .ok_or("it must be a power of two from 1 to 128")
}

impl DeviceArguments {
    pub(super) fn machine(&self) -> anyhow::Result<Machine> {
        Machine::new(self.validation_layers)
    }

    pub(super) fn options(&self) -> Options {
        Options {
            strict_races: self.strict_races,
            subgroup_size: self.subgroup_size,
            variation: self.variation,
            shortcuts: self.shortcuts,
            ..Options::default()
        }
    }

    pub(super) fn to_reproduce(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.strict_races.then(|| "--strict-races".into()),
            self.subgroup_size.map(|n| format!("--subgroup-size={n}")),
            self.validation_layers.then(|| "--validation-layers".into()),
        ];
        flags.into_iter().flatten()
    }
}

/// The devices of this machine.
pub(super) struct Machine {
    settings: drivers::Settings,
    /// Suites that set a driver up alike share its workers.
    drivers: RefCell<Vec<Arc<drivers::Driver>>>,
}

impl Machine {
    pub(super) fn new(validation_layers: bool) -> anyhow::Result<Self> {
        Ok(Self {
            settings: drivers::Settings {
                worker: super::worker("driver-worker")?,
                validation_layers,
            },
            drivers: RefCell::default(),
        })
    }

    fn driver(&self, name: &str, config: DeviceConfig) -> AssignedDevice {
        let mut drivers = self.drivers.borrow_mut();
        let known = (drivers.iter()).find(|it| it.name() == name && *it.config() == config);
        let device = known.cloned().unwrap_or_else(|| {
            let driver = Arc::new(drivers::Driver::new(name, config, &self.settings));
            drivers.push(driver.clone());
            driver
        });
        AssignedDevice {
            role: Role::Driver,
            environment: device.config().environment(),
            device,
        }
    }
}

impl Devices for Machine {
    fn reference(&self) -> AssignedDevice {
        AssignedDevice::reference(Arc::new(reference::Reference))
    }

    fn configured(&self, name: &str, settings: &DeviceSettings) -> AssignedDevice {
        let settings = match settings {
            DeviceSettings::Driver(settings) => settings,
            DeviceSettings::External(settings) => {
                return AssignedDevice {
                    device: Arc::new(External::new(name, settings.clone())),
                    role: Role::External,
                    environment: settings.env.clone().into_iter().collect(),
                };
            }
        };
        let config = DeviceConfig {
            api: settings.api,
            loader: settings.loader.clone(),
            env: settings.env.clone(),
            select: settings.select.clone(),
        };
        self.driver(name, config)
    }

    fn installed(&self) -> Vec<AssignedDevice> {
        let installed = drivers::installed().into_iter();
        (installed.map(|(name, config)| self.driver(&name, config))).collect()
    }
}
