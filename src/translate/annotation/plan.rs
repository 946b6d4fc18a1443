//! Decides which of a target's decorations stay, change, go or arrive, to give it the wanted strings.
//!
//! The old strings are aligned with the wanted ones, as lines are in a diff, so that an edit
//! touches as few words as it can:
//!
//! ```text
//! old                     wanted                  plan
//! {pump:1}{numbanks:2}    {pump:1}{numbanks:8}    keep Singlepump, rewrite Numbanks
//! "a"                     "a"                     keep
//! "b"                     "x"                     rewrite "b", which is free in the same gap
//!                         "y"                     insert before "c"
//! "c"                     "c"                     keep
//! "d"                                             drop
//! ```
//!
//! The order of texts has meaning, so those that are kept ("a" and "c") are *anchors*, and a new
//! text must land in the *gap* between the same two anchors. Native attributes lead a listing
//! wherever they stand, so they anchor nothing, and a changed one is found by its key.

use super::annotated::Annotated;
use super::encode::{self, Bodies, Body};
use super::lower::{Lowered, Sources, Strings};
use super::options::{Form, LowerOptions};
use super::spare::Spare;
use super::table::{Family, Key};
use super::{UNKNOWN_PROPERTIES, operands, text};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::words::split_string;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// A place in a text that a user wrote, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// A string that a target should have.
#[derive(Debug, Clone, PartialEq)]
pub struct Wanted<'a> {
    pub text: Cow<'a, [u8]>,
    /// Store it as one UserSemantic, exactly, whatever it looks like.
    pub as_text: bool,
    pub position: Option<Position>,
}

/// A target with the strings that it has, and the different ones that it should have.
pub struct Revision<'a> {
    pub annotated: Annotated<'a>,
    pub old: Strings<'a>,
    pub wanted: &'a [Wanted<'a>],
}

impl<'a> Revision<'a> {
    /// `None` if the target, lowered with `options`, has these strings already.
    pub fn new(annotated: Annotated<'a>, options: LowerOptions, wanted: &'a [Wanted<'a>]) -> Option<Self> {
        let old = annotated.lower(options);
        let same =
            old.len() == wanted.len() && old.iter().zip(wanted).all(|(old, wanted)| is_same(old, wanted));
        (!same).then_some(Self { annotated, old, wanted })
    }

    /// The wanted strings that the target does not have yet.
    pub fn arrivals(&self) -> impl Iterator<Item = &'a Wanted<'a>> {
        let old: FxHashSet<&[u8]> = self.old.iter().map(|string| &*string.text).collect();
        self.wanted.iter().filter(move |wanted| !old.contains(&*wanted.text))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    Keep,
    Drop,
    Rewrite(Body),
}

/// Where a new decoration goes, among the target's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Before(usize),
    After(usize),
    Last,
}

/// The edit of one target.
#[derive(Clone)]
pub struct Plan<'m> {
    pub annotated: Annotated<'m>,
    /// One for each of its decorations.
    pub fates: Vec<Fate>,
    pub inserts: Vec<(Slot, Body)>,
    pub warnings: Vec<String>,
    /// The native attributes that the target is sure to have so far.
    taken: SmallVec<[Key; 8]>,
}

impl<'m> Plan<'m> {
    pub fn new(annotated: Annotated<'m>, fate: Fate) -> Self {
        let fates = vec![fate; annotated.decorations.len()];
        Self { annotated, fates, inserts: Vec::new(), warnings: Vec::new(), taken: SmallVec::new() }
    }

    /// The same edit of another target, whose decorations say the same.
    pub fn moved_to(self, annotated: Annotated<'m>) -> Self {
        Self { annotated, ..self }
    }

    /// The same edit in terms of stored decorations: what an implied string becomes is new.
    pub fn of_stored(mut self) -> Result<Self> {
        if !self.annotated.has_implied() {
            return Ok(self);
        }
        let implied = self.fates.len() - 1;
        let is_unknown =
            split_string(self.annotated.operands(implied)).0.ends_with(UNKNOWN_PROPERTIES.as_bytes());
        self.annotated = self.annotated.stored();
        for (slot, _) in &mut self.inserts {
            if matches!(*slot, Slot::Before(index) | Slot::After(index) if index == implied) {
                *slot = Slot::Last;
            }
        }
        match self.fates.remove(implied) {
            Fate::Keep => {}
            _ if is_unknown => {
                return Err(error!(
                    Refused,
                    "the properties of this `fpga_mem` are neither stored in the module nor told by its names; \
                     compile it for hardware, or with debug information"
                ));
            }
            Fate::Rewrite(body) => self.inserts.push((Slot::Last, body)),
            // With nothing stored, the type would speak again.
            Fate::Drop if self.inserts.is_empty() => {
                self.inserts.push((Slot::Last, Body::text(b"{memory:DEFAULT}")?))
            }
            Fate::Drop => {}
        }
        Ok(self)
    }

