//! `compare`: designs side by side.
