//! The tests of everything but containers and the report, in one program so that they link once.

#[path = "../support/mod.rs"]
mod support;

#[path = "../support/laws.rs"]
mod laws;

mod apply;
mod build;
mod check;
mod command_line;
mod compatibility;
mod controls;
mod convert;
mod damage;
mod diff;
mod documentation;
mod generated;
mod layers;
mod limits;
mod lower;
mod set;
mod snapshots;
mod source_patch;
