//! The weights of a linear mixture, by expectation-maximisation.

/// The fit stops once no weight moves by this much in a round.
const SETTLED: f64 = 1e-7;
const MOST_ROUNDS: usize = 1000;
/// No fitted weight is smaller, so that a word which only one model knows stays possible.
const LEAST_WEIGHT: f64 = 1e-6;

/// Adds to `counts` each model's expected number of the events, under `weights`. `probabilities` is
/// `[events, models]`. An event that no model allows counts for nothing.
pub fn add_responsibilities(probabilities: &[f64], weights: &[f64], counts: &mut [f64]) {
    for event in probabilities.chunks_exact(weights.len()) {
        let shares = || event.iter().zip(weights).map(|(probability, weight)| probability * weight);
        let total: f64 = shares().sum();
        if total > 0.0 && total.is_finite() {
            counts.iter_mut().zip(shares()).for_each(|(count, share)| *count += share / total);
        }
    }
}

/// `counts` as positive weights that sum to one; equal ones if all are zero.
pub fn weights_of(counts: &[f64]) -> Vec<f64> {
    let total = counts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let floored = || counts.iter().map(|count| (count / total).max(LEAST_WEIGHT));
    let total: f64 = floored().sum();
    floored().map(|weight| weight / total).collect()
}

/// The weights that make the events likeliest. `probabilities` is `[events, models]`, and may hold zeros.
pub fn mixture_weights(probabilities: &[f64], models: usize) -> Vec<f64> {
    let mut weights = weights_of(&vec![0.0; models]);
    for _ in 0..if models > 1 { MOST_ROUNDS } else { 0 } {
        let mut counts = vec![0.0; models];
        add_responsibilities(probabilities, &weights, &mut counts);
        let before = std::mem::replace(&mut weights, weights_of(&counts));
        if before.iter().zip(&weights).all(|(old, new)| (old - new).abs() < SETTLED) {
            break;
        }
    }
    weights
}
