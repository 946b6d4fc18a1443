//! `diff`: pairs the targets of two builds and lists what changed.

mod address;
mod change;
pub mod meaning;
mod pairing;
mod side;

pub use change::{Change, ChangeKind, Diff};
pub use pairing::between;
pub use side::{Side, changes};

pub mod public {
    pub use super::change::{Change, ChangeKind};
    pub use super::meaning::KeyChange;
}
