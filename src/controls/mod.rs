//! Loop controls and kernel attributes.
