//! Files and output.

pub use crate::translate::container::compiled_ahead_of_time;
pub use crate::translate::render::Format;
pub use crate::translate::snapshot::Snapshot;
