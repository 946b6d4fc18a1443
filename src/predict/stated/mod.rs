//! Reads the back end's own report, of releases 17 to 2025, into a design.
//!
//! A report is a set of tables. `files` finds each in whichever form it has, with `script`, `ndjson` and
//! `first_form`, as a tree of `node`s. `tables` cuts out each kernel's sections, and the other files each read one
//! kind of fact from those.

mod accesses;
mod area;
mod causes;
mod files;
mod first_form;
mod limits;
mod loops;
mod memories;
mod ndjson;
mod node;
mod pipes;
mod registers;
mod script;
mod tables;
mod target;

use crate::error::{Error, Result};
use crate::predict::design::cost::{Cost, ModuleCost};
use crate::predict::design::kernel::Summary;
use crate::predict::design::stated::Stated;
use crate::predict::design::{Kernel, Memory, Overview, Report};
use accesses::Links;
use area::Columns;
use causes::{Bottlenecks, Suspects};
use files::{Files, Table};
use loops::Loops;
use node::Node;
use std::cmp::Reverse;
use std::io;
use tables::{Sections, Tables};
use target::Target;

/// The back end's own report on a design.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StatedReport {
    /// What it states, in the shape of a prediction.
    pub report: Report,
    /// The broken or missing files that would only have added detail, such as which kernels a pipe joins.
    pub passed_over: Vec<Error>,
}

impl StatedReport {
    /// Reads the files of a `reports` folder. `open` gives one by its path in there, such as
    /// `lib/json/area.json`, or `None` if there is no such file. `folder` is for messages, and becomes the
    /// report's [source](Report::source).
    ///
    /// ```
    /// use spirv_annotate::StatedReport;
    ///
    /// let folder = std::path::Path::new("fixtures/stated/histogram/reports");
    /// let stated = StatedReport::read("histogram", |path| Ok(std::fs::read(folder.join(path)).ok()))?;
    /// assert_eq!(stated.report.kernels()[0].memories()[0].name(), Some("bins"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a file that is needed is missing, cut short, foreign or past a limit. The message names it.
    pub fn read<B: AsRef<[u8]>>(
        folder: &str,
        open: impl FnMut(&str) -> io::Result<Option<B>>,
    ) -> Result<Self> {
        let mut files = Files::new(folder, open);
        let mut passed_over = Vec::new();
        let tables = Tables::read(&mut files, &mut passed_over)?;
        let (area, sections) = (tables.area.root(), tables.kernels()?);
        if files.has_rows_on_lines() {
            sections.iter().try_for_each(|kernel| tables.ensure_whole(kernel))?;
        }
        let columns = Columns::of(area);
        let mut extra = |kind| files.table(kind).map_err(|error| passed_over.push(error)).ok().flatten();

        let mut pipes = pipes::listed(area, columns);
        if let Some(system) = (!pipes.is_empty()).then(|| extra(&tables::SYSTEM)).flatten() {
            pipes::connect(&mut pipes, system.root());
        }
        let mut rows = sections.iter().flat_map(|kernel| kernel.loops.descendants());
        let has_slow_loop = rows.any(|row| loops::interval(row) > Some(1));
        let bottlenecks = if has_slow_loop { extra(&tables::BOTTLENECKS) } else { None };
        let mut reader = KernelReader {
            columns,
            blocks: tables.blocks(),
            links: Links::of(tables.memories()),
            bottlenecks: causes::bottlenecks(bottlenecks.as_ref().map_or(Node::NONE, Table::root)),
        };
        let mut kernels: Vec<_> = sections.iter().map(|kernel| reader.read(kernel)).collect();
        let mut unreached = Some(reader.read(&tables.outside_kernels())).filter(|it| !it.memories.is_empty());
        // A report has no ids, so its memories are numbered.
        let memories = kernels.iter_mut().chain(&mut unreached).flat_map(|it| &mut it.memories);
        memories.zip(1..).for_each(|(memory, id)| memory.id = id);

        let target = Target::of(tables.info());
        let overview = Overview {
            source: folder.to_owned(),
            family: target.family(),
            stated: Some(Stated {
                board_total: columns.board(area),
                clock_mhz: target::asked_clock(&sections),
                ..target.stated()
            }),
            cost: ModuleCost { total: columns.total(area.get("total")), pipes, ..ModuleCost::default() },
            ..Overview::default()
        };
        Ok(Self { report: Report { overview, kernels, unreached, ..Report::default() }, passed_over })
    }
}

/// What the kernels share.
struct KernelReader<'t> {
    columns: Columns,
    blocks: Node<'t>,
    links: Links<'t>,
    bottlenecks: Bottlenecks<'t>,
}

impl<'t> KernelReader<'t> {
    fn read(&mut self, kernel: &Sections<'t>) -> Kernel {
        let name = kernel.area.name();
        let in_blocks = memories::in_blocks(kernel, &mut self.links, self.columns);
        let loops = Loops::of(kernel, self.blocks, &Suspects::new(name, &in_blocks, &self.bottlenecks));
        let mut memories: Vec<_> = in_blocks.into_iter().map(|accessed| accessed.memory).collect();
        memories.extend(registers::arrays(kernel, self.columns));
        memories.sort_by_key(|memory| Reverse(memory.bytes()));
        let sum = |figure: fn(&Memory) -> Option<u64>| {
            memories.iter().filter_map(figure).fold(0, u64::saturating_add)
        };
        let total = self.columns.total(kernel.area.get("total_kernel_resources"));
        let summary = Summary {
            name: kernel.area.exists().then(|| name.to_owned()),
            bytes: sum(Memory::bytes),
            m20k: sum(|memory| memory.system.m20k),
            cost: Cost { total, ..Cost::default() },
            loops,
            ..Summary::default()
        };
        Kernel { summary, memories }
    }
}
