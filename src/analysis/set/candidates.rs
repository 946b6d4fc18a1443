//! Everything that a variable's name can select, annotated or not.

use crate::annotation::table::Family;
use crate::annotation::{Annotations, LowerOptions};
use crate::module::decorations::Target;
use crate::module::place::{Member, Place};
use crate::module::{Function, Module};
use crate::parallel;
use crate::words::{Id, grammar};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spirv::Op;

/// A variable, a parameter or a struct member, with the targets that carry its annotations.
pub struct Candidate {
    pub name: Option<SmolStr>,
    pub place: Place,
    /// One for a variable. For a member, each access.
    pub targets: smallvec::SmallVec<[Target; 1]>,
    /// Made by the compiler, so that a wildcard should pass it by.
    pub is_artificial: bool,
}

pub fn all(annotations: &Annotations) -> Vec<Candidate> {
    let module = annotations.module;
    let mut all = variables(module, None);
    all.extend(parallel::flat_chunks(module.functions(), |run| {
        run.iter().flat_map(|function| variables(module, Some(function))).collect()
    }));
    all.extend(members(annotations));
    all
}

fn variables(module: &Module, function: Option<&Function>) -> Vec<Candidate> {
    let has_debug = function.is_some_and(|function| module.is_declared(function.id));
    let candidate = |id: Id, place| {
        let name = module.variable_name(id);
        let is_reserved =
            name.as_ref().map_or(function.is_none(), |name| name.contains('.') || name.starts_with("__"));
        let is_artificial = is_reserved || (has_debug && !module.is_declared(id));
        Candidate { name, place, targets: smallvec::smallvec![id.into()], is_artificial }
    };
    let mut found: Vec<_> =
        module.variables_of(function).map(|id| candidate(id, Place::Variable(id))).collect();
    let parameters = function.into_iter().flat_map(|function| module.parameters(function));
    found.extend(
        parameters
            .map(|id| candidate(id, module.place(id.into())))
            .filter(|parameter| parameter.name.is_some()),
    );
    found
}

/// The access chains that end at a member, and the pointers loaded through them.
#[derive(Default)]
struct Accesses {
    chains: Vec<Target>,
    loads: Vec<Target>,
}

fn members(annotations: &Annotations) -> Vec<Candidate> {
    let module = annotations.module;
    if !module.each(&module.index.types).any(|definition| definition.is(Op::TypeStruct)) {
        return Vec::new();
    }
    let found = parallel::chunks(module.functions(), |run| {
        let code = run.iter().flat_map(|function| module.body(function));
        let pointers = code.filter(|i| i.is(Op::Load) || grammar::chain_has_element(i.op()).is_some());
        let access = |id: Id, is_load| match module.place(id.into()) {
            Place::Member(member) => Some((member, id, is_load)),
            _ => None,
        };
        pointers.filter_map(|pointer| access(pointer.id(1)?, pointer.is(Op::Load))).collect::<Vec<_>>()
    });
    let mut members = FxHashMap::<Member, Accesses>::default();
    for (member, id, is_load) in found.into_iter().flatten() {
        let accesses = members.entry(member).or_default();
        if is_load { &mut accesses.loads } else { &mut accesses.chains }.push(id.into());
    }
    for name in module.each(&module.index.names).filter(|name| name.is(Op::MemberName)) {
        let member = name.id(0).zip(name.operand(1)).map(|(structure, index)| Member {
            structure,
            index,
            through: None,
        });
        member
            .filter(|m| module.member_type(m.structure, m.index).is_some())
            .map(|member| members.entry(member).or_default());
    }
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_key(|(member, _)| (member.structure, member.index));
    parallel::filter_map(&members, |(member, accesses)| candidate(annotations, *member, accesses))
}

/// Puts new annotations where the compiler would: on each access, or for a reference on each
/// pointer loaded from it. Shaders annotate the member of the type itself.
fn candidate(annotations: &Annotations, member: Member, accesses: &Accesses) -> Option<Candidate> {
    let module = annotations.module;
    let info = module.member_info(member);
    let own = Target { id: member.structure, member: Some(member.index) };
    let describes_member = |&target: &Target| {
        let annotated = annotations.on(target);
        annotated
            .lower(LowerOptions::STORED)
            .iter()
            .any(|string| annotated.family(string) != Some(Family::LoadStore))
    };
    let on_type = describes_member(&own)
        || (module.stored_name(own).is_some() && !accesses.chains.iter().any(describes_member));
    let targets = match () {
        () if on_type => smallvec::smallvec![own],
        () if info.is_reference || accesses.loads.iter().any(describes_member) => accesses.loads[..].into(),
        () => accesses.chains[..].into(),
    };
    (!info.is_capture).then_some(Candidate {
        name: info.name,
        place: Place::Member(member),
        targets,
        is_artificial: false,
    })
}
