//! Turns a function into [`Code`](super::code::Code).

mod accesses;
mod arithmetic;
mod channels;
mod composites;
mod constants;
mod decoder;
mod forward;
mod function;
mod instructions;

pub use constants::initial_value;
pub use function::decode;
