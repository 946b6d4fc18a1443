//! What the tracer knows of a value: a set of integers, or the places that a pointer may aim at.

use crate::analysis::report::number::Number;
use crate::limits::report as limits;
use crate::words::Id;
use smallvec::SmallVec;

/// Something that a pointer can point into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Region {
    /// A variable in one calling context, by its position among the tracer's objects.
    Object(u32),
    /// A member of a struct type, in whichever object.
    Member(Id, u32),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Aim {
    pub region: Region,
    /// In bytes from the start of the region.
    pub offset: Number,
    /// Whether the pointer has entered no member of the region, and so may touch any of them.
    pub is_innermost: bool,
}

impl Aim {
    pub fn start_of(region: Region) -> Self {
        Self { region, offset: Number::ZERO, is_innermost: true }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Pointer {
    pub aims: SmallVec<[Aim; 1]>,
    /// It may point off the chip, as a kernel's arguments do.
    pub outside: bool,
    /// It may point anywhere that is outside or has escaped.
    pub untraced: bool,
}

/// The derived one would clone aim by aim, and this is the tracer's commonest step.
impl Clone for Pointer {
    #[inline]
    fn clone(&self) -> Self {
        let aims = match self.aims[..] {
            [only] => [only].into(),
            _ => SmallVec::from_slice(&self.aims),
        };
        Self { aims, ..*self }
    }
}

impl Pointer {
    /// Moves it by `bytes`, or by an unknown amount.
    pub fn advance(&mut self, bytes: Option<Number>) {
        self.aims.iter_mut().for_each(|aim| aim.offset = aim.offset.plus(bytes.unwrap_or(Number::ANY)));
    }
}

/// A pointer stays a `Pointer` whatever type it is cast to.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Number(Number),
    Pointer(Pointer),
}

impl Value {
    pub const UNKNOWN: Self = Self::Number(Number::ANY);

    pub fn outside() -> Self {
        Self::Pointer(Pointer { outside: true, ..Pointer::default() })
    }

    pub fn start_of(region: Region) -> Self {
        Self::Pointer(Pointer { aims: [Aim::start_of(region)].into(), ..Pointer::default() })
    }

    pub fn into_pointer(self) -> Pointer {
        match self {
            Self::Pointer(pointer) => pointer,
            Self::Number(number) => Pointer { untraced: number != Number::ZERO, ..Pointer::default() },
        }
    }

    pub fn regions(&self) -> impl Iterator<Item = Region> {
        let aims = match self {
            Self::Pointer(pointer) => &pointer.aims[..],
            Self::Number(_) => &[],
        };
        aims.iter().map(|aim| aim.region)
    }

    /// Grows to include `other`, and says whether it had to. With `widen`, a number that grows
    /// loses its bounds, so that loops settle. Regions that do not fit are added to `escaping`.
    pub fn absorb(&mut self, other: Self, widen: bool, escaping: &mut Vec<Region>) -> bool {
        let grow = |number: &mut Number, other| {
            let union = number.union(other);
            let grew = union != *number;
            *number = if grew && widen { union.widened() } else { union };
            grew
        };
        if let (Self::Number(number), Self::Number(other)) = (&mut *self, &other) {
            return grow(number, *other);
        }
        let mut grew = matches!(self, Self::Number(_));
        let (mut pointer, other) =
            (std::mem::replace(self, Self::UNKNOWN).into_pointer(), other.into_pointer());
        let flags = (pointer.outside, pointer.untraced);
        pointer.outside |= other.outside;
        pointer.untraced |= other.untraced;
        for aim in other.aims {
            let same = |known: &Aim| (known.region, known.is_innermost) == (aim.region, aim.is_innermost);
            match pointer.aims.iter().position(same) {
                Some(known) => grew |= grow(&mut pointer.aims[known].offset, aim.offset),
                None if pointer.aims.len() < limits::AIMS => {
                    pointer.aims.push(aim);
                    grew = true;
                }
                None => {
                    escaping.push(aim.region);
                    pointer.untraced = true;
                }
            }
        }
        grew |= flags != (pointer.outside, pointer.untraced);
        *self = Self::Pointer(pointer);
        grew
    }

    /// [`Self::absorb`], into a place that may still be empty.
    pub fn gather(into: &mut Option<Self>, other: Self, widen: bool, escaping: &mut Vec<Region>) -> bool {
        match into {
            Some(value) => value.absorb(other, widen, escaping),
            None => into.replace(other).is_none(),
        }
    }
}
