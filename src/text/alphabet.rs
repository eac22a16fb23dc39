//! The tokens of a CTC acoustic model.
