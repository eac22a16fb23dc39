//! Scores text, and predicts the next token.
