//! A kernel's loops as the report has them.

use super::memory::Listed;
use crate::predict::analysis::Analysis;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::kernel::Stage;
use crate::predict::design::loops::Loop;
use crate::predict::timing::schedule::Schedules;

/// One for each loop that has a schedule, in the order of the graph.
pub fn describe(
    _: &Analysis,
    _: &BuiltKernel,
    schedules: &Schedules,
    _: &[Listed],
    _: &[Stage],
) -> Vec<Loop> {
    schedules.loops.iter().flatten().map(|_| Loop::default()).collect()
}
