//! Edits.

pub use crate::translate::binary::Binary;
pub use crate::translate::edit::set::rule::Rule;
pub use crate::translate::edit::set::unmatched::Unmatched;
pub use crate::translate::edit::{Edit, EditOptions};
pub use crate::translate::listing::{Entry, Listing};
