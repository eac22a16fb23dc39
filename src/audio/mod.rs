//! Audio: decoding, resampling and log-mel features.
