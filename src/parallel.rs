//! Uses more cores only where the work outweighs starting them.

use rayon::prelude::*;

/// Items of about a microsecond each that make a thread worth its start.
const WORTH_A_THREAD: usize = 512;

/// Bytes of a module from which work on it is shared out.
pub const LARGE_MODULE: usize = 1 << 20;

/// Maps consecutive runs of `items`, and returns the results in order.
pub fn chunks<'a, T: Sync, R: Send>(items: &'a [T], map: impl Fn(&'a [T]) -> R + Sync + Send) -> Vec<R> {
    match items.len() < 2 * WORTH_A_THREAD {
        true => vec![map(items)],
        false => items.par_chunks(WORTH_A_THREAD).map(map).collect(),
    }
}

pub fn map<'a, T: Sync, R: Send>(items: &'a [T], map: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    map_with(items, |(), item| map(item))
}

/// Like [`map`], where neighbouring items share a cache.
pub fn map_with<'a, T: Sync, C: Default, R: Send>(
    items: &'a [T],
    map: impl Fn(&mut C, &'a T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() < 2 * WORTH_A_THREAD {
        let mut cache = C::default();
        return items.iter().map(|item| map(&mut cache, item)).collect();
    }
    items.par_iter().with_min_len(WORTH_A_THREAD / 4).map_init(C::default, map).collect()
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

/// Hands the result for each batch to `consume`, in order, while the next one is being made.
pub fn pipeline<B: Send, R: Send, E>(
    mut batches: impl Iterator<Item = B>,
    make: impl Fn(B) -> R + Sync,
    mut consume: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let mut ready = batches.next().map(&make);
    for batch in batches {
        let last = ready.take();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| ready = Some(make(batch)));
            last.map_or(Ok(()), &mut consume)
        })?;
    }
    ready.map_or(Ok(()), consume)
}

/// Runs both jobs, side by side if they work on a module of many `bytes`.
pub fn join<A: Send, B: Send>(
    bytes: usize,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    if bytes < LARGE_MODULE { (a(), b()) } else { rayon::join(a, b) }
}
