//! The decorations of joined strings that changed, ready to hold the parts of the new ones.

use super::annotated::Annotated;
use super::encode::Body;
use super::lower::{Lowered, Sources};
use super::table::Key;
use super::text::{self, Group};
use crate::translate::words::split_string;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Spare<'a> {
    natives: FxHashMap<Key, Sources>,
    /// For each key, the copies of each piece of text, last piece first.
    pieces: FxHashMap<Key, Vec<Sources>>,
    /// The sizeinfo that the old strings showed, stored or not.
    pub shown_sizeinfo: Option<&'a [u8]>,
}

impl<'a> Spare<'a> {
    pub fn new(annotated: Annotated, changed: impl DoubleEndedIterator<Item = &'a Lowered<'a>>) -> Self {
        let mut spare = Self::default();
        for string in changed.rev().filter(|string| string.joined) {
            let mut pieces = FxHashMap::<Key, Sources>::default();
            for &index in &string.sources {
                if let Some(key) = Key::numbered(annotated.decorations[index].number) {
                    spare.natives.entry(key).or_default().push(index);
                } else if let Some(key) = key_of_piece(split_string(annotated.operands(index)).0) {
                    pieces.entry(key).or_default().push(index);
                }
            }
            for (key, copies) in pieces {
                spare.pieces.entry(key).or_default().push(copies);
            }
            let groups = text::groups(&string.text).unwrap_or_default();
            if let Some(sizeinfo) = text::find(&groups, Key::Sizeinfo) {
                spare.shown_sizeinfo = Some(sizeinfo.text);
            }
        }
        spare
    }

    pub fn has_natives(&self) -> bool {
        !self.natives.is_empty()
    }

    /// The decoration that held the same key as `body`, with its copies. One pump takes the other's.
    pub fn take(&mut self, body: &Body) -> Option<Sources> {
        let key = body.key?;
        if body.is_text() {
            return self.pieces.get_mut(&key)?.pop();
        }
        let mut namesakes = std::iter::once(key).chain(Key::named(key.name().as_bytes()));
        namesakes.find_map(|key| self.natives.remove(&key))
    }
}

fn key_of_piece(piece: &[u8]) -> Option<Key> {
    if text::stored_sizeinfo(piece).is_some() { Some(Key::Sizeinfo) } else { Group::only(piece)?.key }
}
