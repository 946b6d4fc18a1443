//! Gives one declaration other attributes: all of them, or none and the reason why.
//!
//! Each attribute in the source gets a fate from its old and new value, and the rest are added:
//!
//! ```text
//! old     {pump:1}{numbanks:2}{max_replicates:1}
//! new     {bankwidth:4}{numbanks:8}{max_replicates:1}
//! source  [[intel::singlepump, intel::numbanks(2), intel::max_replicates(kOne)]] int a[64];
//!           goes               becomes numbanks(8)  stays                        + bankwidth(4)
//! ```

use super::declaration::Declaration;
use super::source::{Source, Splice};
use super::specifier::{Attribute, Specifier};
use super::spelling::{self, NAMESPACE};
use super::tokens;
use crate::escape::{printable, quoted};
use crate::translate::annotation::table::{DEFAULT_MEMORY, Key, TABLE};
use crate::translate::annotation::text::{self, Group};

/// What the compiler made of a declaration, and what it should make.
#[derive(Debug, Default)]
pub struct Retune {
    pub line: u32,
    pub name: String,
    /// Attribute strings.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub added_texts: Vec<Vec<u8>>,
    pub removed_texts: Vec<Vec<u8>>,
}

/// An attribute in the source, with its fate.
struct Written<'d> {
    attribute: &'d Attribute<'d>,
    /// Whether it also belongs to another declarator.
    is_shared: bool,
    fate: Fate,
}

#[derive(PartialEq)]
enum Fate {
    Stays,
    Goes,
    /// The new name and arguments.
    Becomes(String),
}

struct Draft<'d> {
    source: &'d Source<'d>,
    /// In the order of the declaration's specifiers.
    written: Vec<Written<'d>>,
    /// In a template, icpx forgets the kind of an `fpga_memory` that follows another attribute.
    comes_first: Option<String>,
    added: Vec<String>,
}

impl Retune {
    /// An error says why it must be done by hand.
    pub fn splices(&self, source: &Source) -> Result<Vec<Splice>, String> {
        let (old, new) =
            (text::groups(&self.old).unwrap_or_default(), text::groups(&self.new).unwrap_or_default());
        for group in old.iter().chain(&new) {
            let changes = old.contains(group) != new.contains(group) && !group.is(Key::Sizeinfo);
            if changes && spelling::of_group(group).is_none() {
                return Err(format!("no C++ attribute gives `{}`", printable(group.text)));
            }
        }
        if find(&new, Key::BankBits).is_some() && find(&new, Key::Numbanks).is_none() {
            return Err("the compiler gives `bank_bits` a `numbanks` in any case".to_owned());
        }
        let declaration = Declaration::find(source, self.line as usize, &self.name)?;
        let mut draft = Draft::new(source, &declaration);
        // The two pumps are one key, which is settled once.
        for row in TABLE.iter().filter(|row| !row.cpp.is_empty() && row.key != Key::Doublepump) {
            draft.settle(row.key, &old, &new)?;
        }
        self.removed_texts.iter().try_for_each(|text| draft.remove_text(text))?;
        self.added_texts.iter().try_for_each(|text| draft.add_text(text))?;
        draft.splices(&declaration)
    }
}

fn find<'g, 'a>(groups: &'g [Group<'a>], key: Key) -> Option<&'g Group<'a>> {
    groups.iter().find(|group| group.key.is_some_and(|other| other.replaces(key)))
}

/// Whether the compiler adds `group` by itself, given the others.
fn is_implied(group: &Group, all: &[Group]) -> bool {
    let implies_memory =
        |other: &Group| other.key.is_some_and(|key| key > Key::Sizeinfo && !key.row().cpp.is_empty());
    match group.key {
        Some(Key::Memory) => group.value == Some(DEFAULT_MEMORY) && all.iter().any(implies_memory),
        Some(Key::Numbanks) => find(all, Key::BankBits).is_some(),
        _ => false,
    }
}

