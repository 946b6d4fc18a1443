//! Predictions.

pub use crate::predict::analysis::controls::{Controls, KernelControls, LoopControls};
pub use crate::predict::analysis::report::{Kernel, Memory, Report, ReportOptions, Suggestion};
pub use crate::predict::banking::system::{MemoryKind, Verdict};
