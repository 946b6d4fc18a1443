//! The names by which a rule selects some declarations, and nothing else.

use crate::select::pattern::Pattern;
use crate::select::selector::{Scope, Selector};
use crate::source::place::{Place, TargetKind};
use crate::source::{Module, demangle};
use crate::words::Id;
use rustc_hash::FxHashSet;

#[derive(Debug, Clone, PartialEq)]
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

/// One selection for all if there is one, and else one for each. A selection says where the name is,
/// even if the name is alone in this module, since it may not be in another.
pub fn select(selector: &Selector, all: &[Declared]) -> Vec<Selection> {
    let module = selector.module;
    let together = candidates(module, all).into_iter().find(|it| selects_just(selector, it, all));
    together.map_or_else(|| each_alone(selector, all), |selection| vec![selection])
}

fn each_alone(selector: &Selector, all: &[Declared]) -> Vec<Selection> {
    let mut seen = FxHashSet::default();
    let alone = all.iter().filter(|declared| seen.insert(declared.place)).map(|declared| {
        let one = std::slice::from_ref(declared);
        let by_name = candidates(selector.module, one).into_iter().find(|it| selects_just(selector, it, one));
        by_name.unwrap_or_else(|| Selection { variable: declared.id.to_string(), inside: None, kernel: None })
    });
    alone.collect()
}

/// The plainest first.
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
        [demangle::without_arguments(&qualified), qualified, String::from_utf8_lossy(symbol).into_owned()]
    });
    let mut candidates: Vec<_> = kernel.iter().map(|&kernel| selection(&name, None, Some(kernel))).collect();
    candidates.extend(functions.map(|function| selection(&name, Some(&function), None)));
    candidates.push(selection(&name, None, None));
    candidates
}

fn selects_just(selector: &Selector, selection: &Selection, wanted: &[Declared]) -> bool {
    let (inside, kernel) =
        (selection.inside.as_deref().map(Pattern::new), selection.kernel.as_deref().map(Pattern::new));
    let scope = Scope { inside: inside.as_ref(), kernel: kernel.as_ref() };
    let found = selector.variables(&Pattern::new(&selection.variable), scope).unwrap_or_default();
    // A memory attribute passes by the parameters that share the array's name.
    let places =
        found.iter().map(|it| it.place).filter(|&place| selector.module.kind(place) != TargetKind::Parameter);
    places.collect::<FxHashSet<_>>() == wanted.iter().map(|it| it.place).collect()
}
