//! The tables in a report's JavaScript, which is only ever read as data.
//!
//! Each is one line: `var loopsJSON='{"name":"\'i\'"}';`. Later releases drop the quotes, but keep the escapes.

use crate::error::{Result, error};

/// The JSON that `script` assigns to `variable`; `None` if it assigns none.
pub fn assigned(script: &str, variable: &str) -> Result<Option<String>> {
    let value = script.split(['\n', '\r']).find_map(|line| {
        let declared = line.trim().strip_prefix("var ")?.trim_start();
        declared.strip_prefix(variable)?.trim_start().strip_prefix('=')
    });
    let Some(value) = value else { return Ok(None) };
    let value = value.strip_suffix(';').unwrap_or(value).trim();
    if value == "{" {
        return Err(error!(
            Malformed,
            "it is spread over lines, as before release 17, which is the oldest that is read"
        ));
    }
    let bare = match value.strip_prefix('\'') {
        Some(open) => open.strip_suffix('\''),
        None => Some(value),
    };
    bare.map(|bare| Some(unescaped(bare))).ok_or_else(|| error!(Malformed, "it is cut short"))
}

/// Undoes `\'` and `\\`. Any other escape is the JSON's own.
fn unescaped(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (kept, after) = if after.starts_with(['\'', '\\']) { after.split_at(1) } else { ("\\", after) };
        json.extend([before, kept]);
        rest = after;
    }
    json + rest
}
