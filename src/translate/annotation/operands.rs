//! Between one group of a string and the operands of its decoration.

use super::options::Dialect;
use super::table::{Family, Key, USER_SEMANTIC, Value};
use super::text::{self, Group};
use crate::escape;
use crate::translate::words::{self, Word};
use bstr::ByteSlice;
use smallvec::SmallVec;
use std::borrow::Cow;

pub type Operands = SmallVec<[Word; 6]>;

pub fn string_operands(text: &[u8]) -> Operands {
    let mut operands = Operands::new();
    words::push_string(&mut operands, text);
    operands
}

/// Appends the group that shows a decoration. Where the named key cannot, the numeric one does.
pub fn spell(out: &mut Vec<u8>, key: Key, operands: &[Word]) {
    spell_in(Dialect::FrontEnd, out, key, operands);
}

pub fn spell_in(dialect: Dialect, out: &mut Vec<u8>, key: Key, operands: &[Word]) {
    // The translator prints every number as unsigned.
    let signed = key.family().is_signed() && dialect == Dialect::FrontEnd;
    let row = key.row();
    let number = || key.number().unwrap_or_default().to_string();
    let (first, rest) = words::split_string(operands);
    let texts: &[&[u8]] = match row.value {
        Value::Text => &[first],
        Value::TextPair => &[first, words::split_string(rest).0],
        _ => &[],
    };
    let has_brace = texts.iter().any(|text| text.iter().any(|b| matches!(b, b'{' | b'}')));
    if has_brace || texts.last().is_some_and(|text| text.trim_ascii() != *text) {
        let quoted: Vec<_> = texts.iter().map(|text| escape::quoted(text)).collect();
        return text::push_group(out, number().as_bytes(), Some(quoted.join(",").as_bytes()));
    }
    out.push(b'{');
    match row.name {
        "" => out.extend(number().bytes()),
        name => out.extend_from_slice(name.as_bytes()),
    }
    let mut push = |separator: u8, piece: &[u8]| {
        out.push(separator);
        out.extend_from_slice(piece);
    };
    match row.value {
        Value::Fixed("") => {}
        Value::Fixed(value) => push(b':', value.as_bytes()),
        Value::Text | Value::TextPair => texts.iter().for_each(|text| push(b':', text)),
        Value::Numbers(_) | Value::List => {
            for (index, number) in words::numbers(operands).enumerate() {
                let number = if signed { i64::from(number as i32) } else { number.into() };
                push(if index == 0 { b':' } else { b',' }, itoa::Buffer::new().format(number).as_bytes());
            }
        }
    }
    out.push(b'}');
}

/// The comma-separated values of a numeric key, without their quotes.
fn arguments(mut value: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut arguments = Vec::new();
    loop {
        value = value.trim_ascii_start();
        let (argument, length) = if value.starts_with(b"\"") {
            escape::unquote(value).ok()?
        } else {
            let length = value.find_byte(b',').unwrap_or(value.len());
            (value[..length].trim_ascii_end().to_vec(), length)
        };
        arguments.push(argument);
        match value[length..].trim_ascii_start() {
            [] => return Some(arguments),
            [b',', rest @ ..] => value = rest,
            _ => return None,
        }
    }
}

/// The text of `{5635:"…"}`, the numeric spelling of a UserSemantic.
pub fn user_semantic(group: &Group) -> Option<Vec<u8>> {
    if group.number() != Some(USER_SEMANTIC) {
        return None;
    }
    <[_; 1]>::try_from(arguments(group.value?)?).ok().map(|[text]| text)
}

/// The operands that say what `group` says; `None` if the decoration cannot.
pub fn encode(key: Key, group: &Group) -> Option<Operands> {
    let shape = key.row().value;
    let numeric = group.number().is_some();
    if let Value::Fixed(fixed) = shape {
        let unambiguous = numeric || Key::named(group.name).count() == 1;
        let implied = unambiguous && group.value.is_none_or(|value| value == b"1");
        return (implied || group.value == Some(fixed.as_bytes())).then(Operands::new);
    }
    let value = group.value?;
    let unquoted = if numeric { arguments(value)? } else { Vec::new() };
    let parts: SmallVec<[&[u8]; 2]> = match shape {
        _ if numeric => unquoted.iter().map(Vec::as_slice).collect(),
        // The name can hold a colon; the direction cannot.
        Value::TextPair => <[_; 2]>::from(value.rsplit_once_str(":")?).into(),
        _ => smallvec::smallvec![value],
    };
    let mut operands = Operands::new();
    if let Value::Text | Value::TextPair = shape {
        parts.iter().for_each(|part| words::push_string(&mut operands, part));
        let whole = parts.iter().all(|part| !part.contains(&0));
        return (whole && parts.len() == 1 + usize::from(shape == Value::TextPair)).then_some(operands);
    }
    for digits in parts.iter().flat_map(|part| part.split_str(",")) {
        operands.push(match digits.strip_prefix(b"-") {
            Some(digits) if key.family().is_signed() => {
                i32::try_from(-text::decimal::<i64>(digits)?).ok()?.to_le_bytes()
            }
            _ => text::decimal::<u32>(digits)?.to_le_bytes(),
        });
    }
    (shape == Value::List || shape == Value::Numbers(operands.len())).then_some(operands)
}

