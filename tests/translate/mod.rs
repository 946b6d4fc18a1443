//! The translator and its commands.

mod apply;
mod build;
mod check;
mod command_line;
mod compatibility;
mod containers;
mod controls;
mod convert;
mod damage;
mod diff;
mod documentation;
mod generated;
mod limits;
mod lower;
mod set;
mod snapshots;
mod source_patch;
