//! Runs rules through `set`, so that none is advised that it would refuse.
//!
//! A run is a pass over the module, so all the rules go in one. Only if that is refused are they tried by halves.

use crate::translate::annotation::Form;
use crate::translate::edit::set::rule::Rule;
use crate::translate::edit::set::unmatched::Matches;
use crate::translate::edit::{EditOptions, set};
use crate::translate::source::Module;

/// Past this many runs, rules that are not yet cleared count as refused.
const RUNS: usize = 128;

/// What stands in the way of editing a module, but not of compiling it again.
const MENDED_BY_RECOMPILE: [&str; 4] =
    ["partial-member", "unreached-code", "shared-type", "unknown-sizeinfo"];

/// For each group of rules, whether `set` takes it.
pub fn accepted(module: &Module, groups: &[Vec<Rule>], is_for_source: bool) -> Vec<bool> {
    let allowed = if is_for_source { &MENDED_BY_RECOMPILE[..] } else { &[] };
    let options =
        EditOptions { allow: allowed.iter().map(|&code| code.into()).collect(), ..EditOptions::default() };
    let (mut accepted, mut pending) = (vec![false; groups.len()], Vec::new());
    pending.extend((!groups.is_empty()).then_some(0..groups.len()));
    for _ in 0..RUNS {
        let Some(range) = pending.pop() else { break };
        if is_accepted(module, &groups[range.clone()], &options) {
            accepted[range].fill(true);
        } else if range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            pending.extend([middle..range.end, range.start..middle]);
        }
    }
    accepted
}

fn is_accepted(module: &Module, groups: &[Vec<Rule>], options: &EditOptions) -> bool {
    let Ok(rules) = groups.iter().flatten().map(Rule::resolved).collect::<Result<Vec<_>, _>>() else {
        return false;
    };
    let rules: Vec<_> = rules.into_iter().flat_map(Rule::per_name).collect();
    let form = if module.looks_like_emulation() { Form::Strings } else { Form::Native };
    let mut matches = Matches::new(&rules);
    set::run(module, &mut matches, options, form).is_ok() && matches.finish().unmatched.is_empty()
}
