//! What this part adds to the public API.

mod edits;
mod judging;
mod output;
mod reading;

pub use edits::*;
pub use judging::*;
pub use output::*;
pub use reading::*;
