//! Source names of ids and functions.

use super::tables::Names;
use super::{Module, Signature, demangle};
use crate::limits;
use crate::translate::module::Function;
use crate::translate::module::buckets::Buckets;
use crate::translate::module::decorations::Target;
use crate::translate::words::{Id, Word, split_string};
use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use spirv::Op;
use std::borrow::Cow;

/// A name as text, cut at the limit because any number of targets can share it.
pub fn shown(name: &[u8]) -> Cow<'_, str> {
    match name.get(..limits::NAME_BYTES) {
        Some(start) => (start.to_str_lossy().into_owned() + "…").into(),
        None => name.to_str_lossy(),
    }
}

/// Drops what LLVM adds to a source name: `v.addr`, `v.ascast2`, `ring.i.i`.
pub fn without_llvm_suffixes(mut name: &str) -> &str {
    while let Some((stem, suffix)) = name.rsplit_once('.') {
        let word = suffix.trim_end_matches(|c: char| c.is_ascii_digit());
        if stem.is_empty() || !["addr", "ascast", "i"].contains(&word) {
            break;
        }
        name = stem;
    }
    name
}

impl Module<'_> {
    fn names(&self) -> &Names {
        self.tables.names.get_or_init(|| {
            let (mut named, mut members) = (Vec::with_capacity(self.index.names.len()), FxHashMap::default());
            for (id, name) in self.each(&self.index.names).filter_map(|name| Some((name.id(0)?, name))) {
                match name.is(Op::MemberName) {
                    true => _ = members.entry(Target { id, member: name.operand(1) }).or_insert(name.at),
                    false => named.push((id, name.at)),
                }
            }
            named.sort();
            let entry_points = self.entry_points().into_iter().map(|it| (it.function, it.symbol.into()));
            Names {
                buckets: Buckets::new(named.iter().map(|(id, _)| id.0)),
                named,
                members,
                entry_points: entry_points.collect(),
            }
        })
    }

    /// What `OpName` or `OpMemberName` says.
    pub(crate) fn stored_name(&self, target: impl Into<Target>) -> Option<&[u8]> {
        self.name_words(target.into()).map(|words| split_string(words).0)
    }

    /// Whether it has such a name, which can take kilobytes to read.
    pub(crate) fn is_named(&self, id: Id) -> bool {
        self.name_words(id.into()).is_some()
    }

    fn name_words(&self, target: Target) -> Option<&[Word]> {
        let Names { named, buckets, members, .. } = self.names();
        let words = match target.member {
            Some(_) => self.instruction(*members.get(&target)?).tail(2),
            None => {
                let found = named.get(buckets.search(named, target.id.0, |&(id, _)| id < target.id));
                self.instruction(found.filter(|&&(id, _)| id == target.id)?.1).tail(1)
            }
        };
        (words.first()?[0] != 0).then_some(words)
    }

    /// The linker's name for a function or global.
    pub(crate) fn symbol(&self, id: Id) -> Option<&[u8]> {
        let entry_point = || self.names().entry_points.get(&id).map(|symbol| &**symbol);
        let name = self.stored_name(id).or_else(entry_point).or_else(|| self.linkage_name(id));
        name.or_else(|| self.declaration(id)?.symbol())
    }

    /// The demangled signature.
    pub(crate) fn function_name(&self, function: &Function) -> Option<&Signature> {
        self.tables_of(function).name.get_or_init(|| self.symbol(function.id).map(Signature::of)).as_ref()
    }

    /// The source name of a variable or parameter.
    pub(crate) fn variable_name(&self, id: Id) -> Option<SmolStr> {
        if let Some(name) = self.declaration(id).and_then(|declaration| declaration.name()) {
            return Some(shown(name).into());
        }
        let symbol = self.symbol(id)?;
        if symbol.starts_with(b"_Z") && symbol.len() < limits::NAME_BYTES {
            return Some(shown(demangle::split_scope(&demangle::signature(symbol)).1.as_bytes()).into());
        }
        Some(without_llvm_suffixes(&shown(symbol)).into())
    }

    /// The function that declares a static or work-group variable, which its symbol spells out.
    pub(crate) fn enclosing_function_name(&self, global: Id) -> Option<Signature> {
        let symbol = self.symbol(global).filter(|s| s.starts_with(b"_ZZ") && s.len() < limits::NAME_BYTES)?;
        demangle::split_scope(&demangle::signature(symbol)).0.map(|name| Signature::of(name.as_bytes()))
    }

    /// A type's name without LLVM's additions: `struct.Lines.0` is `Lines`.
    pub(crate) fn type_name(&self, id: Id) -> Option<SmolStr> {
        let name = shown(self.stored_name(id)?);
        let Some(("struct" | "class" | "union", rest)) = name.split_once('.') else {
            return Some(name.into());
        };
        Some(rest.split('.').next().unwrap_or(rest).into())
    }

    pub(crate) fn is_union(&self, id: Id) -> bool {
        self.stored_name(id).is_some_and(|name| name.starts_with(b"union."))
    }
}
