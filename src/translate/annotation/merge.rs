//! The value of a merge attribute.

use super::operands;
use super::table::Key;
use super::text::Group;
use crate::translate::words::split_string;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes, since the compiler damages a name that is not ASCII.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Merge {
    #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
    pub name: Vec<u8>,
    /// `depth` or `width`, if it is valid.
    #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
    pub direction: Vec<u8>,
}

impl Merge {
    /// Reads `{merge:NAME:DIRECTION}` or `{5834:"NAME","DIRECTION"}`.
    pub fn of(group: &Group) -> Option<Self> {
        let operands = operands::encode(Key::Merge, group)?;
        let (name, rest) = split_string(&operands);
        Some(Self { name: name.to_vec(), direction: split_string(rest).0.to_vec() })
    }
}

fn as_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    String::deserialize(deserializer).map(String::into_bytes)
}
