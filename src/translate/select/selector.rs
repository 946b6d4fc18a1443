//! Answers the selections of any number of rules on one module, building each table once.

use super::candidates::Selected;
use super::functions::Symbols;
use super::inlined::Inlined;
use super::pattern::Pattern;
use super::variables::Variables;
use crate::escape::printable;
use crate::translate::annotation::Annotations;
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::{Member, Place};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

/// Why nothing is selected.
pub type Miss = String;

/// For each function, whether it is in a set.
pub type Marks = Rc<[bool]>;

/// What `in` and `kernel` narrow a selection to.
#[derive(Clone, Copy)]
pub struct Scope<'r> {
    pub inside: Option<&'r Pattern>,
    pub kernel: Option<&'r Pattern>,
}

pub struct Selector<'m> {
    annotations: &'m Annotations<'m>,
    pub module: &'m Module<'m>,
    variables: OnceCell<Variables<'m>>,
    function_symbols: OnceCell<Symbols<'m>>,
    kernel_symbols: OnceCell<Symbols<'m>>,
    graph: OnceCell<CallGraph<'m>>,
    inlined: OnceCell<Inlined<'m>>,
    /// The functions that use each global.
    users: OnceCell<FxHashMap<Id, Vec<usize>>>,
    /// What each set of kernels reaches.
    reached: RefCell<FxHashMap<Vec<usize>, Marks>>,
    has_lost_names: OnceCell<bool>,
}

impl<'m> Selector<'m> {
    pub fn new(annotations: &'m Annotations<'m>) -> Self {
        let (variables, function_symbols, kernel_symbols, graph, inlined, users, reached, has_lost_names) =
            Default::default();
        Self {
            annotations,
            module: annotations.module,
            variables,
            function_symbols,
            kernel_symbols,
            graph,
            inlined,
            users,
            reached,
            has_lost_names,
        }
    }

