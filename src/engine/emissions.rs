//! Reads the output of a CTC acoustic model from a file.
