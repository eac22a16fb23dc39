//! Beam search that writes one token at a time.
