//! From one annotation string to the decorations that store it, in either form.

use super::operands::{self, Operands};
use super::options::Form;
use super::table::{Family, Key, TABLE, USER_SEMANTIC};
use super::text::{self, Group};
use crate::error::{Result, error};
use crate::escape::printable;
use smallvec::SmallVec;

/// A decoration without its target.
#[derive(Debug, Clone, PartialEq)]
pub struct Body {
    pub number: u32,
    pub operands: Operands,
    /// The key that it stores, natively or as a piece of text. `None` for a whole text.
    pub key: Option<Key>,
}

pub type Bodies = SmallVec<[Body; 6]>;

impl Body {
    pub fn text(text: &[u8]) -> Result<Self> {
        if text.contains(&0) {
            return Err(error!(Refused, "a SPIR-V string ends at a zero byte, so it cannot hold one"));
        }
        Ok(Self { number: USER_SEMANTIC, operands: operands::string_operands(text), key: None })
    }

    fn piece(group: &Group) -> Result<Self> {
        Ok(Self { key: group.key, ..Self::text(group.text)? })
    }

    fn native(key: Key, operands: Operands) -> Self {
        Self { number: key.number().unwrap_or(USER_SEMANTIC), operands, key: Some(key) }
    }

    pub fn is_text(&self) -> bool {
        self.number == USER_SEMANTIC
    }
}

/// Whether `form` stores any of these groups as a decoration, or splits them into pieces.
pub fn splits(groups: &[Group], form: Form) -> bool {
    let decorates = |key: Key| key != Key::Sizeinfo && (form == Form::Native || !key.family().follows_form());
    groups.iter().any(|group| group.key.is_some_and(decorates))
}

/// The decorations for an attribute string, in the order that the compiler writes them.
pub fn attribute_string(string: &[u8], form: Form) -> Result<Bodies> {
    let mut bodies = Bodies::new();
    let Some(groups) = text::groups(string).filter(|groups| splits(groups, form)) else {
        bodies.push(Body::text(string)?);
        return Ok(bodies);
    };
    let mut still_text = Vec::new();
    let mut seen = SmallVec::<[&Group; 8]>::new();
    for group in &groups {
        match group.key {
            _ if form == Form::Strings && group.family().is_none_or(Family::follows_form) => {
                still_text.extend(group.text)
            }
            None => bodies.push(Body::piece(group)?),
            Some(key) => {
                if let Some(first) = seen.iter().find(|first| first.is(key)) {
                    if first.value == group.value {
                        continue;
                    }
                    let (first, second) = (printable(first.text), printable(group.text));
                    return Err(error!(
                        Refused,
                        "`{first}` and `{second}` set one attribute to two values; keep one"
                    ));
                }
                seen.push(group);
                match key {
                    Key::Sizeinfo => bodies.push(Body::piece(group)?),
                    _ if key.family() == Family::LoadStore => {}
                    _ => bodies.push(Body::native(key, encoded(key, group)?)),
                }
            }
        }
    }
    seen.retain(|group| group.family() == Some(Family::LoadStore));
    seen.sort_by_key(|group| group.key);
    load_store(&seen, &mut bodies)?;
    if !still_text.is_empty() {
        bodies.push(Body::text(&still_text)?);
    }
    Ok(bodies)
}

fn encoded(key: Key, group: &Group) -> Result<Operands> {
    operands::encode(key, group).ok_or_else(|| {
        let (group, expected) = (printable(group.text), operands::expected(key));
        error!(Refused, "`{group}` cannot be written as a decoration: it takes {expected}")
    })
}

/// Whether these are the pieces that follow `params` in every string of the front end.
pub fn has_all_anchor_keys(keys: impl Iterator<Item = Option<Key>>) -> bool {
    let is_anchor = |key: &Option<Key>| *key >= Some(Key::AnchorId);
    keys.filter(is_anchor).eq(TABLE.iter().map(|row| Some(row.key)).filter(is_anchor))
}

/// One piece of text for each named group, then a decoration for each bit of `params`.
fn load_store(groups: &[&Group], bodies: &mut Bodies) -> Result<()> {
    let find = |key| groups.iter().find(|group| group.is(key));
    let params = match find(Key::Params) {
        Some(group) => u32::from_le_bytes(encoded(Key::Params, group)?[0]),
        None => 0,
    };
    let mut natives = Bodies::new();
    for row in TABLE.iter().filter(|row| row.bit != 0) {
        let group = find(row.key);
        if params & row.bit != 0 || group.is_some_and(|group| group.number().is_some()) {
            let operands = match (group, row.key) {
                (Some(group), key) => encoded(key, group)?,
                (None, Key::CacheSize) => {
                    return Err(error!(
                        Refused,
                        "`{{params:{params}}}` asks for a cache, so it needs a `{{cache-size:N}}`"
                    ));
                }
                (None, Key::Prefetch) => Operands::from_slice(&[[0; 4]]),
                (None, _) => Operands::new(),
            };
            natives.push(Body::native(row.key, operands));
        }
    }
    let cached = params & Key::CacheSize.row().bit != 0;
    let complete = has_all_anchor_keys(groups.iter().map(|group| group.key));
    let pieces = groups.iter().filter(|group| group.number().is_none());
    let implied =
        |group: &Group| complete && !cached && group.is(Key::CacheSize) && group.value == Some(b"0");
    let decorated = natives.iter().filter_map(|body| body.key).fold(0, |bits, key| bits | key.row().bit);
    let natives_say_all = params != 0
        && params == decorated
        && pieces.clone().all(|group| group.is(Key::Params) || (cached && group.is(Key::CacheSize)));
    for group in pieces.filter(|group| !natives_say_all && !implied(group)) {
        bodies.push(Body::piece(group)?);
    }
    bodies.extend(natives);
    Ok(())
}
