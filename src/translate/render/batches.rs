//! Formats on all cores, and writes in order.

use crate::parallel;
use rayon::prelude::*;
use std::io::{self, Write};

/// Formats many modules side by side. A few are each written as they are formatted, which takes
/// no memory and shares out the work inside a large one.
pub fn write_modules<M: Sync>(
    modules: &[M],
    out: &mut dyn Write,
    write: impl Fn(&M, &mut dyn Write) -> io::Result<()> + Sync,
) -> io::Result<()> {
    const BATCH: usize = 64;
    if modules.len() < BATCH {
        return modules.iter().try_for_each(|module| write(module, out));
    }
    let text = |module: &M| {
        let mut text = Vec::new();
        write(module, &mut text).map(|()| text)
    };
    let texts = |batch: &[M]| batch.par_iter().map(text).collect::<io::Result<_>>();
    parallel::pipeline(modules.chunks(BATCH), texts, |texts| write_all(out, texts?))
}

/// Formats runs of `items` on all cores and writes them in order, a bounded batch at a time.
pub fn write_each<'i, T: Sync>(
    items: &'i [T],
    out: &mut dyn Write,
    format: impl Fn(&'i T, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let texts = |batch| {
        parallel::chunks(batch, |chunk: &'i [T]| {
            let mut text = Vec::with_capacity(chunk.len() * 512);
            chunk.iter().for_each(|item| format(item, &mut text));
            text
        })
    };
    parallel::pipeline(items.chunks(8192), texts, |texts| write_all(out, texts))
}

pub fn write_all(out: &mut dyn Write, texts: Vec<Vec<u8>>) -> io::Result<()> {
    texts.iter().try_for_each(|text| out.write_all(text))
}
