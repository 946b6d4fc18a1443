//! The tests of the library and the command, in one program so that they link once.

mod layers;
mod measure;
mod predict;
mod support;
mod translate;
