//! What a finding calls a loop: its counter and its function, which outlive an edit of the source.

use crate::predict::analysis::Analysis;
use crate::translate::check::finding::Finding;
use crate::translate::check::rule::Rule;
use crate::translate::controls::read;
use crate::translate::select::counters;
use crate::translate::source::place::{Description, Place, TargetKind};
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// By where the label of a loop's header is.
pub struct LoopNames(FxHashMap<Offset, (Id, Description)>);

impl LoopNames {
    /// Reads each function with one of these loops once.
    pub fn of(analysis: &Analysis, headers: impl Iterator<Item = Offset>) -> Self {
        let module = analysis.module;
        let functions: BTreeSet<_> = headers.filter_map(|header| module.function_index(header)).collect();
        let describe = |&function: &usize| {
            let function = &module.functions()[function];
            let (counters, loops) = (counters::of(module, function), read::loops_of(module, function));
            let named = loops.into_iter().flatten().map(|read::Loop { start, header, location, .. }| {
                let (name, function) =
                    (counters.get(&header).cloned(), module.function_name(function).cloned());
                (start, (header, Description { kind: TargetKind::Loop, name, function, location }))
            });
            named.collect::<Vec<_>>()
        };
        Self(analysis.map(&Vec::from_iter(functions), describe).into_iter().flatten().collect())
    }

    /// One that has yet to say what is wrong. A loop that the compiler has made has no name.
    pub fn finding(&self, rule: &'static Rule, header: Offset) -> Finding {
        match self.0.get(&header) {
            Some((id, description)) => {
                Finding::new(rule, (*id).into(), Place::Value(*id), description.clone())
            }
            None => Finding::about_whole_module(rule, String::new()),
        }
    }
}
