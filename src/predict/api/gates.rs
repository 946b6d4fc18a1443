//! Gates, advice and differences.

pub use crate::predict::analysis::advise::Advice;
pub use crate::predict::analysis::gate::{CheckOptions, CheckedPart};
pub use crate::predict::banking::family::DeviceFamily;
