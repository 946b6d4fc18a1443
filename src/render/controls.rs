//! Controls as text and JSON.
