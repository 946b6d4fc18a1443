//! What this part adds to the public API.

pub use super::analysis::advise::Advice;
pub use super::analysis::controls::{Controls, KernelControls, LoopControls};
pub use super::analysis::gate::{CheckOptions, CheckedPart};
pub use super::analysis::report::ReportOptions;
pub use super::banking::family::DeviceFamily;
pub use super::banking::system::{MemoryKind, Verdict};
pub use super::design::{Kernel, Memory, Report, Suggestion};
