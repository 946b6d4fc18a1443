//! The one error type.

use std::fmt::Display;

/// The result of anything in this crate that can fail on its input.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an input was refused. The message says where and why, and is safe to print on a terminal.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
    offset: Option<usize>,
}

/// The broad cause of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not SPIR-V: it is empty, text, LLVM bitcode or some other file.
    NotSpirv,
    /// The input is an object, archive or program that holds no device code.
    NoDeviceCode,
    /// A module or its container is cut short or damaged.
    Malformed,
    /// A listing or a rule cannot be read.
    Syntax,
    /// A listing was made from another module.
    WrongModule,
    /// A selection matches nothing.
    NoMatch,
    /// The edit cannot be made: it breaks a rule, or the file cannot hold it.
    Refused,
    /// The input is past one of the documented limits.
    Limit,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string().into();
        Self { kind, message, offset: None }
    }

    /// Puts where it happened in front of the message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message).into(), ..self }
    }

    /// Notes the byte of the file at which the fault is. The message stays as it is.
    pub(crate) fn with_offset(self, byte: usize) -> Self {
        Self { offset: Some(byte), ..self }
    }

    /// Where the fault is, in bytes from the start of the file that holds the module. `None` if it
    /// is at no one place, or is in a listing or rule file, where the message gives the line.
    pub fn offset(&self) -> Option<usize> {
        self.offset
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use error;
