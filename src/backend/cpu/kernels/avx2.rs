//! AVX2 with FMA and F16C, with and without VNNI.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::lanes::{LANES, Lanes, prefetch};
use super::quantise::STRETCH;
use super::tile::{Integers, PANEL, QUAD, Sums, ZERO_POINT};

/// Lines of a panel in one turn of the innermost loop.
const UNROLLED: usize = 2;

pub fn is_present() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

#[derive(Clone, Copy)]
pub struct Vector([__m256; 2]);

macro_rules! each {
    ($function:expr, $($vector:ident),*) => {
        // SAFETY: the instruction set is present; see `Lanes`.
        unsafe { Vector([$function($($vector.0[0]),*), $function($($vector.0[1]),*)]) }
    };
}

operators!(each: Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

impl Lanes for Vector {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        // SAFETY: the instruction set is present; see `Lanes`.
        let half = unsafe { _mm256_set1_ps(value) };
        Self([half, half])
    }

    #[inline(always)]
    fn from_array(values: [f32; LANES]) -> Self {
        // SAFETY: both are sixteen numbers.
        Self(unsafe { transmute::<[f32; LANES], [__m256; 2]>(values) })
    }

    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        // SAFETY: both are sixteen numbers.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn from_halves(bits: &[u16; LANES]) -> Self {
        // SAFETY: the instruction set is present, and both are sixteen halves.
        unsafe {
            let [low, high] = transmute::<[u16; LANES], [__m128i; 2]>(*bits);
            Self([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        each!(_mm256_fmadd_ps, self, factor, term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        each!(_mm256_max_ps, self, other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        each!(_mm256_min_ps, self, other)
    }

    #[inline(always)]
    fn swap<const BIT: usize>(self) -> Self {
        match BIT {
            1 => each!(_mm256_permute_ps::<0b10_11_00_01>, self),
            2 => each!(_mm256_permute_ps::<0b01_00_11_10>, self),
            4 => each!(_mm256_permute2f128_ps::<1>, self, self),
            _ => Self([self.0[1], self.0[0]]),
        }
    }

    #[inline(always)]
    fn blend<const BIT: usize>(self, other: Self) -> Self {
        match BIT {
            1 => each!(_mm256_blend_ps::<0xaa>, self, other),
            2 => each!(_mm256_blend_ps::<0xcc>, self, other),
            4 => each!(_mm256_blend_ps::<0xf0>, self, other),
            _ => Self([self.0[0], other.0[1]]),
        }
    }

    #[inline(always)]
    fn shift_to_exponent(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx2")]
        fn shift(half: __m256) -> __m256 {
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(half)))
        }
        each!(shift, self)
    }

    #[inline(always)]
    fn convert_integers(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx2")]
        fn convert(half: __m256) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_castps_si256(half))
        }
        each!(convert, self)
    }

    #[inline(always)]
    fn round_to_bytes(self) -> [i8; LANES] {
        // SAFETY: the instruction set is present, and both are sixteen bytes.
        unsafe {
            let words = _mm256_packs_epi32(_mm256_cvtps_epi32(self.0[0]), _mm256_cvtps_epi32(self.0[1]));
            let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(words);
            transmute(_mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words)))
        }
    }

    #[inline(always)]
    fn round_four(vectors: [Self; 4]) -> [[i8; LANES]; 4] {
        // SAFETY: the instruction set is present, and both are 64 bytes.
        unsafe {
            let mut words = [_mm256_setzero_si256(); 4];
            for (words, Self([low, high])) in words.iter_mut().zip(vectors) {
                *words = _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high));
            }
            // Packing works within each half of a register.
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            transmute([
                _mm256_permutevar8x32_epi32(_mm256_packs_epi16(words[0], words[1]), order),
                _mm256_permutevar8x32_epi32(_mm256_packs_epi16(words[2], words[3]), order),
            ])
        }
    }

    #[inline(always)]
    fn sum_bytes(bytes: &[i8]) -> i32 {
        // SAFETY: the instruction set is present, each load is of one chunk, and a register is four sums.
        unsafe {
            let mut sums = _mm256_setzero_si256();
            for chunk in bytes.as_chunks::<32>().0 {
                let unsigned = _mm256_xor_si256(_mm256_loadu_si256(chunk.as_ptr().cast()), _mm256_set1_epi8(i8::MIN));
                sums = _mm256_add_epi64(sums, _mm256_sad_epu8(unsigned, _mm256_setzero_si256()));
            }
            let [a, b, c, d] = transmute::<__m256i, [i64; 4]>(sums);
            (a + b + c + d - 128 * bytes.len() as i64) as i32
        }
    }
}

