//! NEON, with and without the dot-product extension.

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use super::lanes::{LANES, Lanes};
use super::tile::{Integers, PANEL, QUAD, Sums};

#[derive(Clone, Copy)]
pub struct Vector([float32x4_t; 4]);

macro_rules! each {
    ($function:expr, $($vector:ident),*) => {
        // SAFETY: every aarch64 processor has NEON.
        unsafe {
            Vector([
                $function($($vector.0[0]),*),
                $function($($vector.0[1]),*),
                $function($($vector.0[2]),*),
                $function($($vector.0[3]),*),
            ])
        }
    };
}

operators!(each: Add add vaddq_f32, Sub sub vsubq_f32, Mul mul vmulq_f32, Div div vdivq_f32);

impl Lanes for Vector {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self::from_array([value; LANES])
    }

    #[inline(always)]
    fn from_array(values: [f32; LANES]) -> Self {
        // SAFETY: both are sixteen numbers.
        Self(unsafe { transmute::<[f32; LANES], [float32x4_t; 4]>(values) })
    }

    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        // SAFETY: both are sixteen numbers.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn from_halves(bits: &[u16; LANES]) -> Self {
        // SAFETY: every aarch64 processor has this conversion, whose intrinsic is not yet stable.
        unsafe {
            Self(transmute::<[u16; LANES], [uint16x4_t; 4]>(*bits).map(|halves| {
                let singles: float32x4_t;
                asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) singles, in(vreg) halves, options(pure, nomem, nostack));
                singles
            }))
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        each!(vfmaq_f32, term, self, factor)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        each!(vmaxq_f32, self, other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        each!(vminq_f32, self, other)
    }

    #[inline(always)]
    fn swap<const BIT: usize>(self) -> Self {
        let [a, b, c, d] = self.0;
        match BIT {
            1 => each!(vrev64q_f32, self),
            2 => each!(vextq_f32::<2>, self, self),
            4 => Self([b, a, d, c]),
            _ => Self([c, d, a, b]),
        }
    }

    #[inline(always)]
    fn blend<const BIT: usize>(self, other: Self) -> Self {
        match BIT {
            1 => each!(|a, b| vtrn2q_f32(vrev64q_f32(a), b), self, other),
            2 => each!(|a, b| vcombine_f32(vget_low_f32(a), vget_high_f32(b)), self, other),
            4 => Self([self.0[0], other.0[1], self.0[2], other.0[3]]),
            _ => Self([self.0[0], self.0[1], other.0[2], other.0[3]]),
        }
    }

    #[inline(always)]
    fn shift_to_exponent(self) -> Self {
        each!(|x| vreinterpretq_f32_s32(vshlq_n_s32::<23>(vreinterpretq_s32_f32(x))), self)
    }

    #[inline(always)]
    fn convert_integers(self) -> Self {
        each!(|x| vcvtq_f32_s32(vreinterpretq_s32_f32(x)), self)
    }

    #[inline(always)]
    fn round_to_bytes(self) -> [i8; LANES] {
        // SAFETY: every aarch64 processor has NEON, and both are sixteen bytes.
        unsafe {
            let [a, b, c, d] = self.0.map(|x| vqmovn_s32(vcvtnq_s32_f32(x)));
            transmute(vcombine_s8(vqmovn_s16(vcombine_s16(a, b)), vqmovn_s16(vcombine_s16(c, d))))
        }
    }
}

/// See [`super::tile::multiply_integers`].
///
/// # Safety
/// The job has passed its check.
pub unsafe fn multiply(job: &Integers<'_>, tile: &mut Sums) {
    // SAFETY: the caller's promise.
    unsafe { blocks::<false>(job, tile) }
}

/// As [`multiply`], for a processor with `sdot`.
#[target_feature(enable = "dotprod")]
pub unsafe fn multiply_with_dot(job: &Integers<'_>, tile: &mut Sums) {
    // SAFETY: the caller's promise.
    unsafe { blocks::<true>(job, tile) }
}

#[inline(always)]
unsafe fn blocks<const DOT: bool>(job: &Integers<'_>, tile: &mut Sums) {
    for panel in 0..job.panels() {
        // SAFETY: the rows and the panel are within the checked job.
        for_row_blocks!(job.rows(), 5, |row, R| unsafe { block::<R, DOT>(job, row, panel, tile) });
    }
}

/// Adds to each lane of `sums` the products of its four bytes. The intrinsic is not yet stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn dot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it touches only these registers.
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack));
    }
    sums
}

#[inline]
#[target_feature(enable = "neon")]
fn dot_by_pairs(sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // Inputs are within ±127, so a sum of two products fits sixteen bits.
    vpadalq_s16(sums, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)))
}

/// `R` rows from `row` on, by one panel, all of which the job must have.
#[inline(always)]
unsafe fn block<const R: usize, const DOT: bool>(job: &Integers<'_>, row: usize, panel: usize, tile: &mut Sums) {
    let (inputs, weights) =
        (job.inputs[row * job.stride..].as_ptr(), job.weights[panel * job.depth * PANEL..].as_ptr());
    // SAFETY: all reads lie in the panel and the job's rows, and `DOT` is set only where `sdot` exists.
    unsafe {
        let mut sums = [[vdupq_n_s32(0); 4]; R];
        for quad in 0..job.depth / QUAD {
            let line = vld1q_u8_x4(weights.add(quad * QUAD * PANEL));
            let line = [line.0, line.1, line.2, line.3].map(|x| vreinterpretq_s8_u8(veorq_u8(x, vdupq_n_u8(0x80))));
            for r in 0..R {
                let four = inputs.add(r * job.stride + quad * QUAD).cast::<i32>().read_unaligned();
                let four = vreinterpretq_s8_s32(vdupq_n_s32(four));
                for (sums, weights) in sums[r].iter_mut().zip(line) {
                    *sums = if DOT { dot(*sums, weights, four) } else { dot_by_pairs(*sums, weights, four) };
                }
            }
        }
        for r in 0..R {
            Vector(sums[r].map(|x| vreinterpretq_f32_s32(x))).store(&mut tile[row + r][panel * PANEL..][..PANEL]);
        }
    }
}
