//! The size and the shape of a type.

use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::fmt;

#[derive(Debug, Clone)]
pub struct Layout {
    pub size: u64,
    pub(super) align: u64,
    /// The size of the smallest scalar inside.
    pub finest: u64,
    /// Where each member of a struct starts.
    pub offsets: Box<[u64]>,
}

pub type Layouts = FxHashMap<Id, Layout>;

/// What `sizeinfo` says: the bytes of one element, then the array dimensions, outermost first.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shape {
    pub element: u64,
    pub dimensions: SmallVec<[u64; 2]>,
}

impl Shape {
    pub fn bytes(&self) -> Option<u64> {
        self.dimensions.iter().try_fold(self.element, |bytes, &count| bytes.checked_mul(count))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.element)?;
        self.dimensions.iter().try_for_each(|count| write!(f, ",{count}"))
    }
}