/// See [`super::tile::multiply_integers`].
///
/// # Safety
/// The job has passed its check.
#[target_feature(enable = "avx2")]
pub unsafe fn multiply(job: &Integers<'_>, tile: &mut Sums) {
    for panel in 0..job.panels() {
        // SAFETY: the rows and the panel are within the checked job.
        for_row_blocks!(job.rows(), 4, |row, R| unsafe { block::<R, false>(job, row, panel, tile) });
    }
}

/// As [`multiply`], for a processor with AVX-VNNI.
#[target_feature(enable = "avx2,avxvnni")]
pub unsafe fn multiply_with_vnni(job: &Integers<'_>, tile: &mut Sums) {
    for panel in 0..job.panels() {
        // SAFETY: the rows and the panel are within the checked job.
        for_row_blocks!(job.rows(), 6, |row, R| unsafe { block::<R, true>(job, row, panel, tile) });
    }
}

/// `R` rows from `row` on, by one panel, all of which the job must have.
#[inline(always)]
unsafe fn block<const R: usize, const VNNI: bool>(job: &Integers<'_>, row: usize, panel: usize, tile: &mut Sums) {
    let panel_len = job.depth * PANEL;
    let (inputs, weights) = (job.inputs[row * job.stride..].as_ptr(), job.weights[panel * panel_len..].as_ptr());
    // SAFETY: all reads lie in the panel and the job's rows, and the callers have the instruction sets.
    unsafe {
        let mut sums = [[_mm256_setzero_si256(); 2]; R];
        for r in 0..R {
            sums[r] = [_mm256_set1_epi32(job.totals[row + r].wrapping_mul(-ZERO_POINT)); 2];
        }
        // The loop is bound by its count of instructions, so it is unrolled, and only a panel's first rows fetch the next.
        for first in (0..job.depth / QUAD).step_by(UNROLLED) {
            if row == 0 {
                for quad in 0..UNROLLED {
                    prefetch(weights.wrapping_add(panel_len + (first + quad) * QUAD * PANEL));
                }
            }
            for step in 0..UNROLLED {
                let quad = first + step;
                let line = weights.add(quad * QUAD * PANEL);
                let line = line.cast::<[__m256i; 2]>().read_unaligned();
                for r in 0..R {
                    let four =
                        _mm256_set1_epi32(inputs.add(r * job.stride + quad * QUAD).cast::<i32>().read_unaligned());
                    for half in 0..2 {
                        sums[r][half] = if VNNI {
                            _mm256_dpbusd_avx_epi32(sums[r][half], line[half], four)
                        } else {
                            // This adds two products in sixteen bits. The limit on pairs keeps that within 255 × 128.
                            let pairs = _mm256_maddubs_epi16(line[half], four);
                            _mm256_add_epi32(sums[r][half], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
                        };
                    }
                }
            }
        }
        for r in 0..R {
            let sums = Vector([_mm256_castsi256_ps(sums[r][0]), _mm256_castsi256_ps(sums[r][1])]);
            sums.store(&mut tile[row + r][panel * PANEL..][..PANEL]);
        }
    }
}

/// After the `depth` inputs in `row`, writes for each half of each [`STRETCH`] what takes the weights' zero point out of its
/// sum, modulo 2^16.
#[target_feature(enable = "avx2")]
pub fn append_offsets(row: &mut [i8], depth: usize) {
    let (inputs, offsets) = row.split_at_mut(depth);
    for (stretch, offsets) in inputs.as_chunks::<STRETCH>().0.iter().zip(offsets.as_chunks_mut::<4>().0) {
        // SAFETY: the load is of one stretch.
        let pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), unsafe { _mm256_loadu_si256(stretch.as_ptr().cast()) });
        let sums = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256::<1>(pairs));
        let sums = _mm_add_epi16(sums, _mm_shuffle_epi32::<0b01_00_11_10>(sums));
        let sums = _mm_add_epi16(sums, _mm_shuffle_epi32::<0b10_11_00_01>(sums));
        let products = _mm_mullo_epi16(sums, _mm_set1_epi16(-ZERO_POINT as i16));
        *offsets = _mm_cvtsi128_si32(products).to_le_bytes().map(u8::cast_signed);
    }
}

