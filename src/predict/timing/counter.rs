//! The counter that the back end gives a loop whose trips only a run decides: an addition, and a choice of its start.
//!
//! At a fast clock those outlast a cycle. The back end works round that in an innermost loop, but in an outer one
//! it raises the interval, which the inner loops hide. Its releases for OpenCL C did not.

use super::timed_body::TimedBody;
use crate::predict::graph::loops::{LoopId, Trips};
use crate::predict::graph::node::Operation;

/// The interval that it allows, if that is more than 1.
pub fn interval(timed: &TimedBody, id: LoopId) -> Option<u64> {
    let (flow, latencies) = (timed.body.flow, timed.device.latencies);
    let (graph, slow, exit) = (flow.kernel.graph, latencies.slow_counter?, timed.body.exit?);
    let target = graph.attributes.target_mhz;
    let is_fast = target.map_or(latencies.megahertz, u64::from) >= slow.megahertz;
    let is_open = graph.loops[id as usize].trips == Trips::Unknown;
    let is_outer = !flow.loops[id as usize].inner.is_empty();
    // So wide a counter needs a lower clock even in an innermost loop.
    let is_wide =
        matches!(timed.body.operation(exit), Some(Operation::Compute(_, it)) if it.bits > 32 && !it.is_float);
    (is_fast && is_open && !graph.is_opencl_c && (is_outer || (is_wide && target.is_some())))
        .then_some(slow.cycles)
}
