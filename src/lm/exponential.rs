//! An exponential that loops can vectorise.

/// e^x for x up to 88, within three parts in ten million, and zero below -87. It has no branches or calls.
#[inline]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that number plus 127 in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let whole = shifted - ROUNDER;
    let r = (x - whole * 0.693_359_4) + whole * 2.121_944_4e-4;
    let series = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0].iter().fold(1.0 / 720.0, |sum, c| sum * r + c);
    if x < -87.0 { 0.0 } else { series * f32::from_bits(shifted.to_bits() << 23) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_equals_the_library_s() {
        for x in (-88_000..87_000).map(|step| step as f32 * -1e-3) {
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7, "{x}");
        }
        assert_eq!([0.0, -88.0, -1e30, f32::NEG_INFINITY].map(super::exp), [1.0, 0.0, 0.0, 0.0]);
        assert!(super::exp(f32::NAN).is_nan());
    }
}
