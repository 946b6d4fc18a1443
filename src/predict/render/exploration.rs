//! An exploration as text, JSON or a rule file.

use super::advice::rule_file::{self, Fields, field};
use super::figure;
use crate::error::Result;
use crate::escape::printable;
use crate::predict::analysis::explore::rules::{Kind, LoopRule, Setting};
use crate::predict::analysis::explore::{Coverage, Exploration, Point, SourceChange};
use crate::predict::device::family::DeviceFamily;
use crate::predict::duration::Per;
use crate::translate::render::style::{Palette, Tone, column, counted, short_location, short_name};
use crate::translate::render::{Format, json};
use serde::Serialize;
use std::io::{self, Write};

/// The points that the text shows, besides today's design.
const ROWS: usize = 10;

/// The loops that a row names.
const NAMED_LOOPS: usize = 3;

impl Exploration {
    /// Writes the explorations of any number of modules as one text or JSON document.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(modules: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => {
                for (position, exploration) in modules.iter().enumerate() {
                    out.write_all(if position == 0 { b"" } else { b"\n" })?;
                    exploration.write_text(format.palette(), &mut out)?;
                }
                Ok(())
            }
            Format::Json => json::document(modules, &mut out, |it, out| {
                json::object_with_list(out, &Head::of(it), "points", &it.points, Entry::of)
            }),
            _ => Err(format.unsupported("an exploration")),
        }
    }

    fn budget(&self) -> Option<String> {
        let m20k = self.options.max_m20k.map(|most| format!("{} M20K", figure(most)));
        let limits: Vec<_> = m20k.into_iter().chain(self.options.max_dsp.map(dsps)).collect();
        (!limits.is_empty()).then(|| limits.join(" and "))
    }

    fn write_text(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let within = self.budget().map(|budget| format!(" within {budget}")).unwrap_or_default();
        let stopped = if self.coverage == Coverage::Stopped { ", the best so far" } else { "" };
        let title = format!(
            "{}: {}{within}{stopped}",
            printable(&self.source),
            counted(self.found(), "design", "designs")
        );
        writeln!(out, "{}\n", palette.paint(Tone::Heading, title))?;
        self.write_table(palette, out)?;
        if let Some(fastest) = self.points.first() {
            if !fastest.is_today() {
                writeln!(out, "\n{}", palette.paint(Tone::Heading, "The fastest"))?;
                write_settings(fastest, palette, out)?;
            }
            if let Some(it) = self.thrifty() {
                let (cycles, cost) = (figure(it.cycles()), blocks(it.m20k(), it.dsp()));
                writeln!(
                    out,
                    "\nNearly as fast: {cycles} cycles in {cost}. Give that as the budget to take it."
                )?;
            }
            if let Some(next) = self.beyond_budget {
                let (cycles, cost) = (figure(next.cycles), blocks(next.cost.m20k, next.cost.dsp));
                writeln!(out, "\nThe budget is in the way: {cycles} cycles would take {cost}.")?;
            }
        }
        if !self.source_changes.is_empty() {
            writeln!(out, "\n{}", palette.paint(Tone::Heading, "With a change to the source"))?;
        }
        for change in &self.source_changes {
            let figures = format!("{} cycles in {}", figure(change.cycles), blocks(change.m20k, change.dsp));
            writeln!(out, "  {}: {}.", palette.paint(Tone::Name, figures), change.message)?;
        }
        writeln!(out)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", palette.paint(Tone::Caution, note)))?;
        writeln!(out, "{}", palette.paint(Tone::Quiet, self.footnote()))
    }

    fn found(&self) -> usize {
        self.points.len() + self.left_out
    }

    fn footnote(&self) -> String {
        let (tried, copies) =
            (figure(self.tried as u64), counted(self.options.most_copies(), "copy", "copies"));
        let coverage = match self.coverage {
            Coverage::Exhaustive => "Every choice of unrolling was tried".to_owned(),
            Coverage::Local => format!("A local search tried {tried} choices of unrolling"),
            Coverage::Stopped => format!("The search was stopped after {tried} choices of unrolling"),
        };
        let family = self.options.family;
        format!(
            "{coverage}, with up to {copies} of a body.\nThese are predictions for {family}; logic and the clock are not counted."
        )
    }

    fn write_table(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let mut shown = self.highlights(ROWS);
        if !shown.iter().any(|point| point.is_today()) {
            shown.insert(shown.partition_point(|it| it.figures < self.today.figures), &self.today);
        }
        let cycles = match self.per {
            Per::Launch => "cycles",
            Per::Iteration => "cycles/iteration",
            Per::WorkItem => "cycles/work-item",
        };
        let cells = |point: &&Point| {
            let gain = self.today.cycles() as f64 / point.cycles().max(1) as f64;
            let gain = if gain < 0.1 { "<0.1x".to_owned() } else { format!("{gain:.1}x") };
            let [cycles, m20k, mlab, dsp] =
                [point.cycles(), point.m20k(), point.mlab, point.dsp()].map(figure);
            [cycles, gain, m20k, dsp, mlab, self.summary(point), point.limit.clone()]
        };
        let header = [cycles, "gain", "M20K", "DSP", "MLAB", "design", "limited by"].map(str::to_owned);
        let rows: Vec<_> = [header].into_iter().chain(shown.iter().map(cells)).collect();
        let widths: [usize; 6] = std::array::from_fn(|at| column(rows.iter().map(|row| row[at].as_str())));
        for (position, [figures @ .., design, limit]) in rows.iter().enumerate() {
            let figures: String =
                figures.iter().zip(widths).map(|(it, width)| format!("  {it:>width$}")).collect();
            let line = format!("{figures}  {design:width$}  {limit}", width = widths[5]);
            match position.checked_sub(1).map(|row| shown[row]) {
                None => writeln!(out, "{}", palette.paint(Tone::Quiet, line))?,
                Some(point) if point.is_today() => writeln!(out, "{}", palette.paint(Tone::Name, line))?,
                Some(_) => writeln!(out, "{line}")?,
            }
        }
        let hidden =
            self.points.iter().filter(|point| !shown.iter().any(|it| it.figures == point.figures)).count();
        if hidden > 0 {
            writeln!(
                out,
                "  {}",
                palette.paint(Tone::Quiet, format!("and {hidden} more, in `--format json`"))
            )?;
        }
        Ok(())
    }

    /// Its counter, with its line if a point changes another loop of that name: `i:23`.
    fn loop_name(&self, setting: &Setting) -> String {
        let name = short_name(setting.name.as_deref().unwrap_or("loop"));
        let mut all = self.points.iter().flat_map(|point| &point.edits.settings);
        match &setting.location {
            Some(at) if all.any(|it| it.name == setting.name && it.location != setting.location) => {
                format!("{name}:{}", at.line())
            }
            _ => name.into_owned(),
        }
    }

    /// `i×2, k×16, 2 memories`
    fn summary(&self, point: &Point) -> String {
        if point.is_today() {
            let is_over = self.options.max_m20k.is_some_and(|most| point.m20k() > most)
                || self.options.max_dsp.is_some_and(|most| point.dsp() > most);
            return if is_over { "today, over budget" } else { "today" }.to_owned();
        }
        let (mut loops, memories): (Vec<_>, Vec<_>) =
            point.edits.settings.iter().partition(|it| it.kind == Kind::Loop);
        loops.sort_by_key(|it| std::cmp::Reverse(it.todays_cycles));
        let more = loops.split_off(loops.len().min(NAMED_LOOPS)).len();
        let factor = |it: &&Setting| {
            let name = self.loop_name(it);
            match it.copies {
                Some(copies @ 2..) => format!("{name}×{copies}"),
                _ => format!("{name} rolled"),
            }
        };
        let parts = [
            (!loops.is_empty()).then(|| loops.iter().map(factor).collect::<Vec<_>>().join(", ")),
            (more > 0).then(|| format!("{more} more")),
            (!memories.is_empty()).then(|| counted(memories.len(), "memory", "memories")),
            point.edits.doubles_pump.then(|| "pumped".to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

fn write_settings(point: &Point, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let edits = &point.edits;
    let cells = |it: &Setting| {
        let name = short_name(it.name.as_deref().unwrap_or_default());
        let name = if it.kind == Kind::Loop { format!("loop {name}") } else { name.into_owned() };
        [it.location.as_ref().map(short_location).unwrap_or_default(), name]
    };
    let rows: Vec<_> = edits.settings.iter().map(cells).collect();
    let widths = [0, 1].map(|at| column(rows.iter().map(|row| row[at].as_str())));
    for ([place, name], setting) in rows.iter().zip(&edits.settings) {
        let mut line = b"  ".to_vec();
        palette.push_cell(&mut line, Tone::Quiet, place, widths[0]);
        palette.push_cell(&mut line, Tone::Name, name, widths[1]);
        palette.push(&mut line, Tone::Attribute, setting.cpp.as_deref().unwrap_or("rolled, with no pragma"));
        line.push(b'\n');
        out.write_all(&line)?;
    }
    point.cautions().try_for_each(|caution| writeln!(out, "  {}", palette.paint(Tone::Caution, caution)))
}

fn dsps(count: u64) -> String {
    format!("{} DSP{}", figure(count), if count == 1 { "" } else { "s" })
}

fn blocks(m20k: u64, dsp: u64) -> String {
    format!("{} M20K and {}", figure(m20k), dsps(dsp))
}

impl Point {
    /// The rule file `existing`, which may be empty, with the rules added that make this design.
    ///
    /// # Errors
    ///
    /// If `existing` is not a rule file.
    pub fn merged_rules(&self, existing: &[u8]) -> Result<Vec<u8>> {
        let loops = self.edits.loops.iter().map(fields_of);
        let rules: Vec<_> = loops.chain(self.edits.memories.iter().map(rule_file::fields_of)).collect();
        rule_file::appended(existing, |_| Ok(rules), [])
    }
}

fn fields_of(LoopRule { selection, control }: &LoopRule) -> Fields {
    let inside = selection.inside.as_ref().map(|function| field("in", function));
    let edit = control.as_ref().map_or_else(|| field("remove", &"unroll"), |control| field("add", control));
    [field("loop", &selection.name)].into_iter().chain(inside).chain([edit]).collect()
}

#[derive(Serialize)]
struct Head<'a> {
    source: &'a str,
    family: DeviceFamily,
    cycles_per: &'static str,
    search: Coverage,
    tried: usize,
    left_out: usize,
    obstacle: Option<&'a str>,
    notes: &'a [String],
    today: Entry<'a>,
    source_changes: &'a [SourceChange],
}

impl<'a> Head<'a> {
    fn of(it: &'a Exploration) -> Self {
        Self {
            source: &it.source,
            family: it.options.family,
            cycles_per: match it.per {
                Per::Launch => "launch",
                Per::Iteration => "iteration",
                Per::WorkItem => "work-item",
            },
            search: it.coverage,
            tried: it.tried,
            left_out: it.left_out,
            obstacle: it.obstacle(),
            notes: &it.notes,
            today: Entry::of(&it.today),
            source_changes: &it.source_changes,
        }
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    cycles: u64,
    m20k: u64,
    dsp: u64,
    mlab: u64,
    today: bool,
    limit: &'a str,
    changes: &'a [Setting],
    cautions: Vec<&'static str>,
    rules: String,
}

impl<'a> Entry<'a> {
    fn of(point: &'a Point) -> Self {
        Self {
            cycles: point.cycles(),
            m20k: point.m20k(),
            dsp: point.dsp(),
            mlab: point.mlab,
            today: point.is_today(),
            limit: &point.limit,
            changes: &point.edits.settings,
            cautions: point.cautions().collect(),
            rules: String::from_utf8_lossy(&point.merged_rules(b"").unwrap_or_default()).into_owned(),
        }
    }
}
