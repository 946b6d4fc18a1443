//! How control flows: calls between functions, and blocks and loops within one.

pub mod blocks;
pub mod calls;
pub mod loops;
