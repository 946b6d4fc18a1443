//! Reads the back end's own report.
