//! Finds an `ivdep` that is provably false.