    /// Turns the target's `old` strings into the `wanted` ones. Those in both keep their words.
    pub fn to_reach(revision: &Revision<'m>, form: Form) -> Result<Self> {
        let Revision { annotated, ref old, wanted } = *revision;
        let mut plan = Self::new(annotated, Fate::Drop);
        let kept = unchanged(old, wanted);
        let mut is_free = vec![true; old.len()];
        for &index in kept.iter().flatten() {
            is_free[index] = false;
            plan.keep(&old[index]);
        }
        let free = (0..old.len()).filter(|&index| is_free[index]);
        let mut spare = Spare::new(annotated, free.map(|index| &old[index]));
        // Text on a function is free text, but the compiler can put attributes there too.
        let takes_attributes = annotated.holds_memory() || spare.has_natives();

        let mut anchors = kept.iter().flatten().copied().filter(|&index| !old[index].leads);
        let mut gap_from = |start: usize| -> Range<usize> { start..anchors.next().unwrap_or(old.len()) };
        let mut gap = gap_from(0);
        for (wanted, &kept) in wanted.iter().zip(&kept) {
            if let Some(index) = kept {
                if index == gap.end {
                    gap = gap_from(index + 1);
                }
                continue;
            }
            let locate = |error: crate::Error| match wanted.position {
                Some(position) => error.at(position),
                None => error.at(annotated.target),
            };
            let bodies = plan.encode(wanted, takes_attributes, form).map_err(locate)?;
            // Searching uses the gap up, so the next text can only land further on.
            if let [whole_text @ Body { key: None, .. }] = &bodies[..]
                && let Some(replaced) = gap.find(|&index| is_free[index] && !old[index].joined)
            {
                plan.rewrite(&old[replaced].sources, whole_text);
                continue;
            }
            let end_of_gap = old.get(gap.end).map_or(Slot::Last, |anchor| Slot::Before(anchor.sources[0]));
            plan.write(bodies, &mut spare, end_of_gap);
        }
        Ok(plan)
    }

    pub fn keep(&mut self, string: &Lowered) {
        for &index in &string.sources {
            self.fates[index] = Fate::Keep;
            let key = Key::numbered(self.annotated.decorations[index].number);
            self.taken.extend(key.filter(|key| !self.taken.contains(key)));
        }
    }

    fn encode(&mut self, wanted: &Wanted, takes_attributes: bool, form: Form) -> Result<Bodies> {
        let groups = if takes_attributes && !wanted.as_text { text::groups(&wanted.text) } else { None };
        let Some(groups) = groups else { return Ok(smallvec![Body::text(&wanted.text)?]) };
        let (mut attributes, mut texts) = (Vec::new(), Bodies::new());
        for group in &groups {
            match operands::user_semantic(group) {
                Some(text) => texts.push(Body::text(&text)?),
                None => attributes.extend_from_slice(group.text),
            }
        }
        let mut bodies = Bodies::new();
        if !attributes.is_empty() {
            bodies = self.encode_attributes(&operands::tidy(&attributes), form)?;
        }
        bodies.extend(texts);
        Ok(bodies)
    }

    /// The decorations for an attribute string. A target holds each native attribute once, so a
    /// second string that needs one again (two members of a union can share a pointer) stays text.
    pub fn encode_attributes(&mut self, string: &[u8], form: Form) -> Result<Bodies> {
        let mut bodies = encode::attribute_string(string, form)?;
        let is_taken = |body: &Body| !body.is_text() && body.key.is_some_and(|key| self.taken.contains(&key));
        if bodies.iter().any(|body| body.is_text() && body.key == Some(Key::Params)) {
            // The pieces say it all, so two load-store strings can share their flags.
            bodies.retain(|body| !(is_taken(body) && body.key.map(Key::family) == Some(Family::LoadStore)));
        }
        if bodies.iter().any(is_taken) {
            self.warnings.push(format!(
                "`{}` stays a string, because the target already has one of its attributes as a decoration",
                printable(string)
            ));
            return Ok(smallvec![Body::text(string)?]);
        }
        self.taken.extend(bodies.iter().filter(|body| !body.is_text()).filter_map(|body| body.key));
        Ok(bodies)
    }

