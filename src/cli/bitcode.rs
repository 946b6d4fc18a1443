//! Turns the bitcode of the compiler's default objects into SPIR-V, with the vendor's translator.

use super::{threads, vendor};
use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use spirv_annotate::Binary;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// These give the native form with names and lines, as a hardware link would.
const FLAGS: [&str; 3] =
    ["-spirv-ext=+all", "-spirv-allow-unknown-intrinsics", "-spirv-debug-info-version=ocl-100"];

static NAMED_COMPILER: OnceLock<PathBuf> = OnceLock::new();

/// Takes the place of the `icpx` on the PATH.
pub fn use_compiler(path: PathBuf) {
    NAMED_COMPILER.get_or_init(|| path);
}

/// A module for each piece of bitcode. With no compiler at hand there are none, and the library's
/// error says how to name one.
pub fn translate_all(binary: &Binary) -> Result<Vec<Vec<u8>>> {
    let pieces: Vec<_> = binary.bitcode().collect();
    let Some((first, _)) = pieces.first() else { return Ok(Vec::new()) };
    let trouble = |source: &str| format!("{source}: cannot translate its LLVM bitcode");
    let Some(translator) = translator().with_context(|| trouble(first))? else { return Ok(Vec::new()) };
    threads::start(None)?;
    let translate =
        |&(source, bitcode): &(&str, &[u8])| translate(translator, bitcode).with_context(|| trouble(source));
    pieces.par_iter().map(translate).collect::<Vec<_>>().into_iter().collect()
}

fn translator() -> Result<Option<&'static Path>> {
    static FOUND: OnceLock<Result<PathBuf>> = OnceLock::new();
    let named = NAMED_COMPILER.get();
    let compiler = named.map_or(Path::new(vendor::COMPILER), PathBuf::as_path);
    let is_missing = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound)
    };
    match FOUND.get_or_init(|| vendor::tool_of(compiler, vendor::TRANSLATOR)) {
        Ok(path) => Ok(Some(path)),
        Err(error) if named.is_none() && is_missing(error) => Ok(None),
        Err(error) => Err(anyhow!("{error:#}")),
    }
}

fn translate(translator: &Path, bitcode: &[u8]) -> Result<Vec<u8>> {
    // It has no name, so nothing is left behind however we end.
    let mut input = tempfile::tempfile().context("cannot make a temporary file")?;
    input.write_all(bitcode).and_then(|()| input.rewind()).context("cannot write a temporary file")?;
    vendor::run(Command::new(translator).args(FLAGS).args(["-o", "-", "-"]).stdin(input))
}
