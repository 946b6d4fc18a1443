//! What `compare` returns. Its serde form is the JSON.

use super::facts::{Compared, Sum, Value, Weight};
use super::side::ComparedSide;
use crate::predict::design::loops::Loop;
use crate::predict::design::stated::Stated;
use crate::predict::design::system::System;
use crate::predict::device::family::DeviceFamily;
use crate::translate::source::Location;
use serde::Serialize;
use smol_str::SmolStr;

/// Builds, or predictions and the back end's reports, side by side. [`Comparison::write`] shows it.
#[derive(Debug, Clone)]
pub struct Comparison {
    pub(crate) sides: Vec<Heading>,
    pub(crate) total: Sides<Sum>,
    pub(crate) kernels: Vec<KernelRow>,
}

impl Comparison {
    /// Whether any total, kernel, memory or loop differs between the sides.
    pub fn differs(&self) -> bool {
        self.total.differs || self.kernels.iter().any(|kernel| kernel.differs)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Heading {
    pub name: String,
    /// `None` if it is unknown, or if its modules differ in it.
    pub family: Option<DeviceFamily>,
    /// `None` for a prediction.
    pub stated: Option<Stated>,
}

impl Heading {
    pub(super) fn of(side: &ComparedSide) -> Self {
        let families = side.reports.iter().map(|report| report.overview.family);
        let family = families.reduce(|a, b| if a == b { a } else { None }).flatten();
        Self { name: side.name.clone(), family, stated: side.stated().cloned() }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct KernelRow {
    pub name: String,
    /// What each side calls it.
    pub names: Vec<Option<String>>,
    /// Whether anything in it does.
    pub differs: bool,
    pub total: Sides<Sum>,
    pub stages: Vec<StageRow>,
    pub memories: Vec<MemoryRow>,
    pub loops: Vec<LoopRow>,
}

#[derive(Debug, Clone, Serialize)]
pub struct StageRow {
    pub name: Option<SmolStr>,
    #[serde(flatten)]
    pub sides: Sides<Sum>,
}

#[derive(Debug, Clone, Serialize)]
pub struct MemoryRow {
    pub name: Option<SmolStr>,
    pub location: Option<Location>,
    #[serde(flatten)]
    pub sides: Sides<System>,
}

#[derive(Debug, Clone, Serialize)]
pub struct LoopRow {
    pub location: Option<Location>,
    #[serde(flatten)]
    pub sides: Sides<Loop>,
}

/// One thing on each side.
#[derive(Debug, Clone, Serialize)]
pub struct Sides<T> {
    pub differs: bool,
    /// `None` for a side that lacks it.
    pub sides: Vec<Option<T>>,
    #[serde(skip)]
    pub facts: Vec<FactRow>,
}

/// One fact of it on each side.
#[derive(Debug, Clone)]
pub struct FactRow {
    pub name: &'static str,
    pub weight: Weight,
    /// Among the sides that say anything.
    pub differs: bool,
    /// `None` for a side that lacks the thing.
    pub values: Vec<Option<Value>>,
}

impl<T: Compared> Sides<T> {
    pub(super) fn of(all: &[ComparedSide], sides: Vec<Option<T>>) -> Self {
        let is_missing = sides.iter().any(Option::is_none);
        Self::new(all, sides, is_missing)
    }

    /// For a thing that the back end is not expected to list.
    pub(super) fn unless_stated(all: &[ComparedSide], sides: Vec<Option<T>>) -> Self {
        let is_missing = all.iter().zip(&sides).any(|(side, it)| it.is_none() && side.stated().is_none());
        Self::new(all, sides, is_missing)
    }

    fn new(all: &[ComparedSide], sides: Vec<Option<T>>, is_missing: bool) -> Self {
        let mut facts = Vec::<FactRow>::new();
        for (at, thing) in sides.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            for (position, fact) in thing.facts().into_iter().enumerate() {
                if position == facts.len() {
                    let values = vec![None; sides.len()];
                    facts.push(FactRow { name: fact.name, weight: fact.weight, differs: false, values });
                }
                let is_unstated = fact.value == Value::Unknown && all[at].stated().is_some();
                facts[position].values[at] = Some(if is_unstated { Value::Unsaid } else { fact.value });
            }
        }
        for fact in &mut facts {
            let mut said = fact.values.iter().flatten().filter(|&value| *value != Value::Unsaid);
            fact.differs = said.next().is_some_and(|first| said.any(|other| other != first));
        }
        let differs = is_missing || facts.iter().any(|fact| fact.differs && fact.weight != Weight::Aside);
        Self { differs, sides, facts }
    }
}
