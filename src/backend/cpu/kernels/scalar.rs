//! Plain Rust, for any processor.

use std::array::from_fn;

use super::lanes::{LANES, Lanes};
use super::tile::{Integers, PANEL, QUAD, Sums, ZERO_POINT};

#[derive(Clone, Copy)]
pub struct Vector([f32; LANES]);

macro_rules! each {
    ($function:expr, $($vector:ident),*) => { Vector(from_fn(|lane| $function($($vector.0[lane]),*))) };
}

operators!(each: Add add f32::add, Sub sub f32::sub, Mul mul f32::mul, Div div f32::div);

impl Lanes for Vector {
    #[inline]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline]
    fn from_array(values: [f32; LANES]) -> Self {
        Self(values)
    }

    #[inline]
    fn to_array(self) -> [f32; LANES] {
        self.0
    }

    #[inline]
    fn from_halves(bits: &[u16; LANES]) -> Self {
        Self(bits.map(|half| {
            let (sign, rest) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff) << 13);
            // The factor, 2^112, moves the exponent from one format's bias to the other's.
            let finite = f32::from_bits(sign | rest) * f32::from_bits((127 + 112) << 23);
            if half & 0x7c00 == 0x7c00 { f32::from_bits(sign | rest | 0x7f80_0000) } else { finite }
        }))
    }

    #[inline]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        each!(|a, b| if a > b { a } else { b }, self, other)
    }

    #[inline]
    fn min(self, other: Self) -> Self {
        each!(|a, b| if a < b { a } else { b }, self, other)
    }

    #[inline]
    fn swap<const BIT: usize>(self) -> Self {
        Self(from_fn(|lane| self.0[lane ^ BIT]))
    }

    #[inline]
    fn blend<const BIT: usize>(self, other: Self) -> Self {
        Self(from_fn(|lane| if lane & BIT == 0 { self.0[lane] } else { other.0[lane] }))
    }

    #[inline]
    fn shift_to_exponent(self) -> Self {
        each!(|x: f32| f32::from_bits(x.to_bits() << 23), self)
    }

    #[inline]
    fn convert_integers(self) -> Self {
        each!(|x: f32| x.to_bits() as i32 as f32, self)
    }

    #[inline]
    fn round_to_bytes(self) -> [i8; LANES] {
        self.0.map(|x| x.round_ties_even() as i8)
    }
}

/// See [`super::tile::multiply_integers`].
pub fn multiply(job: &Integers<'_>, tile: &mut Sums) {
    for (row, out) in tile[..job.rows()].iter_mut().enumerate() {
        let inputs = job.inputs[row * job.stride..][..job.depth].as_chunks::<QUAD>().0;
        for (panel, out) in job.weights.chunks_exact(job.depth * PANEL).zip(out.chunks_exact_mut(PANEL)) {
            let mut sums = [job.totals[row].wrapping_mul(-ZERO_POINT); PANEL];
            for (inputs, line) in inputs.iter().zip(panel.as_chunks::<{ PANEL * QUAD }>().0) {
                for (sum, weights) in sums.iter_mut().zip(line.as_chunks::<QUAD>().0) {
                    *sum = sum.wrapping_add((0..QUAD).map(|i| i32::from(inputs[i]) * i32::from(weights[i])).sum());
                }
            }
            out.copy_from_slice(&sums.map(|sum| f32::from_bits(sum as u32)));
        }
    }
}
