//! Gives one loop other controls: all of them, or none and the reason why.
//!
//! Each control that goes is looked for before the loop. A new one of its kind takes its place, and
//! the other new ones are added:
//!
//! ```text
//! removed  {unroll:2}             {nofusion}
//! added    {unroll:8}                                  {max_concurrency:1}
//! source   #pragma unroll kWide   [[intel::nofusion]]                                  for (…)
//! result   #pragma unroll 8                            [[intel::max_concurrency(1)]]   for (…)
//! ```

use super::loop_head::{LoopHead, LoopPlace, Pragma};
use super::source::{Source, Splice};
use super::specifier::Attribute;
use super::spelling::{self, NAMESPACE};
use super::tokens::{self, Token};
use crate::escape::printable;
use crate::translate::annotation::text::Group;
use crate::translate::controls::settings::Control;
use crate::translate::controls::table::{self, Holder, IVDEP};
use bstr::ByteSlice;

const UNROLL: &str = "unroll";
const NO_UNROLL: &str = "nounroll";

/// What is to change about one loop.
pub struct Recontrol<'a> {
    pub place: &'a LoopPlace,
    pub counter: Option<&'a str>,
    pub removed: Vec<Control>,
    pub added: Vec<Control>,
}

/// A control in the source, with its fate.
struct Written<'t> {
    spelt: Spelt<'t>,
    key: String,
    /// `None` unless it is made of literals.
    value: Option<String>,
    fate: Fate,
}

#[derive(Clone, Copy)]
enum Spelt<'t> {
    Pragma(&'t Pragma<'t>),
    Attribute(&'t Attribute<'t>),
}

#[derive(PartialEq)]
enum Fate {
    Stays,
    Goes,
    Becomes(Control),
}

/// Controls of one kind take each other's place.
fn kind(key: &str) -> &str {
    match key {
        NO_UNROLL => UNROLL,
        "enable_loop_pipelining" => "disable_loop_pipelining",
        _ => key,
    }
}

/// `unroll 4`, as it follows `#pragma`.
fn as_pragma(control: &Control) -> String {
    [control.key.as_str(), &control.value].join(" ").trim_end().to_owned()
}

/// `ivdep(a, 4)`, without namespace or brackets.
fn as_attribute(control: &Control) -> String {
    match control.value.as_str() {
        "" => control.key.clone(),
        value => format!("{}({})", control.key, value.replace(',', ", ")),
    }
}

/// A loop's control as a person would write it.
pub fn in_source(control: &Control) -> String {
    match kind(&control.key) {
        UNROLL => format!("#pragma {}", as_pragma(control)),
        _ => format!("[[{NAMESPACE}::{}]]", as_attribute(control)),
    }
}

impl<'t> Written<'t> {
    fn of_pragma(pragma: &'t Pragma<'t>) -> Option<Self> {
        if !pragma.is_about_unrolling() {
            return None;
        }
        let (name, count) = pragma.words.split_first()?;
        let value = match count {
            [] => Some(String::new()),
            [count] | [_, count, _] if count.number() == Some(0) => None,
            [count] => count.number().map(|count| count.to_string()),
            [open, count, _] if open.is("(") => count.number().map(|count| count.to_string()),
            _ => None,
        };
        let key = name.text.to_str_lossy().into_owned();
        Some(Self { spelt: Spelt::Pragma(pragma), key, value, fate: Fate::Stays })
    }

    fn of_attribute(attribute: &'t Attribute<'t>) -> Option<Self> {
        let key = table::usual_name(&attribute.name.to_str_lossy()).to_owned();
        let value = spelling::group(attribute).and_then(|group| {
            Some(Group::only(&group)?.value.unwrap_or_default().to_str_lossy().into_owned())
        });
        table::is_control(&key, Holder::Loop).then_some(Self {
            spelt: Spelt::Attribute(attribute),
            key,
            value,
            fate: Fate::Stays,
        })
    }

    fn is_open_for(&self, control: &Control) -> bool {
        self.fate == Fate::Stays && kind(&self.key) == kind(&control.key)
    }

    /// The two arguments of an `ivdep` can have either order.
    fn says(&self, control: &Control) -> bool {
        let is_same =
            |value: &String| *value == control.value || value.rsplit(',').eq(control.value.split(','));
        self.key == control.key && self.value.as_ref().is_some_and(is_same)
    }

    fn tokens(&self) -> &'t [Token<'t>] {
        match self.spelt {
            Spelt::Pragma(pragma) => &pragma.words,
            Spelt::Attribute(attribute) => attribute.tokens,
        }
    }
}

