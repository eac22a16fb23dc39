//! The output layer and its loss in one, a few rows at a time.
//!
//! A batch's logits would be the largest tensor of a step by far: a gigabyte for every thousand tokens of mT5. Here
//! they never exist all at once, as each slice's gradient is worked out while the slice is in the cache.

use tch::{Kind, Tensor};

/// The rows in a slice, on the CPU. Fewer would slow the products down. A GPU takes eight times as many.
const SLICE: i64 = 256;

/// An output layer.
pub struct Head {
    /// `[vocabulary, width]`.
    pub matrix: Tensor,
    /// The rows before this one need no gradient.
    pub first_learned: i64,
}

/// The mean cross-entropy of `labels`, given `states` of `[tokens, width]`, with `smoothing` of each label's
/// probability spread evenly over the vocabulary.
pub fn cross_entropy(states: &Tensor, head: &Head, labels: &Tensor, smoothing: f64) -> Tensor {
    let (matrix, vocabulary, count) = (head.matrix.detach(), head.matrix.size()[0], labels.numel() as f64);
    let learned = head.matrix.narrow(0, head.first_learned, vocabulary - head.first_learned);
    let slice = if states.device().is_cuda() { 8 * SLICE } else { SLICE };
    let (mut losses, mut by_states, mut by_matrix) = (Vec::new(), Vec::new(), learned.detach().zeros_like());
    for (rows, labels) in states.detach().split(slice, 0).iter().zip(labels.unsqueeze(1).split(slice, 0)) {
        let mut scores = rows.mm(&matrix.tr()).log_softmax(1, Kind::Float);
        let right = scores.gather(1, &labels, false);
        losses.push(
            right.sum(Kind::Float) * (smoothing - 1.0) - scores.sum(Kind::Float) * (smoothing / vocabulary as f64),
        );
        if states.requires_grad() {
            // The gradient by the logits is what the network gives, less what it should.
            let mut surplus = scores.exp_();
            surplus -= smoothing / vocabulary as f64;
            let _ = surplus.scatter_add_(1, &labels, &right.full_like(smoothing - 1.0));
            by_states.push(surplus.mm(&matrix));
            let _ = by_matrix.addmm_(&surplus.narrow(1, head.first_learned, learned.size()[0]).tr(), rows);
        }
    }
    let loss = Tensor::stack(&losses, 0).sum(Kind::Float) / count;
    if by_states.is_empty() {
        return loss;
    }
    // This has the loss's gradients, and taking its own value off leaves nothing else.
    let dot = |values: &Tensor, gradient: &Tensor| values.flatten(0, -1).dot(&gradient.flatten(0, -1));
    let linear = (dot(states, &Tensor::cat(&by_states, 0)) + dot(&learned, &by_matrix)) / count;
    &linear - linear.detach() + loss
}
