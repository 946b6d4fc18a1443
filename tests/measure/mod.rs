//! Weaving, and reading profiles. `scripts/profile.sh` runs woven programs.

mod flow;
mod forged;
mod laws;
mod narrowed;
mod same_code;
mod stored;
mod weaving;
