//! Demangles a template once for all the instantiations that differ only in their numbers.
//!
//! `_Z4fillILi7EEvv` is `void fill<7>()`. The demangler copies the 7 from the symbol, and what it prints around
//! that is a stencil for `_Z4fillILi512EEvv` too. FPGA code unrolls by templates, so it has many such names.

use crate::limits;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// Past so many, all are forgotten.
const REMEMBERED: usize = 1024;

/// The digits of the largest 64-bit number.
const LONGEST_NUMBER: usize = 20;

/// A symbol as the demangler printed it.
#[derive(Default)]
pub struct Printed {
    pub text: String,
    /// In the order of the text.
    pub numbers: Vec<CopiedNumber>,
}

pub struct CopiedNumber {
    pub in_symbol: Range<usize>,
    pub in_text: usize,
}

struct Stencil {
    /// Without the numbers.
    text: String,
    holes: Vec<Hole>,
}

struct Hole {
    at: usize,
    /// Which of the symbol's numbers goes there.
    number: usize,
}

/// By the symbol without its numbers.
#[derive(Default)]
pub struct Stencils(FxHashMap<Vec<u8>, Stencil>);

impl Stencils {
    /// Calls `print` only if no symbol so far gave a stencil for this one.
    pub fn name(&mut self, symbol: &[u8], print: impl FnOnce() -> Option<Printed>) -> Option<String> {
        let numbers = integer_literals(symbol);
        if numbers.is_empty() || symbol.len() > limits::NAME_BYTES {
            return print().map(|printed| printed.text);
        }
        let shape = without(symbol, &numbers);
        if let Some(stencil) = self.0.get(&shape) {
            let name = stencil.filled(symbol, &numbers);
            return (name.len() <= symbol.len() * limits::DEMANGLED_GROWTH).then_some(name);
        }
        let printed = print()?;
        if let Some(stencil) = Stencil::cut(&printed, &numbers) {
            if self.0.len() == REMEMBERED {
                self.0.clear();
            }
            self.0.insert(shape, stencil);
        }
        Some(printed.text)
    }
}

impl Stencil {
    /// `None` unless each of `numbers` was printed as one: what looks like a literal may be part of an identifier.
    fn cut(printed: &Printed, numbers: &[Range<usize>]) -> Option<Self> {
        let (mut text, mut holes, mut taken) = (String::new(), Vec::new(), 0);
        let mut is_printed = vec![false; numbers.len()];
        for copied in &printed.numbers {
            let Some(number) = numbers.iter().position(|it| *it == copied.in_symbol) else { continue };
            text.push_str(&printed.text[taken..copied.in_text]);
            holes.push(Hole { at: text.len(), number });
            taken = copied.in_text + copied.in_symbol.len();
            is_printed[number] = true;
        }
        text.push_str(&printed.text[taken..]);
        (!is_printed.contains(&false) && text.len() <= limits::NAME_BYTES).then_some(Self { text, holes })
    }

    fn filled(&self, symbol: &[u8], numbers: &[Range<usize>]) -> String {
        let (mut name, mut taken) = (String::with_capacity(self.text.len() + 4 * self.holes.len()), 0);
        for hole in &self.holes {
            name.push_str(&self.text[taken..hole.at]);
            name.extend(symbol[numbers[hole.number].clone()].iter().map(|&digit| char::from(digit)));
            taken = hole.at;
        }
        name + &self.text[taken..]
    }
}

/// The digits of each `L`, integer type, number, `E`.
fn integer_literals(symbol: &[u8]) -> SmallVec<[Range<usize>; 8]> {
    let literal_at = |at: usize| {
        let [b'L', b'i' | b'j' | b'l' | b'm' | b's' | b't' | b'x' | b'y', rest @ ..] = &symbol[at..] else {
            return None;
        };
        let digits = rest.iter().take(LONGEST_NUMBER).take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0 && rest.get(digits) == Some(&b'E')).then(|| at + 2..at + 2 + digits)
    };
    (0..symbol.len()).filter_map(literal_at).collect()
}

/// A zero marks the place of each number, so that it differs from a symbol that has none there.
fn without(symbol: &[u8], numbers: &[Range<usize>]) -> Vec<u8> {
    let (mut shape, mut taken) = (Vec::with_capacity(symbol.len()), 0);
    for number in numbers {
        shape.extend_from_slice(&symbol[taken..number.start]);
        shape.push(b'0');
        taken = number.end;
    }
    shape.extend_from_slice(&symbol[taken..]);
    shape
}
