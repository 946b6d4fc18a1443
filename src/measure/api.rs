//! What this part adds to the public API.

pub use super::profile::Profile;
pub use super::weave::Woven;
