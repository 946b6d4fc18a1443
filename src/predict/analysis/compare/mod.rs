//! `compare`: designs side by side.
//!
//! `rows` lines up the things of any number of `side`s, by the keys that `kernels`, `memories` and `loops` give to
//! `diff`'s pairing. `facts` decides what differs, and `result` is what the renderers get.

pub(crate) mod facts;
mod kernels;
mod lines;
mod loops;
mod memories;
mod narrow;
pub(crate) mod result;
mod rows;
mod side;

pub use result::Comparison;
pub use side::{ComparedModule, ComparedSide};

use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::analysis::report::{Filter, ReportOptions};
use crate::predict::design::Kernel;
use crate::predict::design::kernel::Stage;
use crate::translate::select::pattern::Pattern;
use facts::Sum;
use result::{Heading, KernelRow, Sides, StageRow};
use rows::{Item, Row};
use side::sum;

impl Comparison {
    /// Puts the sides in columns. If `options` name kernels, it holds only those, and its totals are theirs.
    /// If they name memories, it lists only those. Predicted sides must have been made with the same options.
    ///
    /// ```
    /// use spirv_annotate::{Binary, ComparedSide, Comparison, Module, ReportOptions, Rule};
    ///
    /// let built = std::fs::read("fixtures/compiled/average.hw.spv")?;
    /// let rule = Rule::variable("ring").with("{numbanks:8}");
    /// let tuned = Binary::parse("built", &built)?.set(&[rule], None)?.to_vec();
    ///
    /// let (options, mut sides) = (ReportOptions::default(), Vec::new());
    /// for (name, bytes) in [("built", &built), ("tuned", &tuned)] {
    ///     let module = Module::parse(name, bytes)?.to_compare(&options);
    ///     sides.push(ComparedSide::new(name, vec![module]));
    /// }
    /// assert!(Comparison::of(&sides, &options)?.differs());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no side has a kernel or a memory of the name that is asked for.
    pub fn of(sides: &[ComparedSide], options: &ReportOptions) -> Result<Self> {
        let (mut rows, kernel) = (kernels::rows(sides), options.kernel.as_deref());
        if let Some(pattern) = kernel.map(Pattern::new) {
            rows.retain(|row| row.items().any(|it| !it.is_stated() || pattern.matches(it.thing.name())));
            if rows.is_empty() {
                let glob = printable(&pattern.typed);
                return Err(error!(NoMatch, "no kernel of any side matches `{glob}`; `report` lists them"));
            }
        }
        let totals = sides.iter().enumerate().map(|(at, side)| {
            let selected = kernel_sum(rows.iter().flat_map(|row| &row.cells[at]));
            Some(match kernel {
                Some(_) => selected,
                None => Sum {
                    total: side.total(),
                    at_least: side.has_gaps(),
                    board: side.board_total(),
                    ..selected
                },
            })
        });
        let total = Sides::of(sides, totals.collect());
        let filter = Filter::of(options);
        let kernels: Vec<_> = rows.iter().map(|row| kernel_row(sides, row, &filter)).collect();
        if let Some(wanted) = filter.wanted()
            && kernels.iter().all(|it| it.memories.is_empty())
        {
            return Err(error!(NoMatch, "no memory {wanted} on any side; `report` lists them"));
        }
        Ok(Self { sides: sides.iter().map(Heading::of).collect(), total, kernels })
    }
}

fn kernel_sum<'a, 's: 'a>(kernels: impl Iterator<Item = &'a Item<'s, Kernel>>) -> Sum {
    let (costs, times): (Vec<_>, Vec<_>) =
        kernels.map(|kernel| (&kernel.thing.summary.cost, &kernel.thing.summary.time)).unzip();
    let has_gaps = costs.iter().any(|cost| !cost.uncounted.is_empty());
    Sum::new(sum(costs.iter().map(|cost| cost.total)).unwrap_or_default(), has_gaps, &times)
}

fn kernel_row<'s>(sides: &'s [ComparedSide], row: &Row<Item<'s, Kernel>>, filter: &Filter) -> KernelRow {
    let total = Sides::of(sides, row.map(|kernels| kernel_sum(kernels.iter())));
    let (stages, memories, loops) =
        (stage_rows(sides, row), memories::rows(sides, row, filter), loops::rows(sides, row));
    let differs = total.differs
        || stages.iter().any(|stage| stage.sides.differs)
        || memories.iter().any(|memory| memory.sides.differs)
        || loops.iter().any(|it| it.sides.differs);
    KernelRow {
        name: row.foremost().map(|kernel| kernel.thing.name().to_owned()).unwrap_or_default(),
        names: row.map(|kernels| kernels[0].thing.name().to_owned()),
        differs,
        total,
        stages,
        memories,
        loops,
    }
}

/// Only a kernel with tasks has any, and only a prediction knows them by their objects' names.
fn stage_rows<'s>(sides: &'s [ComparedSide], kernel: &Row<Item<'s, Kernel>>) -> Vec<StageRow> {
    if kernel.items().all(|it| it.thing.summary.stages.len() < 2) {
        return Vec::new();
    }
    let stages = kernel.parts(|kernel| &kernel.summary.stages);
    let rows = rows::aligned(stages, |pairing| pairing.by(|it| Some(&it.thing.name), |_, _| false));
    let stage_row = |row: &Row<Item<Stage>>| {
        let sums = row.map(|stages| {
            let Stage { cost, time, .. } = stages[0].thing;
            Sum::new(cost.total, !cost.uncounted.is_empty(), &[time])
        });
        let name = row.foremost().and_then(|stage| stage.thing.name.clone());
        StageRow { name, sides: Sides::unless_stated(sides, sums) }
    };
    rows.iter().map(stage_row).collect()
}