/// What a key takes, for messages.
pub fn expected(key: Key) -> String {
    let range = match key.number() {
        Some(_) if key.family().is_signed() => " of 32 bits",
        Some(_) => " from 0 to 4294967295",
        None => "",
    };
    match key.row().value {
        Value::Fixed("") => "no value".to_owned(),
        Value::Fixed(_) => {
            let values = Key::named(key.name().as_bytes()).filter_map(|key| match key.row().value {
                Value::Fixed(value) => Some(value),
                _ => None,
            });
            format!("the value {}", values.collect::<Vec<_>>().join(" or "))
        }
        Value::Numbers(1) => format!("one decimal number{range}"),
        Value::Numbers(count) => format!("{count} decimal numbers{range}, with commas between them"),
        Value::List => format!("decimal numbers{range}, with commas between them"),
        Value::Text => "one word".to_owned(),
        Value::TextPair => "a name and a direction, as in `{merge:pair:depth}`".to_owned(),
    }
}

/// Whether it is a memory attribute by name with numbers as they print, as nearly all are.
fn is_plain_number(group: &Group) -> bool {
    let takes_numbers = |key: Key| {
        key.family() == Family::Memory && matches!(key.row().value, Value::Numbers(_) | Value::List)
    };
    let is_plain = |digits: &[u8]| !digits.starts_with(b"0") && digits.iter().all(u8::is_ascii_digit);
    group.key.is_some_and(takes_numbers)
        && group.number().is_none()
        && group.value.is_some_and(|value| value.split(|&byte| byte == b',').all(is_plain))
}

/// An attribute string as the front end would spell it: known keys by name, in lower case and
/// without stray blanks. Unknown keys, and values that make no sense, stay as they are.
pub fn tidy(text: &[u8]) -> Cow<'_, [u8]> {
    let Some(mut groups) = text::groups(text) else { return text.into() };
    text::drop_replaced_defaults(&mut groups);
    let is_params =
        |group: &Group| group.name.trim_ascii().eq_ignore_ascii_case(Key::Params.name().as_bytes());
    let load_store = groups.iter().any(is_params);
    let mut out = Vec::with_capacity(text.len());
    for group in &groups {
        if is_plain_number(group) {
            out.extend_from_slice(group.text);
            continue;
        }
        let name: SmallVec<[u8; 32]> = group.name.trim_ascii().iter().map(u8::to_ascii_lowercase).collect();
        let numeric = text::decimal::<u32>(&name).is_some();
        let key = text::key_of(&name, group.value.map(<[u8]>::trim_ascii));
        let Some(key) = key.filter(|key| key.family() != Family::LoadStore || load_store || numeric) else {
            out.extend_from_slice(group.text);
            continue;
        };
        let value = group.value.map(|value| match key.row().value {
            Value::Numbers(_) | Value::List if value.contains(&b' ') => {
                Cow::Owned(bstr::join(",", value.split_str(",").map(<[u8]>::trim_ascii)))
            }
            // Blanks in a merge name are part of it.
            Value::TextPair => value.trim_ascii_end().into(),
            _ => value.trim_ascii().into(),
        });
        let trimmed = Group { name: &name, value: value.as_deref(), ..*group };
        // `{5900:8}` is a whole decoration, where `{cache-size:8}` is only its operand.
        match encode(key, &trimmed) {
            Some(operands) if !(numeric && key.family() == Family::LoadStore) => {
                spell(&mut out, key, &operands)
            }
            _ => text::push_group(&mut out, &name, trimmed.value),
        }
    }
    if out == text { text.into() } else { out.into() }
}
