//! Variables, parameters and struct members by name or id.

use super::candidates::{Candidate, Selected};
use super::functions::Symbols;
use super::name_table::NameTable;
use super::pattern::Pattern;
use super::suggestions::Suggestions;
use super::{candidates, members};
use crate::escape::printable;
use crate::parallel;
use crate::translate::annotation::Annotations;
use crate::translate::module::decorations::Target;
use crate::translate::source::place::{Member, Place};
use crate::translate::source::{Module, demangle};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

pub struct Variables<'m> {
    module: &'m Module<'m>,
    /// Globals, then locals, then members.
    candidates: Vec<Candidate>,
    captured: Vec<Member>,
    by_name: NameTable,
    /// A member's name has only its class; the struct type's has the namespaces too.
    by_full_name: OnceCell<NameTable>,
    global_symbols: OnceCell<Symbols<'m>>,
    captured_by_name: OnceCell<NameTable>,
    by_access: OnceCell<FxHashMap<Target, usize>>,
    by_member: OnceCell<FxHashMap<Member, usize>>,
    /// For each candidate, whether a wildcard passes it by.
    generated: OnceCell<Vec<bool>>,
    suggestions: OnceCell<Suggestions>,
}

impl<'m> Variables<'m> {
    pub fn new(annotations: &'m Annotations<'m>) -> Self {
        let module = annotations.module;
        let mut candidates = candidates::declared(module);
        let members = members::find(annotations);
        candidates.extend(members.candidates);
        let names =
            candidates.iter().map(|candidate| candidate.name.as_deref().unwrap_or_default().to_owned());
        Self {
            module,
            by_name: NameTable::new(names.zip(0..)),
            candidates,
            captured: members.captured,
            by_full_name: OnceCell::new(),
            global_symbols: OnceCell::new(),
            captured_by_name: OnceCell::new(),
            by_access: OnceCell::new(),
            by_member: OnceCell::new(),
            generated: OnceCell::new(),
            suggestions: OnceCell::new(),
        }
    }

    /// What `pattern` matches, in module order. A member may have no target.
    pub fn named(&self, pattern: &Pattern) -> Vec<&Selected> {
        let mut found = self.by_name.find(pattern);
        if pattern.literal().contains("::") {
            found.extend(self.by_full_name().find(pattern));
        }
        let symbols = self.global_symbols();
        found.extend(symbols.named(pattern).into_iter().filter(|&global| {
            let has_scope = |id| self.module.symbol(id).is_some_and(|symbol| symbol.starts_with(b"_ZN"));
            matches!(self.candidates[global].whole.place, Place::Variable(id) if pattern.is_mangled() || has_scope(id))
        }));
        found.sort_unstable();
        found.dedup();
        if pattern.is_glob() {
            let generated = self.generated();
            found.retain(|&position| !generated[position]);
        }
        found.into_iter().map(|position| &self.candidates[position].whole).collect()
    }

    /// The member that `access` is one access to.
    pub fn member_accessed_at(&self, access: Target) -> Option<&Selected> {
        let by_access = self.by_access.get_or_init(|| {
            let targets = |position: usize| {
                self.candidates[position].whole.targets.iter().map(move |&target| (target, position))
            };
            self.members().flat_map(|(position, _)| targets(position)).collect()
        });
        Some(&self.candidates[*by_access.get(&access)?].whole)
    }

    pub fn member(&self, member: Member) -> Option<&Selected> {
        let by_member = self
            .by_member
            .get_or_init(|| self.members().map(|(position, member)| (member, position)).collect());
        Some(&self.candidates[*by_member.get(&member)?].whole)
    }

    /// Why `pattern` matches nothing, if it is because it names what a lambda has captured.
    pub fn capture_named(&self, pattern: &Pattern) -> Option<String> {
        let module = self.module;
        let names = self.captured_by_name.get_or_init(|| {
            let names = parallel::map(&self.captured, |&member| module.member_info(member).name);
            NameTable::new(
                names.into_iter().zip(0..).filter_map(|(name, position)| Some((name?.into(), position))),
            )
        });
        let place = Place::Member(self.captured[*names.find(pattern).first()?]);
        let name = printable(&pattern.typed);
        Some(match module.memory_type(place).and_then(|captured| module.why_no_memory(captured)) {
            Some(reason) => format!("`{name}` is {reason}"),
            None => format!(
                "`{name}` is only a lambda's capture of something on the host, which takes no annotation"
            ),
        })
    }

    pub fn suggest(&self, pattern: &Pattern) -> String {
        let suggestions = self.suggestions.get_or_init(|| {
            let own =
                self.candidates.iter().zip(self.generated()).filter(|&(_, &is_generated)| !is_generated);
            Suggestions::new(own.filter_map(|(candidate, _)| candidate.name.as_deref()))
        });
        suggestions.for_pattern(pattern)
    }

    fn members(&self) -> impl Iterator<Item = (usize, Member)> {
        self.candidates.iter().enumerate().filter_map(|(position, candidate)| match candidate.whole.place {
            Place::Member(member) => Some((position, member)),
            _ => None,
        })
    }

    fn by_full_name(&self) -> &NameTable {
        self.by_full_name.get_or_init(|| {
            NameTable::new(self.members().filter_map(|(position, member)| {
                let own = demangle::split_scope(self.candidates[position].name.as_ref()?).1;
                Some((format!("{}::{own}", self.module.type_name(member.structure)?), position))
            }))
        })
    }

    fn global_symbols(&self) -> &Symbols<'m> {
        let module = self.module;
        let symbols = || module.variables_of(None).map(|id| module.symbol(id).unwrap_or_default()).collect();
        self.global_symbols.get_or_init(|| Symbols::new(symbols()))
    }

    fn generated(&self) -> &[bool] {
        let module = self.module;
        self.generated.get_or_init(|| {
            parallel::map(&self.candidates, |candidate| {
                matches!(candidate.whole.place, Place::Variable(id) | Place::Parameter(id) if module.may_be_compiler_generated(id))
            })
        })
    }
}
