//! Translates text.
