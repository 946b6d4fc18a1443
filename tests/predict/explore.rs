//! `explore`.
