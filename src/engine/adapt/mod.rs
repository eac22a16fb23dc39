//! Adaptation while running: recipes and sessions.
