//! The inner loops, for each instruction set. They start no threads and need no other crate, so that
//! `tests/cross/run neon` can compile them alone.
//!
//! Floating-point kernels are written once, over [`lanes::Lanes`]; only integer products are written
//! for each processor. Every number comes from a fixed order of operations on its own row, which is
//! what makes results independent of the batch and of how work is shared between threads.

/// Defines a function that takes an [`Isa`] first, and compiles its body for each instruction set
/// with `V` as the vector type. What the body calls must be `#[inline(always)]`, and not a closure,
/// or it is compiled without the instruction set.
macro_rules! kernel {
    ($(#[$meta:meta])* pub fn $name:ident<$v:ident>($($arg:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$meta])*
        pub fn $name(isa: super::Isa, $($arg: $type),*) $(-> $result)? {
            #[inline(always)]
            fn body<$v: super::lanes::Lanes>($($arg: $type),*) $(-> $result)? $body

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,f16c")]
            fn avx2($($arg: $type),*) $(-> $result)? {
                body::<super::avx2::Vector>($($arg),*)
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
            fn avx512($($arg: $type),*) $(-> $result)? {
                body::<super::avx512::Vector>($($arg),*)
            }

            match isa.kind() {
                super::isa::Kind::Scalar => body::<super::scalar::Vector>($($arg),*),
                #[cfg(target_arch = "x86_64")]
                // SAFETY: an `Isa` exists only if the processor has it.
                super::isa::Kind::Avx2 | super::isa::Kind::AvxVnni => unsafe { avx2($($arg),*) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above.
                super::isa::Kind::Avx512 | super::isa::Kind::Amx => unsafe { avx512($($arg),*) },
                #[cfg(target_arch = "aarch64")]
                super::isa::Kind::Neon | super::isa::Kind::NeonDot => body::<super::neon::Vector>($($arg),*),
            }
        }
    };
}

/// Cuts `$rows` into nearly equal runs of at most `$most` (up to six), and evaluates `$call` for each
/// with `$first` as its first row and the constant `$count` as its length.
macro_rules! for_row_blocks {
    ($rows:expr, $most:expr, |$first:ident, $count:ident| $call:expr) => {
        for_row_blocks!($rows, $most, |$first, $count| $call, 1 2 3 4 5 6)
    };
    ($rows:expr, $most:expr, |$first:ident, $count:ident| $call:expr, $($n:literal)*) => {{
        let mut $first = 0;
        for left in (1..=usize::div_ceil($rows, $most)).rev() {
            let len = ($rows - $first).div_ceil(left);
            match len {
                $($n if $n <= $most => {
                    const $count: usize = $n;
                    $call
                })*
                _ => unreachable!(),
            }
            $first += len;
        }
    }};
}

/// Runs `$body` with `$part` as each vector's worth of `0..$len`. The whole ones get a loop of their own, in
/// which the length is a constant and the tests for a partial vector vanish.
macro_rules! for_parts {
    ($len:expr, |$part:ident| $body:expr) => {{
        let len = $len;
        for index in 0..len / LANES {
            let $part = super::lanes::Part { start: index * LANES, len: LANES };
            $body;
        }
        if len % LANES > 0 {
            let $part = super::lanes::Part { start: len / LANES * LANES, len: len % LANES };
            $body;
        }
    }};
}

/// Implements the four arithmetic operators for a vector type from their intrinsics.
macro_rules! operators {
    ($apply:ident: $($trait:ident $method:ident $intrinsic:expr),*) => {$(
        impl std::ops::$trait for Vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                $apply!($intrinsic, self, other)
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod amx;
pub mod attend;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod isa;
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
pub mod quantise;
pub mod rows;
mod scalar;
pub mod sequence;
#[cfg(test)]
mod tests;
pub mod tile;

pub use isa::{Isa, request_amx};
pub use lanes::LANES;
