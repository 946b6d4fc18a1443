//! Reads a listing in either format.

use super::request::Request;
use super::{read_json, read_text};
use crate::error::Result;

/// What a text or JSON listing asks of each of its modules.
pub fn requests(text: &str) -> Result<Vec<Request<'_>>> {
    match text.trim_start().starts_with(['{', '[']) {
        true => read_json::read(text),
        false => read_text::read(text),
    }
}
