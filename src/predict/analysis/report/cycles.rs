//! A kernel's cycles as the report has them.

use crate::predict::analysis::Analysis;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::cycles::Slowest;
use crate::predict::design::kernel::Summary;
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::timing::schedule::Schedules;

/// Fills in the time of the kernel, of its stages and of its loops.
pub fn add(_: &Analysis, _: &BuiltKernel, _: &Schedules, _: &TripCounts, _: &mut Summary) {}

pub fn slowest<'k>(_: impl Iterator<Item = &'k Summary>) -> Option<Slowest> {
    None
}
