//! Advice as text, JSON or a rule file.

pub mod rule_file;

use crate::escape::printable;
use crate::grouping::grouped;
use crate::predict::analysis::advise::Advice;
use crate::predict::banking::system::Verdict;
use crate::predict::design::{Kernel, Memory, Suggestion};
use crate::predict::device::family::DeviceFamily;
use crate::translate::render::json;
use crate::translate::render::style::{Palette, Tone, counted, line_name, short_location, short_name};
use crate::translate::source::Location;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct Head<'a> {
    source: &'a str,
    family: DeviceFamily,
}

#[derive(Serialize)]
struct Entry<'a> {
    kernel: &'a str,
    name: Option<&'a str>,
    id: u32,
    function: Option<&'a str>,
    location: Option<&'a Location>,
    #[serde(flatten)]
    suggestion: &'a Suggestion,
}

pub fn json(modules: &[Advice], out: &mut dyn Write) -> io::Result<()> {
    json::document(modules, out, |advice, out| {
        let (head, all) = (
            Head {
                source: advice.report.source(),
                family: advice.report.overview.family.unwrap_or_default(),
            },
            Vec::from_iter(advice.iter()),
        );
        json::object_with_list(out, &head, "advice", &all, |&(kernel, memory, suggestion)| Entry {
            kernel: kernel.name(),
            name: memory.name(),
            id: memory.id,
            function: memory.function(),
            location: memory.location(),
            suggestion,
        })
    })
}

/// No advice is no output.
pub fn text(modules: &[Advice], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for advice in modules {
        for Paragraph { title, memory, suggestion } in paragraphs(advice) {
            let source = if modules.len() > 1 {
                format!("{}: ", printable(advice.report.source()))
            } else {
                String::new()
            };
            writeln!(out, "{source}{}", palette.paint(Tone::Name, title))?;
            let tone = if memory.verdict() == Verdict::Arbitrated { Tone::Bad } else { Tone::Caution };
            for (index, sentence) in suggestion.sentences.iter().enumerate() {
                writeln!(out, "  {}", palette.paint(if index == 0 { tone } else { Tone::Text }, sentence))?;
            }
            if let Some(alternative) = &suggestion.alternative {
                writeln!(out, "  Or {}", alternative.message)?;
            }
            writeln!(out)?;
        }
    }
    match modules.iter().find(|advice| advice.iter().next().is_some()) {
        Some(advice) => {
            let note =
                format!("These are predictions for {}.", advice.report.overview.family.unwrap_or_default());
            writeln!(out, "{}", palette.paint(Tone::Quiet, note))
        }
        None => Ok(()),
    }
}

struct Paragraph<'a> {
    title: String,
    memory: &'a Memory,
    suggestion: &'a Suggestion,
}

/// What holds for several kernels or instantiations of one declaration is said once.
fn paragraphs(advice: &Advice) -> Vec<Paragraph<'_>> {
    let groups = grouped(advice.iter(), |&(_, memory, suggestion)| {
        let declaration = (memory.location().ok_or(memory.target()), memory.name());
        (declaration, suggestion.message(), suggestion.alternative.as_ref().map(|it| &it.message))
    });
    let paragraph = |alike: Vec<(&Kernel, _, _)>| {
        let (kernel, memory, suggestion) = alike[0];
        let others = match alike.len() - 1 {
            0 => String::new(),
            count => format!(", and {} of that declaration", counted(count, "more use", "more uses")),
        };
        Paragraph { title: title(kernel, memory) + &others, memory, suggestion }
    };
    groups.into_iter().map(paragraph).collect()
}

fn title(kernel: &Kernel, memory: &Memory) -> String {
    let name =
        memory.name().map_or_else(|| memory.target().to_string(), |name| short_name(name).into_owned());
    let at = memory.location().map_or(String::new(), |location| format!(" at {}", short_location(location)));
    format!("{name}{at}, in kernel {}", line_name(kernel.name()))
}

pub fn rules(modules: &[Advice], out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&Advice::merged_rules(modules, b"").map_err(io::Error::other)?)
}
