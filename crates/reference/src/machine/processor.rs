//! Chooses the vector instructions that the machine runs on.
//!
//! Code that matters is written once, in plain loops, and is compiled for each kind of processor.

use std::sync::LazyLock;

use super::batch::Run;
use super::code::Step;
use super::fault::OrHalt;

/// The vector instructions that steps use.
#[derive(Clone, Copy)]
pub(crate) enum Vectors {
    /// Those that every processor of this kind has.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
    #[cfg(target_arch = "x86_64")]
    Avx512(Detected),
}

/// Shows that the processor has the features of the [`Vectors`] that holds it. AVX2 and F16C are
/// always among them.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct Detected(());

/// Makes a module that compiles closures with some features.
macro_rules! with_features {
    ($module:ident: $($feature:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        mod $module {
            use super::{OrHalt, Run, Step};

            pub(super) fn is_detected() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            #[inline(never)]
            pub(super) fn call<R>(body: impl FnOnce() -> R) -> R {
                body()
            }

            $(#[target_feature(enable = $feature)])*
            pub(super) fn step<'a>(body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
                // A closure has the features of the function that it is written in.
                Box::new(move |run| body(run))
            }
        }
    };
}

with_features!(avx2: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt" "f16c");
// VBMI2 leaves out the first processors with AVX-512, which lower their clock to run it.
with_features!(avx512: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt" "f16c"
    "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi2" "avx512vpopcntdq");

static BEST: LazyLock<Vectors> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    if avx512::is_detected() {
        return Vectors::Avx512(Detected(()));
    } else if avx2::is_detected() {
        return Vectors::Avx2(Detected(()));
    }
    Vectors::Portable
});

impl Vectors {
    /// The best, unless shortcuts are off.
    pub(crate) fn under(takes_shortcuts: bool) -> Self {
        match takes_shortcuts {
            true => *BEST,
            false => Self::Portable,
        }
    }

    /// `body`, and all that matters in it, must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn call<R>(self, body: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn portably<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        match self {
            // SAFETY: the processor has every feature that the function is compiled for.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => unsafe { avx512::call(body) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => unsafe { avx2::call(body) },
            Self::Portable => portably(body),
        }
    }

    /// Without a fused multiply-add in hardware, estimating a function is slower than computing it.
    pub(super) fn has_fma(self) -> bool {
        !matches!(self, Self::Portable) || cfg!(target_arch = "aarch64")
    }

    /// `body`, and all that matters in it, must be `#[inline(always)]`.
    pub(super) fn step<'a>(self, body: impl Fn(&mut Run) -> OrHalt + Sync + 'a) -> Step<'a> {
        match self {
            // SAFETY: the processor has every feature that the function is compiled for.
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => unsafe { avx512::step(body) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => unsafe { avx2::step(body) },
            Self::Portable => Box::new(body),
        }
    }

    /// For an instruction that can raise no finding.
    pub(super) fn pure<'a>(self, body: impl Fn(&mut Run) + Sync + 'a) -> Step<'a> {
        self.step(
            #[inline(always)]
            move |run| {
                body(run);
                Ok(())
            },
        )
    }
}
