//! Narrows a search in a long sorted list to a few neighbours. A binary search over the whole
//! list would miss the cache at almost every step.

use std::ops::Range;

#[derive(Default)]
pub struct Buckets {
    shift: u32,
    /// For each bucket, how many keys are in the buckets before it.
    starts: Vec<u32>,
}

impl Buckets {
    pub fn new(keys: impl ExactSizeIterator<Item = u32> + DoubleEndedIterator + Clone) -> Self {
        let spacing = keys.clone().next_back().unwrap_or(0) as usize / keys.len().max(1);
        let shift = (spacing + 1).next_power_of_two().ilog2().min(31);
        let (count, mut starts) = (keys.len() as u32, Vec::with_capacity(keys.len() + 2));
        for (key, position) in keys.zip(0..) {
            starts.resize((key >> shift) as usize + 1, position);
        }
        starts.push(count);
        Self { shift, starts }
    }

    /// The position of the first item that is not `before` the one sought, whose key is `key`.
    #[inline]
    pub fn search<T>(&self, items: &[T], key: u32, before: impl FnMut(&T) -> bool) -> usize {
        let range: Range<usize> = match self.starts.get((key >> self.shift) as usize..) {
            Some(&[start, end, ..]) => start as usize..end as usize,
            _ => return items.len(),
        };
        range.start + items[range].partition_point(before)
    }
}
