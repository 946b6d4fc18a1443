//! The parts, and what each has room for.
