//! Joins several models into one.
