//! The annotated functions that a kernel reaches, and its sites that could not be followed.

use super::sheet::{INDENT, Sheet};
use super::{name_or_id, write_findings};
use crate::escape::printable;
use crate::predict::banking::demand::Counts;
use crate::predict::design::kernel::Summary;
use crate::predict::design::memory::{Annotation, Line};
use crate::translate::render::style::{Tone, counted, function_name, line_name, short_location};
use rustc_hash::FxHashMap;

/// Deeper calls are numbered rather than indented further.
const DEEPEST_INDENT: usize = 16;

pub fn write(sheet: &mut Sheet, kernel: &Summary) {
    kernel.unresolved_sites.iter().for_each(|line| sheet.line(INDENT, Tone::Caution, &unresolved(line)));
    if kernel.functions.is_empty() {
        return;
    }
    sheet.line(INDENT, Tone::Quiet, "annotated functions");
    let annotated: FxHashMap<_, _> =
        kernel.functions.iter().map(|function| (function.id, function)).collect();
    for call in &kernel.call_tree {
        let indent = INDENT * (2 + call.depth.min(DEEPEST_INDENT));
        let depth = if call.depth > DEEPEST_INDENT { format!("[{}] ", call.depth) } else { String::new() };
        let (function, again) = (annotated.get(&call.id), if call.repeated { " (see above)" } else { "" });
        let tone = if function.is_some() { Tone::Name } else { Tone::Quiet };
        let name = call.name.as_deref().map_or_else(|| name_or_id(None, call.id).into(), line_name);
        sheet.line(indent, tone, &format!("{depth}{name}{again}"));
        if let Some(function) = function
            && !call.repeated
        {
            for Annotation(text) in &function.annotations {
                sheet.line(indent + INDENT, Tone::Text, &format!("= {}", printable(text)));
            }
            write_findings(sheet, indent + INDENT, &function.findings);
        }
    }
}

fn unresolved(line: &Line) -> String {
    let Counts { loads, stores } = line.counts;
    let at = line.location.as_ref().map(|at| format!(" at {}", short_location(at))).unwrap_or_default();
    let function =
        line.function.iter().flatten().map(|name| format!(" in {}", function_name(name))).collect::<String>();
    format!(
        "unresolved: {} and {}{at}{function}",
        counted(loads, "load", "loads"),
        counted(stores, "store", "stores")
    )
}
