//! Unrolled loops that sweep over an array, and the workload that would come of rolling them.
//!
//! `#pragma unroll` on `for (i = 0; i < 4096; i++) totals[i] = 0;` asks for 4,096 stores in one cycle. The
//! memory is built for that cycle, though it comes only once. Rolled, the loop asks for one store.

use super::workload::{Moment, Request, Workload};
use crate::grouping::grouped;
use crate::predict::graph::access::When;
use crate::predict::graph::address::Address;
use rustc_hash::FxHashSet;

/// Fewer accesses by one instruction are no sweep.
const SHORTEST: usize = 4;

/// The first request of each sweep, in the order of the code.
pub fn all(workload: &Workload) -> Vec<&Request> {
    let regions: Vec<_> = workload.requests.chunk_by(|a, b| a.when.region == b.when.region).collect();
    // With no other code to serve, the sweep is the work itself.
    let candidates = regions.iter().filter(|region| regions.len() > 1 && is_off_the_hot_path(region));
    let by_site = candidates.flat_map(|region| grouped(region.iter(), |request| request.site));
    by_site.filter(|requests| requests.len() >= SHORTEST).map(|requests| requests[0]).collect()
}

/// Whether it runs once, or only clears the array for the loops that follow.
fn is_off_the_hot_path(region: &[Request]) -> bool {
    let Moment { is_pipelined, interval, .. } = region[0].when;
    let runs_once = !is_pipelined && interval != When::UNPIPELINED;
    region.len() >= SHORTEST
        && (runs_once || region.iter().all(|it| it.is_store() && it.address.is_constant()))
}

/// `None` if it has no sweep. Those of one region are taken to be one loop.
pub fn rolled(workload: &Workload) -> Option<Workload> {
    let key = |request: &Request| (request.when.region, request.site);
    let sweeps: FxHashSet<_> = all(workload).into_iter().map(key).collect();
    if sweeps.is_empty() {
        return None;
    }
    let unused = workload.requests.iter().map(|it| it.when.phase.max(it.when.region)).max()? + 1;
    let mut seen = FxHashSet::default();
    let roll = |request: &Request| {
        if !sweeps.contains(&key(request)) {
            return Some(request.clone());
        }
        let region = unused + request.when.region;
        // A pipeline around the new loop overlaps it with its neighbours.
        let phase = if request.when.is_pipelined { request.when.phase } else { region };
        let when = Moment { region, phase, is_pipelined: true, ..request.when };
        seen.insert(key(request)).then(|| Request {
            address: Address::anywhere(request.size),
            when,
            ..request.clone()
        })
    };
    let requests = workload.requests.iter().filter_map(roll).collect();
    let (setting, arms) = (workload.setting.clone(), workload.arms.clone());
    Some(Workload { setting, arms, requests, has_run_time_index: true, ..*workload })
}
