//! What a listing asks of its module.

use super::{FORMAT, read_json, read_text};
use crate::error::{Result, error};
use crate::translate::annotation::plan::Wanted;
use crate::translate::annotation::{Form, LowerOptions};
use crate::translate::module::decorations::Target;

/// One module's part of a listing.
#[derive(Debug, Default)]
pub struct Request<'a> {
    pub source: Option<String>,
    /// A listing written by a program may leave it out.
    pub identity: Option<u64>,
    pub form: Option<Form>,
    /// How it was lowered, which says what its unchanged strings look like.
    pub options: LowerOptions,
    /// Sorted, with each target's strings in the order listed.
    pub targets: Vec<Target>,
    /// One for each of `targets`.
    pub strings: Vec<Wanted<'a>>,
    /// What it says that its targets are. They stand in for a missing identity.
    pub labels: Vec<Label>,
    /// Whether free text stands in quotes, so that none can be a mistyped attribute.
    pub quotes_text: bool,
}

#[derive(Debug)]
pub struct Label {
    pub target: Target,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub function: Option<String>,
}

impl<'a> Request<'a> {
    pub(super) fn want(&mut self, mut wanted: Vec<(Target, Wanted<'a>)>) {
        wanted.sort_by_key(|&(target, _)| target);
        (self.targets, self.strings) = wanted.into_iter().unzip();
    }
}

pub(super) fn check_format(version: u64) -> Result<()> {
    match version == u64::from(FORMAT) {
        true => Ok(()),
        false => {
            Err(error!(Syntax, "the listing has format {version}, and this release reads format {FORMAT}"))
        }
    }
}

pub(super) fn identity(digits: &str) -> Result<u64> {
    match u64::from_str_radix(digits, 16) {
        Ok(identity) if digits.len() == 16 => Ok(identity),
        _ => Err(error!(Syntax, "a module's identity is the 16 hexadecimal digits that `lower` printed")),
    }
}

/// What a text or JSON listing asks of each of its modules.
pub fn read(text: &str) -> Result<Vec<Request<'_>>> {
    match text.trim_start().starts_with(['{', '[']) {
        true => read_json::read(text),
        false => read_text::read(text),
    }
}
