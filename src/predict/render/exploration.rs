//! What `explore` found, as text, JSON and rules.
