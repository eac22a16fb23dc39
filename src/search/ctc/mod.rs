//! CTC prefix beam search.
