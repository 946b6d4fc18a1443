//! Weaving, and reading profiles. `scripts/profile.sh` runs woven programs.

mod forged;
mod laws;
mod stored;
mod weaving;
