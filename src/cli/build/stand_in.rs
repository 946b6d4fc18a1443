//! This program, when a compiler starts it under the name of one of its own tools.

use super::caller::Caller;
use super::child::Ending;
use super::passes::Passes;
use super::profiling;
use super::session::ToolPath;
use crate::cli::terminal;
use crate::cli::vendor::{self, TOOL_PATH, TRANSLATOR, WRAPPER};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// The driver lets the translator use this only where the FPGA back end comes next.
const HARDWARE_EXTENSION: &str = "+SPV_INTEL_fpga_memory_attributes";

/// `None` if we were started under our own name.
pub fn run() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    let name = PathBuf::from(arguments.next()?);
    let job = match name.file_name()?.to_str()? {
        TRANSLATOR => StandIn::translate,
        WRAPPER => StandIn::wrap,
        _ => return None,
    };
    let outcome = StandIn::new(arguments.collect()).and_then(|stand_in| job(&stand_in));
    // The driver takes any other status for a crash, and asks for a bug report.
    Some(outcome.unwrap_or_else(|error| {
        terminal::error(&error);
        ExitCode::FAILURE
    }))
}

struct StandIn {
    arguments: Vec<OsString>,
    caller: Caller,
    path: ToolPath,
}

impl StandIn {
    fn new(arguments: Vec<OsString>) -> Result<Self> {
        let path = ToolPath::read()?;
        ensure!(!path.sessions.is_empty(), "under this name, spirv-annotate works only inside its `build`");
        Ok(Self { arguments, caller: Caller::find()?, path })
    }

    fn translate(&self) -> Result<ExitCode> {
        let ending = self.run_real(TRANSLATOR)?;
        let is_reverse = self.arguments.iter().any(|argument| argument == "-r");
        if !ending.is_success() || !self.caller.is_linking() || is_reverse {
            return Ok(ending.pass_on());
        }
        let Some(output) = self.output() else { return Ok(ending.pass_on()) };
        let is_hardware =
            self.arguments.iter().any(|flag| flag.to_string_lossy().contains(HARDWARE_EXTENSION));
        let outcome = Passes { caller: &self.caller, is_hardware, sessions: &self.path.sessions }.run(output);
        if outcome.is_err() {
            for session in &self.path.sessions {
                session.with_link(&self.caller, |link| link.is_refused = true)?;
            }
        }
        outcome.map(|()| ExitCode::SUCCESS)
    }

    fn wrap(&self) -> Result<ExitCode> {
        let ending = self.run_real(WRAPPER)?;
        if ending.is_success()
            && let Some(wrapper) = self.output()
            && let Some(session) = self.path.sessions.iter().find(|session| session.settings.profile)
        {
            profiling::add_host_part(session, &self.caller, wrapper, |name| self.real(name))?;
        }
        Ok(ending.pass_on())
    }

    fn output(&self) -> Option<&Path> {
        let in_two = self.arguments.windows(2).find(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]));
        in_two.or_else(|| {
            self.arguments.iter().find_map(|flag| flag.to_str()?.strip_prefix("-o=")).map(Path::new)
        })
    }

    /// The tool that the compiler would have run without us.
    fn real(&self, name: &str) -> Result<PathBuf> {
        let folders = self.path.others.iter().chain(&self.caller.tools);
        match folders.map(|folder| folder.join(name)).find(|tool| tool.is_file()) {
            Some(tool) => Ok(tool),
            None => vendor::tool_of(vendor::COMPILER.as_ref(), name)
                .with_context(|| format!("cannot find the real `{name}`")),
        }
    }

    fn run_real(&self, name: &str) -> Result<Ending> {
        let tool = self.real(name)?;
        let mut command = Command::new(&tool);
        // It may be the user's own stand-in, which must not find us in turn.
        command.args(&self.arguments).env_remove(TOOL_PATH);
        Ok(command.status().with_context(|| format!("cannot run {}", tool.display()))?.into())
    }
}
