//! Finds which of many names a pattern matches, without trying each.
//!
//! A large design has ten thousand functions with names of kilobytes, but only a few hundred once the
//! template arguments are gone. Most patterns need only those. The others are tried on the names
//! that have the pattern's rarest word.

use super::name::{self, Name};
use super::pattern::Pattern;
use crate::parallel;
use crate::translate::source::demangle;
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell, RefCell};

/// Names, each with the position of what it names. One thing can have several.
pub struct NameTable {
    names: Vec<Entry>,
    bare: OnceCell<WordIndex>,
    full: OnceCell<WordIndex>,
    has_scanned: Cell<bool>,
    found: RefCell<FxHashMap<String, Vec<usize>>>,
}

struct Entry {
    name: String,
    owners: Vec<usize>,
}

fn distinct(names: impl IntoIterator<Item = (String, usize)>) -> Vec<Entry> {
    let mut owners = FxHashMap::<String, Vec<usize>>::default();
    for (name, owner) in names {
        owners.entry(name).or_default().push(owner);
    }
    owners.into_iter().map(|(name, owners)| Entry { name, owners }).collect()
}

impl NameTable {
    pub fn new(names: impl IntoIterator<Item = (String, usize)>) -> Self {
        Self {
            names: distinct(names),
            bare: OnceCell::new(),
            full: OnceCell::new(),
            has_scanned: Cell::new(false),
            found: RefCell::default(),
        }
    }

    /// Whose names [`Pattern::matches`], in order.
    pub fn find(&self, pattern: &Pattern) -> Vec<usize> {
        let mut found = self.found.borrow_mut();
        found.entry(pattern.literal().to_owned()).or_insert_with(|| self.search(pattern)).clone()
    }

