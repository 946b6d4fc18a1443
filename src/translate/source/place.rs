//! From an annotated id to the variable or member that a person would name.

pub use super::member::Member;

use super::member::MemberInfo;
use super::{Location, Module, Signature, names};
use crate::limits;
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::words::{Id, grammar};
use smol_str::SmolStr;
use spirv::{Op, StorageClass};
use std::fmt;

/// The most variables that one `fpga_mem` type is named after.
const WRAPPED_NAMES: usize = 8;

/// What an annotation is on, in the terms of the source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TargetKind {
    /// A local or global variable, or a cast of one.
    Variable,
    /// A struct member, or one access to it.
    Member,
    /// A function.
    Function,
    /// A parameter, or the stack slot that holds it.
    Parameter,
    /// A type.
    Type,
    /// Any other result, such as the pointer that a load-store unit reads through.
    Value,
    /// A loop, which has controls rather than annotations.
    Loop,
    /// A kernel, as the holder of controls.
    Kernel,
}

impl TargetKind {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Variable => "variable",
            Self::Member => "member",
            Self::Function => "function",
            Self::Parameter => "parameter",
            Self::Type => "type",
            Self::Value => "value",
            Self::Loop => "loop",
            Self::Kernel => "kernel",
        }
    }
}

impl fmt::Display for TargetKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

/// The thing in the source that a target stands for. Many targets can share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Variable(Id),
    Parameter(Id),
    Member(Member),
    Function(Id),
    Type(Id),
    Value(Id),
}

pub type KnownMembers = rustc_hash::FxHashMap<Member, MemberInfo>;

/// Where a variable lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    Local,
    WorkGroup,
    Constant,
    DeviceGlobal,
    /// Any other variable at namespace scope.
    Global,
    /// Built-ins, and the inputs, outputs and resources of shaders.
    Interface,
}

/// A place as people know it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Description {
    pub kind: TargetKind,
    pub name: Option<SmolStr>,
    pub function: Option<Signature>,
    pub location: Option<Location>,
}

impl Description {
    /// How a message names it: ``variable `taps` `` or, with no name, `variable %42`.
    pub fn title(&self, target: Target) -> String {
        match &self.name {
            Some(name) => format!("{} `{}`", self.kind, crate::escape::printable(name)),
            None => format!("{} {target}", self.kind),
        }
    }
}

