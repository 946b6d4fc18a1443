//! What a kernel takes of the chip.