/// As [`multiply`], for a bounded job. Its sums over a stretch fit in sixteen bits, so they are widened an eighth as often.
#[target_feature(enable = "avx2")]
pub unsafe fn multiply_bounded(job: &Integers<'_>, tile: &mut Sums) {
    for panel in 0..job.panels() {
        // SAFETY: the rows and the panel are within the checked job.
        for_row_blocks!(job.rows(), 4, |row, R| unsafe { bounded_block::<R>(job, row, panel, tile) });
    }
}

/// `value`, at a point that the compiler cannot move sums across. It would reorder them until they no longer fit in registers.
#[inline]
#[target_feature(enable = "avx2")]
fn pinned(mut value: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags)) };
    value
}

/// As [`block`].
#[inline(always)]
unsafe fn bounded_block<const R: usize>(job: &Integers<'_>, row: usize, panel: usize, tile: &mut Sums) {
    let (panel_len, stride) = (job.depth * PANEL, job.stride);
    let (inputs, weights) = (job.inputs[row * stride..].as_ptr(), job.weights[panel * panel_len..].as_ptr());
    // SAFETY: all reads lie in the panel and the job's rows, and the caller has the instruction set.
    unsafe {
        let mut sums = [[_mm256_setzero_si256(); 2]; R];
        for stretch in 0..job.depth / STRETCH {
            let mut shorts = [[_mm256_setzero_si256(); 2]; R];
            for r in 0..R {
                let offsets = inputs.add(r * stride + job.depth).cast::<i32>();
                shorts[r] = [_mm256_set1_epi32(offsets.add(stretch).read_unaligned()); 2];
            }
            let (inputs, lines) = (inputs.add(stretch * STRETCH), weights.add(stretch * STRETCH * PANEL));
            if row == 0 {
                for quad in 0..STRETCH / QUAD {
                    prefetch(lines.wrapping_add(panel_len + quad * QUAD * PANEL));
                }
            }
            // Written out, since the compiler would not unroll a loop this long.
            macro_rules! quads {
                ($($quad:literal)*) => {$(
                    let line = lines.cast::<[__m256i; 2]>().add($quad).read_unaligned();
                    for r in 0..R {
                        let four = _mm256_set1_epi32(inputs.add(r * stride).cast::<i32>().add($quad).read_unaligned());
                        for half in 0..2 {
                            let pairs = _mm256_maddubs_epi16(line[half], four);
                            shorts[r][half] = pinned(_mm256_add_epi16(shorts[r][half], pairs));
                        }
                    }
                )*};
            }
            quads!(0 1 2 3 4 5 6 7);
            for r in 0..R {
                for half in 0..2 {
                    let whole = _mm256_madd_epi16(shorts[r][half], _mm256_set1_epi16(1));
                    sums[r][half] = _mm256_add_epi32(sums[r][half], whole);
                }
            }
        }
        for r in 0..R {
            let sums = Vector([_mm256_castsi256_ps(sums[r][0]), _mm256_castsi256_ps(sums[r][1])]);
            sums.store(&mut tile[row + r][panel * PANEL..][..PANEL]);
        }
    }
}
