//! `source_patch`.
