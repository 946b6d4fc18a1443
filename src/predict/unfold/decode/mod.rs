//! Turns a function into [`Code`](super::code::Code).

mod built_ins;
mod decoder;
mod forward;
mod function;
mod instructions;

pub use decoder::{Context, initial_value};
pub use function::decode;
