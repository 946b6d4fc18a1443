//! What loops carry.
