//! Adds advice to a rule file.
//!
//! Rules run in order, and the advice is on a module that has had the file's own. So it goes after
//! them, and nothing that the file says is changed.

use super::paragraphs;
use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::analysis::advise::{Advice, AdvisedEdit};
use crate::text_file;
use crate::translate::edit::set::rule::Rule;
use crate::translate::render::json;
use crate::translate::source::demangle;
use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use rustc_hash::FxHashSet;
use serde::Serialize;
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

const NEW_FILE: &str = "format = 1\n";

impl Advice {
    /// The rule file `existing`, which may be empty, with the rules added that follow the advice. Its
    /// own rules, comments and order stay, and what it says already is not said again.
    ///
    /// # Errors
    ///
    /// If `existing` is not a rule file, or no rule can tell a memory from those of the other modules.
    pub fn merged_rules(modules: &[Self], existing: &[u8]) -> Result<Vec<u8>> {
        let left = modules.iter().flat_map(paragraphs).filter(|it| it.suggestion.attributes().is_none());
        let comments = left.map(|it| format!("# {}\n# {}\n", it.title, it.suggestion.sentences.join("\n# ")));
        appended(existing, |written| missing_rules(modules, written), comments)
    }
}

/// The rule file `existing`, with more rules and then the `comments` that it lacks. `missing` is shown the
/// rules that it has, and gives those to add.
pub fn appended(
    existing: &[u8],
    missing: impl FnOnce(Option<&Item>) -> Result<Vec<Fields>>,
    comments: impl IntoIterator<Item = String>,
) -> Result<Vec<u8>> {
    let old = text_file::decode(existing)?;
    let mut text = if old.trim().is_empty() { NEW_FILE.to_owned() } else { old.to_string() };
    Rule::from_toml(text.as_bytes())?;
    let mut document: DocumentMut = text.parse().map_err(syntax)?;
    let key = document.iter().map(|(key, _)| key).find(|key| key.eq_ignore_ascii_case("rule"));
    let key = key.unwrap_or("rule").to_owned();
    let rules = missing(document.get(&key))?;
    let mut blocks = Vec::new();
    match document.get_mut(&key) {
        Some(item) if !item.is_array_of_tables() && !rules.is_empty() => {
            add_to(item, &rules)?;
            text = document.to_string();
        }
        _ => blocks.extend(rules.iter().map(|fields| format!("[[{key}]]\n{}\n", fields.join("\n")))),
    }
    for comment in comments {
        if !text.contains(comment.trim_end()) && !blocks.contains(&comment) {
            blocks.push(comment);
        }
    }
    for block in blocks {
        text.extend([if text.ends_with('\n') { "\n" } else { "\n\n" }, &block]);
    }
    Ok(match text.strip_prefix(&*old) {
        Some(added) => [existing, &saved_like(existing, added)].concat(),
        None => {
            let mark = Encoding::for_bom(existing).map_or(0, |(_, length)| length);
            [&existing[..mark], &saved_like(existing, &text)].concat()
        }
    })
}

fn syntax(fault: toml_edit::TomlError) -> crate::error::Error {
    error!(Syntax, "{}", printable(fault.message()))
}

/// A rule's lines, such as `variable = "window"`.
pub type Fields = Vec<String>;

/// JSON's strings and lists are TOML's too, and ours escape what a terminal would act on.
pub fn field(key: &str, value: &impl Serialize) -> String {
    let mut text = format!("{key} = ").into_bytes();
    json::push(&mut text, value);
    text.to_str_lossy().into_owned()
}

pub fn fields_of(edit: &AdvisedEdit) -> Fields {
    let selection = &edit.selection;
    let fields = [
        Some(field("variable", &selection.variable)),
        selection.inside.as_ref().map(|function| field("in", function)),
        selection.kernel.as_ref().map(|kernel| field("kernel", kernel)),
        (!edit.remove.is_empty()).then(|| field("remove", &edit.remove)),
        Some(field("add", &edit.attributes)),
    ];
    fields.into_iter().flatten().collect()
}

