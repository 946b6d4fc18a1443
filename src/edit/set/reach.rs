//! Warnings about an edit that reaches more or less than the rule suggests.

use super::rule::{Rule, Selects};
use super::select::{Selection, Selector};
use crate::escape::printable;
use crate::module::decorations::Target;
use crate::select::pattern::Pattern;
use crate::source::demangle;
use crate::source::place::Place;
use rustc_hash::FxHashMap;

impl Selector<'_> {
    /// Says if a selected member has accesses that `in` or `kernel` leaves out.
    pub fn split_member(&self, rule: &Rule, selected: &Selection) -> Option<String> {
        let is_narrowed = rule.inside.is_some() || rule.kernel.is_some();
        let members = selected.iter().filter(|(place, _)| is_narrowed && matches!(place, Place::Member(_)));
        let edited: FxHashMap<_, _> = members.map(|(place, targets)| (*place, targets)).collect();
        let (member, targets) = edited.iter().next().and_then(|_| {
            self.candidates().iter().find_map(|c| {
                Some((c, *edited.get(&c.place)?)).filter(|(c, targets)| targets.len() < c.targets.len())
            })
        })?;
        Some(format!(
            "{} is edited on only {} of its {} accesses, which no recompile would give",
            self.module.title(targets[0]),
            targets.len(),
            member.targets.len()
        ))
    }

    /// Says if a function was asked for that no kernel calls, as when the optimiser has inlined it.
    pub fn unreached(&self, rule: &Rule, edited: &[Target]) -> Option<String> {
        let glob = rule.inside.as_ref().or((rule.selects == Selects::Functions).then_some(&rule.name))?;
        let graph = Some(self.graph()).filter(|graph| !graph.kernels.is_empty())?;
        let reached = graph.reached_by_kernels();
        let is_dead = |target: &Target| {
            self.module.function_index_of(target.id).is_some_and(|function| !reached[function])
        };
        edited.iter().all(is_dead).then(|| {
            format!(
                "no kernel here calls `{}`; if the optimiser has inlined it, those copies are not edited",
                printable(&glob.typed)
            )
        })
    }

    /// Says which kernels outside `pattern` also reach the edited `targets`.
    pub fn sharing(&self, pattern: &Pattern, targets: &[Target]) -> Option<String> {
        let (module, graph) = (self.module, self.graph());
        let others: Vec<_> =
            graph.kernels.iter().filter(|kernel| !pattern.matches_symbol(kernel.symbol)).collect();
        let edited = |target: &Target| match module.function_index_of(target.id) {
            Some(function) => vec![function],
            None => (0..module.functions().len())
                .filter(|&function| self.globals()[function].contains(&target.id))
                .collect(),
        };
        let reached = graph.reached_from(others.iter().map(|kernel| kernel.function));
        let shared: Vec<_> = targets.iter().flat_map(edited).filter(|&function| reached[function]).collect();
        let function = &module.functions()[*shared.first()?];
        let name = module
            .function_name(function)
            .map_or(function.id.to_string(), |name| printable(&**name).into_owned());
        let more = if shared.iter().any(|&other| other != shared[0]) { " and other edited code" } else { "" };
        let leading = graph.leading_to(shared);
        let kernels: Vec<_> = others.into_iter().filter(|kernel| leading[kernel.function]).collect();
        let names: Vec<_> = kernels
            .iter()
            .take(5)
            .map(|kernel| format!("`{}`", printable(&demangle::signature(kernel.symbol))))
            .collect();
        let rest = if kernels.len() > names.len() {
            format!(" and {} more", kernels.len() - names.len())
        } else {
            String::new()
        };
        Some(format!(
            "`{name}`{more} is shared with other kernels, which change too: {}{rest}",
            names.join(", ")
        ))
    }
}
