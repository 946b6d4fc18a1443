//! The syntax of attribute strings: `{key}` and `{key:value}` groups. Never sees a module.

use super::table::{DEFAULT_MEMORY, Family, Key, Value};
use crate::translate::module::types::Shape;
use bstr::ByteSlice;
use smallvec::SmallVec;

/// One `{key:value}`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Group<'a> {
    /// All of it, with the braces.
    pub text: &'a [u8],
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
    /// `None` for a key that is not in the table.
    pub key: Option<Key>,
}

pub type Groups<'a> = SmallVec<[Group<'a>; 8]>;

impl<'a> Group<'a> {
    /// The group that `text` starts with.
    pub fn first(text: &'a [u8]) -> Option<Self> {
        Self::unresolved(text).map(|group| Self { key: key_of(group.name, group.value), ..group })
    }

    /// The same, without looking its key up.
    fn unresolved(text: &'a [u8]) -> Option<Self> {
        let inside = text.strip_prefix(b"{")?;
        let in_key = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'-' | b'.');
        let blanks = |bytes: &[u8]| bytes.iter().take_while(|&&b| b == b' ').count();
        let start = blanks(inside);
        let end = start + inside[start..].iter().take_while(in_key).count();
        let (name, rest) = inside.split_at(end + blanks(&inside[end..]));
        let value = match rest {
            _ if start == end => return None,
            [b'}', ..] => None,
            [b':', value @ ..] => Some(&value[..value_length(value, decimal::<u32>(name).is_some())?]),
            _ => return None,
        };
        let text = &text[..name.len() + value.map_or(0, |value| value.len() + 1) + 2];
        Some(Self { text, name, value, key: None })
    }

    /// The group that is all of `text`.
    pub fn only(text: &'a [u8]) -> Option<Self> {
        Self::first(text).filter(|group| group.text.len() == text.len())
    }

    /// The decoration number, if that is how the key is written.
    pub fn number(&self) -> Option<u32> {
        decimal(self.name)
    }

    pub fn is(&self, key: Key) -> bool {
        self.key == Some(key)
    }

    pub fn family(&self) -> Option<Family> {
        self.key.map(Key::family)
    }

    /// The value as integers of any sign and size, as the front end may print them.
    pub fn integers(&self) -> Option<SmallVec<[i128; 4]>> {
        self.value?.split(is_comma).map(signed).collect()
    }

    /// The value of a sizeinfo.
    pub fn shape(&self) -> Option<Shape> {
        let mut numbers = self.value?.split(is_comma).map(decimal);
        Some(Shape { element: numbers.next()??, dimensions: numbers.collect::<Option<_>>()? })
    }

    pub fn integer(&self) -> Option<i128> {
        signed(self.value?)
    }
}

fn is_comma(byte: &u8) -> bool {
    *byte == b','
}

fn signed(digits: &[u8]) -> Option<i128> {
    match digits.strip_prefix(b"-") {
        Some(digits) => decimal::<i128>(digits).map(|n| -n),
        None => decimal(digits),
    }
}

pub fn decimal<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    digits.first().filter(|first| first.is_ascii_digit())?;
    digits.to_str().ok()?.parse().ok()
}

/// Up to the closing brace. Only the value of a numeric key can quote a brace.
fn value_length(value: &[u8], numeric: bool) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    for (at, &byte) in value.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' if numeric => quoted = !quoted,
            b'}' if !quoted => return Some(at),
            b'{' if !quoted => return None,
            _ => {}
        }
    }
    None
}

pub fn key_of(name: &[u8], value: Option<&[u8]>) -> Option<Key> {
    if let Some(number) = decimal(name) {
        return Key::numbered(number);
    }
    let mut keys = Key::named(name);
    let first = keys.next()?;
    let Value::Fixed(_) = first.row().value else { return Some(first) };
    let shows_value =
        |key: &Key| matches!(key.row().value, Value::Fixed(fixed) if Some(fixed.as_bytes()) == value);
    keys.find(shows_value).or(Some(first))
}

pub fn is_groups(text: &[u8]) -> bool {
    let mut rest = text;
    while let Some(group) = Group::unresolved(rest) {
        rest = &rest[group.text.len()..];
    }
    rest.is_empty() && !text.is_empty()
}

/// The groups of `text`, if it is nothing but groups.
pub fn groups(mut text: &[u8]) -> Option<Groups<'_>> {
    let mut groups = Groups::new();
    loop {
        let group = Group::first(text)?;
        text = &text[group.text.len()..];
        groups.push(group);
        if text.is_empty() {
            break;
        }
    }
    // Words such as `type` and `cycle` are ours only in a load-store string.
    if !groups.iter().any(|group| group.is(Key::Params)) {
        let borrowed =
            |group: &&mut Group| group.family() == Some(Family::LoadStore) && group.number().is_none();
        groups.iter_mut().filter(borrowed).for_each(|group| group.key = None);
    }
    Some(groups)
}

/// The groups that typed text starts with, joined without the blanks between them, and the rest.
pub fn leading_groups(typed: &[u8]) -> (Vec<u8>, &[u8]) {
    let (mut joined, mut rest) = (Vec::with_capacity(typed.len()), typed.trim_ascii_start());
    while let Some(group) = Group::unresolved(rest) {
        joined.extend_from_slice(group.text);
        rest = rest[group.text.len()..].trim_ascii_start();
    }
    (joined, rest)
}

/// The value of the sizeinfo that the native form stores as a text of its own. icpx 2022.2 leaves
/// out the braces.
pub fn stored_sizeinfo(text: &[u8]) -> Option<&[u8]> {
    let inside = text.strip_prefix(b"{").and_then(|text| text.strip_suffix(b"}"));
    let value = inside.unwrap_or(text).strip_prefix(Key::Sizeinfo.name().as_bytes())?.strip_prefix(b":")?;
    let is_value = match inside {
        Some(_) => !value.iter().any(|byte| matches!(byte, b'{' | b'}')),
        None => value.split(is_comma).all(|number| decimal::<u64>(number).is_some()),
    };
    is_value.then_some(value)
}

/// Drops each `{5826:"DEFAULT"}` that a later `{5826:…}` replaces, as the translator does. `fpga_mem`
/// states the default before the user's choice. By name, `memory` is never replaced.
pub fn drop_replaced_defaults(groups: &mut Groups) {
    let is_numbered_memory = |group: &Group| group.is(Key::Memory) && group.number().is_some();
    let Some(last) = groups.iter().rposition(is_numbered_memory) else { return };
    let is_default = |value: &[u8]| value.trim_with(|c| c == '"' || c == ' ') == DEFAULT_MEMORY;
    let mut index = 0;
    groups.retain(|group| {
        index += 1;
        !(index <= last && is_numbered_memory(group) && group.value.is_some_and(is_default))
    });
}

pub fn find<'a, 'g>(groups: &'g [Group<'a>], key: Key) -> Option<&'g Group<'a>> {
    groups.iter().find(|group| group.is(key))
}

pub fn push_group(out: &mut Vec<u8>, name: &[u8], value: Option<&[u8]>) {
    out.push(b'{');
    out.extend_from_slice(name);
    if let Some(value) = value {
        out.push(b':');
        out.extend_from_slice(value);
    }
    out.push(b'}');
}

pub fn group(key: Key, value: impl std::fmt::Display) -> Vec<u8> {
    format!("{{{}:{value}}}", key.name()).into_bytes()
}
