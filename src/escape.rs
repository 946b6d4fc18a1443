//! Keeps text from a module inert when it is shown, and reads it back.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a character could drive a terminal, break a line, or hide or reorder its neighbours.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{feff}')
}

pub fn is_plain(text: &str) -> bool {
    // No early exit, so that the usual all-ASCII case is vectorised.
    let ascii = text.bytes().fold(true, |all, b| all & matches!(b, b' '..=b'~'));
    ascii || !text.chars().any(is_active)
}

/// The bytes as text, if they can be shown as they are.
pub fn as_plain(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| is_plain(text))
}

/// The bytes as text, with active characters and invalid UTF-8 written as escapes.
pub fn printable<T: AsRef<[u8]> + ?Sized>(bytes: &T) -> Cow<'_, str> {
    let bytes = bytes.as_ref();
    as_plain(bytes).map_or_else(|| escaped(bytes, &[]).into(), Cow::Borrowed)
}

/// The bytes in double quotes, such that [`unquote`] gives them back.
pub fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", escaped(bytes, &['"', '\\']))
}

fn escaped(bytes: &[u8], special: &[char]) -> String {
    fn push_hex(out: &mut String, bytes: &[u8]) {
        for byte in bytes {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    let mut out = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                c if is_active(c) => push_hex(&mut out, c.encode_utf8(&mut [0; 4]).as_bytes()),
                c if special.contains(&c) => out.extend(['\\', c]),
                c => out.push(c),
            }
        }
        push_hex(&mut out, chunk.invalid());
    }
    out
}

/// Reads the quoted string that `text` starts with, and returns it with its length in `text`.
/// An error carries the offset of the fault.
pub fn unquote(text: &[u8]) -> Result<(Vec<u8>, usize), (usize, &'static str)> {
    let mut out = Vec::new();
    let mut at = 1;
    loop {
        let (byte, length) = match text.get(at..).unwrap_or_default() {
            [] => return Err((0, "this string has no closing quote")),
            [b'"', ..] => return Ok((out, at + 1)),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (*byte, 2),
            [b'\\', b'x', high, low, ..] => {
                let mut byte = [0];
                hex::decode_to_slice([*high, *low], &mut byte)
                    .map_err(|_| (at, r"\x takes two hexadecimal digits"))?;
                (byte[0], 4)
            }
            [b'\\', ..] => return Err((at, r#"unknown escape; use \\, \", \n, \r, \t or \xNN"#)),
            [byte, ..] => (*byte, 1),
        };
        out.push(byte);
        at += length;
    }
}
