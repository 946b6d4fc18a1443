//! What a path stands for: a standard stream, an open descriptor, a file behind links, a format,
//! or the project.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use spirv_annotate::Project;
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const SYMLINK_HOPS: usize = 40;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether writing `output` changes the file that is read as `input`. The shell may have tied
/// either stream to a file.
pub fn is_same_file(output: &Path, input: &Path) -> bool {
    let resolved = |path: &Path, stream: &str| {
        if is_standard_stream(path) { Path::new(stream) } else { path }.canonicalize().ok()
    };
    resolved(output, "/dev/stdout")
        .is_some_and(|output| output.is_file() && Some(output) == resolved(input, "/dev/stdin"))
}

/// The formats that the end of a file's name can stand for, the plainest first. Where a command has no
/// Markdown, its text may go in such a file.
fn formats_named_by(output: &Path, has_markdown: bool) -> Option<&'static [&'static str]> {
    Some(match output.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "json" => &["json", "sarif", "trace"],
        "sarif" => &["sarif"],
        "html" | "htm" => &["html"],
        "md" | "markdown" if has_markdown => &["markdown"],
        "toml" => &["rules"],
        "patch" | "diff" => &["patch"],
        _ => return None,
    })
}

/// The format to write `output` in: the one asked for, or else the one that its name says, or else
/// the command's first. A file never gets a format that its name denies.
pub fn format_for<F: ValueEnum>(asked: Option<F>, output: &Path) -> Result<F> {
    let Some(named) = formats_named_by(output, F::from_str("markdown", false).is_ok()) else {
        return Ok(asked.unwrap_or_else(|| F::value_variants()[0].clone()));
    };
    let says = format!("{}: the name says `--format {}`", output.display(), named[0]);
    let Some(asked) = asked else {
        let format = F::from_str(named[0], false).ok();
        return format.with_context(|| format!("{says}, which this command lacks; choose another name"));
    };
    let fits = asked.to_possible_value().is_some_and(|value| named.contains(&value.get_name()));
    ensure!(fits, "{says}; choose that format, or another name");
    Ok(asked)
}

/// The project that the command is run in: the Git work tree around the current directory, or else
/// the sources of the CMake build that it is in, or else that directory itself.
pub fn project() -> Project {
    let Ok(real) = std::env::current_dir() else { return Project::default() };
    // The compiler records the directory as the shell names it, through any symbolic links.
    let named = std::env::var_os("PWD").map(PathBuf::from);
    let named = named.filter(|named| named.canonicalize().is_ok_and(|resolved| resolved == real));
    let roots = |here: PathBuf| {
        let work_tree = here.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let sources = here.ancestors().find_map(cmake_sources);
        [work_tree, sources, Some(here)]
    };
    Project::at(named.into_iter().chain([real]).flat_map(roots).flatten())
}

fn cmake_sources(build: &Path) -> Option<PathBuf> {
    let cache = Some(build.join("CMakeCache.txt")).filter(|cache| cache.is_file())?;
    let cache = std::fs::read_to_string(cache).ok()?;
    cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL=")).map(PathBuf::from)
}

/// Where a path leads.
pub enum Target {
    /// A file, which need not exist yet.
    File(PathBuf),
    /// One of our own descriptors, as in `/dev/stdout` and `/dev/fd/3`.
    OwnDescriptor(i32),
    /// A descriptor that another process holds open.
    OtherDescriptor,
}

/// Follows links as far as a descriptor, but not through it: whoever opened it goes on using that
/// file, and would not see a new one under its name.
pub fn target(path: &Path) -> Result<Target> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_HOPS {
        if let Some(descriptor) = descriptor(&path) {
            return Ok(descriptor);
        }
        let Ok(target) = path.read_link() else { return Ok(Target::File(path)) };
        path = path.parent().unwrap_or(Path::new("")).join(target);
    }
    bail!("its symbolic links form a loop")
}

fn descriptor(path: &Path) -> Option<Target> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    if !path.exists() {
        None
    } else if Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder) {
        Some(Target::OwnDescriptor(number))
    } else {
        (folder.starts_with("/proc") && folder.ends_with("fd")).then_some(Target::OtherDescriptor)
    }
}
