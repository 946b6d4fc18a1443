//! The part of a module that `--kernel` and `--in` leave to be checked.

use super::CheckOptions;
use crate::predict::analysis::Analysis;
use crate::translate::check::finding::Finding;
use crate::translate::check::storage::{CAPABILITY, EXTENSION};
use crate::translate::select::pattern::Pattern;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::place::{Place, TargetKind};
use rustc_hash::FxHashSet;

pub struct Focus<'a> {
    /// Positions in the call graph's list, in order.
    pub kernels: Vec<usize>,
    /// `None` if all of the module is checked.
    part: Option<Part<'a>>,
}

struct Part<'a> {
    selector: Selector<'a>,
    /// For each function, whether the kernels reach it.
    reached: Vec<bool>,
    /// Those of them that `--in` leaves.
    checked: Vec<bool>,
    /// What is annotated in those. A member's finding is at its first access, which may be elsewhere.
    places: FxHashSet<Place>,
}

impl<'a> Focus<'a> {
    pub fn of(analysis: &Analysis<'a>, options: &CheckOptions) -> Result<Self, Miss> {
        let (module, calls) = (analysis.module, analysis.calls);
        let kernels = analysis.selected_kernels(&options.for_report())?;
        if !options.is_narrowed() {
            return Ok(Self { kernels, part: None });
        }
        let selector = Selector::new(analysis.annotations);
        let reached = match options.kernel {
            Some(_) => calls.reached_from(kernels.iter().map(|&kernel| calls.kernels[kernel].function)),
            None => vec![true; module.functions().len()],
        };
        let mut checked = reached.clone();
        if let Some(glob) = &options.inside {
            checked.fill(false);
            for function in selector.inside(&Pattern::new(glob))? {
                checked[function] = reached[function];
            }
            if !checked.contains(&true) {
                return Err("the kernels that are chosen call none of the functions that are".to_owned());
            }
        }
        let targets = analysis.targets.iter().map(|annotated| annotated.target);
        let inside = targets.filter(|it| module.function_index_of(it.id).is_some_and(|it| checked[it]));
        let places = inside.map(|target| module.place(target)).collect();
        Ok(Self { kernels, part: Some(Part { selector, reached, checked, places }) })
    }

    pub fn reaches(&self, function: usize) -> bool {
        self.part.as_ref().is_none_or(|part| part.reached[function])
    }

    /// What belongs to no function, such as a type or a capability, concerns every part.
    pub fn covers(&self, finding: &Finding) -> bool {
        let Some(part) = &self.part else { return true };
        let mut functions = part.selector.functions_with(finding.target.id).peekable();
        finding.kind() == TargetKind::Kernel
            || [CAPABILITY.code, EXTENSION.code].contains(&finding.code())
            || part.places.contains(&finding.place)
            || functions.peek().is_none()
            || functions.any(|function| part.checked[function])
    }
}
