//! What a kernel becomes once its calls are inlined and its loops unrolled. Plain data.

pub mod address;
pub mod number;
pub mod trace;
