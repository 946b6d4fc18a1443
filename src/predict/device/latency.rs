//! How long operations take in each family.
