//! The back end's own reports.
