//! Measures of recognition and translation quality.
