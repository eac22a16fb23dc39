//! Adaptive sessions.
