//! A kernel with its memory systems: what area and timing start from.

use super::cache::Prediction;
use crate::predict::device::family::DeviceFamily;
use crate::predict::graph::Graph;
use crate::predict::graph::access::Access;
use crate::translate::words::Id;
use std::sync::Arc;

pub struct BuiltKernel<'a> {
    pub graph: &'a Graph,
    pub family: DeviceFamily,
    /// An access on the chip that none of these has goes to registers.
    pub memories: Vec<BuiltMemory<'a>>,
}

/// One memory of the hardware.
#[derive(Clone)]
pub struct BuiltMemory<'a> {
    /// Its position among the kernel's rows. The instances of one declaration share it.
    pub row: usize,
    pub variable: Id,
    /// This kernel's, in the order of the code.
    pub accesses: &'a [Access],
    pub prediction: Arc<Prediction>,
    /// Whether other kernels access it too, and list it.
    pub is_shared: bool,
}