impl<'d> Draft<'d> {
    fn new(source: &'d Source, declaration: &'d Declaration) -> Self {
        let written = |specifiers: &'d [Specifier], is_shared| {
            let attributes = specifiers.iter().flat_map(|specifier| &specifier.attributes);
            attributes.map(move |attribute| Written { attribute, is_shared, fate: Fate::Stays })
        };
        let leading = written(&declaration.leading, declaration.has_other_declarators);
        let written = leading.chain(written(&declaration.trailing, false)).collect();
        Self { source, written, comes_first: None, added: Vec::new() }
    }

    fn shown(&self, attribute: &Attribute) -> String {
        let words = self.source.bytes[tokens::span(attribute.tokens)].split(u8::is_ascii_whitespace);
        printable(&bstr::join(" ", words.filter(|word| !word.is_empty()))).into_owned()
    }

    /// Decides what becomes of one attribute, after checking that the source accounts for its old value.
    fn settle(&mut self, key: Key, all_old: &[Group], all_new: &[Group]) -> Result<(), String> {
        let (old, new) = (find(all_old, key), find(all_new, key));
        let has_key =
            |written: &Written| spelling::key(written.attribute).is_some_and(|other| other.replaces(key));
        let Some(index) = self.written.iter().position(has_key) else {
            if let Some(old) = old.filter(|old| !is_implied(old, all_old)) {
                return Err(format!(
                    "its `{}` is not at the declaration: a macro gives it, or the source is not what was compiled",
                    printable(old.text)
                ));
            }
            // A first count of banks is spelt out even beside bank bits, for the reader.
            let is_needed =
                |new: &&Group| !is_implied(new, all_new) || (key == Key::Numbanks && old.is_none());
            self.add(key, new.filter(is_needed).and_then(spelling::of_group));
            return Ok(());
        };
        if old.is_some() && old == new {
            return Ok(());
        }
        let attribute = self.written[index].attribute;
        let shown = self.shown(attribute);
        match spelling::group(attribute) {
            // A named constant may have other uses, so the new value takes its place only here.
            None if old.is_some() && tokens::may_be_constant(attribute.arguments) => {}
            Some(group) if old.is_some_and(|old| old.text == group) => {}
            Some(group) if new.is_some_and(|new| new.text == group) => {
                return Err(format!("the source already says `{shown}`, so it is not what was compiled"));
            }
            _ => return Err(format!("the source says `{shown}`, which is not what was compiled")),
        }
        if self.written[index + 1..].iter().any(has_key) {
            return Err(format!("the source has `{shown}` more than once"));
        }
        let new =
            new.filter(|new| key != Key::Memory || !is_implied(new, all_new)).and_then(spelling::of_group);
        let follows_another =
            self.written[..index].iter().any(|other| spelling::key(other.attribute).is_some());
        self.written[index].fate = match new {
            Some(new) if key != Key::Memory || !follows_another => Fate::Becomes(new),
            moved => {
                self.add(key, moved);
                Fate::Goes
            }
        };
        Ok(())
    }

    fn add(&mut self, key: Key, spelt: Option<String>) {
        let attribute = spelt.map(|spelt| format!("{NAMESPACE}::{spelt}"));
        if key == Key::Memory { self.comes_first = attribute } else { self.added.extend(attribute) }
    }

    fn add_text(&mut self, text: &[u8]) -> Result<(), String> {
        match spelling::of_text(text) {
            // The compiler looks for attributes inside a text.
            Some(attribute) if !text.contains(&b'{') => self.added.push(attribute),
            _ => return Err(format!("the compiler would not keep {} as it is", quoted(text))),
        }
        Ok(())
    }

    fn remove_text(&mut self, text: &[u8]) -> Result<(), String> {
        let gives_it = |written: &&mut Written| {
            written.fate == Fate::Stays
                && spelling::is_annotate(written.attribute)
                && spelling::string(written.attribute.arguments).is_some_and(|own| own == text)
        };
        let Some(written) = self.written.iter_mut().find(gives_it) else {
            return Err(format!("{} is not spelt out at the declaration", quoted(text)));
        };
        written.fate = Fate::Goes;
        Ok(())
    }

    fn splices(self, declaration: &Declaration) -> Result<Vec<Splice>, String> {
        let is_in_the_way = |written: &&Written| {
            let precedes_memory = self.comes_first.is_some() && spelling::key(written.attribute).is_some();
            written.is_shared && (written.fate != Fate::Stays || precedes_memory)
        };
        if let Some(written) = self.written.iter().find(is_in_the_way) {
            let shown = self.shown(written.attribute);
            return Err(format!("`{shown}` also belongs to another name in the same declaration"));
        }
        let source = self.source;
        let (mut splices, mut emptied) = (Vec::new(), Vec::new());
        let mut first_staying = None;
        let mut rest = &self.written[..];
        for specifier in declaration.leading.iter().chain(&declaration.trailing) {
            let own;
            (own, rest) = rest.split_at(specifier.attributes.len());
            let is_leading = specifier.tokens[0].start < declaration.name.start;
            let goes: Vec<_> = own.iter().map(|written| written.fate == Fate::Goes).collect();
            if goes.contains(&false) {
                splices.extend(source.delete_attributes(specifier, &goes));
            } else if !goes.is_empty() {
                emptied.extend(specifier.tokens);
            }
            if goes.contains(&false) && specifier.has_brackets() && is_leading {
                first_staying.get_or_insert(specifier);
            }
            for written in own {
                if let Fate::Becomes(spelt) = &written.fate {
                    splices.extend(source.replace(written.attribute.without_namespace(), spelt));
                }
            }
        }
        splices.extend(source.delete_specifiers(&emptied, declaration.name));
        splices.extend(insertions(source, declaration, first_staying, self.comes_first, self.added));
        Ok(splices)
    }
}

/// New attributes go after those that are there, and `comes_first` before them. They stand before
/// the type, unless that would share them, the declaration may start earlier than it seems to, or
/// it has its own after the name.
fn insertions(
    source: &Source,
    declaration: &Declaration,
    first_leading: Option<&Specifier>,
    comes_first: Option<String>,
    added: Vec<String>,
) -> Vec<Splice> {
    let Declaration { name, after_leading, before_dimensions, .. } = *declaration;
    let is_front_unsure =
        declaration.has_unsure_start && !declaration.leading.iter().any(Specifier::has_brackets);
    let avoids_front = declaration.has_other_declarators || is_front_unsure;
    let has_trailing = before_dimensions.start != name.start;
    let before_type = |attributes: &[String]| {
        source.insert_before(after_leading, attributes, !declaration.leading.is_empty())
    };
    let first = comes_first.as_slice();
    let all = [first, &added].concat();
    let (front, rest) = match first_leading {
        _ if avoids_front && has_trailing => (Some(source.insert_after(name, first)), &added),
        _ if avoids_front => (None, &all),
        Some(specifier) => {
            let start = specifier.tokens[0];
            let has_own_line = source.line_around(start.start).end <= after_leading.start;
            (Some(source.insert_before(start, first, has_own_line)), &added)
        }
        None if has_trailing => (Some(before_type(first)), &added),
        None => (None, &all),
    };
    let back = if avoids_front || has_trailing {
        source.insert_after(before_dimensions, rest)
    } else {
        before_type(rest)
    };
    front.into_iter().chain([back]).collect()
}
