//! A profile as text, JSON, a page or a trace.
