//! Tells free text from a slip in typing an attribute or a control.
//!
//! ```text
//! numbanks=8    {numbanks:8},{pump:2}    {numbank:8}    #pragma unroll 4     slips
//! memory hog    see {pump:1} here        {owner:dsp}    unit=mV              free text
//! ```

use super::judge::{self, Objection};
use crate::escape::{printable, quoted};
use crate::translate::annotation::table::{Family, Key, Value};
use crate::translate::annotation::{operands, text};
use crate::translate::check::nearest_key;
use crate::translate::controls::table::{self, Holder};
use crate::translate::cpp::spelling::VENDORS;

/// Keys and controls that are also plain English, and so need a fitting value or braces to be a slip.
const EVERYDAY: [&str; 5] = ["memory", "merge", "pump", "register", "pipelined"];

/// What people call two attributes, too far from their keys to pass for misspellings.
const NICKNAMES: [(&str, Key); 2] = [("banks", Key::Numbanks), ("replicates", Key::MaxReplicates)];

const MEMORY_KINDS: [&str; 2] = ["MLAB", "BLOCK_RAM"];

pub enum Meant {
    /// As it is written.
    Attribute(String),
    Control(String),
    /// Something in the vendor's C++ namespace.
    Cpp,
}

/// The first name in a text, and what follows it.
struct Opening<'t> {
    name: &'t str,
    value: &'t str,
    /// Whether brackets or `#pragma` come before the name.
    is_marked: bool,
    /// Whether punctuation follows it, rather than a blank or nothing.
    is_assigned: bool,
    is_vendors: bool,
}

impl<'t> Opening<'t> {
    fn of(text: &'t str) -> Self {
        let is_padding = |c: char| c.is_whitespace() || "\"'`".contains(c);
        let text = text.trim_matches(is_padding);
        let marker = ["{", "[[", "#pragma", "__attribute__"].iter().find_map(|mark| text.strip_prefix(mark));
        let start = marker.unwrap_or(text).trim_start_matches(|c| is_padding(c) || "{[(-".contains(c));
        let start = from_vendors_scope(start);
        let qualified = VENDORS.iter().find_map(|vendor| start.strip_prefix(vendor)?.strip_prefix(':'));
        let start = qualified.map_or(start, |rest| rest.trim_start_matches([':', ' ']));
        let start = start.strip_prefix("experimental::").unwrap_or(start);
        let end = start.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
        let (name, rest) = start.split_at(end.unwrap_or(start.len()));
        let rest = rest.trim_start_matches(is_padding);
        let value = rest.trim_start_matches(|c| is_padding(c) || ":=(<".contains(c));
        Self {
            name,
            value: value
                .split(['}', ')', ']', '>', ';', '\n'])
                .next()
                .unwrap_or(value)
                .trim_matches(is_padding),
            is_marked: marker.is_some(),
            is_assigned: rest.starts_with([':', '=', '(', '<', ',', ';']),
            is_vendors: qualified.is_some_and(|rest| rest.starts_with(':')),
        }
    }

    /// Whether the value starts as that of some attribute does. Another attribute may follow a comma.
    fn has_fitting_value(&self) -> bool {
        let first = self.value.split(',').next().unwrap_or_default().trim();
        first.parse::<i128>().is_ok()
            || MEMORY_KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(first))
            || [":depth", ":width"].iter().any(|direction| self.value.ends_with(direction))
    }

    fn is_alone(&self) -> bool {
        self.value.is_empty() && !self.is_assigned
    }

    fn control(&self) -> Option<Meant> {
        let name = table::usual_name(&self.name.to_lowercase()).to_owned();
        let is_control = Holder::ALL.into_iter().any(|holder| table::is_control(&name, holder));
        let is_jargon = !EVERYDAY.contains(&name.as_str()) && name.eq_ignore_ascii_case(self.name);
        let is_meant = self.is_marked || self.has_fitting_value() || (is_jargon && self.is_alone());
        (is_control && is_meant).then_some(Meant::Control(name))
    }

    fn attribute(&self) -> Option<Meant> {
        let name = self.name.to_lowercase();
        let nicknamed = NICKNAMES.iter().find(|(nickname, _)| *nickname == name).map(|&(_, key)| key);
        let key =
            nearest_key(name.as_bytes()).or(nicknamed).filter(|key| key.family() != Family::LoadStore)?;
        let is_jargon = EVERYDAY.iter().all(|word| strsim::osa_distance(word, &name) > 2);
        let is_flag = matches!(key.row().value, Value::Fixed(_));
        let is_unmistakable = name == Key::Register.name() && self.is_alone()
            || is_jargon && (is_flag || name == key.name() || name == key.row().cpp);
        let is_meant = self.is_marked
            || self.has_fitting_value()
            || (is_unmistakable && (self.is_alone() || self.is_assigned));
        let value = match key.row().value {
            _ if self.has_fitting_value() && !self.value.contains(['=', '(']) => self.value,
            Value::Fixed(value) => value,
            _ => "VALUE",
        };
        let colon = if value.is_empty() { "" } else { ":" };
        is_meant.then(|| Meant::Attribute(format!("{{{}{colon}{}}}", key.name(), printable(value))))
    }
}

