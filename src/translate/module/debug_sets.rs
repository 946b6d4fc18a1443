//! The debug instruction sets, and the numbers of their instructions.

/// The sets number their common instructions alike, and differ in a few operands.
#[derive(Clone, Copy, PartialEq)]
pub enum DebugSet {
    /// Numbers are literals.
    OpenCl,
    /// Numbers are the ids of constants.
    NonSemantic,
}

impl DebugSet {
    pub fn named(import: &[u8]) -> Option<Self> {
        match import {
            b"OpenCL.DebugInfo.100" | b"SPIRV.debug" => Some(Self::OpenCl),
            _ if import.starts_with(b"NonSemantic.Shader.DebugInfo.") => Some(Self::NonSemantic),
            _ => None,
        }
    }
}

pub mod code {
    use spirv::{NonsemanticShaderDebuginfo100Op as Shader, OpenclDebuginfo100Op as OpenCl};

    pub const POINTER: u32 = OpenCl::DebugTypePointer as u32;
    pub const QUALIFIER: u32 = OpenCl::DebugTypeQualifier as u32;
    pub const ARRAY: u32 = OpenCl::DebugTypeArray as u32;
    pub const TYPEDEF: u32 = OpenCl::DebugTypedef as u32;
    pub const COMPOSITE: u32 = OpenCl::DebugTypeComposite as u32;
    pub const MEMBER: u32 = OpenCl::DebugTypeMember as u32;
    pub const INHERITANCE: u32 = OpenCl::DebugTypeInheritance as u32;
    pub const TEMPLATE: u32 = OpenCl::DebugTypeTemplate as u32;
    pub const GLOBAL: u32 = OpenCl::DebugGlobalVariable as u32;
    pub const FUNCTION: u32 = OpenCl::DebugFunction as u32;
    pub const SCOPE: u32 = OpenCl::DebugScope as u32;
    pub const NO_SCOPE: u32 = OpenCl::DebugNoScope as u32;
    pub const INLINED_AT: u32 = OpenCl::DebugInlinedAt as u32;
    pub const LOCAL: u32 = OpenCl::DebugLocalVariable as u32;
    pub const DECLARE: u32 = OpenCl::DebugDeclare as u32;
    pub const VALUE: u32 = OpenCl::DebugValue as u32;
    pub const SOURCE: u32 = OpenCl::DebugSource as u32;
    pub const DEFINITION: u32 = Shader::DebugFunctionDefinition as u32;
    pub const LINE: u32 = Shader::DebugLine as u32;
    pub const NO_LINE: u32 = Shader::DebugNoLine as u32;
    /// Only in `NonSemantic.Shader.DebugInfo.200`.
    pub const SUBRANGE: u32 = 201;
}

/// Whether an extended instruction with this number is worth indexing, should it be a debug one.
#[inline]
pub fn names_something(number: u32) -> bool {
    matches!(
        number,
        code::COMPOSITE | code::GLOBAL | code::FUNCTION | code::DECLARE | code::VALUE | code::DEFINITION
    )
}
