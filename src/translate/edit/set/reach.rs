//! Warnings about an edit that reaches more or less than the rule suggests.

use super::rule::{Rule, Selects};
use crate::escape::printable;
use crate::translate::annotation::Annotations;
use crate::translate::select::Selected;
use crate::translate::select::pattern::Pattern;
use crate::translate::select::selector::Selector;
use crate::translate::source::place::Place;

/// The kernels that a warning names.
const NAMED_KERNELS: usize = 5;

/// Says if a selected member may have accesses that are not edited. One member for each cause will do.
pub fn partly_edited(annotations: &Annotations, selection: &[Selected]) -> Vec<String> {
    let module = annotations.module;
    let title = |selected: &Selected| {
        module.describe(selected.place, selected.targets[0].id).title(selected.targets[0])
    };
    let mut warnings = Vec::new();
    if let Some(split) = selection.iter().find(|selected| selected.out_of_scope > 0) {
        let (edited, all) = (split.targets.len(), split.targets.len() + split.out_of_scope);
        let title = title(split);
        warnings.push(format!(
            "{title} is edited on only {edited} of its {all} accesses, which no recompile would give"
        ));
    }
    if let Some(folded) = selection.iter().find(|selected| selected.folded_away > 0) {
        warnings.push(format!(
            "{} is edited on {} of its accesses; {} more may be folded into addresses that have no pointer \
             to annotate, so recompile to be sure",
            title(folded),
            folded.targets.len(),
            folded.folded_away
        ));
    }
    // An annotation keeps the optimiser from dissolving an access, though not from moving a first member's.
    let may_hide = |selected: &&Selected| match (selected.place, selected.targets[0]) {
        (Place::Member(member), access) if access.member.is_none() => {
            member.index == 0 || annotations.on(access).decorations.is_empty()
        }
        _ => false,
    };
    if let Some(optimised) = selection.iter().find(may_hide)
        && module.is_optimised()
    {
        warnings.push(format!(
            "{} may have accesses that the optimiser has hidden, which are not edited; to be sure, compile \
             with `-fno-sycl-early-optimizations`",
            title(optimised)
        ));
    }
    warnings
}

/// Says if a function was asked for that no kernel calls, as when the optimiser has inlined it.
pub fn unreached(selector: &Selector, rule: &Rule, edited: &[usize]) -> Option<String> {
    let glob = rule.inside.as_ref().or((rule.selects == Selects::Functions).then_some(&rule.name))?;
    let kernels = selector.graph().kernels.len();
    let reached = selector.reached_by((0..kernels).collect());
    (kernels > 0 && !edited.is_empty() && edited.iter().all(|&function| !reached[function])).then(|| {
        format!(
            "no kernel here calls `{}`; if the optimiser has inlined it, those copies are not edited",
            printable(&glob.typed)
        )
    })
}

/// Says which kernels outside `pattern` also reach the `edited` functions.
pub fn sharing(selector: &Selector, pattern: &Pattern, edited: &[usize]) -> Option<String> {
    let (module, graph) = (selector.module, selector.graph());
    let chosen = selector.kernels(pattern).ok()?;
    let others: Vec<_> =
        (0..graph.kernels.len()).filter(|kernel| chosen.binary_search(kernel).is_err()).collect();
    let reached = selector.reached_by(others.clone());
    let shared: Vec<_> = edited.iter().copied().filter(|&function| reached[function]).collect();
    let function = &module.functions()[*shared.first()?];
    let name = module
        .function_name(function)
        .map_or(function.id.to_string(), |name| printable(&**name).into_owned());
    let more = if shared.iter().any(|&other| other != shared[0]) { " and other edited code" } else { "" };
    let leading = graph.leading_to(shared);
    let kernels: Vec<_> =
        others.into_iter().filter(|&kernel| leading[graph.kernels[kernel].function]).collect();
    let names: Vec<_> = kernels
        .iter()
        .take(NAMED_KERNELS)
        .map(|&kernel| format!("`{}`", printable(selector.kernel_name(kernel))))
        .collect();
    let rest = match kernels.len() - names.len() {
        0 => String::new(),
        rest => format!(" and {rest} more"),
    };
    Some(format!("`{name}`{more} is shared with other kernels, which change too: {}{rest}", names.join(", ")))
}
