//! What a search found.

use super::ExploreOptions;
use super::front::{self, Figures};
use super::point::Point;
use super::premise::SourceChange;
use crate::predict::duration::Per;

/// What [`Module::explore`](crate::Module::explore) found in one module. [`Exploration::write`] shows it.
#[derive(Debug, Clone)]
pub struct Exploration {
    pub(crate) source: String,
    pub(crate) options: ExploreOptions,
    pub(crate) per: Per,
    pub(crate) today: Point,
    pub(crate) points: Vec<Point>,
    /// The points that were found besides.
    pub(crate) left_out: usize,
    /// Of the designs seen that are clearly faster than the fastest point, the one that is least over the budget.
    pub(crate) beyond_budget: Option<Figures>,
    pub(crate) obstacle: Option<String>,
    pub(crate) source_changes: Vec<SourceChange>,
    pub(crate) coverage: Coverage,
    pub(crate) tried: usize,
    pub(crate) notes: Vec<String>,
}

/// How much of the space was searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coverage {
    /// Every choice of unrolling.
    Exhaustive,
    /// All the neighbours of each point.
    Local,
    /// It was stopped, and has the best so far.
    Stopped,
}

impl Exploration {
    /// The module's name, as [`Module::source`](crate::Module::source) gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The designs within the budget that no other beats, the fastest first. With none, nothing fits.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The module as it is, whether or not that is among the points.
    pub fn today(&self) -> &Point {
        &self.today
    }

    /// If nothing fits, what is in the way. It is safe to print.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Changes to the source that would clearly beat the fastest point.
    pub fn source_changes(&self) -> &[SourceChange] {
        &self.source_changes
    }

    /// How much of the space was searched.
    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// What else a reader of the points should know, in sentences that are safe to print.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The cheapest point that is nearly as fast as the fastest, if that is another.
    pub(crate) fn thrifty(&self) -> Option<&Point> {
        let (fastest, others) = self.points.split_first()?;
        let near = others.iter().take_while(|it| front::is_nearly_as_fast(it.cycles(), fastest.cycles()));
        near.filter(|it| it.figures.cost.is_within(fastest.figures.cost))
            .min_by_key(|it| it.m20k().saturating_add(it.dsp()))
    }

    /// At most `most` points. The one that is nearest in cycles to the one before it goes first.
    pub(crate) fn highlights(&self, most: usize) -> Vec<&Point> {
        let mut points: Vec<_> = self.points.iter().collect();
        while points.len() > most.max(2) {
            let step = |at: usize| points[at].cycles() as f64 / points[at - 1].cycles().max(1) as f64;
            let least = (1..points.len()).min_by(|&a, &b| step(a).total_cmp(&step(b))).unwrap_or(1);
            // Of two that are nearly as fast, the cheaper tells more, but the fastest of all has to stay.
            points.remove((least - 1).max(1));
        }
        points
    }
}