    /// Makes each of `copies` say what `body` says, unless the first already does.
    fn rewrite(&mut self, copies: &[usize], body: &Body) {
        let says_it = |&first: &usize| {
            let operands = self.annotated.operands(first);
            self.annotated.decorations[first].number == body.number
                && match body.is_text() {
                    true => split_string(operands).0 == split_string(&body.operands).0,
                    false => spelled(body.key, operands) == spelled(body.key, &body.operands),
                }
        };
        let fate = if copies.first().is_some_and(says_it) { Fate::Keep } else { Fate::Rewrite(body.clone()) };
        copies.iter().for_each(|&index| self.fates[index] = fate.clone());
    }

    /// Stores the parts of one string: in the decorations that held them, else beside those.
    fn write(&mut self, bodies: Bodies, spare: &mut Spare, otherwise: Slot) {
        let has_memory = bodies.iter().any(|body| body.key == Some(Key::Memory));
        let homes: SmallVec<[Sources; 6]> =
            bodies.iter().map(|body| spare.take(body).unwrap_or_default()).collect();
        let mut slot = homes.iter().flatten().next().map_or(otherwise, |&first| Slot::Before(first));
        for (body, home) in bodies.into_iter().zip(homes) {
            // A sizeinfo that the user left as it was shown may be derived, and is not ours to store.
            let as_shown = body.key == Some(Key::Sizeinfo)
                && has_memory
                && spare.shown_sizeinfo == Some(split_string(&body.operands).0);
            if as_shown {
                home.iter().for_each(|&index| self.fates[index] = Fate::Keep);
            } else if home.is_empty() {
                self.inserts.push((slot, body));
            } else {
                self.rewrite(&home, &body);
            }
            slot = home.last().map_or(slot, |&last| Slot::After(last));
        }
    }
}

fn spelled(key: Option<Key>, operands: &[crate::translate::words::Word]) -> Vec<u8> {
    let mut text = Vec::new();
    key.into_iter().for_each(|key| operands::spell(&mut text, key, operands));
    text
}

fn is_same(old: &Lowered, wanted: &Wanted) -> bool {
    old.text == wanted.text && !(old.joined && wanted.as_text)
}

/// For each wanted string, the index of the old one that can stay for it. Those of texts only rise.
fn unchanged(old: &[Lowered], wanted: &[Wanted]) -> Vec<Option<usize>> {
    // Settling the common end first keeps one changed text from moving all that follow it.
    let from_the_end = old.iter().rev().zip(wanted.iter().rev());
    let common = from_the_end.take_while(|(old, wanted)| is_same(old, wanted)).count();
    let (old_end, wanted_end) = (old.len() - common, wanted.len() - common);

    // Where each old string stands, the earliest place last.
    let mut leading = FxHashMap::<&[u8], Vec<usize>>::default();
    let mut ordered = FxHashMap::<&[u8], Vec<usize>>::default();
    for (index, string) in old[..old_end].iter().enumerate().rev() {
        let places = if string.leads { &mut leading } else { &mut ordered };
        places.entry(&string.text).or_default().push(index);
    }

    let mut kept = Vec::with_capacity(wanted.len());
    let mut past_last_anchor = 0;
    for wanted in &wanted[..wanted_end] {
        let text = &*wanted.text;
        let can_stay = |index: &mut usize| is_same(&old[*index], wanted);
        let mut found = leading.get_mut(text).and_then(|places| places.pop_if(can_stay));
        if found.is_none()
            && let Some(places) = ordered.get_mut(text)
        {
            while places.pop_if(|index| *index < past_last_anchor).is_some() {}
            found = places.pop_if(can_stay);
            past_last_anchor = found.map_or(past_last_anchor, |anchor| anchor + 1);
        }
        kept.push(found);
    }
    kept.extend((old_end..old.len()).map(Some));
    kept
}
