//! The tables that many jobs never need. Each is built when it is first read.

use super::classes::Classes;
use super::member::Member;
use super::signature::Signature;
use super::wrapper_properties::WrapperProperties;
use crate::translate::module::buckets::Buckets;
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::words::{Id, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub struct Tables {
    pub names: OnceLock<Names>,
    /// The debug instruction that declares each variable and function.
    pub declarations: OnceLock<FxHashMap<Id, Offset>>,
    /// The debug information's classes, by their bare name and their size in bits.
    pub classes: OnceLock<FxHashMap<(String, u64), Vec<Offset>>>,
    /// The members of classes with too many to search, by class and then by offset and size.
    pub wide_classes: OnceLock<FxHashMap<Offset, Fields>>,
    pub struct_classes: OnceLock<Classes>,
    /// The shared structs that have an access whose class is not known.
    pub untraced_structs: OnceLock<FxHashSet<Id>>,
    /// The access with the shortest name for each member.
    pub named_accesses: OnceLock<FxHashMap<(Id, u32), Id>>,
    /// The shape that the compiler has stated for each annotated pointer.
    pub stated_shapes: OnceLock<FxHashMap<Id, Shape>>,
    /// What is declared with each `fpga_mem` or `fpga_datapath` type.
    pub wrapped_memories: OnceLock<FxHashMap<Member, Vec<Target>>>,
    pub wrapper_properties: OnceLock<WrapperProperties>,
    /// The first call to each function.
    pub first_calls: OnceLock<FxHashMap<Id, Offset>>,
    pub is_optimised: OnceLock<bool>,
    pub names_files: OnceLock<bool>,
    /// The paths that were asked for first, by the low bits of their ids, for locations to share.
    pub files: [OnceLock<Path>; 32],
    pub functions: OnceLock<Box<[FunctionTables]>>,
}

pub type Fields = FxHashMap<(u64, u64), Offset>;

type Path = (Id, Option<Arc<str>>);

#[derive(Default)]
pub struct FunctionTables {
    pub name: OnceLock<Option<Signature>>,
    /// The instructions that set or end the current line.
    pub lines: OnceLock<Box<[Offset]>>,
    /// Those that set or end the current scope.
    pub scopes: OnceLock<Box<[Offset]>>,
    pub is_library: OnceLock<bool>,
}

pub struct Names {
    /// Sorted.
    pub named: Vec<(Id, Offset)>,
    pub buckets: Buckets,
    pub members: FxHashMap<Target, Offset>,
    pub entry_points: FxHashMap<Id, Box<[u8]>>,
}
