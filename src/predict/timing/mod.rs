//! How each loop is pipelined.

pub mod schedule;

use crate::predict::banking::built::BuiltKernel;
use schedule::{Schedule, Schedules};

pub fn schedules(kernel: &BuiltKernel) -> Schedules {
    let loops = kernel.graph.loops.iter().map(|it| it.copies.map(|_| Schedule::default())).collect();
    Schedules { loops, stages: vec![0; kernel.graph.stages.len()] }
}
