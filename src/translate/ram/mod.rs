//! What a memory's attributes fix, and the RAM blocks that such a geometry takes. This is arithmetic on
//! attributes, and knows nothing of accesses.

pub mod blocks;
pub mod estimate;
pub mod geometry;
