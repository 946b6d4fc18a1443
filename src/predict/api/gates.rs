//! Gates, advice and differences.

pub use crate::predict::analysis::advise::Advice;
pub use crate::predict::analysis::gate::CheckOptions;
pub use crate::predict::banking::family::DeviceFamily;
