//! What each function keeps for all groups, in vectors indexed by the group's number.

mod bit_or;
mod distinct;
mod frequency;
mod pick;
mod quantile;
mod sum;
mod union;
mod variance;

pub use variance::Spread;

use std::{fmt::Display, ops::Range};

use exact::Exact;
use millrace_plugin::{Column, Error, Result, Type};

use crate::{groups::Hits, kernel::Kernel, order::has_ordinal};

pub trait Accumulator {
    /// Gathers the rows' values of `inputs` into their groups.
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()>;

    /// Appends the results of some groups to the kernel's outputs. Each group is written once, so it may be freed.
    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()>;
}

pub fn new(kernel: &Kernel) -> Box<dyn Accumulator> {
    match *kernel {
        Kernel::Count => Box::<sum::Count>::default(),
        Kernel::Sum { ty, .. } | Kernel::Avg(ty) => match ty {
            Type::Float32 | Type::Float64 => Box::<sum::Sum<f64>>::default(),
            Type::Numeric => Box::<sum::Sum<Exact>>::default(),
            Type::Interval => Box::<sum::Sum<sum::Intervals>>::default(),
            _ => Box::<sum::Sum<i128>>::default(),
        },
        Kernel::Extreme { ty, max } if has_ordinal(ty) => Box::new(pick::ExtremeOrdinal::new(max)),
        Kernel::Extreme { max, .. } => Box::new(pick::Extreme::new(max)),
        Kernel::ExtremeLabel { ref labels, max } => Box::new(pick::ExtremeLabel::new(labels.clone(), max)),
        Kernel::Variance { ty: Type::Float64, spread } => Box::new(variance::OfFloats::new(spread)),
        Kernel::Variance { spread, .. } => Box::new(variance::OfDecimals::new(spread)),
        Kernel::CountDistinct(item) => Box::new(union::CountDistinct(union::Union::new(item))),
        Kernel::Top { item, limit } => Box::new(frequency::Top::new(item, limit)),
        Kernel::BitOr(Type::Bits) => Box::<bit_or::BitStrings>::default(),
        Kernel::BitOr(_) => Box::<bit_or::Integers>::default(),
        Kernel::Union(item) => Box::new(union::Union::new(item)),
        Kernel::Arrival { last, .. } => Box::new(pick::Arrival::new(last)),
        Kernel::Ranked { last, .. } => Box::new(pick::Ranked::new(last)),
        Kernel::Distinct { sketches: false } => Box::<distinct::OfValues>::default(),
        Kernel::Distinct { sketches: true } => Box::<distinct::OfSketches>::default(),
        Kernel::Quantile { rank, sketches } => Box::new(quantile::Quantile::new(rank, sketches)),
    }
}

fn no_sketch() -> Error {
    bad_sketch("it is null")
}

fn bad_sketch(cause: impl Display) -> Error {
    Error::other(format_args!("its `_sketch` cannot be read ({cause}); a reset makes it anew"))
}

fn damaged_state() -> Error {
    Error::other("the columns beside it do not belong together; a reset makes them anew")
}
