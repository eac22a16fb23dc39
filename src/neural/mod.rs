//! Neural language models and translators, written once for every back end.
