//! Runs the build command as if we were not there: it gets our streams and our signals, and we end
//! as it ends.

use crate::cli::terminal;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

const FORWARDED: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

// A shell's statuses for a command that did not start.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(u8),
    Killed(i32),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.signal() {
            Some(signal) => Self::Killed(signal),
            None => Self::Exited(status.code().unwrap_or_default() as u8),
        }
    }
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }

    /// Dies of the same signal, if there was one: a shell stops its script only then.
    pub fn pass_on(self) -> ExitCode {
        match self {
            Self::Exited(code) => ExitCode::from(code),
            Self::Killed(signal) => {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                ExitCode::from(128 + signal as u8)
            }
        }
    }
}

pub struct Signals(SignalsInfo<WithRawSiginfo>);

impl Signals {
    /// One that is ignored, as under `nohup`, is left so: only then does the child ignore it too.
    pub fn catch() -> Result<Self> {
        let ignored = ignored_signals().context("cannot read /proc/self/status")?;
        let caught = FORWARDED.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        Ok(Self(SignalsInfo::new(caught.chain([SIGCHLD]))?))
    }

    pub fn run(mut self, command: &mut Command) -> Result<Ending> {
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
                terminal::error(&anyhow::anyhow!("cannot run {}: {error}", command.get_program().display()));
                return Ok(Ending::Exited(code));
            }
        };
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status.into());
            }
            for caught in self.0.wait() {
                // The keyboard's signals come from the kernel, which has sent them to the child too.
                let is_from_keyboard = matches!(caught.si_signo, SIGINT | SIGQUIT) && caught.si_code > 0;
                if caught.si_signo != SIGCHLD
                    && !is_from_keyboard
                    && let Some(signal) = Signal::from_named_raw(caught.si_signo)
                {
                    // The child may have ended meanwhile.
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
        }
    }
}

/// A bit for each signal, from 1 up.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
