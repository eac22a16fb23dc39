//! Back-off models, which can list what follows each context.
