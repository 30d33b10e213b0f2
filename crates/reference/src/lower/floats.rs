//! What a module asks of its floats, and which of the choices that it leaves open are varied.

use std::cell::{Cell, RefCell};

use numerics::float::Rounding;
use pipeline::device::Api;
use pipeline::variation::Variation;

use crate::arithmetic::{Accuracy, End, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denormals {
    Kept,
    Flushed,
    /// The API allows either. They are kept, unless that is varied.
    Open,
}

/// What a module asks of the floats of one width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatMode {
    pub denormals: Denormals,
    /// `None` leaves it to the API.
    pub rounding: Option<Rounding>,
}

/// What the instruction that is being lowered leaves to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Latitude {
    /// No variation touches it.
    None,
    /// All that the API leaves open, but for contraction.
    Uncontracted,
    Contracted,
    /// It is one of OpenCL's `half_`, `fast_` and `native_` functions.
    Fast,
}

pub(crate) struct Floats {
    pub api: Api,
    /// For 16, 32 and 64 bits.
    modes: [FloatMode; 3],
    variation: Option<Variation>,
    latitude: Cell<Latitude>,
    /// The variations that would have changed what has been lowered.
    felt: RefCell<Vec<Variation>>,
}

impl Floats {
    pub(crate) fn new(
        api: Api,
        variation: Option<Variation>,
        mode: impl Fn(Width) -> FloatMode,
    ) -> Self {
        Self {
            api,
            modes: [Width::HALF, Width::WORD, Width::LONG].map(mode),
            variation,
            latitude: Cell::new(Latitude::None),
            felt: RefCell::default(),
        }
    }

    pub(crate) fn mode(&self, width: Width) -> FloatMode {
        self.modes[(width.0 / 32) as usize]
    }

    /// The rounding of floats of a width, where an instruction names none.
    pub(crate) fn rounding(&self, width: Width) -> Rounding {
        self.mode(width).rounding.unwrap_or(Rounding::NearestEven)
    }

    /// Gives a latitude to what `lower` lowers.
    pub(crate) fn within<T>(&self, latitude: Latitude, lower: impl FnOnce() -> T) -> T {
        let outer = self.latitude.replace(latitude);
        let result = lower();
        self.latitude.set(outer);
        result
    }

    /// Whether to make this choice at a place where the API allows it.
    pub(crate) fn varies(&self, variation: Variation) -> bool {
        self.latitude.get() != Latitude::None && self.offers(variation)
    }

    /// The same, for a choice that no instruction's latitude decides.
    pub(crate) fn offers(&self, variation: Variation) -> bool {
        let mut felt = self.felt.borrow_mut();
        if !felt.contains(&variation) {
            felt.push(variation);
        }
        self.variation == Some(variation)
    }

    /// The end to take, at a place where the API allows a range of results.
    pub(crate) fn end(&self) -> Option<End> {
        let low = self.varies(Variation::InexactLow).then_some(End::Low);
        low.or(self.varies(Variation::InexactHigh).then_some(End::High))
    }

    pub(crate) fn accuracy(&self) -> Accuracy {
        match self.api {
            Api::Vulkan => Accuracy::Vulkan,
            Api::DirectX => Accuracy::Direct3d,
            Api::OpenCl if self.latitude.get() == Latitude::Fast => Accuracy::OpenClFast,
            Api::OpenCl => Accuracy::OpenCl,
        }
    }

    /// Whether a product or a sum is to be fused, if it turns out to have a partner.
    pub(crate) fn fuses(&self) -> bool {
        self.variation == Some(Variation::Fused) && self.latitude.get() == Latitude::Contracted
    }

    pub(super) fn into_felt(self) -> Vec<Variation> {
        self.felt.into_inner()
    }
}
