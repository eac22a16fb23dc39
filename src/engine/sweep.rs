//! Chooses a vocabulary size and an order on development text.
