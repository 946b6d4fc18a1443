//! Output that appears whole or not at all.

use super::access::Access;
use super::paths::{self, Target};
pub use super::paths::{is_same_file, is_standard_stream};
use super::temporary::{Interruptible, Temporary};
use super::{mapping, signals};
use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Binary,
}

pub fn ensure_not_an_input<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let is_a_file = if is_standard_stream(output) { Path::new("/dev/stdout") } else { output }.is_file();
    let clobbers = is_a_file && inputs.into_iter().any(|input| is_same_file(output, input));
    ensure!(!clobbers, "{}: the output would overwrite an input; choose another name", output.display());
    Ok(())
}

/// Those of an output that is to be added to. What a descriptor leads to is appended to, or has been emptied, and
/// so counts as empty.
pub fn present_contents(path: &Path) -> Result<Vec<u8>> {
    if is_standard_stream(path) || !matches!(paths::target(path)?, Target::File(file) if file.is_file()) {
        return Ok(Vec::new());
    }
    fs::read(path).with_context(|| format!("{}: cannot read", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("{}: cannot create", path.display()))
}

/// A new file is no more readable than the inputs of this run.
pub fn write(
    path: &Path,
    content: Content,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    write_with(path, content, Access::DATA.within_inputs(), fill)
}

pub fn write_with(
    path: &Path,
    content: Content,
    access: Access,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if is_standard_stream(path) {
        return stream(io::stdout().lock(), content, fill).context("cannot write to standard output");
    }
    let written = paths::target(path).and_then(|target| match target {
        #[cfg(unix)]
        Target::OwnDescriptor(number) => stream(duplicate(number)?, content, fill),
        Target::File(file) if file.is_file() || !file.exists() => replace(&file, access, fill),
        // A device, a pipe or another process's descriptor must be written to, not replaced.
        _ => stream(File::options().append(path.is_file()).write(true).open(path)?, content, fill),
    });
    written.with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write", path.display())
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
    let written = if content == Content::Text {
        mapping::ensure_unchanged()?;
        buffered(out, fill)
    } else {
        ensure!(!out.is_terminal(), "it is a terminal, and the output is binary; use `-o FILE` or a pipe");
        // It is copied straight from the input, which may change while a slow reader keeps us waiting.
        let mut bytes = Vec::new();
        fill(&mut bytes)?;
        mapping::ensure_unchanged()?;
        buffered(out, |out| out.write_all(&bytes))
    };
    match written {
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

fn replace(path: &Path, access: Access, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let (temporary, file) = Temporary::create(path, access)?;
    buffered(Interruptible(&file), fill)?;
    mapping::ensure_unchanged()?;
    signals::ensure_not_interrupted()?;
    Ok(temporary.put_in_place()?)
}

/// Writes what will replace an input. It is then the only copy, so it must be on the disk first.
pub fn stage(input: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Temporary> {
    let stage = || {
        let Target::File(path) = paths::target(input)? else {
            bail!("it is open on the input; use `--in-place`");
        };
        let (temporary, file) = Temporary::create(&path, Access::OWNER)?;
        buffered(Interruptible(&file), fill)?;
        file.sync_data()?;
        Ok(temporary)
    };
    stage().with_context(|| cannot_write(input))
}
