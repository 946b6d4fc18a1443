//! The properties of an `fpga_mem` or `fpga_datapath`, read from its class.
//!
//! For hardware, the compiler decorates each pointer to the memory in such a wrapper. For the
//! emulator it leaves the pointers bare, but the template arguments still say it all:
//!
//! ```text
//! fpga_mem<int[64], properties<tuple<property_value<num_banks_key, integral_constant<size_t, 4>>>>>
//! ```
//!
//! is `{memory:DEFAULT}{numbanks:4}`. Those pointers are made in the wrapper's member functions, whose
//! symbols name the class. Where the optimiser has inlined them, the debug information names it.

use super::member::Member;
use super::{Module, demangle, libraries, scopes};
use crate::translate::module::Function;
use crate::translate::module::debug_sets::code;
use crate::translate::module::decorations::Target;
use crate::translate::words::{self, Id, Word, grammar};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Op};
use std::sync::Arc;

/// The group that stands for properties which the module does not tell, or which we do not know.
pub const UNKNOWN_PROPERTIES: &str = "{properties:unknown}";

/// By target, the operand that a UserSemantic with its properties would have.
pub type WrapperProperties = FxHashMap<Target, Arc<[Word]>>;

/// The attribute that a property becomes, after its place in the order of an attribute string.
fn attribute(key: &str, value: u64) -> Option<(u8, String)> {
    let numbered = |place, name: &str| (place, format!("{{{name}:{value}}}"));
    Some(match (key, value) {
        ("resource_key", 0) => (0, "{memory:MLAB}".into()),
        ("resource_key", 1) => (0, "{memory:BLOCK_RAM}".into()),
        ("clock_2x_key", 0) => (1, "{pump:1}".into()),
        ("clock_2x_key", 1) => (1, "{pump:2}".into()),
        ("max_private_copies_key", _) => numbered(2, "private_copies"),
        ("num_banks_key", _) => numbered(3, "numbanks"),
        ("num_replicates_key", _) => numbered(4, "max_replicates"),
        ("bi_directional_ports_key", 0) => (5, "{simple_dual_port:1}".into()),
        ("ram_stitching_key", 0 | 1) => numbered(6, "force_pow2_depth"),
        ("stride_size_key", _) => numbered(7, "stride_size"),
        ("word_size_key", _) => numbered(8, "word_size"),
        ("bi_directional_ports_key", 1) => (9, "{true_dual_port}".into()),
        _ => return None,
    })
}

/// Reads what follows `property_value<`. The constant may be spelt `4UL`, `true` or `(resource_enum)1`.
fn property(text: &str) -> Option<(u8, String)> {
    let (key, rest) = text.split_once(',')?;
    let constant = rest.split_once("integral_constant<")?.1.split_once('>')?.0;
    let value = match constant.rsplit([',', ')']).next()?.trim() {
        "false" => 0,
        "true" => 1,
        digits => digits.trim_end_matches(['U', 'L', 'u', 'l']).parse().ok()?,
    };
    attribute(key.rsplit("::").next()?, value)
}

/// The attribute string for the template arguments of an `fpga_mem`.
fn attribute_string(arguments: &str) -> Option<String> {
    // The first argument is the type of the data, which can have properties of its own.
    let list = demangle::last_argument(arguments).filter(|list| list.contains("properties<"))?;
    let mut attributes: Vec<_> =
        list.split("property_value<").skip(1).map(property).collect::<Option<_>>()?;
    attributes.sort();
    let default =
        attributes.first().is_none_or(|&(place, _)| place != 0).then(|| "{memory:DEFAULT}".to_owned());
    Some(default.into_iter().chain(attributes.into_iter().map(|(_, group)| group)).collect())
}

fn unknown() -> String {
    format!("{{memory:DEFAULT}}{UNKNOWN_PROPERTIES}")
}

/// The attribute string of a class, if it is a wrapper.
fn of_class(name: &str, arguments: &str) -> Option<String> {
    match name {
        "fpga_datapath" => Some("{register:1}".to_owned()),
        "fpga_mem" => Some(attribute_string(arguments).unwrap_or_else(unknown)),
        _ => None,
    }
}

