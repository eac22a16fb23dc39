//! AVX-512 with VNNI.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::lanes::{LANES, Lanes, prefetch};
use super::tile::{Integers, PANEL, QUAD, Sums, TILE_PANELS, ZERO_POINT};

pub fn is_present() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

#[derive(Clone, Copy)]
pub struct Vector(__m512);

macro_rules! each {
    ($function:expr, $($vector:ident),*) => {
        // SAFETY: the instruction set is present; see `Lanes`.
        unsafe { Vector($function($($vector.0),*)) }
    };
}

operators!(each: Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps);

impl Lanes for Vector {
    const ROOMY: bool = true;

    #[inline(always)]
    fn splat(value: f32) -> Self {
        // SAFETY: the instruction set is present; see `Lanes`.
        Self(unsafe { _mm512_set1_ps(value) })
    }

    #[inline(always)]
    fn from_array(values: [f32; LANES]) -> Self {
        // SAFETY: both are sixteen numbers.
        Self(unsafe { transmute::<[f32; LANES], __m512>(values) })
    }

    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        // SAFETY: both are sixteen numbers.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn from_halves(bits: &[u16; LANES]) -> Self {
        // SAFETY: the instruction set is present, and it reads sixteen halves.
        Self(unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(bits.as_ptr().cast())) })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        each!(_mm512_fmadd_ps, self, factor, term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        each!(_mm512_max_ps, self, other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        each!(_mm512_min_ps, self, other)
    }

    #[inline(always)]
    fn swap<const BIT: usize>(self) -> Self {
        match BIT {
            1 => each!(_mm512_permute_ps::<0b10_11_00_01>, self),
            2 => each!(_mm512_permute_ps::<0b01_00_11_10>, self),
            4 => each!(_mm512_shuffle_f32x4::<0b10_11_00_01>, self, self),
            _ => each!(_mm512_shuffle_f32x4::<0b01_00_11_10>, self, self),
        }
    }

    #[inline(always)]
    fn blend<const BIT: usize>(self, other: Self) -> Self {
        let mask = const { [0xaaaa, 0xcccc, 0xf0f0, 0xff00][BIT.ilog2() as usize] };
        // SAFETY: the instruction set is present; see `Lanes`.
        Self(unsafe { _mm512_mask_blend_ps(mask, self.0, other.0) })
    }

    #[inline(always)]
    fn shift_to_exponent(self) -> Self {
        // SAFETY: the instruction set is present; see `Lanes`.
        Self(unsafe { _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(self.0))) })
    }

    #[inline(always)]
    fn convert_integers(self) -> Self {
        // SAFETY: the instruction set is present; see `Lanes`.
        Self(unsafe { _mm512_cvtepi32_ps(_mm512_castps_si512(self.0)) })
    }

    #[inline(always)]
    fn round_to_bytes(self) -> [i8; LANES] {
        // SAFETY: the instruction set is present, and both are sixteen bytes.
        unsafe { transmute(_mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(self.0))) }
    }

    #[inline(always)]
    fn round_four([a, b, c, d]: [Self; 4]) -> [[i8; LANES]; 4] {
        // SAFETY: the instruction set is present, and both are 64 bytes.
        unsafe {
            let low = _mm512_packs_epi32(_mm512_cvtps_epi32(a.0), _mm512_cvtps_epi32(b.0));
            let high = _mm512_packs_epi32(_mm512_cvtps_epi32(c.0), _mm512_cvtps_epi32(d.0));
            // Packing works within each quarter of a register.
            let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            transmute(_mm512_permutexvar_epi32(order, _mm512_packs_epi16(low, high)))
        }
    }

    #[inline(always)]
    fn sum_bytes(bytes: &[i8]) -> i32 {
        // SAFETY: the instruction set is present, and each load is of one chunk.
        unsafe {
            let mut sums = _mm512_setzero_si512();
            for chunk in bytes.as_chunks::<64>().0 {
                let unsigned = _mm512_xor_si512(_mm512_loadu_si512(chunk.as_ptr().cast()), _mm512_set1_epi8(i8::MIN));
                sums = _mm512_add_epi64(sums, _mm512_sad_epu8(unsigned, _mm512_setzero_si512()));
            }
            (_mm512_reduce_add_epi64(sums) - 128 * bytes.len() as i64) as i32
        }
    }
}

/// See [`super::tile::multiply_integers`].
///
/// # Safety
/// The job has passed its check.
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub unsafe fn multiply(job: &Integers<'_>, tile: &mut Sums) {
    if job.panels() == TILE_PANELS {
        // SAFETY: the rows and panels are within the checked job.
        for_row_blocks!(job.rows(), 6, |row, R| unsafe { block::<R, TILE_PANELS>(job, row, 0, tile) });
        return;
    }
    for panel in 0..job.panels() {
        // SAFETY: as above.
        for_row_blocks!(job.rows(), 6, |row, R| unsafe { block::<R, 1>(job, row, panel, tile) });
    }
}

/// `R` rows from `row` on, by `P` panels from `panel` on, all of which the job must have.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
unsafe fn block<const R: usize, const P: usize>(job: &Integers<'_>, row: usize, panel: usize, tile: &mut Sums) {
    let panel_len = job.depth * PANEL;
    let (inputs, weights) = (job.inputs[row * job.stride..].as_ptr(), job.weights[panel * panel_len..].as_ptr());
    let mut sums = [[_mm512_setzero_si512(); P]; R];
    for r in 0..R {
        sums[r] = [_mm512_set1_epi32(job.totals[row + r].wrapping_mul(-ZERO_POINT)); P];
    }
    for quad in 0..job.depth / QUAD {
        let mut lines = [_mm512_setzero_si512(); P];
        for p in 0..P {
            let line = weights.wrapping_add(p * panel_len + quad * QUAD * PANEL);
            prefetch(line.wrapping_add(P * panel_len));
            // SAFETY: the line lies in one of the job's panels.
            lines[p] = unsafe { _mm512_loadu_si512(line.cast()) };
        }
        for r in 0..R {
            // SAFETY: the four bytes lie in one of the job's rows.
            let four = unsafe { inputs.add(r * job.stride + quad * QUAD).cast::<i32>().read_unaligned() };
            for p in 0..P {
                sums[r][p] = _mm512_dpbusd_epi32(sums[r][p], lines[p], _mm512_set1_epi32(four));
            }
        }
    }
    for r in 0..R {
        for p in 0..P {
            Vector(_mm512_castsi512_ps(sums[r][p])).store(&mut tile[row + r][(panel + p) * PANEL..][..PANEL]);
        }
    }
}
