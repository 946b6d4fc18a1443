//! Changes to the source that lay an array out anew, and the workload that would come of them.
//!
//! An address is taken apart into subscripts, which compilers call delinearisation, and put together again. In
//! `int a[8][500]`, `2000·k + 4·x` is `a[k][x]`. With the dimensions swapped it is `32·x + 4·k`.

use super::workload::Workload;
use crate::predict::graph::address::{self, Address, Base, Term};
use crate::predict::graph::number::Number;
use crate::translate::module::types::Shape;
use smallvec::SmallVec;
use spirv::Op;

/// An array with more dimensions is not reshaped.
const DIMENSIONS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reshape {
    /// The dimension that changes places with the last.
    pub swaps: Option<usize>,
    /// Whether each dimension but the first is then padded to a power of two.
    pub pads: bool,
    /// Whether the run-time indexes in those dimensions are masked.
    pub masks: bool,
}

/// One subscript of an access.
#[derive(Clone, Default)]
struct Index {
    terms: Vec<Term>,
    constant: i64,
}

impl Reshape {
    /// Those that can make a difference to `shape`, the smallest changes first.
    pub fn all(shape: &Shape) -> Vec<Self> {
        let outer =
            if shape.dimensions.len() <= DIMENSIONS { shape.dimensions.len().saturating_sub(1) } else { 0 };
        let swaps = (0..outer).rev().map(Some).chain((outer > 0).then_some(None));
        let mut all = Vec::new();
        for swaps in swaps {
            let swapped = Self { swaps, pads: false, masks: false };
            let is_padded = swapped.dimensions(shape)[1..].iter().all(|length| length.is_power_of_two());
            all.extend(swaps.map(|_| swapped));
            all.extend((!is_padded).then_some(Self { pads: true, ..swapped }));
            all.push(Self { pads: !is_padded, masks: true, ..swapped });
        }
        all.sort_by_key(|it| u8::from(it.swaps.is_some()) + u8::from(it.pads) + u8::from(it.masks));
        all
    }

    pub fn dimensions(self, shape: &Shape) -> SmallVec<[u64; 2]> {
        let mut dimensions = shape.dimensions.clone();
        self.reorder(&mut dimensions);
        if self.pads {
            for length in dimensions.iter_mut().skip(1) {
                *length = length.checked_next_power_of_two().unwrap_or(*length);
            }
        }
        dimensions
    }

    fn reorder<T>(self, dimensions: &mut [T]) {
        if let Some(swapped) = self.swaps.filter(|&swapped| swapped < dimensions.len()) {
            dimensions.swap(swapped, dimensions.len() - 1);
        }
    }

    /// `None` if some access does not go by subscripts, and so would not follow the change.
    pub fn applied_to(self, workload: &Workload) -> Option<Workload> {
        let old = workload.setting.shape.as_ref()?;
        let new = Shape { element: old.element, dimensions: self.dimensions(old) };
        let (old_strides, new_strides) = (strides(old)?, strides(&new)?);
        let mut reshaped = workload.clone();
        for request in reshaped.requests.iter_mut().filter(|request| request.address.base != Base::UNRELATED)
        {
            let (mut indexes, within) = subscripts(&request.address, old, &old_strides)?;
            if request.size > old.element {
                return None;
            }
            self.reorder(&mut indexes);
            let (mut terms, mut constant) = (within.terms.clone(), within.constant);
            let mut number = address::total(&within.terms, within.constant);
            for (position, (index, &stride)) in indexes.iter().zip(&new_strides).enumerate() {
                let mut value = address::total(&index.terms, index.constant);
                if self.masks && position > 0 {
                    value = Number::compute(
                        Op::BitwiseAnd,
                        value,
                        Number::exactly(new.dimensions[position] as i64 - 1),
                        64,
                    );
                }
                number = number.plus(value.times(Number::exactly(stride)));
                terms.extend(index.terms.iter().map(|&term| Term { factor: term.factor * stride, ..term }));
                constant += index.constant * stride;
            }
            request.address = Address { base: request.address.base, terms: terms.into(), constant, number };
        }
        reshaped.setting.shape = Some(new);
        Some(reshaped)
    }
}

/// The bytes from one index to the next, in each dimension.
fn strides(shape: &Shape) -> Option<Vec<i64>> {
    shape.bytes().filter(|&bytes| (1..1 << 31).contains(&bytes))?;
    let inner = |position: usize| shape.dimensions[position + 1..].iter().product::<u64>();
    Some((0..shape.dimensions.len()).map(|position| (inner(position) * shape.element) as i64).collect())
}

/// The subscripts that give an address, and the offset within the element.
fn subscripts(address: &Address, shape: &Shape, strides: &[i64]) -> Option<(Vec<Index>, Index)> {
    let (mut indexes, mut within) = (vec![Index::default(); strides.len()], Index::default());
    for &term in &*address.terms {
        match strides.iter().position(|&stride| term.factor.abs() >= stride) {
            Some(position) if term.factor % strides[position] == 0 => {
                indexes[position].terms.push(Term { factor: term.factor / strides[position], ..term });
            }
            Some(_) => return None,
            None => within.terms.push(term),
        }
    }
    within.constant = address.constant.rem_euclid(shape.element as i64);
    let mut rest = address.constant.div_euclid(shape.element as i64);
    for (index, &length) in indexes.iter_mut().zip(&shape.dimensions).skip(1).rev() {
        let length = length as i64;
        index.constant = rest.rem_euclid(length);
        // `a[i][j - 1]` has the address of `a[i - 1][j + length - 1]`, and is the likelier.
        if !index.terms.is_empty() && index.constant > length / 2 {
            index.constant -= length;
        }
        rest = (rest - index.constant) / length;
    }
    indexes.first_mut()?.constant = rest;
    Some((indexes, within))
}
