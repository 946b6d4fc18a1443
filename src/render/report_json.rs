//! A report as JSON, one memory to a line.

use super::{findings, json};
use crate::analysis::report::banks::Runs;
use crate::analysis::report::catalog::Text;
use crate::analysis::report::estimate::Estimate;
use crate::analysis::report::geometry::{Geometry, Merge};
use crate::analysis::report::memories::{Bank, Design, Holder, Memory};
use crate::analysis::report::ports::Pressure;
use crate::analysis::report::sites::{Counts, Line};
use crate::analysis::report::tree::{AnnotatedFunction, Call};
use crate::analysis::report::{Kernel, Report};
use crate::source::Location;
use crate::source::place::{Description, Place, Storage};
use bstr::ByteSlice;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};

#[derive(Serialize)]
struct KernelHead<'a> {
    name: Option<&'a str>,
    bytes: u64,
    functions: Vec<FunctionView<'a>>,
    call_tree: &'a [Call],
    merge_groups: Vec<MergeGroup<'a>>,
    unresolved_sites: Vec<LineView<'a>>,
}

#[derive(Serialize)]
struct FunctionView<'a> {
    id: u32,
    name: Option<&'a str>,
    location: Option<&'a Location>,
    annotations: Vec<Cow<'a, str>>,
    findings: Vec<findings::Line<'a>>,
}

#[derive(Serialize)]
struct MergeGroup<'a> {
    #[serde(flatten)]
    merge: &'a Merge,
    memories: &'a [u32],
}

#[derive(Serialize)]
struct MemoryView<'a> {
    id: u32,
    member: Option<u32>,
    #[serde(flatten)]
    description: &'a Description,
    storage: Option<Storage>,
    holders: &'a [Holder],
    bytes: Option<u64>,
    element_bytes: Option<u64>,
    dimensions: Option<&'a [u64]>,
    annotations: Vec<Cow<'a, str>>,
    geometry: &'a Geometry,
    estimate: Option<&'a Estimate>,
    #[serde(flatten)]
    counts: Counts,
    unresolved: Counts,
    pressure: Option<Pressure>,
    bank_sites: Option<&'a [Bank]>,
    sites: Vec<LineView<'a>>,
    findings: Vec<findings::Line<'a>>,
}

#[derive(Serialize)]
struct LineView<'a> {
    /// Left out where it is the memory's own, since signatures are long.
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<Option<&'a str>>,
    location: Option<&'a Location>,
    #[serde(flatten)]
    counts: Counts,
    banks: Option<Runs>,
}

pub fn write(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    json::document(reports, out, |report, out| {
        let mut head = b"{\"source\":".to_vec();
        json::push(&mut head, &report.source);
        head.extend_from_slice(b",\"kernels\":[");
        out.write_all(&head)?;
        super::write_kernels(report, out, |kernel, text| {
            text.extend_from_slice(if std::ptr::eq(kernel, &report.kernels[0]) { b"\n " } else { b",\n " });
            push_kernel(report, kernel, text);
        })?;
        let mut tail = b"],\n \"unreached\":".to_vec();
        match &report.unreached {
            Some(unreached) => push_kernel(report, unreached, &mut tail),
            None => tail.extend_from_slice(b"null"),
        }
        tail.push(b'}');
        out.write_all(&tail)
    })
}

fn push_kernel(report: &Report, kernel: &Kernel, text: &mut Vec<u8>) {
    let head = KernelHead {
        name: kernel.name.as_deref(),
        bytes: kernel.bytes,
        functions: kernel.functions.iter().map(|each| function(report, each)).collect(),
        call_tree: &kernel.call_tree,
        merge_groups: kernel
            .merge_groups
            .iter()
            .map(|(merge, memories)| MergeGroup { merge, memories })
            .collect(),
        unresolved_sites: kernel.unresolved.iter().map(|each| line(each, None)).collect(),
    };
    let written =
        json::object_with_list(text, &head, "memories", &kernel.memories, |each| memory(report, each));
    debug_assert!(written.is_ok(), "a vector takes any bytes");
}

fn strings(annotations: &[Text]) -> Vec<Cow<'_, str>> {
    annotations.iter().map(|text| text.bytes.to_str_lossy()).collect()
}

fn function<'a>(report: &'a Report, function: &'a AnnotatedFunction) -> FunctionView<'a> {
    FunctionView {
        id: function.id.0,
        name: function.description.name.as_deref(),
        location: function.description.location.as_ref(),
        annotations: strings(&function.annotations),
        findings: report.findings_on(Place::Function(function.id)).iter().map(findings::line).collect(),
    }
}

fn memory<'a>(report: &'a Report, memory: &'a Memory) -> MemoryView<'a> {
    let Design { annotations, shape, geometry } = &*memory.design;
    MemoryView {
        id: memory.target.id.0,
        member: memory.target.member,
        description: &memory.description,
        storage: memory.storage,
        holders: &memory.holders,
        bytes: memory.bytes(),
        element_bytes: shape.as_ref().map(|shape| shape.element),
        dimensions: shape.as_ref().map(|shape| &shape.dimensions[..]),
        annotations: strings(annotations),
        geometry,
        estimate: memory.estimate.as_ref(),
        counts: memory.counts,
        unresolved: memory.unresolved,
        pressure: memory.pressure(),
        bank_sites: memory.banks.as_deref(),
        sites: memory.lines.iter().map(|each| line(each, Some(memory))).collect(),
        findings: report.findings_on(memory.place).iter().map(findings::line).collect(),
    }
}

fn line<'a>(line: &'a Line, memory: Option<&Memory>) -> LineView<'a> {
    let is_own = memory.is_some_and(|memory| memory.description.function == line.function);
    LineView {
        function: (!is_own).then_some(line.function.as_deref()),
        location: line.location.as_ref(),
        counts: line.counts,
        banks: line.banks.as_ref().map(|banks| banks.runs()),
    }
}
