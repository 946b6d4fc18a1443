//! A profile as a page: the reports that it carries, with `measured` added to the whole, to each kernel and
//! to each memory.

use super::json::{self, KernelMeasured, MemoryMeasured};
use crate::escape::printable;
use crate::measure::profile::Profile;
use crate::measure::profile::run::{Run, Stage};
use crate::predict::design::kernel::Summary;
use crate::predict::design::{Document, Kernel, Memory};
use crate::predict::device::family::DeviceFamily;
use crate::predict::render::report_html;
use crate::translate::listing::FORMAT;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct Measured<Predicted, Measurements> {
    #[serde(flatten)]
    predicted: Predicted,
    measured: Measurements,
}

#[derive(Serialize)]
struct ModuleView<'a> {
    source: &'a str,
    family: Option<DeviceFamily>,
    kernels: Vec<Measured<KernelView<'a>, KernelMeasured<'a>>>,
    unreached: Option<&'a Kernel>,
}

#[derive(Serialize)]
struct KernelView<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    memories: Vec<Measured<&'a Memory, MemoryMeasured<'a>>>,
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let title = match &profile.sources[..] {
        [only] => printable(only),
        all => format!("{} profiles", all.len()).into(),
    };
    let predicted = Document {
        format: FORMAT,
        modules: Vec::from_iter(profile.runs.iter().map(|run| module(profile, run))),
    };
    report_html::page(&title, "measured", &Measured { predicted, measured: json::summary(profile) }, out)
}

/// The map lists kernels and memories in the order of the report.
fn module<'a>(profile: &'a Profile, run: &'a Run) -> ModuleView<'a> {
    let (map, report) = (&run.map, &run.report);
    let kernels = map.source_kernels().filter_map(|(position, mapped)| {
        let Kernel { summary, memories } = report.kernels.get(position)?;
        let memories = memories.iter().zip(&mapped.memories).map(|(predicted, &memory)| Measured {
            predicted,
            measured: json::memory_measured(
                map,
                &map.memories[memory],
                run.heat(Stage::own(position), memory),
            ),
        });
        let predicted = KernelView { summary, memories: memories.collect() };
        Some(Measured { predicted, measured: json::kernel_measured(profile, run, position) })
    });
    let unreached = report.unreached.as_ref();
    ModuleView {
        source: &report.overview.source,
        family: report.overview.family,
        kernels: kernels.collect(),
        unreached,
    }
}
