//! The controls in a rule's texts, and what to say of one that is on the wrong kind of target.

use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::{self, Group};
use crate::translate::controls::settings::Control;
use crate::translate::controls::table::{self, Holder};
use bstr::ByteSlice;

/// The controls of a rule that suit its target, and a warning for each that suits another.
#[derive(Default)]
pub struct Typed {
    pub controls: Vec<Control>,
    pub warnings: Vec<String>,
}

fn key(group: &Group) -> String {
    group.name.trim_ascii().to_str_lossy().to_lowercase()
}

fn value(group: &Group) -> String {
    group.value.unwrap_or_default().to_str_lossy().split(',').map(str::trim).collect::<Vec<_>>().join(",")
}

fn command(holder: Holder) -> &'static str {
    match holder {
        Holder::Loop => "a loop control; use `set --loop SOURCE:LINE`",
        Holder::Kernel => "a kernel attribute; use `set --kernel GLOB` with no other selector",
    }
}

/// What follows `#pragma`, without a comment.
fn pragma(typed: &str) -> Option<&str> {
    let rest = typed.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?;
    rest.split("//").next().map(str::trim)
}

/// `#pragma unroll 4` as `{unroll:4}`, and a key alone as `{key}`.
fn braced(typed: &str) -> String {
    let typed = typed.trim();
    match pragma(typed) {
        Some(pragma) => {
            let is_gap = |c: char| c.is_whitespace() || c == '(' || c == ')';
            let (name, count) = pragma.split_once(is_gap).unwrap_or((pragma, ""));
            format!("{{{name}:{}}}", count.trim_matches(is_gap))
        }
        None if typed.starts_with('{') => typed.to_owned(),
        None => format!("{{{typed}}}"),
    }
}

pub fn read(texts: &[String], holder: Holder) -> Result<Typed> {
    let mut typed = Typed::default();
    for text in texts {
        let braced = braced(text);
        let (joined, rest) = text::leading_groups(braced.as_bytes());
        let groups = text::groups(&joined).filter(|_| rest.is_empty()).ok_or_else(|| {
            error!(Syntax, "`{}` is not a control; one is written as in '{{unroll:4}}' or '{{scheduler_target_fmax_mhz:480}}'", printable(text))
        })?;
        for group in &groups {
            let (key, value) = (key(group), value(group));
            let other = if holder == Holder::Loop { Holder::Kernel } else { Holder::Loop };
            if table::is_control(&key, holder) {
                typed.controls.push(Control { key, value });
            } else if table::is_control(&key, other) {
                typed.warnings.push(format!("`{key}` is left out: it is {}", command(other)));
            } else if group.key.is_some()
                || crate::translate::check::nearest_key(key.as_bytes()).map(Key::name) == Some(&key)
            {
                typed.warnings.push(format!(
                    "`{key}` is left out: it is an attribute of a variable; use `set --variable GLOB`"
                ));
            } else {
                return Err(unknown(&key, holder));
            }
        }
    }
    Ok(typed)
}

fn unknown(key: &str, holder: Holder) -> crate::error::Error {
    if key == "kernel_args_restrict" {
        return error!(
            Refused,
            "`{key}` changes how each argument is compiled, so it must be added to the source"
        );
    }
    let likeness = |name: &&str| strsim::jaro_winkler(key, name);
    let nearest = table::names(holder).max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default();
    error!(Syntax, "`{key}` is not a control; did you mean `{nearest}`?")
}

/// A warning for each control in a text that is added to a variable or function.
pub fn misplaced(text: &str) -> Vec<String> {
    let braced = if pragma(text).is_some() { braced(text) } else { text.to_owned() };
    let (joined, _) = text::leading_groups(braced.as_bytes());
    let warning = |group: &Group| {
        let key = key(group);
        let holders =
            [Holder::Loop, Holder::Kernel].into_iter().filter(|&holder| table::is_control(&key, holder));
        let commands: Vec<_> = holders.map(command).collect();
        (!commands.is_empty())
            .then(|| format!("`{key}` has no effect here: it is {}", commands.join("; or it is ")))
    };
    text::groups(&joined).unwrap_or_default().iter().filter_map(warning).collect()
}
