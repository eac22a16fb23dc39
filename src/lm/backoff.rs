//! Back-off models, which can list what follows each context.

use super::Lookup;
use crate::text::Token;

/// A [`Lookup`] in which a token either is listed after its context, or takes the context's
/// back-off weight plus its score after the next shorter context.
///
/// Whatever sums over the vocabulary (rows, mixing, rescaling) can walk these short lists instead.
pub trait Backoff: Lookup {
    /// The length of the longest n-grams.
    fn order(&self) -> usize;

    /// Calls `visit` with each token listed after exactly this context, and its score, in no
    /// particular order. The empty context, `start(false)`, lists the whole vocabulary.
    fn successors(&self, context: &Self::State, visit: impl FnMut(Token, f32));

    /// Sets `out[i]` to the score of `tokens[i]` after `context`.
    fn scores_after(&self, context: &Self::State, tokens: &[Token], out: &mut [f32]) {
        out.iter_mut().zip(tokens).for_each(|(out, &token)| *out = self.step(context, token).0);
    }

    /// The context's back-off weight, and the next shorter context that matters; `None` for the empty context.
    fn back_off(&self, context: &Self::State) -> Option<(f32, Self::State)>;
}