    pub fn graph(&self) -> &CallGraph<'m> {
        self.graph.get_or_init(|| CallGraph::of(self.module))
    }

    pub fn inlined(&self) -> &Inlined<'m> {
        self.inlined.get_or_init(|| Inlined::of(self.module))
    }

    /// Each name in a list such as `left, right` must match here. `set` asks for one at a time.
    pub fn variables(&self, pattern: &Pattern, scope: Scope) -> Result<Vec<Selected>, Miss> {
        let Some(names) = pattern.listed() else { return self.variables_named(pattern, scope) };
        let found = names.iter().map(|name| self.variables_named(name, scope));
        let mut found = found.collect::<Result<Vec<_>, _>>()?.concat();
        let mut seen = FxHashSet::default();
        found.retain(|selected| seen.insert(selected.targets[0]));
        Ok(found)
    }

    fn variables_named(&self, pattern: &Pattern, scope: Scope) -> Result<Vec<Selected>, Miss> {
        if let Some(target) = pattern.target() {
            return self.narrow(vec![&self.numbered(target)?], pattern, scope);
        }
        let variables = self.all_variables();
        let mut found = variables.named(pattern);
        let is_folded_away = found.iter().any(|selected| selected.folded_away > 0);
        found.retain(|selected| !selected.targets.is_empty());
        if !found.is_empty() {
            return self.narrow(found, pattern, scope);
        }
        let name = printable(&pattern.typed);
        Err(if is_folded_away {
            format!(
                "every access to `{name}` is folded into an address with no pointer to annotate; change the source"
            )
        } else {
            variables.capture_named(pattern).unwrap_or_else(|| {
                format!(
                    "no variable or member matches `{name}`; {}{}",
                    variables.suggest(pattern),
                    self.optimiser_advice()
                )
            })
        })
    }

    pub fn functions(&self, pattern: &Pattern, scope: Scope) -> Result<Vec<Selected>, Miss> {
        let module = self.module;
        let found = self
            .find_functions(pattern, Symbols::named)?
            .into_iter()
            .map(|position| &module.functions()[position]);
        // The function that an entry point wraps has its name, and is the one in the source.
        let found =
            found.filter(|function| pattern.target().is_some() || module.wrapped_by(function).is_none());
        let found: Vec<_> =
            found.map(|function| Selected::new(Place::Function(function.id), [function.id.into()])).collect();
        self.narrow(found.iter().collect(), pattern, scope)
    }

    /// Positions in [`CallGraph::kernels`].
    pub fn kernels(&self, pattern: &Pattern) -> Result<Vec<usize>, Miss> {
        self.graph().find_kernels(self.kernel_symbols(), pattern)
    }

    pub fn kernel_name(&self, kernel: usize) -> &str {
        self.kernel_symbols().name(kernel)
    }

    /// The functions that the given kernels reach.
    pub fn reached_by(&self, kernels: Vec<usize>) -> Marks {
        let graph = self.graph();
        let reach = |kernels: &Vec<usize>| {
            graph.reached_from(kernels.iter().map(|&kernel| graph.kernels[kernel].function)).into()
        };
        self.reached.borrow_mut().entry(kernels).or_insert_with_key(reach).clone()
    }

    /// The functions that `in` leaves, in order.
    pub fn inside(&self, pattern: &Pattern) -> Result<Vec<usize>, Miss> {
        self.find_functions(pattern, Symbols::named_or_enclosed)
    }

    /// A member with all its accesses.
    pub fn member(&self, member: Member) -> Option<&Selected> {
        self.all_variables().member(member)
    }

    /// The function that defines `id`, or for a global those that use it.
    pub fn functions_with(&self, id: Id) -> impl Iterator<Item = usize> {
        let own = self.module.function_index_of(id);
        let users = if own.is_some() { None } else { self.users().get(&id) };
        own.into_iter().chain(users.into_iter().flatten().copied())
    }

    fn all_variables(&self) -> &Variables<'m> {
        self.variables.get_or_init(|| Variables::new(self.annotations))
    }

    fn kernel_symbols(&self) -> &Symbols<'m> {
        self.kernel_symbols.get_or_init(|| self.graph().kernel_symbols())
    }

    fn users(&self) -> &FxHashMap<Id, Vec<usize>> {
        self.users.get_or_init(|| {
            let mut users = FxHashMap::<Id, Vec<usize>>::default();
            for (function, globals) in calls::globals_used(self.module).into_iter().enumerate() {
                globals.into_iter().for_each(|global| users.entry(global).or_default().push(function));
            }
            users
        })
    }

    fn numbered(&self, target: Target) -> Result<Selected, Miss> {
        let module = self.module;
        let exists =
            module.definition(target.id).is_some_and(|definition| !definition.is(Op::DecorationGroup))
                && target.member.is_none_or(|member| module.member_type(target.id, member).is_some());
        if !exists {
            return Err(format!("the module has no {target}"));
        }
        let place = module.place(target);
        // One access stands for its member, as it does in a listing.
        let member =
            matches!(place, Place::Member(_)).then(|| self.all_variables().member_accessed_at(target));
        Ok(member.flatten().cloned().unwrap_or_else(|| Selected::new(place, [target])))
    }

    fn find_functions(
        &self,
        pattern: &Pattern,
        find: fn(&Symbols<'m>, &Pattern) -> Vec<usize>,
    ) -> Result<Vec<usize>, Miss> {
        let module = self.module;
        let symbols = || {
            let symbols =
                module.functions().iter().map(|function| module.symbol(function.id).unwrap_or_default());
            self.function_symbols.get_or_init(|| Symbols::new(symbols.collect()))
        };
        let found = match pattern.target() {
            Some(Target { id, member: None }) if module.definition_as(id, Op::Function).is_some() => {
                module.function_index_of(id).into_iter().collect()
            }
            Some(_) => Vec::new(),
            None => find(symbols(), pattern),
        };
        if found.is_empty() {
            let (name, advice) = (printable(&pattern.typed), symbols().suggest(pattern));
            return Err(format!("no function matches `{name}`; {advice}{}", self.optimiser_advice()));
        }
        Ok(found)
    }

    /// Keeps what is in the functions of `scope`, or is used by them. A member has one declaration,
    /// so it keeps all its accesses.
    fn narrow(&self, found: Vec<&Selected>, name: &Pattern, scope: Scope) -> Result<Vec<Selected>, Miss> {
        let reached = scope
            .kernel
            .map(|kernels| self.kernels(kernels).map(|kernels| self.reached_by(kernels)))
            .transpose()?;
        let is_reached = |target: &Target| {
            reached
                .as_ref()
                .is_none_or(|reached| self.functions_with(target.id).any(|function| reached[function]))
        };
        let mut targets = found.iter().flat_map(|selected| &selected.targets).peekable();
        let first = targets.peek().copied();
        let first_reached = targets.find(|target| is_reached(target));
        if let (Some(kernel), None) = (scope.kernel, first_reached) {
            return Err(self.matches_elsewhere(name, "kernel", kernel, first));
        }
        let inside = scope.inside.map(|functions| self.inside(functions)).transpose()?;
        let is_inside = |target: &Target| {
            let is_among = |inside: &Vec<_>| {
                self.functions_with(target.id).any(|function| inside.binary_search(&function).is_ok())
            };
            inside.as_ref().is_none_or(is_among)
        };
        let is_kept =
            |it: &&Selected| it.targets.iter().any(|target| is_inside(target) && is_reached(target));
        let kept: Vec<_> = found.iter().copied().filter(is_kept).cloned().collect();
        match scope.inside {
            Some(function) if kept.is_empty() => {
                Err(self.matches_elsewhere(name, "function", function, first_reached))
            }
            _ => Ok(kept),
        }
    }

    fn matches_elsewhere(
        &self,
        name: &Pattern,
        kind: &str,
        scope: &Pattern,
        example: Option<&Target>,
    ) -> Miss {
        let function = example.and_then(|target| self.module.function_of(target.id));
        let elsewhere = function.and_then(|function| self.module.function_name(function));
        let elsewhere = elsewhere.map(|name| format!("; it matches in `{}`", printable(&**name)));
        let (name, scope) = (printable(&name.typed), printable(&scope.typed));
        format!("`{name}` matches nothing in the {kind} `{scope}`{}", elsewhere.unwrap_or_default())
    }

    /// Unoptimised code names a stack slot `x.addr` for each argument, so a module with none has lost names.
    fn optimiser_advice(&self) -> &'static str {
        let module = self.module;
        let has_lost_names = self.has_lost_names.get_or_init(|| {
            let mut names =
                module.each(&module.index.variables).filter_map(|it| module.stored_name(it.id(1)?));
            module.has_capability(spirv::Capability::Kernel) && !names.any(|name| name.ends_with(b".addr"))
        });
        match has_lost_names {
            true => {
                " (to keep all names, compile with `-fno-sycl-early-optimizations -fno-discard-value-names`)"
            }
            false => "",
        }
    }
}
