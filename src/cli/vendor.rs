//! Finds and runs the vendor's tools.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const COMPILER: &str = "icpx";
pub const TRANSLATOR: &str = "llvm-spirv";

/// Wraps the images of a link in host code that registers them.
pub const WRAPPER: &str = "clang-offload-wrapper";

/// The folders in which a compiler looks for its tools before its own.
pub const TOOL_PATH: &str = "COMPILER_PATH";

/// Runs a tool to its end, and returns what it printed. A failure's message is the tool's own.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().find(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
    ensure!(output.status.success(), "{name} failed ({}): {said}", output.status);
    Ok(output.stdout)
}

/// Asks the compiler where one of its own tools is.
pub fn tool_of(compiler: &Path, name: &str) -> Result<PathBuf> {
    let answer = run(Command::new(compiler).arg(format!("-print-prog-name={name}")).env_remove(TOOL_PATH))?;
    let path = PathBuf::from(String::from_utf8_lossy(&answer).trim_end_matches(['\r', '\n']));
    // For a tool that it lacks, a compiler repeats the bare name.
    ensure!(path != Path::new(name) && path.is_file(), "{} has no `{name}`", compiler.display());
    Ok(path)
}
