//! Decodes the output of a CTC acoustic model.