impl Module<'_> {
    pub(crate) fn place(&self, target: Target) -> Place {
        if let Some(index) = target.member {
            return Place::Member(Member::new(target.id, index));
        }
        if let Some(member) = self.folded_member(target.id) {
            return Place::Member(member);
        }
        let id = self.without_casts(target.id);
        let Some(definition) = self.definition(id) else { return Place::Value(target.id) };
        let whole_member = |chain| match self.last_member(chain) {
            Some((member, true)) => Place::Member(member),
            _ => Place::Value(target.id),
        };
        let Some(op) = definition.op() else { return Place::Value(target.id) };
        match op {
            Op::Variable | Op::UntypedVariableKHR if id != target.id => {
                self.first_member_of_global(target.id).map_or(Place::Variable(id), Place::Member)
            }
            Op::Variable | Op::UntypedVariableKHR => Place::Variable(id),
            Op::FunctionParameter if self.is_return_slot(id) => Place::Variable(id),
            Op::FunctionParameter => Place::Parameter(id),
            Op::Function => Place::Function(id),
            // The compiler annotates a reference member on the pointer loaded from it.
            Op::Load if self.is_pointer(id) => {
                definition.id(2).map_or(Place::Value(id), |p| whole_member(self.without_casts(p)))
            }
            op if op.is_type() => Place::Type(id),
            _ => whole_member(id),
        }
    }

    /// A struct local that its function returns is built in the caller's memory, through a hidden
    /// parameter. In the source it is a local like any other.
    pub(crate) fn is_return_slot(&self, id: Id) -> bool {
        let is_local = || self.declaration(id).is_some_and(|declaration| !declaration.is_parameter());
        self.definition_as(id, Op::FunctionParameter).is_some()
            && (self.stored_name(id).is_some_and(|name| name.starts_with(b"agg.result")) || is_local())
    }

    /// Whether attribute strings mean anything on this target. On any other they are free text.
    pub(crate) fn can_hold_memory(&self, target: Target) -> bool {
        target.member.is_some()
            || self.definition(target.id).is_some_and(|definition| match definition.op() {
                Some(Op::Variable | Op::FunctionParameter) => true,
                Some(Op::Function) => false,
                // Latency controls go on pipes too.
                _ => {
                    self.is_pointer(target.id) || self.type_of(target.id).is_some_and(|t| t.is(Op::TypePipe))
                }
            })
    }

    /// The type of the memory at a place.
    pub(crate) fn memory_type(&self, place: Place) -> Option<Id> {
        match place {
            Place::Variable(id) | Place::Parameter(id) | Place::Value(id) => self.pointee(id),
            Place::Member(member) => self.member_type(member.structure, member.index),
            Place::Function(_) | Place::Type(_) => None,
        }
    }

    /// The shape that the SPIR-V type gives. A piece of an initial value has that of its member.
    pub(crate) fn derived_shape(&self, place: Place) -> Option<Shape> {
        match place {
            Place::Member(member) => self.member_shape(member),
            _ => self.shape(self.memory_type(place)?),
        }
    }

    /// The shape that the source gives: from the debug information for a global, else the type.
    pub(crate) fn source_shape(&self, place: Place) -> Option<Shape> {
        match place {
            Place::Variable(id) if self.storage(id) != Storage::Local => self.declared_shape(id),
            _ => None,
        }
        .or_else(|| self.derived_shape(place))
    }

    /// A global takes the type of its initialiser, which can be a nameless struct of pieces.
    pub(crate) fn is_pieced(&self, place: Place) -> bool {
        let mut types = self.memory_type(place).into_iter().flat_map(|outer| self.leading_types(outer));
        matches!(place, Place::Variable(id) if !matches!(self.storage(id), Storage::Local | Storage::DeviceGlobal))
            && types
                .find(|&t| self.definition_as(t, Op::TypeStruct).is_some())
                .is_some_and(|s| !self.is_named(s))
    }

    pub(crate) fn storage(&self, variable: Id) -> Storage {
        let class = self.definition(variable).and_then(|v| StorageClass::from_u32(v.operand(2)?));
        let names_device_global = || {
            let mut types = self.pointee(variable).into_iter().flat_map(|t| self.leading_types(t));
            types.any(|t| self.type_name(t).is_some_and(|name| name.contains("::device_global")))
        };
        match class {
            Some(StorageClass::Function | StorageClass::Private) => Storage::Local,
            Some(StorageClass::Workgroup) => Storage::WorkGroup,
            None if self.is_return_slot(variable) => Storage::Local,
            _ if self.is_built_in(variable) => Storage::Interface,
            _ if self.has_host_access(variable) || names_device_global() => Storage::DeviceGlobal,
            Some(StorageClass::UniformConstant) => Storage::Constant,
            _ if self.is_marked_constant(variable) => Storage::Constant,
            Some(
                StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA,
            ) => Storage::Global,
            _ => Storage::Interface,
        }
    }

    pub(crate) fn kind(&self, place: Place) -> TargetKind {
        let holds_argument = |slot| match self.declaration(slot) {
            Some(declaration) => declaration.is_parameter(),
            None => self.stored_name(slot).is_some_and(|name| name.ends_with(b".addr")),
        };
        match place {
            Place::Variable(slot) if holds_argument(slot) => TargetKind::Parameter,
            Place::Variable(_) => TargetKind::Variable,
            Place::Parameter(_) => TargetKind::Parameter,
            Place::Member(_) => TargetKind::Member,
            Place::Function(_) => TargetKind::Function,
            Place::Type(_) => TargetKind::Type,
            Place::Value(_) => TargetKind::Value,
        }
    }

    /// How a message names a target.
    pub(crate) fn title(&self, target: Target) -> String {
        self.describe(self.place(target), target.id).title(target)
    }

    /// Describes `place` as it is reached at the id `site`.
    pub(crate) fn describe(&self, place: Place, site: Id) -> Description {
        self.describe_with(place, site, &mut KnownMembers::default())
    }

    /// The same, for many targets in turn: a member is looked up once for all its accesses.
    pub(crate) fn describe_with(&self, place: Place, site: Id, known: &mut KnownMembers) -> Description {
        if let Place::Member(member) = place
            && let Some(description) = self.describe_wrapped(member)
        {
            return description;
        }
        let mut function = self.function_of(site).and_then(|f| self.function_name(f)).cloned();
        let line = || self.line_of(self.definition(site)?.at);
        let (name, location) = match place {
            Place::Parameter(id) if self.is_local_accessor(id) => self.local_accessor(id),
            Place::Variable(id) | Place::Parameter(id) => {
                function = function.or_else(|| self.enclosing_function_name(id));
                (self.variable_name(id), self.declared_at(id))
            }
            // Unrelated constants can share the type of their pieces.
            Place::Member(member) if self.is_pieces(member.structure) => {
                let info = self.member_info(member);
                (info.name, info.location.or_else(line))
            }
            Place::Member(member) => {
                let info = known.entry(member).or_insert_with(|| self.member_info(member));
                let name = info.name.clone().or_else(|| self.numbered_member(member));
                (name, info.location.clone().or_else(line))
            }
            Place::Function(id) => (function.as_deref().map(SmolStr::from), self.declared_at(id)),
            Place::Type(id) => (self.type_name(id), None),
            Place::Value(id) => (
                self.origin_name(id).or_else(|| self.stored_name(id).map(|name| names::shown(name).into())),
                self.load_store_call(id).or_else(|| self.users_line(self.definition(site)?.at)),
            ),
        };
        Description { kind: self.kind(place), name, function, location }
    }

    /// The memory in an `fpga_mem` goes by what is declared with it. If several are, it has all their
    /// names, and the line of the first.
    fn describe_wrapped(&self, memory: Member) -> Option<Description> {
        let declared = self.declared_with_wrapper(memory).iter().take(WRAPPED_NAMES);
        let descriptions = declared.map(|&target| self.describe(self.place(target), target.id));
        let mut named = descriptions.filter(|description| description.name.is_some());
        let first = named.next()?;
        let mut names: Vec<_> =
            first.name.iter().cloned().chain(named.filter_map(|other| other.name)).collect();
        names.dedup();
        Some(Description { name: Some(names.join(", ").into()), ..first })
    }

    /// The name of the variable or member that a pointer points into, or was loaded from.
    pub(crate) fn origin_name(&self, mut pointer: Id) -> Option<SmolStr> {
        for _ in 0..limits::TRACE_STEPS {
            let definition = self.definition(pointer)?;
            if let Some((member, _)) = self.last_member(pointer) {
                return self.member_info(member).name;
            }
            pointer = match grammar::operation(definition)? {
                (Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter, _) => {
                    return self.variable_name(pointer);
                }
                (op, first) if op == Op::Load || grammar::is_cast(op) => definition.id(first)?,
                _ => self.chain(pointer)?.base,
            };
        }
        None
    }
}