    fn search(&self, pattern: &Pattern) -> Vec<usize> {
        let mut owners = Vec::new();
        if !pattern.has_arguments() {
            self.bare().search(pattern, &mut owners);
        }
        if pattern.has_arguments() || pattern.has_parameters() || pattern.is_glob() {
            // Indexing whole names takes several times as long as one look at each.
            match self.has_scanned.replace(true) {
                false => self.scan(pattern, &mut owners),
                true => self.full.get_or_init(|| WordIndex::new(&self.names)).search(pattern, &mut owners),
            }
        }
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    fn scan(&self, pattern: &Pattern, owners: &mut Vec<usize>) {
        let fragments: Vec<_> = fragments(pattern).map(|fragment| fragment.text).collect();
        let matched = parallel::filter_map(&self.names, |entry| {
            let text = name::unspaced(&entry.name);
            let may_match = fragments.iter().all(|fragment| text.contains(fragment));
            (may_match && pattern.matches_name(&Name::new(&entry.name))).then_some(&entry.owners)
        });
        owners.extend(matched.into_iter().flatten());
    }

    fn bare(&self) -> &WordIndex {
        self.bare.get_or_init(|| {
            let bare = parallel::map(&self.names, |entry| demangle::without_arguments(&entry.name));
            let mut owners = FxHashMap::<String, Vec<usize>>::default();
            for (name, entry) in bare.into_iter().zip(&self.names) {
                owners.entry(name).or_default().extend(&entry.owners);
            }
            let entries: Vec<_> = owners.into_iter().map(|(name, owners)| Entry { name, owners }).collect();
            WordIndex::new(&entries)
        })
    }
}

struct WordIndex {
    names: Vec<(Name, Vec<usize>)>,
    /// For each identifier or number, the positions of the names that have it.
    with_word: FxHashMap<String, Vec<usize>>,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl WordIndex {
    fn new(entries: &[Entry]) -> Self {
        let names = parallel::map(entries, |entry| (Name::new(&entry.name), entry.owners.clone()));
        let mut with_word = FxHashMap::<&str, Vec<usize>>::default();
        for (position, (entry, (name, _))) in entries.iter().zip(&names).enumerate() {
            // Without its blanks a name has other words: `unsignedint`, and `voidrun` for `run`.
            let texts = [name.text.as_str()].into_iter().chain(entry.name.split('<').next());
            let texts = texts.chain(name.pieces.iter().map(|[name, ..]| name.as_str()));
            for word in texts.flat_map(|text| text.split(|c| !is_in_word(c))).filter(|word| !word.is_empty())
            {
                let positions = with_word.entry(word).or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        let with_word = with_word.into_iter().map(|(word, positions)| (word.to_owned(), positions)).collect();
        Self { names, with_word }
    }

    fn search(&self, pattern: &Pattern, owners: &mut Vec<usize>) {
        let rarest = fragments(pattern).map(|fragment| self.having(fragment));
        let rarest = rarest.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut positions = rarest.map_or_else(|| (0..self.names.len()).collect(), |lists| lists.concat());
        positions.sort_unstable();
        positions.dedup();
        let matched = parallel::filter_map(&positions, |&position| {
            let (name, owners) = &self.names[position];
            pattern.matches_name(name).then_some(owners)
        });
        owners.extend(matched.into_iter().flatten());
    }

    fn having(&self, fragment: Fragment) -> Vec<&[usize]> {
        let Fragment { text, may_start_earlier, may_end_later } = fragment;
        let fits = |word: &str| match (may_start_earlier, may_end_later) {
            (true, true) => word.contains(text),
            (true, false) => word.ends_with(text),
            (false, _) => word.starts_with(text),
        };
        if !may_start_earlier && !may_end_later {
            return self.with_word.get(text).map(Vec::as_slice).into_iter().collect();
        }
        self.with_word.iter().filter(|(word, _)| fits(word)).map(|(_, positions)| &positions[..]).collect()
    }
}

/// Letters and digits that a name must have in one word if the pattern is to match it.
struct Fragment<'p> {
    text: &'p str,
    may_start_earlier: bool,
    may_end_later: bool,
}

fn fragments(pattern: &Pattern) -> impl Iterator<Item = Fragment<'_>> {
    let literal = pattern.literal();
    // What stands in brackets is a choice. It is enough to use what is outside them all.
    let choices = literal.find('[').map_or(0..0, |first| first..literal.rfind(']').unwrap_or(first));
    let mut start = 0;
    literal.split_inclusive(|c| !is_in_word(c)).filter_map(move |piece| {
        let text = piece.trim_end_matches(|c| !is_in_word(c));
        let fragment = Fragment {
            text,
            may_start_earlier: literal[..start].ends_with(['*', '?', ']']),
            may_end_later: piece.ends_with(['*', '?', '[']),
        };
        // A scope matches without these.
        let is_qualifier = literal[..start].ends_with(')') || text == "anonymousnamespace";
        let is_required = !text.is_empty() && !is_qualifier && !choices.contains(&start);
        start += piece.len();
        is_required.then_some(fragment)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_finds_what_trying_each_name_would() {
        let names = [
            "",
            "taps",
            "my taps",
            "dsp::Lines<unsigned short, 32>::rows",
            "void dsp::fir<8>(int*)",
            "K::cm(int*) const::Fir",
            "unroll<dsp::fir<8>(int*)::{lambda()#1}>::step",
            "sycl::_V1::vec<int, 4>::operator[]",
        ];
        let fresh = || NameTable::new(names.iter().map(|&name| name.to_owned()).zip(0..));
        let table = fresh();
        for (typed, expected) in [
            ("*", &[0, 1, 2, 3, 4, 5, 6, 7][..]),
            ("taps", &[1]),
            ("::taps", &[1]),
            ("my taps", &[2]),
            ("?aps", &[1]),
            ("[rt][ao][pw]s", &[1, 3]),
            ("[^t]aps", &[]),
            ("[^r]aps", &[1]),
            ("t**", &[1]),
            ("fir(int**)", &[]),
            ("Lines::rows", &[3]),
            ("::Lines::rows", &[]),
            ("Lines<unsigned short,*>::rows", &[3]),
            ("fir<8>", &[4]),
            ("fir(int *)", &[4]),
            ("void dsp::fir<8>(int*)", &[4]),
            ("*fi*", &[4, 6]),
            ("K::cm::Fir", &[5]),
            ("cm(int*) const::Fir", &[5]),
            ("sycl::vec::operator[]", &[7]),
        ] {
            let pattern = Pattern::new(typed);
            let tried: Vec<_> = (0..names.len()).filter(|&index| pattern.matches(names[index])).collect();
            assert_eq!((&tried[..], &table.find(&pattern)[..]), (expected, expected), "{typed}");
            assert_eq!(fresh().find(&pattern), expected, "{typed}");
        }
    }
}
