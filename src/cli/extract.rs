use super::file_names::safe_stem;
use super::input::Input;
use super::output::{self, Content};
use super::status::Status;
use super::terminal;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

/// Write out the modules of an object, archive or program
///
/// Each is named after its file, archive member and image: `libfir.a-fir.o.spv`, `app-0.spv`.
/// Those that an earlier file of that name gave, and this one lacks, are removed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate extract libfir.a -o modules")]
pub struct Args {
    /// The file that holds the modules
    file: PathBuf,

    /// The directory to write them in, which is created if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!(
            !output::is_standard_stream(&self.output),
            "`extract` writes into a directory, not to standard output"
        );
        let input = Input::open_translated(&self.file)?;
        let own_name = if output::is_standard_stream(&self.file) { None } else { self.file.file_name() };
        let own_name = own_name.unwrap_or("stdin".as_ref()).to_string_lossy();
        let mut taken = HashSet::new();
        let mut written = Vec::new();
        let mut status = Status::Done;
        for module in input.binary()?.modules() {
            let Ok(module) = module.map_err(|error| terminal::error(&error.into())) else {
                status = Status::Failed;
                continue;
            };
            let label = own_name.clone() + module.source().strip_prefix(&input.name).unwrap_or_default();
            let name = file_name(&label, &mut taken);
            let path = self.output.join(&name);
            output::create_folder(&self.output)?;
            output::ensure_not_an_input(&path, [&*self.file])?;
            output::write(&path, Content::Binary, |out| out.write_all(module.as_bytes()))?;
            mark::set(&path, fingerprint(&own_name, &name, module.as_bytes()));
            written.push(path);
        }
        if status == Status::Done {
            self.remove_earlier(&own_name, &written.iter().collect())?;
        }
        output::write(Path::new("-"), Content::Text, |out| {
            written.iter().try_for_each(|path| writeln!(out, "{}", terminal::disarmed(path.display())))
        })?;
        Ok(status)
    }

    /// They would be read with the directory, as if the file still held them.
    fn remove_earlier(&self, own_name: &str, written: &HashSet<&PathBuf>) -> Result<()> {
        let stem = stem(own_name);
        let entries = self.output.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in entries.with_context(|| format!("{}: cannot read", self.output.display()))? {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            let Some(rest) = name.strip_prefix(&stem).and_then(|rest| rest.strip_suffix(".spv")) else {
                continue;
            };
            let is_regular = entry.file_type().is_ok_and(|kind| kind.is_file());
            if written.contains(&path) || !is_regular || output::is_same_file(&path, &self.file) {
                continue;
            }
            let is_named_as_image = rest.strip_prefix('-').is_some_and(|image| image.parse::<u32>().is_ok());
            let is_ours = match mark::get(&path) {
                Ok(None) => false,
                Ok(Some(mark)) => mark == fingerprint(own_name, &name, Input::open(&path)?.peek()),
                Err(mark::Unsupported) => is_named_as_image,
            };
            if is_ours {
                std::fs::remove_file(&path).with_context(|| format!("{}: cannot remove", path.display()))?;
            } else if is_named_as_image {
                terminal::warning(format_args!(
                    "{} is no module of {own_name}; it stays, since it is not as `extract` wrote it",
                    path.display()
                ));
            }
        }
        Ok(())
    }
}

fn stem(label: &str) -> String {
    safe_stem(label.strip_suffix(".spv").unwrap_or(label))
}

fn file_name(label: &str, taken: &mut HashSet<String>) -> String {
    let stem = stem(label);
    // Some file systems ignore letter case.
    let mut name = format!("{stem}.spv");
    if !taken.insert(name.to_lowercase()) {
        name = format!("{stem}+{}.spv", taken.len());
        taken.insert(name.to_lowercase());
    }
    name
}

/// A copy under another name, an edit, and the module of another file each have another one.
fn fingerprint(container: &str, name: &str, module: &[u8]) -> u64 {
    let mut hasher = twox_hash::XxHash3_64::new();
    [container.as_bytes(), b"/", name.as_bytes(), b"/", module].iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

/// An extended attribute tells what we wrote from the user's files, and adds no file to their directory.
#[cfg(target_os = "linux")]
mod mark {
    use rustix::fs::{XattrFlags, lgetxattr, lsetxattr};
    use std::path::Path;

    const NAME: &str = "user.spirv-annotate.extracted";

    pub struct Unsupported;

    pub fn set(path: &Path, mark: u64) {
        // Where it fails, so will `get`.
        let _ = lsetxattr(path, NAME, &mark.to_le_bytes(), XattrFlags::empty());
    }

    pub fn get(path: &Path) -> Result<Option<u64>, Unsupported> {
        let mut mark = [0; 8];
        match lgetxattr(path, NAME, &mut mark) {
            Err(rustix::io::Errno::NOTSUP) => Err(Unsupported),
            found => Ok(found.is_ok().then(|| u64::from_le_bytes(mark))),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod mark {
    use std::path::Path;

    pub struct Unsupported;

    pub fn set(_: &Path, _: u64) {}

    pub fn get(_: &Path) -> Result<Option<u64>, Unsupported> {
        Err(Unsupported)
    }
}
