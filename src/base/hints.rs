//! Hints to the processor, which change no result.

/// Runs `work`, which must be inlined, with vectors of 256 bits where the processor has them.
#[inline(always)]
pub fn call_wide<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { wide(work) };
    }
    work()
}

/// Starts loading item `index` into the second-level cache, which has room for more misses in flight than the first.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: impl TryInto<usize>) {
    let address = items.as_ptr().wrapping_add(index.try_into().unwrap_or(0));
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which faults at no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint, which faults at no address.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Evaluates an expression through [`call_wide`].
macro_rules! with_wide_vectors {
    ($work:expr) => {
        $crate::base::call_wide(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use with_wide_vectors;
