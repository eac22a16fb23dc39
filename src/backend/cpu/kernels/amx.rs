//! Intel's matrix units, through `asm!` because their intrinsics are not yet stable.

use std::arch::asm;
use std::arch::x86_64::*;

use super::lanes::prefetch;
use super::tile::{DEPTH_STEP, Integers, PANEL, STACK_STEP, TILE_COLUMNS, TILE_PANELS, Tile, ZERO_POINT};

/// Rows in one tile register.
const ROWS: usize = 16;

#[cfg(target_os = "linux")]
mod leave {
    const ARCH_GET_XCOMP_PERM: libc::c_long = 0x1022;
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;

    pub fn request() {
        // SAFETY: it takes no pointer. A refusal shows in `is_permitted`.
        unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) };
    }

    pub fn is_permitted() -> bool {
        let mut features = 0u64;
        // SAFETY: it writes one `u64`.
        let status = unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_GET_XCOMP_PERM, &raw mut features) };
        // Linux grants tile data only on processors that have AMX, all of which have its int8 products.
        status == 0 && features >> XFEATURE_XTILEDATA & 1 == 1
    }
}

#[cfg(not(target_os = "linux"))]
mod leave {
    pub fn request() {}

    pub fn is_permitted() -> bool {
        false
    }
}

pub use leave::{is_permitted, request};

/// What `ldtilecfg` reads.
#[repr(C, align(64))]
struct Shapes {
    palette: [u8; 16],
    row_bytes: [u16; 16],
    rows: [u8; 16],
}

/// Registers 0 to 3 hold sums, 4 and 5 inputs, and 6 and 7 weights: all sixteen rows of 64 bytes.
static SHAPES: Shapes = Shapes {
    palette: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    row_bytes: [64, 64, 64, 64, 64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0],
    rows: [16, 16, 16, 16, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0],
};

/// `asm!` on the tile registers, which the compiler never uses.
macro_rules! tiles {
    ($($arguments:tt)*) => { asm!($($arguments)*, options(nostack, preserves_flags)) };
}

/// Whether [`multiply`] can take the job, and is faster than VNNI at it.
pub fn suits(job: &Integers<'_>) -> bool {
    job.rows() > 4
        && job.panels().is_multiple_of(TILE_PANELS)
        && job.inputs.len() >= job.rows().next_multiple_of(ROWS) * job.stride
}

/// See [`super::tile::multiply_integers`]. It leaves the tile registers released.
///
/// # Safety
/// The process may use AMX, and the job has passed its check and [`suits`].
#[target_feature(enable = "avx512f")]
pub unsafe fn multiply(job: &Integers<'_>, tile: &mut Tile) {
    let panel_len = job.depth * PANEL;
    let height = job.rows().next_multiple_of(STACK_STEP);
    let out_stride = TILE_COLUMNS * size_of::<f32>();
    // The next tile's weights are fetched a little at each step, so that memory and arithmetic overlap.
    let mut ahead = job.weights.as_ptr_range().end;
    let lines_ahead = (2 * ROWS).div_ceil(job.rows().div_ceil(2 * ROWS));
    // Inputs are loaded as passing through, so that the weights stay in the first-level cache.
    // SAFETY: reads stay within the job's panels and its rows rounded up to sixteen, which `suits` has
    // checked; writes stay within the tile, whose rows are a multiple of sixteen.
    unsafe {
        tiles!("ldtilecfg [{}]", in(reg) &SHAPES);
        for panel in (0..job.panels()).step_by(2) {
            for row in (0..job.rows()).step_by(2 * ROWS) {
                let both = job.rows() - row > ROWS;
                tiles!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3");
                for k in (0..job.depth).step_by(DEPTH_STEP) {
                    let inputs = job.inputs.as_ptr().add(row * job.stride + k);
                    let weights = job.weights.as_ptr().add(panel * panel_len + k * PANEL);
                    tiles!(
                        "tileloaddt1 tmm4, [{inputs} + {stride}]",
                        "tileloadd tmm6, [{left} + {line}]",
                        "tdpbsud tmm0, tmm4, tmm6",
                        "tileloadd tmm7, [{right} + {line}]",
                        "tdpbsud tmm1, tmm4, tmm7",
                        inputs = in(reg) inputs,
                        stride = in(reg) job.stride,
                        left = in(reg) weights,
                        right = in(reg) weights.add(panel_len),
                        line = in(reg) 64usize
                    );
                    if both {
                        tiles!(
                            "tileloaddt1 tmm5, [{} + {}]",
                            "tdpbsud tmm2, tmm5, tmm6",
                            "tdpbsud tmm3, tmm5, tmm7",
                            in(reg) inputs.add(ROWS * job.stride),
                            in(reg) job.stride
                        );
                    }
                    for _ in 0..lines_ahead {
                        prefetch(ahead);
                        ahead = ahead.wrapping_add(64);
                    }
                }
                let out = tile.0.as_mut_ptr().add(panel / TILE_PANELS * height + row);
                let out = out.cast::<f32>().add(panel % TILE_PANELS * PANEL);
                tiles!("tilestored [{0} + {1}], tmm0", "tilestored [{0} + {1} + 64], tmm1", in(reg) out, in(reg) out_stride);
                if both {
                    let out = out.add(ROWS * TILE_COLUMNS);
                    tiles!("tilestored [{0} + {1}], tmm2", "tilestored [{0} + {1} + 64], tmm3", in(reg) out, in(reg) out_stride);
                }
            }
        }
        tiles!("tilerelease");
        for level in 0..job.panels() / TILE_PANELS {
            for (out, total) in tile.0[level * height..].iter_mut().zip(job.totals) {
                let excess = _mm512_set1_epi32(total.wrapping_mul(ZERO_POINT));
                for sums in out.as_chunks_mut::<PANEL>().0 {
                    let sums = sums.as_mut_ptr().cast();
                    _mm512_storeu_si512(sums, _mm512_sub_epi32(_mm512_loadu_si512(sums), excess));
                }
            }
        }
    }
}