/// The rules that the file lacks, or that a later one of its own may undo.
fn missing_rules(modules: &[Advice], written: Option<&Item>) -> Result<Vec<Fields>> {
    let mut advised = Vec::new();
    for advice in modules {
        let by_id = advice.edits.iter().find(|edit| edit.selection.variable.starts_with('%'));
        if modules.len() > 1
            && let Some(edit) = by_id
        {
            return Err(error!(
                Refused,
                "{}: only its id tells the memory {} from others, and that means something else in another \
                 module; write the rules for this module alone",
                printable(advice.report().source()),
                edit.selection.variable
            ));
        }
        advised.extend(advice.edits.iter().map(fields_of));
    }
    let mut present = in_force(written, &advised.iter().collect());
    advised.retain(|fields| present.insert(fields.clone()));
    if modules.len() > 1 {
        // `set` takes one module at a time, and the others need not have this memory.
        advised.iter_mut().for_each(|fields| fields.push(field("optional", &true)));
    }
    Ok(advised)
}

/// The advised rules that the file has, with no other after them that may be for the same variable.
fn in_force(written: Option<&Item>, advised: &FxHashSet<&Fields>) -> FxHashSet<Fields> {
    let (mut found, mut changed_later) = (FxHashSet::default(), FxHashSet::default());
    for rule in written.map(tables).unwrap_or_default().into_iter().rev() {
        let get = |name: &str| rule.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, it)| it);
        let Some(variable) = get("variable").and_then(Item::as_str) else { continue };
        let line = |key| match get(key)?.as_value()? {
            Value::Array(list) => Some(field(key, &list.iter().map(Value::as_str).collect::<Vec<_>>())),
            text => Some(field(key, &text.as_str())),
        };
        let fields = ["variable", "in", "kernel", "remove", "add"].into_iter().filter_map(line).collect();
        let name = demangle::split_scope(variable).1;
        if advised.contains(&fields) {
            found.extend((!changed_later.contains(name)).then_some(fields));
        } else if variable.contains(['*', '?', '[', '%', ',']) {
            break;
        } else {
            changed_later.insert(name);
        }
    }
    found
}

fn tables(rules: &Item) -> Vec<&dyn TableLike> {
    match rules {
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table as _).collect(),
        Item::Value(Value::Array(list)) => {
            list.iter().filter_map(|it| Some(it.as_inline_table()? as _)).collect()
        }
        one => one.as_table_like().into_iter().collect(),
    }
}

/// For a file that has `rule = [{ … }]`, or one `[rule]`, after which TOML takes no `[[rule]]`.
fn add_to(item: &mut Item, rules: &[Fields]) -> Result<()> {
    let parse = |fields: &Fields| format!("{{ {} }}", fields.join(", ")).parse::<Value>().map_err(syntax);
    let added = rules.iter().map(parse).collect::<Result<Vec<_>>>()?;
    *item = match std::mem::take(item) {
        Item::Table(mut only) => {
            only.set_dotted(false);
            let added = added.into_iter().filter_map(|rule| Item::Value(rule).into_table().ok());
            Item::ArrayOfTables([only].into_iter().chain(added).collect())
        }
        Item::Value(mut value) => {
            if !value.is_array() {
                let around = std::mem::take(value.decor_mut());
                value = Array::from_iter([value]).into();
                *value.decor_mut() = around;
            }
            value.as_array_mut().into_iter().for_each(|list| added.iter().for_each(|it| list.push(it)));
            Item::Value(value)
        }
        other => other,
    };
    Ok(())
}

/// `text` with the encoding and the line ends of `file`.
fn saved_like(file: &[u8], text: &str) -> Vec<u8> {
    let (decoded, encoding, _) = encoding_rs::UTF_8.decode(file);
    let line_end = ["\r\n", "\r"].into_iter().find(|end| decoded.contains(end));
    let text = text.replace('\n', line_end.unwrap_or("\n"));
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into_bytes()
    }
}
