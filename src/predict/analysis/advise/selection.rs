//! The names by which a rule selects some declarations, and nothing else.

use crate::translate::select::Selected;
use crate::translate::select::pattern::Pattern;
use crate::translate::select::selector::{Scope, Selector};
use crate::translate::source::place::{Place, TargetKind};
use crate::translate::source::{Module, demangle};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Selection {
    pub variable: String,
    pub inside: Option<String>,
    pub kernel: Option<String>,
}

/// A variable or member, and a kernel that reaches it.
pub struct Declared<'a> {
    pub place: Place,
    /// The variable, or an access to the member.
    pub id: Id,
    pub known_as: Option<&'a str>,
    pub kernel: &'a str,
}

type Places = FxHashSet<Place>;

/// Tries selections on a module. A template may have thousands of instantiations, each with a
/// variable of one name, so no search is made twice.
pub struct Trials<'a> {
    selector: &'a Selector<'a>,
    selected: FxHashMap<Selection, Places>,
    /// For each name, what has it in each function.
    namesakes: FxHashMap<String, FxHashMap<usize, Vec<Place>>>,
}

impl<'a> Trials<'a> {
    pub fn new(selector: &'a Selector<'a>) -> Self {
        Self { selector, selected: FxHashMap::default(), namesakes: FxHashMap::default() }
    }

    /// One selection for all if there is one, and else one for each. A selection says where the name
    /// is, even if the name is alone in this module, since it may not be in another.
    pub fn select(&mut self, all: &[Declared]) -> Vec<Selection> {
        if let Some(together) = self.by_name(all) {
            return vec![together];
        }
        let by_id = |it: &Declared| Selection { variable: it.id.to_string(), inside: None, kernel: None };
        let mut seen = FxHashSet::default();
        let each = all.iter().filter(|declared| seen.insert(declared.place));
        each.map(|it| self.by_name(std::slice::from_ref(it)).unwrap_or_else(|| by_id(it))).collect()
    }

    fn by_name(&mut self, wanted: &[Declared]) -> Option<Selection> {
        let places: Places = wanted.iter().map(|it| it.place).collect();
        candidates(self.selector.module, wanted).into_iter().find(|selection| {
            if !self.selected.contains_key(selection) {
                let selected = self.search(selection);
                self.selected.insert(selection.clone(), selected);
            }
            self.selected[selection] == places
        })
    }

    fn search(&mut self, Selection { variable, inside, kernel }: &Selection) -> Places {
        let selector = self.selector;
        let Some(inside) = inside else {
            return named(selector, variable, kernel.as_deref()).iter().map(|it| it.place).collect();
        };
        let namesakes = self.namesakes.entry(variable.clone()).or_insert_with(|| {
            let mut by_function = FxHashMap::<_, Vec<_>>::default();
            for found in named(selector, variable, None) {
                let functions = found.targets.iter().flat_map(|target| selector.functions_with(target.id));
                functions.for_each(|function| by_function.entry(function).or_default().push(found.place));
            }
            by_function
        });
        let functions = selector.inside(&Pattern::new(inside)).unwrap_or_default();
        functions.iter().filter_map(|function| namesakes.get(function)).flatten().copied().collect()
    }
}

/// What a rule with a memory attribute would select. It passes by the parameters that share the name.
fn named(selector: &Selector, variable: &str, kernel: Option<&str>) -> Vec<Selected> {
    let kernel = kernel.map(Pattern::new);
    let scope = Scope { inside: None, kernel: kernel.as_ref() };
    let mut found = selector.variables(&Pattern::new(variable), scope).unwrap_or_default();
    found.retain(|it| selector.module.kind(it.place) != TargetKind::Parameter);
    found
}

/// The plainest first. None has both a function and a kernel.
fn candidates(module: &Module, all: &[Declared]) -> Vec<Selection> {
    let first = &all[0];
    let kernel = all.iter().all(|other| other.kernel == first.kernel).then_some(first.kernel);
    let selection = |variable: &str, inside: Option<&str>, kernel: Option<&str>| Selection {
        variable: variable.to_owned(),
        inside: inside.map(str::to_owned),
        kernel: kernel.map(str::to_owned),
    };
    if let Place::Member(member) = first.place {
        let names = [module.member_info(member).name, module.describe(first.place, first.id).name];
        let names =
            names.into_iter().flatten().flat_map(|name| [demangle::without_templates(&name), name.into()]);
        return names.map(|name| selection(&name, None, None)).collect();
    }
    let Some(name) = first.known_as.map(Into::into).or_else(|| module.variable_name(first.id)) else {
        return Vec::new();
    };
    let symbol = module.function_of(first.id).and_then(|function| module.symbol(function.id));
    let functions = symbol.into_iter().flat_map(|symbol| {
        let qualified = demangle::qualified_name(symbol);
        let plain = demangle::without_arguments(&qualified);
        let around_lambdas = demangle::without_lambdas(&plain).to_owned();
        [around_lambdas, plain, qualified, String::from_utf8_lossy(symbol).into_owned()]
    });
    let mut candidates: Vec<_> = kernel.iter().map(|&kernel| selection(&name, None, Some(kernel))).collect();
    candidates.extend(functions.map(|function| selection(&name, Some(&function), None)));
    candidates.push(selection(&name, None, None));
    candidates
}
