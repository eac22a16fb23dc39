//! Back-off n-gram models: estimation, ARPA files, and layouts that are queried in place.
