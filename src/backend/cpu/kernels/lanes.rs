//! Sixteen f32 lanes on every processor, and the functions built from them.

use std::ops::{Add, Div, Mul, Sub};

/// Numbers in one vector.
pub const LANES: usize = 16;

/// A vector of [`LANES`] numbers, in as many registers as that takes.
///
/// The methods are safe because the implementing types are named only where their instruction set is
/// known to be present: in `kernel!` and in their own modules.
pub trait Lanes: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    /// Whether there are registers for thirty-two vectors.
    const ROOMY: bool = false;

    fn splat(value: f32) -> Self;
    fn from_array(values: [f32; LANES]) -> Self;
    fn to_array(self) -> [f32; LANES];
    /// Widens the bits of IEEE half-precision numbers.
    fn from_halves(bits: &[u16; LANES]) -> Self;
    /// `self × factor + term`.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    /// NaN in `other` gives NaN.
    fn max(self, other: Self) -> Self;
    /// NaN in `other` gives NaN.
    fn min(self, other: Self) -> Self;
    /// Lane `i` takes lane `i ^ BIT`, where `BIT` is 1, 2, 4 or 8.
    fn swap<const BIT: usize>(self) -> Self;
    /// The lanes whose number has `BIT` come from `other`.
    fn blend<const BIT: usize>(self, other: Self) -> Self;
    /// Moves each lane's lowest bits into its exponent.
    fn shift_to_exponent(self) -> Self;
    /// Converts lanes whose bits are an `i32`.
    fn convert_integers(self) -> Self;
    /// Rounds to the nearest, ties to even. Lanes beyond ±127 give any value.
    fn round_to_bytes(self) -> [i8; LANES];

    /// As [`Self::round_to_bytes`] on each, which some processors do faster together.
    #[inline(always)]
    fn round_four([a, b, c, d]: [Self; 4]) -> [[i8; LANES]; 4] {
        [a.round_to_bytes(), b.round_to_bytes(), c.round_to_bytes(), d.round_to_bytes()]
    }

    /// The sum of `bytes`, whose length is a multiple of 64.
    #[inline(always)]
    fn sum_bytes(bytes: &[i8]) -> i32 {
        bytes.iter().fold(0, |sum: i32, &byte| sum.wrapping_add(byte.into()))
    }

    /// # Safety
    /// `from` is valid for [`LANES`] numbers.
    #[inline(always)]
    unsafe fn read(from: *const f32) -> Self {
        // SAFETY: the caller's promise.
        Self::from_array(unsafe { *from.cast() })
    }

    /// The first numbers of `values`, with `fill` in the lanes past its end.
    #[inline(always)]
    fn load_or(values: &[f32], fill: f32) -> Self {
        match values.first_chunk() {
            Some(whole) => Self::from_array(*whole),
            None => Self::from_array(padded(values, fill)),
        }
    }

    /// The first numbers of `values`, with zeros past its end.
    #[inline(always)]
    fn load(values: &[f32]) -> Self {
        Self::load_or(values, 0.0)
    }

    /// Writes as many lanes as `out` has room for.
    #[inline(always)]
    fn store(self, out: &mut [f32]) {
        match out.first_chunk_mut() {
            Some(whole) => *whole = self.to_array(),
            None => store_part(self.to_array(), out),
        }
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.max(Self::splat(0.0) - self)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let x = self + self.swap::<8>();
        let x = x + x.swap::<4>();
        let x = x + x.swap::<2>();
        (x + x.swap::<1>()).to_array()[0]
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        let x = self.max(self.swap::<8>());
        let x = x.max(x.swap::<4>());
        let x = x.max(x.swap::<2>());
        x.max(x.swap::<1>()).to_array()[0]
    }

    /// Adds pairs of lanes `BIT` apart: those of `self` into the lanes without `BIT`, those of `other` into the rest.
    #[inline(always)]
    fn fold<const BIT: usize>(self, other: Self) -> Self {
        self.blend::<BIT>(other) + other.blend::<BIT>(self).swap::<BIT>()
    }

    /// The exponential of each lane, clamped to ±60 first so that later products are never subnormal, which is slow.
    #[inline(always)]
    fn exp(self) -> Self {
        // Adding this rounds to an integer, and leaves that integer plus the exponent's bias in the lowest bits.
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
        // The first part of ln 2 has few enough bits that its multiples are exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        let x = Self::splat(60.0).min(Self::splat(-60.0).max(self));
        let shifted = x.mul_add(Self::splat(std::f32::consts::LOG2_E), Self::splat(ROUNDER));
        let power = shifted - Self::splat(ROUNDER);
        let rest = power.mul_add(Self::splat(-LN_2[1]), power.mul_add(Self::splat(-LN_2[0]), x));
        rest.polynomial([1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]) * shifted.shift_to_exponent()
    }

    /// Horner's rule, from the highest power down.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = Self::splat(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, Self::splat(coefficient));
        }
        sum
    }
}

/// Up to [`LANES`] neighbouring columns; see `for_parts!`.
#[derive(Clone, Copy)]
pub struct Part {
    pub start: usize,
    pub len: usize,
}

impl Part {
    #[inline(always)]
    pub fn load<V: Lanes>(self, row: &[f32]) -> V {
        self.load_or(row, 0.0)
    }

    #[inline(always)]
    pub fn load_or<V: Lanes>(self, row: &[f32], fill: f32) -> V {
        V::load_or(&row[self.start..self.start + self.len], fill)
    }

    #[inline(always)]
    pub fn store<V: Lanes>(self, vector: V, row: &mut [f32]) {
        vector.store(&mut row[self.start..self.start + self.len]);
    }
}

#[cold]
fn padded(values: &[f32], fill: f32) -> [f32; LANES] {
    let mut lanes = [fill; LANES];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

#[cold]
fn store_part(lanes: [f32; LANES], out: &mut [f32]) {
    out.copy_from_slice(&lanes[..out.len()]);
}

/// Starts to fetch the cache line at `address`, which need not be valid, into the second-level cache.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// Starts to take the cache line at `address` from other cores, so that writing it will not wait.
#[inline(always)]
pub fn prefetch_to_write<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and processors without this one pass over it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
