//! The cycles that loops and stages take.

pub mod trip_counts;
