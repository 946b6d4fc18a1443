//! Changes to attributes as a unified diff of the C++.

use crate::translate::diff::SourcePatch;
use similar::TextDiff;
use std::io::{self, Write};
use std::path::Path;

impl SourcePatch {
    /// Writes a unified diff that `git apply` and `patch -p1` take in the directory `root`. Its lines
    /// are the files' own bytes. With no file to change, it is empty.
    ///
    /// # Errors
    ///
    /// If `out` fails, or a file is not under `root`.
    pub fn write(&self, root: &Path, mut out: impl Write) -> io::Result<()> {
        for file in &self.files {
            let path = file.path.strip_prefix(root).map_err(|_| {
                io::Error::new(io::ErrorKind::InvalidInput, format!("{:?} is not under {root:?}", file.path))
            })?;
            writeln!(out, "--- {}\n+++ {}", name("a", path), name("b", path))?;
            let diff = TextDiff::from_lines(&file.old[..], &file.new[..]);
            // Only a hunk's own writer keeps bytes that are not UTF-8.
            diff.unified_diff().iter_hunks().try_for_each(|hunk| hunk.to_writer(&mut out))?;
        }
        Ok(())
    }
}

/// A path as git writes it: in C quotes if it must be, and with a tab after it if it has a space.
fn name(side: &str, path: &Path) -> String {
    let parts = path.iter().map(|part| part.as_encoded_bytes());
    let bytes = bstr::join("/", std::iter::once(side.as_bytes()).chain(parts));
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
    let escape =
        |&byte: &u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    let escaped: String = bytes.iter().map(escape).collect();
    if !bytes.iter().copied().all(is_plain) {
        format!("\"{escaped}\"")
    } else if bytes.contains(&b' ') {
        format!("{escaped}\t")
    } else {
        escaped
    }
}
