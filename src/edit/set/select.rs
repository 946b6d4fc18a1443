//! The targets that a rule selects.

use super::rule::{Rule, Selects};
use crate::annotation::Annotations;
use crate::escape::printable;
use crate::flow::calls::{self, CallGraph};
use crate::module::decorations::Target;
use crate::parallel;
use crate::select::candidates::{self, Candidate};
use crate::select::pattern::Pattern;
use crate::source::place::Place;
use crate::source::{Module, demangle};
use crate::words::Id;
use rustc_hash::FxHashSet;
use spirv::{Capability, Op};
use std::sync::OnceLock;

/// Each selected place with its targets.
pub type Selection = Vec<(Place, Vec<Target>)>;

/// Looks things up for any number of rules, building each table once.
pub struct Selector<'m> {
    annotations: &'m Annotations<'m>,
    pub module: &'m Module<'m>,
    candidates: OnceLock<Vec<Candidate>>,
    graph: OnceLock<CallGraph<'m>>,
    globals: OnceLock<Vec<Vec<Id>>>,
}

/// The functions that `in` and `kernel` leave, and the globals that those use.
struct Scope {
    functions: Vec<bool>,
    globals: FxHashSet<Id>,
}

impl<'m> Selector<'m> {
    pub fn new(annotations: &'m Annotations<'m>) -> Self {
        let (candidates, graph, globals) = Default::default();
        Self { annotations, module: annotations.module, candidates, graph, globals }
    }

    pub fn candidates(&self) -> &[Candidate] {
        self.candidates.get_or_init(|| candidates::all(self.annotations))
    }

