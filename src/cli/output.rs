//! Output that appears whole or not at all.

use super::paths::{self, Target};
pub use super::paths::{is_same_file, is_standard_stream};
use super::turn::Turn;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Text,
    Binary,
    /// Binary that replaces its own input, so it must reach the disk before the old copy goes.
    OnlyCopy(&'a Turn),
}

pub fn ensure_not_an_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let is_a_file = if is_standard_stream(output) { Path::new("/dev/stdout") } else { output }.is_file();
    let clobbers = is_a_file && inputs.into_iter().any(|input| is_same_file(output, input));
    ensure!(!clobbers, "{}: the output would overwrite an input; choose another name", output.display());
    Ok(())
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("{}: cannot create", path.display()))
}

pub fn write(
    path: &Path,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if is_standard_stream(path) {
        return stream(io::stdout().lock(), content, fill).context("cannot write to standard output");
    }
    let written = paths::target(path).and_then(|target| match target {
        #[cfg(unix)]
        Target::OwnDescriptor(number) => stream(duplicate(number)?, content, fill),
        Target::File(file) if file.is_file() || !file.exists() => replace(&file, content, fill),
        // A device, a pipe or another process's descriptor must be written to, not replaced.
        _ => stream(File::options().append(path.is_file()).write(true).open(path)?, content, fill),
    });
    written.with_context(|| format!("{}: cannot write", path.display()))
}

/// Opening its path anew would lose the position that the shell shares with us.
#[cfg(unix)]
fn duplicate(descriptor: i32) -> io::Result<File> {
    // SAFETY: `paths::target` has just seen it open, and nothing closes a descriptor that it inherited.
    #[allow(unsafe_code)]
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    Ok(descriptor.try_clone_to_owned()?.into())
}

fn stream(
    out: impl Write + IsTerminal,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    ensure!(
        matches!(content, Content::Text) || !out.is_terminal(),
        "it is a terminal, and the output is binary; use `-o FILE` or a pipe"
    );
    ensure!(!matches!(content, Content::OnlyCopy(_)), "it is open on the input; use `--in-place`");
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

fn replace(path: &Path, content: Content, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".spirv-annotate-");
    let folder = path.parent().unwrap_or(Path::new(""));
    // Created like any new file, so that the umask applies.
    let temporary = builder.make_in(folder, |path| File::create_new(path))?;
    let file = temporary.as_file();
    if let Ok(existing) = fs::metadata(path) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away; anyone else ends up owning it, as with `sed -i`.
            let _ = fchown(file, Some(existing.uid()), Some(existing.gid()));
        }
        file.set_permissions(existing.permissions())?;
    }
    buffered(file, fill)?;
    if let Content::OnlyCopy(turn) = content {
        file.sync_data()?;
        turn.ensure_unchanged()?;
    }
    temporary.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
