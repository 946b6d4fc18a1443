//! Runs the build command as if we were not there: it gets our streams and our signals, and we end
//! as it ends.

use super::process::Descendants;
use crate::cli::terminal;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::collections::HashSet;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};

/// These go to all that the command has started: a script does not pass them on to its `make`.
const STOPPING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

/// What these mean is up to the command.
const OTHERS: [i32; 3] = [SIGUSR1, SIGUSR2, SIGALRM];

/// How long what is left of a stopped command may take to end, and how often we look.
const TIME_TO_END: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(20);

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
        let caught = STOPPING.into_iter().chain(OTHERS).filter(|signal| ignored & (1 << (signal - 1)) == 0);
        Ok(Self(SignalsInfo::new(caught.chain([SIGCHLD]))?))
    }

    pub fn run(&mut self, command: &mut Command, descendants: &Descendants) -> Ending {
        // Orphans then stay our descendants. A process group would cut the command off from the terminal.
        let _ = set_child_subreaper(Some(getpid()));
        let child = match command.spawn() {
            Ok(child) => Pid::from_child(&child),
            Err(error) => {
                let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
                terminal::error(&anyhow::anyhow!("cannot run {}: {error}", command.get_program().display()));
                return Ending::Exited(code);
            }
        };
        let mut is_stopped = false;
        loop {
            if let Some(ending) = reap(child) {
                if is_stopped || matches!(ending, Ending::Killed(_)) {
                    end_the_rest(child, descendants);
                }
                return ending;
            }
            for caught in self.0.wait().filter(|caught| caught.si_signo != SIGCHLD) {
                let stops = STOPPING.contains(&caught.si_signo);
                is_stopped |= stops;
                // The keyboard's signals come from the kernel, which has sent them to the command too.
                let is_from_keyboard = matches!(caught.si_signo, SIGINT | SIGQUIT) && caught.si_code > 0;
                if !is_from_keyboard && let Some(signal) = Signal::from_named_raw(caught.si_signo) {
                    for process in if stops { descendants.ids() } else { vec![child] } {
                        // It may have ended meanwhile.
                        let _ = kill_process(process, signal);
                    }
                }
            }
        }
    }
}

/// Collects all our children that have ended, and says how `child` did, if it is one of them.
fn reap(child: Pid) -> Option<Ending> {
    let mut ending = None;
    while let Ok(Some((process, status))) = wait(WaitOptions::NOHANG) {
        if process == child {
            ending = Some(ExitStatus::from_raw(status.as_raw()).into());
        }
    }
    ending
}

/// A link that outlived us would go on without its rules.
fn end_the_rest(child: Pid, descendants: &Descendants) {
    let (start, mut told) = (Instant::now(), HashSet::new());
    while start.elapsed() < TIME_TO_END && !descendants.ids().is_empty() {
        // Most are ending already, and a second signal could cut their cleaning up short.
        std::thread::sleep(PAUSE);
        reap(child);
        for process in descendants.ids().into_iter().filter(|&process| told.insert(process)) {
            let _ = kill_process(process, Signal::TERM);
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
