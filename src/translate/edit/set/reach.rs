//! Whether an edit reaches all the code that it is meant for, and what else it reaches.

use super::rule::{Rule, Selects};
use crate::escape::printable;
use crate::translate::annotation::table::Key;
use crate::translate::annotation::{Annotated, Annotations, LowerOptions, text};
use crate::translate::edit::judge::{self, Objection};
use crate::translate::module::types::Shape;
use crate::translate::select::Selected;
use crate::translate::select::pattern::Pattern;
use crate::translate::select::selector::Selector;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::header;
use spirv::{FunctionControl, Op};

/// The kernels that a warning names.
const NAMED_KERNELS: usize = 5;

const UNOPTIMISED: &str = "compile with `-fno-sycl-early-optimizations`, or make the change in the source";

/// The generator numbers of LLVM's translator and of its own back end.
const LLVM: [u32; 2] = [6, 43];

/// Code that was written by hand looks optimised too, but no copy or access of it has been lost.
fn was_optimised(module: &Module) -> bool {
    LLVM.contains(&(module.header(header::GENERATOR) >> 16)) && module.is_optimised()
}

fn stated_shapes(annotated: Annotated) -> Vec<Shape> {
    let strings = annotated.lower(LowerOptions::STORED);
    let groups = strings.iter().filter_map(|string| text::groups(&string.text)).flatten();
    groups.filter(|group| group.is(Key::Sizeinfo)).filter_map(|group| group.shape()).collect()
}

/// Whether some sizeinfo is not that of the place that it is on, and so may be a hidden access's.
pub fn has_stray_sizeinfo(annotations: &Annotations) -> bool {
    let module = annotations.module;
    annotations.targets().into_iter().any(|annotated| {
        let own = module.source_shape(module.place(annotated.target));
        stated_shapes(annotated).iter().any(|stated| own.as_ref() != Some(stated))
    })
}

/// Objects if a member may have accesses that cannot be edited, or that are another class's.
pub fn partial_member(
    annotations: &Annotations,
    selected: &Selected,
    has_stray_sizeinfo: impl Fn() -> bool,
) -> Option<Objection> {
    let module = annotations.module;
    let (Place::Member(member), Some(&access)) = (selected.place, selected.targets.first()) else {
        return None;
    };
    // An annotation keeps the optimiser from dissolving an access. It can still move a first member's
    // to the pointer to the struct, where only a sizeinfo that is not the struct's gives it away.
    let is_given_away = || {
        let stated = stated_shapes(annotations.on(access));
        stated.first().is_some_and(|own| module.shape(member.structure).as_ref() != Some(own))
            && !has_stray_sizeinfo()
    };
    let may_hide =
        || annotations.on(access).decorations.is_empty() || (member.index == 0 && !is_given_away());
    let title = || module.describe(selected.place, access.id).title(access);
    if module.is_of_several_classes(member) {
        let fault = "the link has given its class and another one type, so the other would change too";
        return Some(Objection::new(judge::SHARED_TYPE, fault.to_owned(), UNOPTIMISED).at(title()));
    }
    let (fault, remedy) = if selected.folded_away > 0 {
        let (found, folded) = (selected.targets.len(), selected.folded_away);
        let fault = format!(
            "{found} of its accesses can be edited, but {folded} more may be folded into addresses that have no pointer to annotate"
        );
        (fault, "make the change in the source; once the member has an attribute there, `set` can change it")
    } else if access.member.is_none() && was_optimised(module) && may_hide() {
        ("it may have accesses that the optimiser has hidden, which cannot be edited".to_owned(), UNOPTIMISED)
    } else {
        return None;
    };
    Some(Objection::new(judge::PARTIAL_MEMBER, fault, remedy).at(title()))
}

/// Objects unless the `edited` functions, which are sorted, hold all the copies that run.
pub fn unreached(selector: &Selector, rule: &Rule, edited: &[usize]) -> Option<Objection> {
    let module = selector.module;
    let first = *edited.first()?;
    let is_by_function = rule.inside.is_some() || rule.selects == Selects::Functions;
    let is_optimised = was_optimised(module);
    if !(is_by_function || is_optimised) {
        return None;
    }
    let kernels = &selector.graph().kernels;
    let chosen = rule.kernel.as_ref().and_then(|pattern| selector.kernels(pattern).ok());
    let reached = selector.reached_by(chosen.unwrap_or_else(|| (0..kernels.len()).collect()));
    // Without kernels, all of a module is there for others to call.
    let runs = |function: usize| kernels.is_empty() || reached[function];
    let object = |fault, remedy| Some(Objection::new(judge::UNREACHED, fault, remedy));
    if is_optimised && module.index.debug_sets.is_empty() {
        let is_whole =
            |&function: &usize| runs(function) && !(is_by_function && can_be_inlined(selector, function));
        let fault = || {
            format!(
                "the optimiser may have inlined `{}`, and those copies would stay as they are",
                name(module, first)
            )
        };
        return if edited.iter().any(is_whole) { None } else { object(fault(), UNOPTIMISED) };
    }
    if is_optimised {
        for &function in edited {
            let mut hosts = selector.inlined().hosts_of(&module.functions()[function]).iter();
            if let Some(&host) = hosts.find(|&&host| runs(host) && edited.binary_search(&host).is_err()) {
                let [function, host] = [function, host].map(|function| name(module, function));
                let fault = format!(
                    "the optimiser has inlined `{function}` into `{host}`, and that copy would stay as it is"
                );
                return object(fault, UNOPTIMISED);
            }
        }
    }
    let is_exported = |function: usize| module.linkage_name(module.functions()[function].id).is_some();
    if edited.iter().any(|&function| runs(function) || is_exported(function)) {
        return None;
    }
    object(
        format!("no kernel calls `{}`", name(module, first)),
        "select code that runs, as with `--kernel '*'`",
    )
}

fn can_be_inlined(selector: &Selector, function: usize) -> bool {
    let module = selector.module;
    let id = module.functions()[function].id;
    let control = module.definition_as(id, Op::Function).and_then(|definition| definition.operand(2));
    let symbol = module.symbol(id);
    let is_kernel = selector.graph().kernels.iter().any(|kernel| Some(kernel.symbol) == symbol);
    !is_kernel && control.is_none_or(|bits| bits & FunctionControl::DONT_INLINE.bits() == 0)
}

fn name(module: &Module, function: usize) -> String {
    let function = &module.functions()[function];
    module.function_name(function).map_or(function.id.to_string(), |name| printable(&**name).into_owned())
}

/// Says which kernels outside `pattern` also reach the `edited` functions.
pub fn sharing(selector: &Selector, pattern: &Pattern, edited: &[usize]) -> Option<String> {
    let graph = selector.graph();
    let chosen = selector.kernels(pattern).ok()?;
    let others: Vec<_> =
        (0..graph.kernels.len()).filter(|kernel| chosen.binary_search(kernel).is_err()).collect();
    let reached = selector.reached_by(others.clone());
    let shared: Vec<_> = edited.iter().copied().filter(|&function| reached[function]).collect();
    let name = name(selector.module, *shared.first()?);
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
