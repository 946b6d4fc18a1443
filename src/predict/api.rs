//! What this part adds to the public API.

pub use super::analysis::advise::Advice;
pub use super::analysis::compare::*;
pub use super::analysis::controls::{Controls, KernelControls, LoopControls};
pub use super::analysis::explore::*;
pub use super::analysis::gate::*;
pub use super::analysis::report::ReportOptions;
pub use super::banking::system::{MemoryKind, Verdict};
pub use super::design::{Kernel, Memory, Report, Suggestion};
pub use super::device::family::DeviceFamily;
pub use super::device::part::*;
pub use super::duration::trip_counts::*;
pub use super::stated::*;
