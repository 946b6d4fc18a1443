//! What ties a listing to its module.

use super::Indexed;
use std::hash::Hasher;

impl Indexed<'_> {
    /// XXH3-64 of the little-endian module without its capabilities, extensions and annotation
    /// section, so no edit changes it. Stored listings hold this value: it must never change.
    pub(crate) fn identity(&self) -> u64 {
        let index = &self.index;
        let mut skipped = [&index.capabilities[..], &index.extensions, &index.decorations].concat();
        skipped.sort_unstable();
        let mut hasher = twox_hash::XxHash3_64::new();
        let mut from = 0;
        for instruction in self.each(&skipped) {
            if from < instruction.at.bytes() {
                hasher.write(&self.little_endian[from..instruction.at.bytes()]);
            }
            from = instruction.end().bytes();
        }
        hasher.write(&self.little_endian[from..]);
        hasher.finish()
    }
}
