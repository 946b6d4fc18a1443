//! The two forms, and the choices of how to print them.

use serde::{Deserialize, Serialize};

/// How a module stores its attributes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// As decorations, like the compiler's hardware output.
    Native,
    /// As whole strings, like the compiler's emulator output.
    Strings,
}

/// Whose spelling of the strings to use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Dialect {
    /// The compiler's own strings, the same for both forms.
    #[default]
    FrontEnd,
    /// What `llvm-spirv -r` prints, plus what it loses.
    Translator,
}

/// Where `{sizeinfo:…}` comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Sizeinfo {
    /// The stored one. For a native `memory` attribute with none, the front-end dialect derives it.
    #[default]
    Auto,
    /// Only what the module holds.
    Stored,
    /// Computed from the type, and left out where the type has no size.
    Derive,
}

/// Choices for [`Module::lower`](crate::Module::lower).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LowerOptions {
    /// Whose spelling to use.
    pub dialect: Dialect,
    /// Where sizeinfo comes from.
    pub sizeinfo: Sizeinfo,
}

impl LowerOptions {
    /// The front end's strings, with nothing derived.
    pub(crate) const STORED: Self = Self { dialect: Dialect::FrontEnd, sizeinfo: Sizeinfo::Stored };
}
