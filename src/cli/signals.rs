//! Signals that would end us in the middle of a write.
//!
//! Only a signal that still has its default action is touched. So one that is ignored, as under
//! `nohup`, stays so, and `build` keeps those that it forwards. A program that we start inherits
//! no handler.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
pub use system::{CATCHES_SHORTENED_FILES, on_shortened_file, survive_file_size_limit};

/// The signal that is being put off, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

static DEFERRALS: Mutex<Deferrals> = Mutex::new(Deferrals { count: 0, caught: Vec::new() });

struct Deferrals {
    count: usize,
    caught: Vec<c_int>,
}

/// While one exists, Ctrl-C and its like only make [`ensure_not_interrupted`] fail, so that whoever
/// is writing can clean up. The signal takes effect when the last one is dropped.
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> Self {
        extern "C" fn put_off(signal: c_int) {
            PENDING.store(signal, Ordering::SeqCst);
        }
        let mut deferrals = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        if deferrals.count == 0 {
            deferrals.caught = system::catch_interruptions(put_off);
        }
        deferrals.count += 1;
        Self(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut deferrals = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        deferrals.count -= 1;
        if deferrals.count == 0 {
            deferrals.caught.drain(..).for_each(system::restore_default);
            match PENDING.load(Ordering::SeqCst) {
                0 => {}
                signal => system::raise(signal),
            }
        }
    }
}

pub fn ensure_not_interrupted() -> io::Result<()> {
    if PENDING.load(Ordering::SeqCst) == 0 { Ok(()) } else { Err(io::Error::other("interrupted")) }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod system {
    use libc::{SIG_DFL, SIGBUS, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, sighandler_t};
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;

    pub const CATCHES_SHORTENED_FILES: bool = true;

    /// Returns the handler that the signal had.
    fn exchange(signal: c_int, new: Option<(sighandler_t, c_int)>) -> sighandler_t {
        // SAFETY: all zeros is a valid action, both pointers are null or live, and each caller's
        // flags fit the signature of its handler.
        unsafe {
            let mut old: libc::sigaction = std::mem::zeroed();
            let new = new.map(|(sa_sigaction, sa_flags)| libc::sigaction { sa_sigaction, sa_flags, ..old });
            libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &mut old);
            old.sa_sigaction
        }
    }

    fn catch_if_default(signal: c_int, handler: extern "C" fn(c_int)) -> bool {
        let is_default = exchange(signal, None) == SIG_DFL;
        if is_default {
            exchange(signal, Some((handler as sighandler_t, libc::SA_RESTART)));
        }
        is_default
    }

    pub fn catch_interruptions(handler: extern "C" fn(c_int)) -> Vec<c_int> {
        let interruptions = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
        interruptions.filter(|&signal| catch_if_default(signal, handler)).collect()
    }

    pub fn restore_default(signal: c_int) {
        exchange(signal, Some((SIG_DFL, 0)));
    }

    pub fn raise(signal: c_int) {
        // SAFETY: it takes any number.
        unsafe { libc::raise(signal) };
    }

    /// Makes a write past `ulimit -f` fail, as one to a full disk does.
    pub fn survive_file_size_limit() {
        extern "C" fn carry_on(_: c_int) {}
        catch_if_default(SIGXFSZ, carry_on);
    }

    /// Calls `explain` when a read of a mapped file finds that it has been shortened. That happens in
    /// the reading code, never inside the allocator, so unlike most handlers it can do anything. If it
    /// returns, the signal ends us.
    pub fn on_shortened_file(explain: fn()) {
        static EXPLAIN: OnceLock<fn()> = OnceLock::new();
        extern "C" fn handle(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
            if let (libc::BUS_ADRERR, Some(explain)) = (info.si_code, EXPLAIN.get()) {
                explain();
            }
            restore_default(signal);
            raise(signal);
        }
        EXPLAIN.get_or_init(|| explain);
        exchange(SIGBUS, Some((handle as *const () as sighandler_t, libc::SA_SIGINFO)));
    }
}

/// Elsewhere signals keep their defaults.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    use std::ffi::c_int;

    pub const CATCHES_SHORTENED_FILES: bool = false;

    pub fn catch_interruptions(_: extern "C" fn(c_int)) -> Vec<c_int> {
        Vec::new()
    }
    pub fn restore_default(_: c_int) {}
    pub fn raise(_: c_int) {}
    pub fn survive_file_size_limit() {}
    pub fn on_shortened_file(_: fn()) {}
}
