//! The translator and its commands.

mod apply;
mod build;
mod build_record;
mod check;
mod command_line;
mod compatibility;
mod containers;
mod controls;
mod convert;
mod damage;
mod diff;
mod documentation;
mod files;
mod gates;
mod generated;
mod limits;
mod lower;
mod producers;
mod set;
mod snapshot;
mod snapshots;
mod source_patch;
mod whole_edits;
