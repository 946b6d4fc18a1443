//! Short forms of names that are shown together, which keep the part in which they differ.
//!
//! `dense<array<fixed<16, 6>, 64>, config2>` and `dense<array<fixed<16, 6>, 64>, config4>` are both `dense`
//! without their arguments, so they become `dense<…config2…>` and `dense<…config4…>`.

use crate::escape::printable;
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The most characters of a difference that are shown.
const LONGEST_DIFFERENCE: usize = 40;

#[derive(Default)]
pub struct ShortNames<'n>(FxHashMap<&'n str, String>);

impl<'n> ShortNames<'n> {
    /// `shorten` gives text that is safe to print, and so does the result.
    pub fn of(names: impl IntoIterator<Item = &'n str>, shorten: impl Fn(&str) -> Cow<str>) -> Self {
        let (mut groups, mut seen) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for name in names.into_iter().filter(|&name| seen.insert(name)) {
            groups.entry(shorten(name)).or_default().push(name);
        }
        let mut all = FxHashMap::default();
        for (short, namesakes) in groups {
            match namesakes[..] {
                [only] if short == only => {}
                [only] => _ = all.insert(only, short.into_owned()),
                _ => {
                    let marked = differences(&namesakes)
                        .into_iter()
                        .map(|it| format!("{short}<…{}…>", printable(&it)));
                    all.extend(namesakes.iter().copied().zip(marked));
                }
            }
        }
        Self(all)
    }

    /// For one of the names that it was made of.
    pub fn get<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// For each name, a word that no other has, or else where it parts from the others.
fn differences(names: &[&str]) -> Vec<String> {
    let mut holders = FxHashMap::<&str, usize>::default();
    for name in names {
        words(name)
            .collect::<FxHashSet<_>>()
            .into_iter()
            .for_each(|word| *holders.entry(word).or_default() += 1);
    }
    let own_word = |name: &&str| {
        let own = words(name).filter(|word| holders[word] == 1);
        // The last template argument is most often the one that names an instance.
        own.max_by_key(|word| !word.starts_with(|c: char| c.is_ascii_digit())).map(String::from)
    };
    names.iter().map(own_word).collect::<Option<_>>().unwrap_or_else(|| middles(names))
}

/// What is left between the words that all names start with and those that all end with.
fn middles(names: &[&str]) -> Vec<String> {
    let pieces: Vec<Vec<_>> =
        names.iter().map(|name| name.split_inclusive(|c| !is_in_word(c)).collect()).collect();
    let (first, shortest) = (&pieces[0], pieces.iter().map(Vec::len).min().unwrap_or(0));
    let start = (0..shortest).take_while(|&at| pieces.iter().all(|it| it[at] == first[at])).count();
    let ends_alike =
        |back: &usize| pieces.iter().all(|it| it[it.len() - 1 - back] == first[first.len() - 1 - back]);
    let end = (0..shortest - start).take_while(ends_alike).count();
    let mut seen = FxHashMap::<String, usize>::default();
    let middle = |pieces: &Vec<&str>| {
        let whole = pieces[start..pieces.len() - end].concat();
        let cut: String =
            whole.trim_matches(|c| !is_in_word(c) && c != '-').chars().take(LONGEST_DIFFERENCE).collect();
        match *seen.entry(cut.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => cut,
            count => format!("{cut} #{count}"),
        }
    };
    pieces.iter().map(middle).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::translate::source::demangle::without_templates;

    fn short(names: &[&str]) -> Vec<String> {
        let all = ShortNames::of(names.iter().copied(), |name| without_templates(name).into());
        names.iter().map(|name| all.get(name).to_owned()).collect()
    }

    #[test]
    fn namesakes_keep_a_word_of_their_own() {
        let names = ["dense<a<16, 64>, config2>", "dense<a<16, 32>, config4>", "relu<a<16, 64>>", "plain"];
        assert_eq!(short(&names), ["dense<…config2…>", "dense<…config4…>", "relu", "plain"]);
        assert_eq!(short(&["f<1>", "f<1>"]), ["f", "f"]);
    }

    #[test]
    fn names_of_the_same_words_keep_where_they_part() {
        assert_eq!(short(&["f<int, 1, 2, x>", "f<int, 2, 1, x>"]), ["f<…1, 2…>", "f<…2, 1…>"]);
        let long = |last| format!("f<{last}, {}{last}>", "1, 2, ".repeat(20));
        let names = short(&[&long("1"), &long("2"), &long("1").replace("1>", "2>")]);
        assert_eq!(names.iter().collect::<FxHashSet<_>>().len(), 3, "{names:?}");
    }
}
