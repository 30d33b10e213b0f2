//! Large arrays of zeros.

use bytemuck::Zeroable;

/// For an array of which most will be written. Linux then gives it pages of 2 MiB, and the faults
/// of small ones would cost more than all that the device does with it.
pub(super) fn dense_zeros<T: Zeroable>(length: usize) -> Vec<T> {
    let zeros: Vec<T> = bytemuck::zeroed_vec(length);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = zeros.as_ptr().cast::<u8>().cast_mut();
        let skipped = start.align_offset(HUGE_PAGE);
        let bytes = size_of_val(&zeros[..]).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let advice = rustix::mm::Advice::LinuxHugepage;
            // SAFETY: the pages lie within the array, and this advice changes none of their bytes.
            // If it is refused, the pages are small.
            let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), bytes, advice) };
        }
    }
    zeros
}
