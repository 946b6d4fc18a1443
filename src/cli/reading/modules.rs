//! The modules of one file, and what becomes of the device code in it that cannot be read.

use crate::cli::input::Input;
use crate::cli::{folder, terminal};
use anyhow::{Result, anyhow};
use spirv_annotate::{ErrorKind, Module, compiled_ahead_of_time};

/// What `--allow` calls device code that is compiled ahead of time, compressed, or still bitcode.
pub const UNREADABLE_CODE: &str = "unreadable-code";

/// What a command does about such code.
#[derive(Clone, Copy, PartialEq)]
pub enum Unreadable {
    /// A listing fails only on code that could be made readable where it is, and names the rest.
    Listing,
    /// A gate passes only what it has read.
    Gate,
    /// The user has allowed it.
    Allowed,
}

impl Unreadable {
    pub fn for_gate(allowed: &[String]) -> Self {
        let is_allowed = allowed.iter().any(|code| code.eq_ignore_ascii_case(UNREADABLE_CODE));
        if is_allowed { Self::Allowed } else { Self::Gate }
    }
}

/// A file that `is_expected` to hold device code was named, rather than found in a directory.
pub fn modules(input: &Input, is_expected: bool, unreadable: Unreadable) -> Vec<Result<Module<'_>>> {
    let compiled = compiled_ahead_of_time(&input.name, input.peek());
    let mut modules = Vec::new();
    match input.binary() {
        Ok(binary) => modules.extend(binary.modules().filter_map(|module| match module {
            Err(error) if unreadable == Unreadable::Allowed && error.kind() == ErrorKind::NotSpirv => {
                terminal::note(format_args!("left out {error}"));
                None
            }
            module => Some(module.map_err(Into::into)),
        })),
        Err(error) if !is_expected && folder::is_no_device_code(&error) => {}
        Err(_) if unreadable == Unreadable::Allowed && !compiled.is_empty() => {}
        Err(error) => return vec![Err(error.into())],
    }
    for name in compiled {
        let fault = format!("{name}: its device code was compiled ahead of time, and cannot be read");
        match unreadable {
            Unreadable::Gate => modules.push(Err(anyhow!(
                "{fault}; link it under `spirv-annotate build --keep DIR`, with DIR among what is read, or \
                 leave it out with `--allow {UNREADABLE_CODE}`"
            ))),
            Unreadable::Listing => terminal::warning(format_args!("left out {fault}")),
            Unreadable::Allowed => terminal::note(format_args!("left out {fault}")),
        }
    }
    modules
}
