//! Uses more cores only where the work outweighs starting them.

use rayon::prelude::*;

/// Items of about a microsecond each that make a thread worth its start.
const WORTH_A_THREAD: usize = 512;

const LARGE_MODULE: usize = 1 << 20;

/// Maps consecutive runs of `items`, and returns the results in order.
pub fn chunks<'a, T: Sync, R: Send>(items: &'a [T], map: impl Fn(&'a [T]) -> R + Sync + Send) -> Vec<R> {
    match items.len() < 2 * WORTH_A_THREAD {
        true => vec![map(items)],
        false => items.par_chunks(WORTH_A_THREAD).map(map).collect(),
    }
}

pub fn map<'a, T: Sync, R: Send>(items: &'a [T], map: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    match items.len() < 2 * WORTH_A_THREAD {
        true => items.iter().map(map).collect(),
        false => items.par_iter().with_min_len(WORTH_A_THREAD / 4).map(map).collect(),
    }
}

pub fn filter_map<'a, T: Sync, R: Send>(
    items: &'a [T],
    map: impl Fn(&'a T) -> Option<R> + Sync + Send,
) -> Vec<R> {
    flat_chunks(items, |chunk| chunk.iter().filter_map(&map).collect())
}

/// Like [`chunks`], with the results joined.
pub fn flat_chunks<'a, T: Sync, R: Send>(
    items: &'a [T],
    map: impl Fn(&'a [T]) -> Vec<R> + Sync + Send,
) -> Vec<R> {
    let mut all = Vec::with_capacity(items.len());
    // A few runs at a time, so that the results are not held twice over.
    for batch in items.chunks(WORTH_A_THREAD * runs_in_a_batch(items.len())) {
        chunks(batch, &map).into_iter().for_each(|chunk| all.extend(chunk));
    }
    all
}

fn runs_in_a_batch(items: usize) -> usize {
    if items < 2 * WORTH_A_THREAD { 2 } else { 8 * rayon::current_num_threads() }
}

/// Maps a few long jobs, side by side if they work on a module of many `bytes`.
pub fn map_large<'a, T: Sync, R: Send>(
    bytes: usize,
    items: &'a [T],
    map: impl Fn(&'a T) -> R + Sync + Send,
) -> Vec<R> {
    if bytes < LARGE_MODULE { items.iter().map(map).collect() } else { items.par_iter().map(map).collect() }
}

/// Runs both jobs, side by side if they work on a module of many `bytes`.
pub fn join<A: Send, B: Send>(
    bytes: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if bytes < LARGE_MODULE { (a(), b()) } else { rayon::join(a, b) }
}
