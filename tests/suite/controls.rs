//! `controls`.
