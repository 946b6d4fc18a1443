//! What each arithmetic circuit takes. `docs/cost.md` says which figures are from the back end's reports.

use super::family::DeviceFamily;
use super::resources::Resources;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Circuit {
    /// Of integers, by the bits that count in each factor, the wider first, and in the product.
    Multiplier { wide: u32, narrow: u32, product: u32 },
    /// Of integers, by the bits of their type.
    Divider(u32),
    /// By the bits of its type.
    Float(Function, u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Function {
    Add,
    Multiply,
    MultiplyAdd,
    Divide,
    SquareRoot,
    Exponential,
    Logarithm,
    Trigonometric,
    /// A logarithm, a product and an exponential, or what is as much work.
    Power,
}

/// A DSP block is two multipliers of 18 bits, or one of 27.
pub const NARROW_BITS: u32 = 18;
const WIDE_BITS: u32 = 27;

/// A divider of wider integers is made of logic.
const WIDEST_DIVIDER: u32 = 32;

impl Circuit {
    pub fn cost(self, family: DeviceFamily) -> Resources {
        match self {
            Self::Multiplier { wide, narrow, product } => {
                // Hyperflex builds all of a long product, and drops the upper half.
                let product =
                    if family.is_hyperflex() && product > u32::BITS { wide + narrow } else { product };
                let tiles = |bits| partial_products(wide, narrow, product, bits) as f64;
                Resources::dsps((tiles(NARROW_BITS) / 2.0).min(tiles(WIDE_BITS)))
            }
            Self::Divider(..=WIDEST_DIVIDER) => figures(7.0, 4, 0),
            Self::Divider(_) => Resources::NONE,
            Self::Float(function, ..=32) => single(function, family),
            Self::Float(function, _) => double(function),
        }
    }
}

/// Long multiplication in digits of `bits`, without the partial products that lie above the result. With
/// digits of 18 bits, two factors of 32 make four, and an `int` keeps three of them.
fn partial_products(wide: u32, narrow: u32, product: u32, bits: u32) -> u64 {
    let [wide, narrow, product] = [wide, narrow, product].map(|width| u64::from(width.div_ceil(bits)));
    (0..narrow).map(|digit| wide.min(product.saturating_sub(digit))).sum()
}

fn single(function: Function, family: DeviceFamily) -> Resources {
    match function {
        Function::Add if !family.has_hard_floats() => Resources::NONE,
        Function::Add | Function::Multiply | Function::MultiplyAdd => Resources::dsps(1.0),
        Function::Divide | Function::SquareRoot => figures(2.5, 3, 2),
        Function::Exponential | Function::Logarithm => figures(8.0, 3, 0),
        Function::Trigonometric => figures(12.0, 6, 0),
        Function::Power => figures(17.0, 6, 0),
    }
}

fn double(function: Function) -> Resources {
    match function {
        Function::Add => Resources::mlabs(4),
        Function::Multiply => Resources::dsps(4.0),
        Function::MultiplyAdd => figures(4.0, 0, 4),
        Function::Divide => figures(10.5, 11, 6),
        Function::SquareRoot => figures(13.0, 8, 14),
        Function::Exponential | Function::Logarithm => figures(24.0, 16, 0),
        Function::Trigonometric => figures(36.0, 16, 0),
        Function::Power => figures(52.0, 32, 0),
    }
}

const fn figures(dsp: f64, m20k: u64, mlab: u64) -> Resources {
    Resources { dsp, m20k, mlab, ..Resources::NONE }
}
