//! The axes of charts.

/// Round values, a handful of them, from at most `low` to at least `high`, and no closer than `finest`.
pub fn ticks(low: f64, high: f64, finest: f64) -> Vec<f64> {
    let rough = ((high - low) / 6.0).max(finest);
    let unit = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit >= rough).unwrap_or(10.0) * unit;
    let first = (low / step).floor();
    let steps = ((high / step).ceil() - first).clamp(1.0, 8.0) as u32;
    (0..=steps.max(1)).map(|index| (first + f64::from(index)) * step).collect()
}
