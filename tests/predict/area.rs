//! What a design costs.
