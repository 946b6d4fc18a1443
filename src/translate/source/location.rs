//! A place in the source.

use std::fmt;
use std::sync::Arc;

/// A line in a source file, as the module's debug information gives it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Location {
    pub(super) file: Arc<str>,
    pub(super) line: u32,
}

impl Location {
    pub(crate) fn new(file: &str, line: u32) -> Self {
        Self { file: file.into(), line }
    }

    /// The path that the compiler recorded.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The same line, under another spelling of its path.
    pub(crate) fn with_file(&self, file: Arc<str>) -> Self {
        Self { file, line: self.line }
    }
}

/// Prints `file:line`, with any control character in the path escaped.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::escape::printable(self.file()), self.line)
    }
}

/// The last part of a path, which may have been recorded on another system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