/// Leaves out the outer scopes of a property such as `sycl::ext::intel::experimental::num_banks<8>`.
fn from_vendors_scope(text: &str) -> &str {
    ["::", "sycl::", "ext::"].iter().fold(text, |text, scope| text.strip_prefix(scope).unwrap_or(text))
}

/// What `text` was probably meant to be; `None` for free text.
pub fn meant(text: &str) -> Option<Meant> {
    let opens = |text: &str| {
        let opening = Opening::of(text);
        opening.control().or_else(|| opening.attribute()).or(opening.is_vendors.then_some(Meant::Cpp))
    };
    let text = text.trim();
    if let Some(kind) = MEMORY_KINDS.iter().find(|&&kind| kind == text) {
        Some(Meant::Attribute(format!("{{memory:{kind}}}")))
    } else if text.starts_with('{') {
        text.split('{').skip(1).find_map(|group| opens(&format!("{{{group}")))
    } else {
        let are_all_slips = || text.split_whitespace().map(opens).reduce(|first, next| next.and(first))?;
        opens(text).or_else(are_all_slips)
    }
}

/// Where the control with this name goes.
pub fn home_of_control(name: &str) -> String {
    let home = |holder| match holder {
        Holder::Loop => "a loop control, for `set --loop` or a rule with `loop`",
        Holder::Kernel => "a kernel attribute, for `set --kernel` or a rule with `kernel` alone",
    };
    let holders = Holder::ALL.into_iter().filter(|&holder| table::is_control(name, holder));
    holders.map(home).collect::<Vec<_>>().join(", or ")
}

/// The objection to storing `text`, which would be free text. `code` is for a slip in an attribute.
pub fn objection(text: &[u8], code: &'static str) -> Option<Objection> {
    let typed = str::from_utf8(text).ok()?;
    let (code, advice) = match meant(typed)? {
        Meant::Attribute(spelt) if typed.starts_with(&spelt) => {
            (code, "write groups with nothing between or after them, as in `{numbanks:8}{pump:2}`".to_owned())
        }
        Meant::Attribute(spelt) => (code, format!("did you mean `{spelt}`?")),
        Meant::Control(name) => (judge::MISPLACED_CONTROL, format!("`{name}` is {}", home_of_control(&name))),
        Meant::Cpp => (code, "give the attributes alone, as in `[[intel::numbanks(8)]]`".to_owned()),
    };
    Some(Objection::new(
        code,
        format!("`{}` would be only text, which the back end ignores", printable(text)),
        format!(
            "{advice} (free text is `annotate({})` to `set`, and marked `text` in a listing)",
            quoted(text)
        ),
    ))
}

/// Objects to `numbank`, `MLAB` or `unroll`, which would take nothing away unless a text is spelt just so.
pub fn in_removal(unwanted: &str) -> Option<Objection> {
    let unwanted = unwanted.trim();
    let is_bare_key = !unwanted.starts_with('{') && !unwanted.contains(' ');
    let braced = if is_bare_key { format!("{{{unwanted}}}") } else { unwanted.to_owned() };
    let (groups, rest) = text::leading_groups(braced.as_bytes());
    let is_known = |group: &text::Group| group.key.is_some() || group.number().is_some();
    if rest.is_empty() && text::groups(&operands::tidy(&groups)).is_some_and(|all| all.iter().all(is_known)) {
        return None;
    }
    let kind = MEMORY_KINDS.iter().find(|kind| kind.eq_ignore_ascii_case(unwanted.trim_matches(['{', '}'])));
    let as_value = kind.map(|kind| Meant::Attribute(format!("{{memory:{kind}}}")));
    let (code, remedy) = match as_value.or_else(|| meant(&braced))? {
        Meant::Attribute(spelt) if kind.is_some() => (judge::MISSPELT, format!("did you mean `{spelt}`?")),
        Meant::Attribute(spelt) => (
            judge::MISSPELT,
            format!("remove one key at a time; did you mean `{}`?", spelt.replace(":VALUE", "")),
        ),
        Meant::Control(name) => (judge::MISPLACED_CONTROL, format!("it is {}", home_of_control(&name))),
        Meant::Cpp => (judge::MISSPELT, "give the key alone, as in `numbanks`".to_owned()),
    };
    Some(Objection::new(
        code,
        format!("`{}` is neither a key nor a text here, so nothing would be removed", printable(unwanted)),
        remedy,
    ))
}
