//! The controls in the texts of a rule for loops or kernels.

use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::translate::annotation::text::{self, Group};
use crate::translate::controls::settings::Control;
use crate::translate::controls::table::{self, Holder};
use crate::translate::cpp::spelling;
use crate::translate::edit::lookalike::{self, Meant};
use bstr::ByteSlice;

fn key(group: &Group) -> String {
    table::usual_name(&group.name.trim_ascii().to_str_lossy().to_lowercase()).to_owned()
}

fn value(group: &Group) -> String {
    group.value.unwrap_or_default().to_str_lossy().split(',').map(str::trim).collect::<Vec<_>>().join(",")
}

/// What follows `#pragma`.
fn pragma(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")
}

/// The lines that stand above a loop, as statements: a pragma or a group ends with its line, and an
/// attribute with its brackets.
fn statements(typed: &str) -> Vec<String> {
    let mut statements = Vec::<String>::new();
    let lines = typed.split(['\n', '\r']).filter_map(|line| line.split("//").next());
    let mut open = 0;
    for line in lines.map(str::trim).filter(|line| !line.is_empty()) {
        match statements.last_mut() {
            Some(last) if open > 0 => last.extend([" ", line]),
            _ => statements.push(line.to_owned()),
        }
        open +=
            line.matches(['[', '(']).count().cast_signed() - line.matches([']', ')']).count().cast_signed();
    }
    statements
}

/// `#pragma unroll 4`, `unroll=4` and the like as `{unroll:4}`, and a key alone as `{key}`. A loop takes
/// no free text, so nothing else can be meant.
fn braced(statement: &str) -> Result<String> {
    if statement.starts_with('{') {
        return Ok(statement.to_owned());
    }
    spelling::attribute_string(statement).unwrap_or_else(|| {
        let words = pragma(statement).unwrap_or(statement).split("/*").next().unwrap_or_default().trim();
        let is_gap = |c: char| c.is_whitespace() || "()<>=:".contains(c);
        let (name, value) = words.split_once(is_gap).unwrap_or((words, ""));
        Ok(format!("{{{name}:{}}}", value.trim_matches(is_gap)))
    })
}

pub fn read(texts: &[String], holder: Holder) -> Result<Vec<Control>> {
    let mut controls = Vec::new();
    for text in texts {
        let braced = statements(text).iter().map(|it| braced(it)).collect::<Result<String>>()?;
        let (joined, rest) = text::leading_groups(braced.as_bytes());
        let groups = if rest.is_empty() { text::groups(&joined) } else { None };
        let groups = groups.ok_or_else(|| {
            error!(Syntax, "`{}` is not a control; one is written as in '{{unroll:4}}' or '{{scheduler_target_fmax_mhz:480}}'", printable(text))
        })?;
        for group in &groups {
            let (key, value) = (key(group), value(group));
            if !table::is_control(&key, holder) {
                return Err(no_control(&key, holder));
            }
            controls.push(Control { key, value });
        }
    }
    Ok(controls)
}

fn no_control(key: &str, holder: Holder) -> Error {
    let here = if holder == Holder::Loop { "a loop" } else { "a kernel" };
    match lookalike::meant(&format!("{{{key}}}")) {
        Some(Meant::Control(_)) => {
            error!(Refused, "`{key}` cannot go on {here}: it is {}", lookalike::home_of_control(key))
        }
        Some(Meant::Attribute(_)) => error!(
            Refused,
            "`{key}` cannot go on {here}: it is an attribute of a variable, for `set --variable` or a rule with `variable`"
        ),
        _ if key == spelling::RESTRICT => {
            error!(
                Refused,
                "`{key}` changes how each argument is compiled, so it must be added to the source"
            )
        }
        _ => {
            let likeness = |name: &&str| strsim::jaro_winkler(key, name);
            let nearest = table::names(holder).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            error!(Syntax, "`{key}` is not a control; did you mean `{}`?", nearest.unwrap_or_default())
        }
    }
}
