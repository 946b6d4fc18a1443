//! The thread pool. A small job never starts it.

use anyhow::{Context, Result};

/// The main thread is one of the pool, since handing work over and back costs a wake-up each time.
/// With a `count` of 0 there is one thread for each core.
pub fn start(count: usize) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread();
    pool.build_global().with_context(|| format!("cannot start {count} threads"))
}

/// For a large job. It does nothing if the pool has been started.
pub fn start_by_default() {
    let _ = start(0);
}
