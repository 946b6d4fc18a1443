//! `--profile`: weaves each module, and gives its program the host part that the hooks call.
//!
//! The host part joins the wrapper, the bitcode in which the driver hands images to the host's
//! link. So it goes with the images into the object of a `-fsycl-link`, and to any linker.

use super::caller::Caller;
use super::session::Session;
use crate::cli::{paths, terminal, vendor};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Module, Woven};
use std::fs;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Returns the woven module. Its map waits in the session for the link's wrapper.
pub fn weave(session: &Session, caller: &Caller, is_hardware: bool, module: &Module) -> Result<Vec<u8>> {
    let name = module.source();
    ensure!(
        !is_hardware,
        "{name}: `--profile` needs a link for the emulator or the CPU, and this one is for hardware or simulation"
    );
    ensure!(
        !caller.line.makes_archive(),
        "{name}: `--profile` cannot go through an FPGA image archive, from which the next link takes no \
         host code of ours; link the objects in one step, without `-fsycl-link`"
    );
    ensure!(
        !caller.line.lets_images_call_each_other(),
        "{name}: `--profile` changes the signatures of device functions, so one image cannot call another's; \
         link without device image dependencies"
    );
    let woven = module.weave_in(&paths::project()).with_context(|| format!("cannot profile {name}"))?;
    for warning in woven.warnings() {
        terminal::warning(format_args!("{name}: {warning}"));
    }
    let path = new_folder(session)?.join("map");
    let write = |mut file: fs::File| woven.write_map(&mut file).and_then(|()| file.stream_position());
    let written = fs::File::create(&path).and_then(write);
    if written.with_context(|| format!("{}: cannot write", path.display()))? > 0 {
        session.with_link(caller, |link| link.waiting_maps.push(path.into()))?;
    }
    Ok(woven.to_vec())
}

/// Links the host part into `wrapper`, if this link has woven anything. `tool` finds the compiler's tools.
pub fn add_host_part(
    session: &Session,
    caller: &Caller,
    wrapper: &Path,
    tool: impl Fn(&str) -> Result<PathBuf>,
) -> Result<()> {
    let paths = session.with_link(caller, |link| link.waiting_maps.clone())?.unwrap_or_default();
    if paths.is_empty() {
        return Ok(());
    }
    let maps = paths.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat();
    let host = host_bitcode(&tool("clang")?, &maps, &new_folder(session)?)?;
    vendor::run(Command::new(tool("llvm-link")?).arg(wrapper).arg(host).arg("-o").arg(wrapper))?;
    session.with_link(caller, |link| link.waiting_maps.clear())?;
    Ok(())
}

/// Compiles the host part to bitcode. That names the file of maps, so `folder` must last until the link ends.
fn host_bitcode(clang: &Path, maps: &[u8], folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let [source, maps_file, bitcode] = ["host.c", "maps", "host.bc"].map(|name| folder.join(name));
    for (path, contents) in [(&source, Woven::HOST_SOURCE.as_bytes()), (&maps_file, maps)] {
        fs::write(path, contents).with_context(|| format!("{}: cannot write", path.display()))?;
    }
    // Octal escapes for the assembler, in a string of C, take any path through both.
    let path: String =
        maps_file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\\\{byte:03o}")).collect();
    let mut compile = Command::new(clang);
    compile.args(["-std=gnu11", "-O2", "-fPIC", "-emit-llvm", "-c", &format!("-DMAPS=\"{path}\"")]);
    let outcome = compile.arg(&source).arg("-o").arg(&bitcode).output();
    let outcome = outcome.with_context(|| format!("{}: cannot run", clang.display()))?;
    ensure!(
        outcome.status.success(),
        "the host part of the profile does not compile: {}",
        String::from_utf8_lossy(&outcome.stderr)
    );
    Ok(bitcode)
}

/// It goes when the session does.
fn new_folder(session: &Session) -> Result<PathBuf> {
    Ok(tempfile::tempdir_in(&session.folder).context("cannot make a temporary directory")?.keep())
}
