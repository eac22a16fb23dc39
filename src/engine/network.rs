//! Opens and converts networks.
