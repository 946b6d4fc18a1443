//! A node of any table. Releases differ in small ways, so whatever a node lacks reads as empty.

use crate::limits;
use crate::translate::source::{Location, file_name};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Node<'t>(&'t Value);

/// A line as all tables can name it: some give the file's folder, and some do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line<'t> {
    pub file: &'t str,
    pub number: u32,
}

impl<'t> Node<'t> {
    pub const NONE: Self = Self(&Value::Null);

    pub fn new(value: &'t Value) -> Self {
        Self(value)
    }

    pub fn get(self, key: &str) -> Self {
        Self(&self.0[key])
    }

    pub fn at(self, position: usize) -> Self {
        Self(&self.0[position])
    }

    pub fn json(self) -> &'t Value {
        self.0
    }

    pub fn exists(self) -> bool {
        !self.0.is_null()
    }

    pub fn is_list(self) -> bool {
        self.0.is_array()
    }

    /// Those of a list. Anything else is a list of itself.
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> {
        let items = match self.0 {
            Value::Array(items) => &items[..],
            Value::Null => &[],
            only => std::slice::from_ref(only),
        };
        items.iter().map(Self)
    }

    pub fn as_str(self) -> &'t str {
        self.0.as_str().unwrap_or_default()
    }

    /// A number, or the one that a text such as `4 bytes` starts with.
    pub fn number(self) -> Option<u64> {
        self.0.as_f64().map_or_else(|| leading_number(self.as_str()), whole)
    }

    /// A number with its fraction. Any may be written as a text.
    pub fn amount(self) -> Option<f64> {
        self.0.as_f64().or_else(|| self.as_str().trim().parse().ok())
    }

    pub fn id(self) -> Option<i64> {
        self.0.as_i64().or_else(|| Some(self.amount()? as i64))
    }

    pub fn name(self) -> &'t str {
        let name = self.get("name").as_str();
        let end = (0..=name.len().min(limits::NAME_BYTES)).rfind(|&end| name.is_char_boundary(end));
        &name[..end.unwrap_or(0)]
    }

    pub fn kind(self) -> &'t str {
        self.get("type").as_str().trim()
    }

    pub fn is_kernel(self) -> bool {
        matches!(self.kind(), "kernel" | "component" | "task")
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        ["nodes", "bottlenecks", "children"].into_iter().flat_map(move |key| self.get(key).items())
    }

    /// Itself first, and each node before its children.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let node = waiting.pop()?;
            waiting.extend(node.children().rev());
            Some(node)
        })
    }

    pub fn details(self) -> impl Iterator<Item = Self> {
        self.get("details").items()
    }

    /// What a detail says.
    pub fn text(self) -> &'t str {
        self.0.as_str().unwrap_or_else(|| self.get("text").as_str())
    }

    /// An entry of the table among its details.
    pub fn entry(self, key: &str) -> Self {
        self.details().map(|detail| detail.get(key)).find(|entry| entry.exists()).unwrap_or(Self::NONE)
    }

    /// Where it is: the innermost call of its inlining stack.
    pub fn place(self) -> Self {
        self.get("debug").at(0).items().next_back().unwrap_or(Self::NONE)
    }

    /// The same for what a detail speaks of.
    pub fn linked_place(self) -> Self {
        self.get("links").items().next_back().unwrap_or(Self::NONE)
    }

    /// Of a place. Line 0 stands for an unknown one, or for several.
    pub fn line(self) -> Option<Line<'t>> {
        let number = u32::try_from(self.get("line").number()?).ok()?;
        let file = file_name(self.get("filename").as_str());
        (number > 0 && !file.is_empty()).then_some(Line { file, number })
    }

    /// Of a place.
    pub fn location(self) -> Option<Location> {
        Some(Location::new(self.get("filename").as_str(), self.line()?.number))
    }
}

/// A share of a block takes a whole one.
fn whole(number: f64) -> Option<u64> {
    const ROUNDING_ERROR: f64 = 1e-3;
    (number >= 0.0).then(|| (number - ROUNDING_ERROR).ceil() as u64)
}

pub fn leading_number(text: &str) -> Option<u64> {
    let text = text.trim_start();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    whole(text[..end].parse().ok()?)
}

/// 3 in `stall-free, 3 reads`, before ` read`.
pub fn number_before(text: &str, words: &str) -> Option<u64> {
    text.match_indices(words).find_map(|(at, _)| {
        let before = &text[..at];
        before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse().ok()
    })
}

/// The bytes of a size such as `512 bits` or `16 kilobytes = (4096 words) x …`.
pub fn bytes(size: &str) -> Option<u64> {
    let mut words = size.split_whitespace();
    let (count, unit) = (words.next()?.parse::<f64>().ok()?, words.next()?.trim_end_matches('s'));
    let (prefix, bytes) = match unit.strip_suffix("bit") {
        Some(prefix) => (prefix, count / 8.0),
        None => (unit.strip_suffix("byte")?, count),
    };
    let power = ["", "kilo", "mega", "giga"].iter().position(|&known| known == prefix)?;
    whole(bytes * f64::from(1u32 << (10 * power)))
}

/// `4` of `16X Partially unrolled saxpy.B4`. The prefixes differ from table to table.
pub fn block(name: &str) -> Option<&str> {
    name.rsplit_once(".B").map(|(_, number)| number)
}
