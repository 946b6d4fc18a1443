//! The thread pool. A small job never starts it.

use anyhow::{Result, bail};
use std::error::Error;

/// Starts `count` threads, or with `None` one for each core, unless some run already. The main
/// thread is one of them, since handing work over and back costs a wake-up each time.
pub fn start(count: Option<usize>) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).use_current_thread();
    match pool.build_global() {
        // Only the system's refusal has a source.
        Err(refusal) if refusal.source().is_some() => {
            bail!("cannot start threads: {refusal}; try `--jobs 1`")
        }
        _ => Ok(()),
    }
}
