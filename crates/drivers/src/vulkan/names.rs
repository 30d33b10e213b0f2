//! offload-test-suite's names for a device, which its `XFAIL` and `UNSUPPORTED` lines use.

use ash::vk::DriverId;

const INTEL: u32 = 0x8086;

/// By a word in the device's own name.
const BY_WORD: [(&str, &str); 8] = [
    ("llvmpipe", "Lavapipe"),
    ("SwiftShader", "SwiftShader"),
    ("Intel", "Intel"),
    ("NVIDIA", "NV"),
    ("AMD", "AMD"),
    ("Radeon", "AMD"),
    ("Qualcomm", "QC"),
    ("Adreno", "QC"),
];

/// The drivers that translate to Metal. `ash` has no name for KosmicKrisp's number.
const BY_DRIVER: [(DriverId, &str); 2] = [
    (DriverId::MOLTENVK, "MoltenVK"),
    (DriverId::from_raw(28), "KosmicKrisp"),
];

/// By the high byte of the PCI device id: Kaby Lake to Ice Lake, and Tiger Lake on.
const BY_INTEL_FAMILY: [(&[u8], &str); 2] = [
    (&[0x3e, 0x59, 0x8a, 0x9b], "Intel-Gen-10"),
    (
        &[0x0b, 0x46, 0x4c, 0x4f, 0x56, 0x64, 0x7d, 0x9a, 0xa7, 0xe2],
        "Intel-Gen-Current",
    ),
];

/// What a device says that it is.
pub(super) struct Identity<'a> {
    pub name: &'a str,
    pub vendor: u32,
    pub device: u32,
    pub driver: DriverId,
}

/// All but those of Apple's chips, which are numbered.
pub(super) fn possible() -> impl Iterator<Item = &'static str> {
    let others = BY_DRIVER.map(|(_, name)| name).into_iter();
    (BY_WORD.map(|(_, name)| name).into_iter())
        .chain(others.chain(BY_INTEL_FAMILY.map(|(_, name)| name)))
}

impl Identity<'_> {
    pub(super) fn names(&self) -> Vec<String> {
        let family = (self.device >> 8) as u8;
        let by_word = BY_WORD.iter().filter(|(word, _)| self.name.contains(word));
        let by_driver = BY_DRIVER.iter().filter(|(id, _)| *id == self.driver);
        let by_family = (BY_INTEL_FAMILY.iter())
            .filter(|(all, _)| self.vendor == INTEL && all.contains(&family));
        let chip = self.name.split_once("Apple M").and_then(|(_, rest)| {
            let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            (!digits.is_empty()).then(|| format!("AppleM{digits}"))
        });
        let names = (by_word.map(|it| it.1))
            .chain(by_driver.map(|it| it.1))
            .chain(by_family.map(|it| it.1));
        names.map(String::from).chain(chip).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_has_the_names_of_its_maker_its_driver_and_its_generation() {
        let mesa = DriverId::INTEL_OPEN_SOURCE_MESA;
        for (name, vendor, device, driver, expected) in [
            (
                "Apple M2 Pro",
                0x106b,
                0x3e00,
                DriverId::MOLTENVK,
                "MoltenVK AppleM2",
            ),
            (
                "Apple M1",
                0x106b,
                0,
                DriverId::from_raw(28),
                "KosmicKrisp AppleM1",
            ),
            ("Apple Metal", 0x106b, 0, DriverId::MOLTENVK, "MoltenVK"),
            (
                "Intel(R) UHD Graphics 630",
                INTEL,
                0x3e92,
                mesa,
                "Intel Intel-Gen-10",
            ),
            (
                "Intel(R) Arc(tm) A770",
                INTEL,
                0x56a0,
                mesa,
                "Intel Intel-Gen-Current",
            ),
            ("Intel(R) HD Graphics 4000", INTEL, 0x0166, mesa, "Intel"),
        ] {
            let identity = Identity {
                name,
                vendor,
                device,
                driver,
            };
            assert_eq!(identity.names().join(" "), expected);
        }
    }
}
