//! `explore`: the fastest design within a budget.
