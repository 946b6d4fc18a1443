//! The cycles of loops, stages and kernels.