    pub fn graph(&self) -> &CallGraph<'m> {
        self.graph.get_or_init(|| CallGraph::of(self.module))
    }

    pub fn globals(&self) -> &[Vec<Id>] {
        self.globals.get_or_init(|| calls::globals_used(self.module))
    }

    /// An error says why nothing is selected.
    pub fn select(&self, rule: &Rule) -> Result<Selection, String> {
        let mut found = match rule.selects {
            Selects::Variables => self.variables(&rule.name)?,
            Selects::Functions => self.functions(&rule.name)?,
        };
        if let Some(kernels) = &rule.kernel {
            self.narrow(&mut found, self.reached(kernels)?, &rule.name, ("kernel", kernels))?;
        }
        if let Some(functions) = &rule.inside {
            let inside = self.matching(functions, Pattern::encloses)?;
            self.narrow(&mut found, inside, &rule.name, ("function", functions))?;
        }
        Ok(found)
    }

    /// Keeps the targets that are in `functions` or used by them.
    fn narrow(
        &self,
        found: &mut Selection,
        functions: Vec<bool>,
        name: &Pattern,
        (what, glob): (&str, &Pattern),
    ) -> Result<(), String> {
        let module = self.module;
        let scope = self.scope(functions, found);
        let first = found.first().and_then(|(_, targets)| module.function_of(targets[0].id));
        found.iter_mut().for_each(|(_, targets)| targets.retain(|target| self.is_in(&scope, target.id)));
        found.retain(|(_, targets)| !targets.is_empty());
        if !found.is_empty() {
            return Ok(());
        }
        let elsewhere = first.and_then(|function| module.function_name(function));
        let elsewhere = elsewhere.map(|name| format!("; it matches in `{}`", printable(&**name)));
        let (name, glob) = (printable(&name.typed), printable(&glob.typed));
        Err(format!("`{name}` matches nothing in the {what} `{glob}`{}", elsewhere.unwrap_or_default()))
    }

    fn variables(&self, pattern: &Pattern) -> Result<Selection, String> {
        let module = self.module;
        if let Some(target) = pattern.target() {
            let definition =
                module.definition(target.id).filter(|definition| !definition.is(Op::DecorationGroup));
            let exists = definition.is_some()
                && target.member.is_none_or(|member| module.member_type(target.id, member).is_some());
            let place =
                exists.then(|| module.place(target)).ok_or_else(|| format!("the module has no {target}"))?;
            // One access stands for its member, as it does in a listing.
            let member = matches!(place, Place::Member(_))
                .then(|| self.candidates().iter().find(|c| c.targets.contains(&target)))
                .flatten();
            return Ok(vec![(place, member.map_or(vec![target], |member| member.targets.to_vec()))]);
        }
        let matches = |candidate: &Candidate| {
            let symbol = match candidate.place {
                Place::Variable(id) if module.function_of(id).is_none() => module
                    .symbol(id)
                    .filter(|symbol| symbol.starts_with(b"_ZN") || pattern.typed.starts_with("_Z")),
                _ => None,
            };
            // A member's name has only its class; the struct type's has the namespaces too.
            let in_full = || match (candidate.place, &candidate.name) {
                (Place::Member(member), Some(name)) if pattern.typed.contains("::") => Some(format!(
                    "{}::{}",
                    module.type_name(member.structure)?,
                    demangle::split_scope(name).1
                )),
                _ => None,
            };
            let by_name = pattern.matches(candidate.name.as_deref().unwrap_or_default())
                || in_full().is_some_and(|name| pattern.matches(&name));
            (by_name || symbol.is_some_and(|symbol| pattern.matches_symbol(symbol)))
                && !(pattern.is_glob() && candidate.may_be_compiler_generated(module))
        };
        let selected = |candidate: &Candidate| {
            (!candidate.targets.is_empty() && matches(candidate))
                .then(|| (candidate.place, candidate.targets.to_vec()))
        };
        let found = parallel::filter_map(self.candidates(), selected);
        if found.is_empty() {
            let names = self
                .candidates()
                .iter()
                .filter(|c| !c.may_be_compiler_generated(module))
                .filter_map(|c| c.name.as_deref());
            let names: FxHashSet<_> = names.collect();
            let advice = pattern.suggest(names.into_iter().map(str::to_owned));
            return Err(format!(
                "no variable or member matches `{}`; {advice}{}",
                printable(&pattern.typed),
                self.optimiser_advice()
            ));
        }
        Ok(found)
    }

    fn functions(&self, pattern: &Pattern) -> Result<Selection, String> {
        let module = self.module;
        let marks = self.matching(pattern, Pattern::matches_symbol)?;
        let ids = || {
            module
                .functions()
                .iter()
                .zip(&marks)
                .filter(|(_, matched)| **matched)
                .map(|(function, _)| function.id)
        };
        // An entry point only wraps the function that has its name, and that is the one in the source.
        let named: FxHashSet<_> = ids().filter_map(|id| module.stored_name(id)).collect();
        let is_wrapper = |id| {
            module.stored_name(id).is_none() && module.symbol(id).is_some_and(|symbol| named.contains(symbol))
        };
        Ok(ids().filter(|&id| !is_wrapper(id)).map(|id| (Place::Function(id), vec![id.into()])).collect())
    }

    fn matching(&self, pattern: &Pattern, matches: fn(&Pattern, &[u8]) -> bool) -> Result<Vec<bool>, String> {
        let module = self.module;
        let by_id = pattern.target();
        let marks = parallel::map(module.functions(), |function| match by_id {
            Some(target) => target == function.id.into(),
            None => matches(pattern, module.symbol(function.id).unwrap_or_default()),
        });
        if !marks.contains(&true) {
            let names = module
                .functions()
                .iter()
                .filter_map(|function| module.symbol(function.id))
                .map(demangle::qualified_name);
            return Err(format!(
                "no function matches `{}`; {}{}",
                printable(&pattern.typed),
                pattern.suggest(names),
                self.optimiser_advice()
            ));
        }
        Ok(marks)
    }

    /// Unoptimised code names a stack slot `x.addr` for each argument, so a module with none has lost names.
    fn optimiser_advice(&self) -> &'static str {
        let module = self.module;
        let mut variables =
            module.each(&module.index.variables).filter_map(|variable| module.stored_name(variable.id(1)?));
        match module.has_capability(Capability::Kernel) && !variables.any(|name| name.ends_with(b".addr")) {
            true => {
                " (to keep all names, compile with `-fno-sycl-early-optimizations -fno-discard-value-names`)"
            }
            false => "",
        }
    }

    fn reached(&self, pattern: &Pattern) -> Result<Vec<bool>, String> {
        let graph = self.graph();
        Ok(graph.reached_from(graph.kernels_matching(pattern)?.iter().map(|kernel| kernel.function)))
    }

    fn scope(&self, functions: Vec<bool>, found: &[(Place, Vec<Target>)]) -> Scope {
        let has_global = found.iter().any(|(_, targets)| self.module.function_of(targets[0].id).is_none());
        let used = has_global.then(|| self.globals()).into_iter().flatten().zip(&functions);
        let globals = used.filter(|(_, inside)| **inside).flat_map(|(globals, _)| globals).copied().collect();
        Scope { functions, globals }
    }

    fn is_in(&self, scope: &Scope, id: Id) -> bool {
        self.module
            .function_index_of(id)
            .map_or_else(|| scope.globals.contains(&id), |function| scope.functions[function])
    }
}