/// The same for a class as the debug information names it, with no namespace.
fn of_declared(class: &[u8]) -> Option<String> {
    let class = str::from_utf8(class.starts_with(b"fpga_").then_some(class)?).ok()?;
    let (name, arguments) = class.split_at(class.find('<').unwrap_or(class.len()));
    of_class(name, arguments)
}

impl Module<'_> {
    /// The properties of each pointer that the compiler would have decorated for hardware. Empty in a
    /// module for hardware, where what has no decoration is built without.
    pub(crate) fn wrapper_properties(&self) -> &WrapperProperties {
        self.tables.wrapper_properties.get_or_init(|| {
            let may_be_for_emulator = self.looks_like_emulation()
                || (self.index.debug_sets.is_empty()
                    && !self.has_capability(Capability::FPGAMemoryAttributesALTERA));
            if !(may_be_for_emulator && self.has_capability(Capability::Kernel)) {
                return WrapperProperties::default();
            }
            let mut found: Vec<_> =
                self.functions().iter().flat_map(|it| self.in_member_function(it)).collect();
            if self.mentions_wrapper() && self.is_optimised() {
                let known = found.iter().map(|&(target, _)| target).collect();
                found.extend(self.inlined(&known));
            }
            let operand = |(target, string): (Target, String)| {
                let mut operand = Vec::new();
                words::push_string(&mut operand, string.as_bytes());
                (target, operand.into())
            };
            found.into_iter().map(operand).collect()
        })
    }

    /// The pointers to the memory that a member function of a wrapper makes.
    fn in_member_function(&self, function: &Function) -> Vec<(Target, String)> {
        let is_wrappers = |symbol: &&[u8]| {
            let name = libraries::in_vendors_namespace(symbol).unwrap_or_default();
            name.starts_with(b"8fpga_memI") || name.starts_with(b"13fpga_datapathI")
        };
        let Some(symbol) = self.symbol(function.id).filter(is_wrappers) else { return Vec::new() };
        let name = demangle::qualified_name(symbol);
        let string = scopes::parts(&name).iter().find_map(|part| of_class(part.name, part.arguments));
        let string = string.unwrap_or_else(unknown);
        let reaches_memory = |&chain: &Id| matches!(self.last_member(chain), Some((member, true)) if self.has_one_member(member.structure));
        self.chains(function).filter(reaches_memory).map(|chain| (chain.into(), string.clone())).collect()
    }

    fn chains(&self, function: &Function) -> impl Iterator<Item = Id> {
        let chains =
            self.body(function).filter(|instruction| instruction.op().is_some_and(grammar::is_chain));
        chains.filter_map(|chain| chain.id(1))
    }

    fn has_one_member(&self, structure: Id) -> bool {
        self.member_type(structure, 0).is_some() && self.member_type(structure, 1).is_none()
    }

    fn wrapper_types(&self) -> impl Iterator<Item = Id> {
        let structs = self.each(&self.index.types).filter(|definition| definition.is(Op::TypeStruct));
        structs.filter_map(|definition| definition.id(0)).filter(|&id| self.is_named_as_wrapper(id))
    }

    fn mentions_wrapper(&self) -> bool {
        let mut classes = self.debug_nodes().filter(|node| node.code == code::COMPOSITE);
        self.wrapper_types().next().is_some()
            || classes.any(|class| class.name().and_then(of_declared).is_some())
    }

    /// The pointers in optimised code, but for those that are `known`. A wrapper type that no pointer
    /// leads into any more holds its properties itself.
    fn inlined(&self, known: &FxHashSet<Target>) -> Vec<(Target, String)> {
        let (mut found, mut reached) = (Vec::new(), FxHashSet::default());
        for chain in self.functions().iter().flat_map(|function| self.chains(function)) {
            let Some((structure, class)) = self.wrapper_at(chain) else { continue };
            reached.insert(structure);
            if !known.contains(&chain.into()) {
                let string = class.map_or_else(|| self.of_type(structure), of_declared);
                found.extend(string.map(|string| (chain.into(), string)));
            }
        }
        for structure in self.wrapper_types().filter(|it| !reached.contains(it)) {
            found.extend(
                self.of_type(structure).map(|string| (Target { id: structure, member: Some(0) }, string)),
            );
        }
        found
    }

    /// The struct of one member whose memory `chain` points at, and its class if that can be traced.
    fn wrapper_at(&self, chain: Id) -> Option<(Id, Option<&[u8]>)> {
        let path = self.chain_path(chain)?;
        let (structure, class) = match path.members.split_last() {
            Some((last, outer))
                if path.ends_at_member
                    && self.has_one_member(last.structure)
                    && !self.leads_to_wrapper(chain) =>
            {
                let base = self.declared_pointee(self.chain(chain)?.base);
                (last.structure, base.and_then(|base| self.declared_through(base, outer)))
            }
            _ if self.leads_to_wrapper(chain) => (self.pointee(chain)?, self.declared_pointee(chain)),
            _ => return None,
        };
        let bits = self.size_of(structure)?.checked_mul(8);
        let class = class.filter(|class| class.code == code::COMPOSITE && class.class_bits() == bits);
        Some((structure, class.and_then(|class| class.name())))
    }

    /// The optimiser folds away the last step, from a wrapper to its memory. What marks such a pointer
    /// is the cast to bytes that is left of the annotation.
    fn leads_to_wrapper(&self, chain: Id) -> bool {
        let next = || self.code_after(chain).find(|&it| !(self.is_debug(it) || it.is(Op::Line)));
        self.pointee(chain).is_some_and(|structure| self.has_one_member(structure))
            && next().is_some_and(|cast| {
                cast.is(Op::Bitcast)
                    && cast.id(2) == Some(chain)
                    && cast.id(1).and_then(|it| self.pointee(it)).is_some_and(|it| self.is_byte(it))
            })
    }

    /// The string of a wrapper type, if all that is declared with it agrees on one.
    fn of_type(&self, structure: Id) -> Option<String> {
        if !self.is_named_as_wrapper(structure) {
            return None;
        } else if self.type_name(structure)?.ends_with("::fpga_datapath") {
            return of_class("fpga_datapath", "");
        }
        let mut strings = self.declared_with_wrapper(Member::new(structure, 0)).iter().map(|&declared| {
            let class = declared.member.is_none().then(|| self.declared_pointee(declared.id))??;
            of_declared(class.name()?)
        });
        let first = strings.next().flatten();
        Some(first.filter(|first| strings.all(|other| other.as_ref() == Some(first))).unwrap_or_else(unknown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(properties: &[(&str, &str)]) -> String {
        let value = |(key, value): &(&str, &str)| {
            format!("x::property_value<x::{key}, std::integral_constant<{value}> >")
        };
        format!(
            "x::properties<std::tuple<{} > >",
            properties.iter().map(value).collect::<Vec<_>>().join(", ")
        )
    }

    #[test]
    fn the_properties_of_the_data_are_not_the_wrappers() {
        let inner = list(&[("num_banks_key", "unsigned long, 8UL")]);
        let outer = list(&[("clock_2x_key", "bool, true"), ("resource_key", "x::e, (x::e)0")]);
        let class = format!("fpga_mem<Box<int, {inner} >[4], {outer} >");
        assert_eq!(of_declared(class.as_bytes()).unwrap(), "{memory:MLAB}{pump:2}");
    }

    #[test]
    fn a_property_that_is_not_known_makes_all_unknown() {
        let newer =
            format!("fpga_mem<int[4], {} >", list(&[("num_banks_key", "int, 2"), ("ecc_key", "bool, true")]));
        for class in [&newer, "fpga_mem", "fpga_mem<int[4]>"] {
            assert_eq!(of_declared(class.as_bytes()), Some(unknown()));
        }
        assert_eq!(of_declared(b"fpga_memo<int>"), None);
    }
}
