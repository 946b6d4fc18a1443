//! The parts that a page can hold a design's cost against.

use crate::predict::design::Report;
use crate::predict::device::family::DeviceFamily;
use crate::predict::device::part::Part;
use serde::Serialize;

/// What a part has room for, under the names of a total.
#[derive(Serialize)]
pub struct Capacity {
    name: &'static str,
    family: DeviceFamily,
    m20k: u64,
    mlab: u64,
    dsp: u64,
    register_bits: u64,
}

impl Capacity {
    pub fn of_all_parts() -> Vec<Self> {
        let capacity = |part: Part| Self {
            name: part.name(),
            family: part.family(),
            m20k: part.m20k(),
            mlab: part.mlab(),
            dsp: part.dsp(),
            register_bits: part.register_bits(),
        };
        Part::all().map(capacity).collect()
    }
}

/// What a design is meant for.
#[derive(Serialize)]
pub struct Device<'a> {
    target: Option<&'a str>,
    /// `None` if the size of the target is not known.
    part: Option<&'static str>,
}

impl<'a> Device<'a> {
    pub fn of(report: &'a Report) -> Self {
        let overview = &report.overview;
        let stated = overview.stated.as_ref().and_then(|it| it.part.as_deref().or(it.board.as_deref()));
        let target = stated.or(overview.target.as_deref()).or(overview.family.map(|family| family.name()));
        Self { target, part: target.and_then(|target| Part::find(target).ok()).map(Part::name) }
    }
}
