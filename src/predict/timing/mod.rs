//! How each loop is pipelined.

pub mod schedule;

use crate::predict::banking::built::BuiltKernel;
use schedule::{Schedule, Schedules};

pub fn schedules(kernel: &BuiltKernel) -> Schedules {
    Schedules { loops: kernel.graph.loops.iter().map(|it| it.copies.map(|_| Schedule::default())).collect() }
}
