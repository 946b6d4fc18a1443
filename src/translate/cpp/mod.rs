//! Attributes in C++ source text: how they are spelt, and how a declaration or a loop gets other ones.
//!
//! There is no preprocessor and no parser here. What cannot be told from the tokens of one
//! statement is refused with a reason, for the user to do by hand.

mod declaration;
pub mod fit;
mod layout;
pub mod loop_head;
mod project;
pub mod recontrol;
pub mod retune;
mod source;
mod specifier;
pub mod spelling;
mod tokens;

pub use declaration::TAKES_PROPERTIES;
pub use project::Project;
pub use source::Source;