impl Recontrol<'_> {
    /// An error says why it must be done by hand.
    pub fn splices(&self, source: &Source) -> Result<Vec<Splice>, String> {
        let is_plain = |c: char| c.is_alphanumeric() || c == '_' || c == ',';
        let has_spelling =
            |it: &Control| table::is_control(&it.key, Holder::Loop) && it.value.chars().all(is_plain);
        if let Some(control) = self.added.iter().find(|control| !has_spelling(control)) {
            return Err(format!("the module does not say how the source spells `{}`", shown(control)));
        }
        let head = LoopHead::find(source, self.place, self.counter)?;
        let attributes = head.specifiers.iter().flat_map(|specifier| &specifier.attributes);
        let mut written: Vec<_> = head.pragmas.iter().filter_map(Written::of_pragma).collect();
        written.extend(attributes.filter_map(Written::of_attribute));

        let mut added = self.added.clone();
        for old in &self.removed {
            let index = source_of(old, &written)?;
            let successor = added.iter().position(|new| kind(&new.key) == kind(&old.key));
            written[index].fate = successor.map_or(Fate::Goes, |new| Fate::Becomes(added.remove(new)));
        }
        // Only `ivdep` can be repeated.
        let clashes = |it: &&Written| self.added.iter().any(|new| new.key != IVDEP && it.is_open_for(new));
        if let Some(unexpected) = written.iter().find(clashes) {
            let text = printable(&source.bytes[tokens::span(unexpected.tokens())]);
            return Err(format!("the source says `{text}`, which is not what was compiled"));
        }
        Ok(splices(source, &head, &written, &added))
    }
}

fn shown(control: &Control) -> String {
    printable(&control.to_string()).into_owned()
}

/// What gives the loop this control: the same in literals, or else the only one of its kind that is computed.
fn source_of(control: &Control, written: &[Written]) -> Result<usize, String> {
    let open: Vec<_> = (0..written.len()).filter(|&index| written[index].is_open_for(control)).collect();
    let computed: Vec<_> = open.iter().copied().filter(|&index| is_computed(&written[index])).collect();
    match (open.iter().find(|&&index| written[index].says(control)), &computed[..]) {
        (Some(&index), _) | (None, &[index]) => Ok(index),
        _ => Err(format!(
            "its `{}` is not spelt out before the loop: a macro or a condition gives it, or the source is not \
             what was compiled",
            shown(control)
        )),
    }
}

/// A name in an `ivdep` may be an array or a constant.
fn is_computed(written: &Written) -> bool {
    let is_name = |part: &str| part.starts_with(|c: char| !c.is_ascii_digit());
    match &written.value {
        Some(value) => written.key == IVDEP && value.split(',').any(is_name),
        None => tokens::may_be_constant(written.tokens()),
    }
}

fn splices(source: &Source, head: &LoopHead, written: &[Written], added: &[Control]) -> Vec<Splice> {
    let mut splices = Vec::new();
    // At one place, a pragma goes before the attributes.
    let (pragmas, attributes): (Vec<_>, Vec<_>) = added.iter().partition(|new| kind(&new.key) == UNROLL);
    splices.extend(pragmas.into_iter().map(|new| source.insert_pragma(head.first, &as_pragma(new))));
    for Written { spelt, fate, .. } in written {
        match (*spelt, fate) {
            (Spelt::Pragma(old), Fate::Goes) => splices.extend(source.delete_pragma(old, head.keyword)),
            (Spelt::Pragma(old), Fate::Becomes(new)) => {
                splices.extend(source.replace(&old.words, &as_pragma(new)))
            }
            (Spelt::Attribute(old), Fate::Becomes(new)) => {
                splices.extend(source.replace(old.without_namespace(), &in_place_of(old, new)));
            }
            _ => {}
        }
    }
    let goes = |attribute: &Attribute| {
        written.iter().any(|it| it.fate == Fate::Goes && it.tokens()[0].start == attribute.tokens[0].start)
    };
    let mut emptied = Vec::new();
    for specifier in &head.specifiers {
        let goes: Vec<_> = specifier.attributes.iter().map(goes).collect();
        if goes.contains(&false) {
            splices.extend(source.delete_attributes(specifier, &goes));
        } else if !goes.is_empty() {
            emptied.extend(specifier.tokens);
        }
    }
    splices.extend(source.delete_specifiers(&emptied, head.keyword));
    let attributes: Vec<_> =
        attributes.into_iter().map(|new| format!("{NAMESPACE}::{}", as_attribute(new))).collect();
    splices.push(source.insert_before(head.keyword, &attributes, !head.specifiers.is_empty()));
    splices
}

/// As an attribute, unrolling is `clang::loop_unroll`, where a count of 0 forbids it.
fn in_place_of(old: &Attribute, new: &Control) -> String {
    let renamed =
        |value: &str| Control { key: old.name.to_str_lossy().into_owned(), value: value.to_owned() };
    as_attribute(&match new.key.as_str() {
        NO_UNROLL => renamed("0"),
        UNROLL => renamed(&new.value),
        _ => new.clone(),
    })
}

/// Whether one of `added` takes the place of `old`.
pub fn is_replaced_by(old: &Control, added: &[Control]) -> bool {
    added.iter().any(|new| kind(&new.key) == kind(&old.key))
}
