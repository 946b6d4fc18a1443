//! A report as text. It opens with what a user came for, and then has a section for each kernel.

mod cost;
mod functions;
mod loops;
mod memories;
mod overview;
mod sheet;

use crate::predict::design::memory::Finding;
use crate::predict::design::{Kernel, Report};
use crate::translate::check::Severity;
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Palette, Tone, line_name, short_name};
use sheet::{INDENT, Sheet};
use std::io::{self, Write};

const PREDICTED: &str = "\
All figures are predictions; ~ marks what no attribute fixes. II is the cycles between iterations.
Reads and writes are the most in one cycle. Each bank shows them in words, after fusing;
+ marks a bank that needs replicates, and ! one that is arbitrated.
Totals leave out logic, the global interconnect and the board's share.";

const STATED: &str = "All figures are the back end's own. II is the cycles between iterations.";

pub fn write(reports: &[Report], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for report in reports.iter().filter(|report| report.unmatched().is_none()) {
        let names = ShortNames::of(report.kernels.iter().map(Kernel::name), line_name);
        let section = |kernel: &Kernel, text: &mut Vec<u8>| {
            let title = kernel.summary.name.as_deref().map(|name| format!("kernel {}", names.get(name)));
            let title = title.as_deref().unwrap_or("reached by no kernel");
            write_kernel(&mut Sheet { palette, text }, kernel, title, report.is_stated());
        };
        let mut text = Vec::new();
        overview::write(&mut Sheet { palette, text: &mut text }, report);
        out.write_all(&text)?;
        super::write_kernels(&report.kernels, out, section)?;
        text.clear();
        report.unreached.iter().filter(|rest| !rest.is_empty()).for_each(|rest| section(rest, &mut text));
        cost::pipes(&mut Sheet { palette, text: &mut text }, report);
        out.write_all(&text)?;
    }
    let is_stated = !reports.is_empty() && reports.iter().all(Report::is_stated);
    writeln!(out, "{}", palette.paint(Tone::Quiet, if is_stated { STATED } else { PREDICTED }))
}

fn write_kernel(sheet: &mut Sheet, kernel: &Kernel, title: &str, is_stated: bool) {
    let summary = &kernel.summary;
    let total = cost::bounded_total(&summary.cost.total, &summary.cost.uncounted);
    let figures = loops::duration(&summary.time).into_iter().chain(total);
    sheet.palette.push(sheet.text, Tone::Heading, title);
    let figures = figures.collect::<Vec<_>>().join("; ");
    sheet.line(if figures.is_empty() { 0 } else { INDENT }, Tone::Quiet, &figures);
    if let Some(untimed) = &summary.time.untimed {
        sheet.line(INDENT, Tone::Caution, &format!("cycles unknown: {untimed}"));
    }
    if summary.stages.len() > 1 {
        let names = ShortNames::of(summary.stages.iter().filter_map(|it| it.name.as_deref()), short_name);
        let stages = summary.stages.iter().map(|stage| {
            (
                stage.name.as_deref().map_or(overview::OWN_CODE, |name| names.get(name)),
                &stage.time,
                &stage.cost.total,
            )
        });
        overview::table(sheet, "stage", stages);
    }
    loops::write(sheet, summary);
    memories::write(sheet, kernel, is_stated);
    cost::write(sheet, summary);
    functions::write(sheet, summary);
    sheet.text.push(b'\n');
}

fn write_findings(sheet: &mut Sheet, indent: usize, findings: &[Finding]) {
    for Finding { severity, code, message, .. } in findings {
        let tone = if *severity == Severity::Error { Tone::Bad } else { Tone::Caution };
        sheet.line(indent, tone, &format!("{severity}[{code}]: {message}"));
    }
}

fn name_or_id(name: Option<&str>, id: u32) -> String {
    name.map_or_else(|| format!("%{id}"), |name| short_name(name).into_owned())
}
