//! Joins what the native form makes of a load-store string: pieces of text, and flag decorations.

use super::annotated::Annotated;
use super::lower::{Lowered, Native, Sources};
use super::table::{Family, Key};
use super::text::{self, Group, Groups};
use super::{encode, operands};
use crate::translate::words;

/// The pieces of one string: `{params:…}`, and those that follow it in key order.
struct Run<'m> {
    pieces: Groups<'m>,
    sources: Sources,
}

fn runs<'m>(annotated: &Annotated<'m>) -> Vec<Run<'m>> {
    let mut runs = Vec::<Run>::new();
    let mut open = false;
    for (index, text) in annotated.texts() {
        let may_be_piece =
            open || text.get(1..).is_some_and(|rest| rest.starts_with(Key::Params.name().as_bytes()));
        let piece = may_be_piece.then(|| Group::only(text)).flatten();
        let Some(piece) = piece.filter(|p| p.family() == Some(Family::LoadStore) && p.number().is_none())
        else {
            open = false;
            continue;
        };
        match runs.last_mut() {
            // Linking repeats each text.
            Some(run) if open && run.pieces.last() == Some(&piece) => run.sources.push(index),
            Some(run) if open && run.pieces.last().is_some_and(|last| last.key < piece.key) => {
                run.pieces.push(piece);
                run.sources.push(index);
            }
            _ if piece.is(Key::Params) => {
                runs.push(Run { pieces: smallvec::smallvec![piece], sources: smallvec::smallvec![index] });
                open = true;
            }
            _ => open = false,
        }
    }
    runs
}

/// Whether the target holds a load-store string in pieces.
pub fn is_split(annotated: &Annotated) -> bool {
    runs(annotated).iter().any(|run| run.pieces.len() > 1)
}

impl Run<'_> {
    fn number(&self, key: Key) -> Option<u32> {
        text::decimal(text::find(&self.pieces, key)?.value?)
    }

    fn joined(&self) -> Vec<u8> {
        let mut joined = self.pieces[0].text.to_vec();
        // The compiler drops this piece when no cache is asked for.
        let uncached = self.number(Key::Params).is_some_and(|params| params & Key::CacheSize.row().bit == 0);
        let complete = encode::has_all_anchor_keys(self.pieces.iter().map(|piece| piece.key));
        if uncached && complete && text::find(&self.pieces, Key::CacheSize).is_none() {
            joined.extend(text::group(Key::CacheSize, 0));
        }
        joined.extend(self.pieces[1..].iter().flat_map(|piece| piece.text));
        joined
    }
}

fn params(natives: &[Native]) -> u32 {
    natives.iter().fold(0, |bits, native| bits | native.key.row().bit)
}

/// A prefetch size has no named key. The compiler's is always 0; any other must not be lost.
fn spell_prefetch_size(out: &mut Vec<u8>, natives: &[Native]) {
    let sized = |native: &&Native| {
        native.key == Key::Prefetch && words::numbers(native.operands).any(|size| size != 0)
    };
    if let Some(prefetch) = natives.iter().find(sized) {
        operands::spell(out, Key::Prefetch, prefetch.operands);
    }
}

/// Appends what the decorations alone say.
pub fn spell(out: &mut Vec<u8>, natives: &[Native]) {
    if !natives.is_empty() {
        out.extend(text::group(Key::Params, params(natives)));
    }
    if let Some(cache) = natives.iter().find(|native| native.key == Key::CacheSize) {
        operands::spell(out, Key::CacheSize, cache.operands);
    }
    spell_prefetch_size(out, natives);
}

/// The load-store strings of a target, given its decorations of that family.
pub fn lower<'m>(annotated: &Annotated<'m>, natives: &[Native]) -> Vec<Lowered<'m>> {
    let mut runs = if annotated.holds_memory() { runs(annotated) } else { Vec::new() };
    let said = runs.iter().try_fold(0, |bits, run| Some(bits | run.number(Key::Params)?));
    let cache =
        natives.iter().find(|native| native.key == Key::CacheSize).map(|n| words::numbers(n.operands).next());
    let same_cache = cache.is_none_or(|size| runs.iter().any(|run| run.number(Key::CacheSize) == size));
    let known_bits = (Key::Prefetch.row().bit << 1) - 1;
    let agree =
        !natives.is_empty() && said.map(|bits| bits & known_bits) == Some(params(natives)) && same_cache;
    if !agree {
        runs.retain(|run| run.pieces.len() > 1);
    }
    let mut strings: Vec<_> =
        runs.iter().map(|run| Lowered::joined(run.joined(), run.sources.clone())).collect();
    let sources = natives.iter().map(|native| native.index);
    if agree {
        // Each decoration goes with the first string that asks for it.
        for copies in natives.chunk_by(|a, b| a.key == b.key) {
            let asks =
                |run: &Run| run.number(Key::Params).is_some_and(|bits| bits & copies[0].key.row().bit != 0);
            strings[runs.iter().position(asks).unwrap_or(0)]
                .sources
                .extend(copies.iter().map(|copy| copy.index));
        }
        spell_prefetch_size(strings[0].text.to_mut(), natives);
    } else if !natives.is_empty() {
        let mut text = Vec::new();
        spell(&mut text, natives);
        strings.insert(0, Lowered::joined(text, sources.collect()));
    }
    strings
}
