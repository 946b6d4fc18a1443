//! A kernel's area as the report has it.

use super::memory::Listed;
use crate::predict::analysis::Analysis;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::cost::ModuleCost;
use crate::predict::design::kernel::Summary;

/// What the module's total needs to know of a kernel.
#[derive(Default)]
pub struct Contribution {}

/// Fills in the cost of the kernel, of its stages and of its shift registers.
pub fn add(_: &Analysis, _: &BuiltKernel, _: &mut [Listed], _: &mut Summary) -> Contribution {
    Contribution {}
}

pub fn of_module<'k>(_: &Analysis, _: impl Iterator<Item = (&'k Summary, &'k Contribution)>) -> ModuleCost {
    ModuleCost::default()
}
