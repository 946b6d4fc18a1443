//! What a memory's attributes fix, and the RAM blocks that such a geometry takes. This is arithmetic on
//! attributes, with no guess about the back end.

pub mod estimate;
pub mod geometry;
