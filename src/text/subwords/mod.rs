//! Subword tokenisers of pretrained networks.
