//! Text files as people save them.

use crate::error::{Result, error};
use bstr::ByteSlice;
use std::borrow::Cow;

/// Decodes UTF-8, or whatever a byte-order mark announces, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, damaged) = encoding_rs::UTF_8.decode(bytes);
    let fault = if damaged { text.find('\u{fffd}') } else { text.as_bytes().find_byte(0) };
    if let Some(fault) = fault {
        let line = text[..fault].matches('\n').count() + 1;
        return Err(error!(
            Syntax,
            "line {line}: this is not {} text; save the file as UTF-8",
            encoding.name()
        ));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}
