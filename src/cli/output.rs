//! Output that appears whole or not at all.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const SYMLINK_HOPS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Binary,
    /// Binary that replaces its own input, so it must reach the disk before the old copy goes.
    OnlyCopy,
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| (!is_standard_stream(path)).then(|| path.canonicalize().ok()).flatten();
    resolved(a).is_some_and(|a| a.is_file() && Some(a) == resolved(b))
}

pub fn ensure_not_an_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let clobbers = output.is_file() && inputs.into_iter().any(|input| is_same_file(output, input));
    ensure!(!clobbers, "{}: the output would overwrite an input; choose another name", output.display());
    Ok(())
}

pub fn write(
    path: &Path,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if is_standard_stream(path) {
        return stream(io::stdout().lock(), content, fill).context("cannot write to standard output");
    }
    let written = match fs::metadata(path) {
        // A device or a pipe must be written to, not replaced.
        Ok(special) if !special.is_file() => {
            File::create(path).map_err(Into::into).and_then(|file| stream(file, content, fill))
        }
        existing => replace(path, existing.ok(), content, fill),
    };
    written.with_context(|| format!("{}: cannot write", path.display()))
}

fn stream(
    out: impl Write + IsTerminal,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    ensure!(
        content == Content::Text || !out.is_terminal(),
        "it is a terminal, and the output is binary; use `-o FILE` or a pipe"
    );
    match buffered(out, fill) {
        // The reader has seen all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

fn buffered(out: impl Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    fill(&mut out)?;
    out.flush()
}

fn replace(
    path: &Path,
    existing: Option<fs::Metadata>,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = link_target(path)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".spirv-annotate-");
    let folder = path.parent().unwrap_or(Path::new(""));
    // Created like any new file, so that the umask applies.
    let temporary = builder.make_in(folder, |path| File::create_new(path))?;
    let file = temporary.as_file();
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away; anyone else ends up owning it, as with `sed -i`.
            let _ = fchown(file, Some(existing.uid()), Some(existing.gid()));
        }
        file.set_permissions(existing.permissions())?;
    }
    buffered(file, fill)?;
    if content == Content::OnlyCopy {
        file.sync_data()?;
    }
    temporary.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

/// The file that `path` leads to, even if it does not exist yet. The links themselves stay.
fn link_target(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_HOPS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    bail!("its symbolic links form a loop")
}
