//! What each loop carries from one iteration to a later one, and at what distance.

pub mod false_ivdep;
