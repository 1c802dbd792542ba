//! The aggregate functions, by name.

use crate::accumulator::Spread;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Count,
    CountDistinct,
    Sum,
    Min,
    Max,
    Avg,
    BitOr,
    BoolAnd,
    BoolOr,
    Union,
    First,
    Last,
    Distinct,
    Quantile,
    Top,
    Variance(Spread),
}

const NAMES: &[(&str, Function)] = &[
    ("count", Function::Count),
    ("sum", Function::Sum),
    ("min", Function::Min),
    ("max", Function::Max),
    ("avg", Function::Avg),
    ("bit_or", Function::BitOr),
    ("bool_and", Function::BoolAnd),
    ("every", Function::BoolAnd),
    ("bool_or", Function::BoolOr),
    ("union", Function::Union),
    ("first", Function::First),
    ("last", Function::Last),
    ("distinct", Function::Distinct),
    ("quantile", Function::Quantile),
    ("top", Function::Top),
    ("variance", Function::Variance(Spread { sample: true, root: false })),
    ("var_samp", Function::Variance(Spread { sample: true, root: false })),
    ("var_pop", Function::Variance(Spread { sample: false, root: false })),
    ("stddev", Function::Variance(Spread { sample: true, root: true })),
    ("stddev_samp", Function::Variance(Spread { sample: true, root: true })),
    ("stddev_pop", Function::Variance(Spread { sample: false, root: true })),
];

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(name, _)| *name)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, function)| *function == self).map_or("count(distinct)", |(name, _)| name)
    }
}
