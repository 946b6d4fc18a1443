//! What this part adds to the public API.

mod gates;
mod results;

pub use gates::*;
pub use results::*;
