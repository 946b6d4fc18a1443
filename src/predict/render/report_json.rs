//! A report as JSON, one memory to a line.

use super::advice;
use crate::predict::analysis::report::catalog::Text;
use crate::predict::analysis::report::memory::{Design, Holder, Memory};
use crate::predict::analysis::report::sites::Line;
use crate::predict::analysis::report::tree::{AnnotatedFunction, Call};
use crate::predict::analysis::report::{Kernel, Report};
use crate::predict::banking::banks::Runs;
use crate::predict::banking::demand::Counts;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{BankRun, MemoryKind, Verdict};
use crate::translate::annotation::merge::Merge;
use crate::translate::ram::estimate::Estimate;
use crate::translate::ram::geometry::{Field, Geometry};
use crate::translate::render::{findings, json};
use crate::translate::source::Location;
use crate::translate::source::place::{Description, Place, Storage};
use bstr::ByteSlice;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};

#[derive(Serialize)]
struct KernelHead<'a> {
    name: Option<&'a str>,
    bytes: u64,
    m20k: u64,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    known_as: Option<&'a str>,
    storage: Option<Storage>,
    holders: &'a [Holder],
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u64>,
    bytes: Option<u64>,
    element_bytes: Option<u64>,
    dimensions: Option<&'a [u64]>,
    annotations: Vec<Cow<'a, str>>,
    geometry: &'a Geometry,
    system: SystemView<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<advice::SuggestionView<'a>>,
    estimate: Option<&'a Estimate>,
    #[serde(flatten)]
    counts: Counts,
    unresolved: Counts,
    pressure: Option<Pressure>,
    bank_sites: Option<Vec<BankView>>,
    sites: Vec<LineView<'a>>,
    findings: Vec<findings::Line<'a>>,
}

#[derive(Serialize)]
struct BankView {
    #[serde(flatten)]
    counts: Counts,
    pressure: Option<Pressure>,
}

#[derive(Serialize)]
struct SystemView<'a> {
    kind: MemoryKind,
    verdict: Verdict,
    reason: &'a str,
    reads: Option<u64>,
    writes: Option<u64>,
    banks: Option<u64>,
    bank_width: Option<u64>,
    replicates: Option<u64>,
    instances: u64,
    may_be_copied: bool,
    #[serde(flatten)]
    build: Option<BuildView<'a>>,
}

#[derive(Serialize)]
struct BuildView<'a> {
    used_banks: u64,
    depth: Option<u64>,
    pump: u64,
    element_bytes: Option<u64>,
    word_reads: u64,
    word_writes: u64,
    address_bits: Option<Vec<Field>>,
    bank_runs: &'a [BankRun],
    worst_cycle: Option<CycleView<'a>>,
}

#[derive(Serialize)]
struct CycleView<'a> {
    bank: Option<u64>,
    reads: u64,
    writes: u64,
    read_ports: u64,
    write_ports: u64,
    lines: Vec<CycleLine<'a>>,
}

#[derive(Serialize)]
struct CycleLine<'a> {
    location: Option<&'a Location>,
    reads: u64,
    writes: u64,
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
        head.extend_from_slice(b",\"family\":");
        json::push(&mut head, &report.family);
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
        m20k: kernel.m20k(),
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
    let Design { annotations, shape, geometry, .. } = &*memory.design;
    MemoryView {
        id: memory.target.id.0,
        member: memory.target.member,
        description: &memory.description,
        known_as: memory.known_as.as_deref(),
        storage: memory.storage,
        holders: &memory.holders,
        offset: memory.field.map(|field| field.start),
        bytes: memory.bytes(),
        element_bytes: shape.as_ref().map(|shape| shape.element),
        dimensions: shape.as_ref().map(|shape| &shape.dimensions[..]),
        annotations: strings(annotations),
        geometry,
        estimate: memory.estimate.as_ref(),
        system: system(memory),
        advice: memory.suggestion().map(advice::view),
        counts: memory.sites.counts,
        unresolved: memory.sites.unresolved,
        pressure: memory.system.pressure(),
        bank_sites: memory.sites.banks.as_ref().map(|banks| {
            (0..)
                .zip(banks)
                .map(|(bank, &counts)| BankView { counts, pressure: memory.pressure_on(bank) })
                .collect()
        }),
        sites: memory.sites.lines.iter().map(|each| line(each, Some(memory))).collect(),
        findings: report.findings_on(memory.place).iter().map(findings::line).collect(),
    }
}

fn system(memory: &Memory) -> SystemView<'_> {
    let lines = memory.worst_lines.iter().map(|line| CycleLine {
        location: line.location.as_ref(),
        reads: line.counts.loads,
        writes: line.counts.stores,
    });
    let build = memory.system.build.as_ref().map(|build| BuildView {
        used_banks: build.used_banks,
        depth: build.depth,
        pump: build.ports.pump,
        element_bytes: build.element,
        word_reads: build.words.loads,
        word_writes: build.words.stores,
        address_bits: build
            .depth
            .map(|depth| build.banking.fields(depth, memory.design.geometry.private_copies)),
        bank_runs: &build.runs,
        worst_cycle: build.worst.as_ref().map(|worst| {
            let write_ports = build.ports.for_stores(worst.demand.loads > 0);
            CycleView {
                bank: worst.bank,
                reads: worst.demand.loads,
                writes: worst.demand.stores,
                read_ports: build.ports.for_loads(worst.demand.stores.min(write_ports)) * build.replicates,
                write_ports,
                lines: lines.collect(),
            }
        }),
    });
    SystemView {
        kind: memory.kind(),
        verdict: memory.verdict(),
        reason: memory.reason(),
        reads: memory.reads(),
        writes: memory.writes(),
        banks: memory.banks(),
        bank_width: memory.bank_width(),
        replicates: memory.replicates(),
        instances: memory.instances,
        may_be_copied: memory.may_be_copied,
        build,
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
