//! When each token was said: dynamic time warping through the decoder's cross-attention.

use crate::lm::Alignment;

/// The mean, over the heads, of each row's attention to the first `frames` frames, as `[rows, frames]`.
/// A frame's values are standardised over the rows, so that one which draws every row tells nothing.
fn affinities(alignment: &Alignment, rows: usize, frames: usize) -> Vec<f32> {
    let (mut sum, mut head) = (vec![0.0; rows * frames], vec![0.0; rows * frames]);
    let (mut mean, mut scale) = (vec![0.0; frames], vec![0.0; frames]);
    for weights in alignment.weights.chunks_exact(rows * alignment.frames) {
        mean.fill(0.0);
        scale.fill(0.0);
        for (row, weights) in head.chunks_exact_mut(frames).zip(weights.chunks_exact(alignment.frames)) {
            let share = 1.0 / weights[..frames].iter().sum::<f32>().max(1e-20);
            for (((value, weight), mean), squares) in row.iter_mut().zip(weights).zip(&mut mean).zip(&mut scale) {
                *value = (weight * share).max(1e-12);
                *mean += *value / rows as f32;
                *squares += *value * *value / rows as f32;
            }
        }
        scale.iter_mut().zip(&mean).for_each(|(scale, mean)| *scale = 1.0 / (*scale - mean * mean).max(1e-20).sqrt());
        for (sums, row) in sum.chunks_exact_mut(frames).zip(head.chunks_exact(frames)) {
            for (((sum, value), mean), scale) in sums.iter_mut().zip(row).zip(&mean).zip(&scale) {
                *sum += (value - mean) * scale;
            }
        }
    }
    sum
}

/// The first frame of each of the `rows`, and then `frames`, which is at least one. Every frame goes to one row,
/// in order, so that the summed affinity is the highest; a row may get none.
pub fn boundaries(alignment: &Alignment, rows: usize, frames: usize) -> Vec<usize> {
    // Passing over a row costs this much for each head, which keeps short words from vanishing.
    let skip = 2.0 * alignment.heads as f32;
    let affinities = affinities(alignment, rows, frames);
    // `best[frame]` is the highest sum with the frames before `frame` given to the rows so far.
    let mut best = vec![f32::NEG_INFINITY; frames + 1];
    best[0] = 0.0;
    let mut firsts = vec![0u16; rows * (frames + 1)];
    for (row, firsts) in affinities.chunks_exact(frames).zip(firsts.chunks_exact_mut(frames + 1)) {
        let (mut run, mut first) = (f32::NEG_INFINITY, 0);
        for frame in 0..=frames {
            let before = best[frame];
            (best[frame], firsts[frame]) =
                if run > before - skip { (run, first) } else { (before - skip, frame as u16) };
            if before > run {
                (run, first) = (before, frame as u16);
            }
            run += row.get(frame).unwrap_or(&0.0);
        }
    }
    let mut boundaries = vec![frames; rows + 1];
    for row in (0..rows).rev() {
        boundaries[row] = firsts[row * (frames + 1) + boundaries[row + 1]].into();
    }
    boundaries
}
