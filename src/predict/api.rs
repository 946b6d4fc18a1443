//! What this part adds to the public API.

pub use super::analysis::advise::Advice;
pub use super::analysis::controls::{Controls, KernelControls, LoopControls};
pub use super::analysis::diff::DiffOptions;
pub use super::analysis::gate::CheckOptions;
pub use super::analysis::report::{Kernel, Memory, Report, ReportOptions, Suggestion};
pub use super::banking::family::DeviceFamily;
pub use super::banking::system::{MemoryKind, Verdict};
