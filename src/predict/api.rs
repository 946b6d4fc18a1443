//! What this part adds to the public API.

pub use super::analysis::advise::Advice;
pub use super::analysis::compare::{ComparedModule, ComparedSide, Comparison};
pub use super::analysis::controls::{Controls, KernelControls, LoopControls};
pub use super::analysis::explore::{Coverage, Exploration, ExploreOptions, Point, SourceChange};
pub use super::analysis::gate::{CheckOptions, CheckedPart, Fit};
pub use super::analysis::report::ReportOptions;
pub use super::banking::system::{MemoryKind, Verdict};
pub use super::design::{Kernel, Memory, Report, Suggestion};
pub use super::device::family::DeviceFamily;
pub use super::device::part::Part;
pub use super::duration::trip_counts::{GivenTrips, TripCounts};
pub use super::stated::StatedReport;
