//! Predictions.

pub use crate::predict::analysis::controls::{Controls, KernelControls, LoopControls};
pub use crate::predict::analysis::report::ReportOptions;
pub use crate::predict::banking::system::{MemoryKind, Verdict};
pub use crate::predict::design::{Kernel, Memory, Report, Suggestion};
