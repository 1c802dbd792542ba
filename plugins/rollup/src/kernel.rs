//! An aggregate function for given types: its columns, and how they merge.

use millrace_plugin::{Merge, Type};

use crate::{accumulator::Spread, column_type::Labels};

#[derive(Clone, Debug, PartialEq)]
pub enum Kernel {
    /// Of rows, or of the values that are not null.
    Count,
    /// `widen` sums `int64` as `numeric`.
    Sum {
        ty: Type,
        widen: bool,
    },
    /// Of values, or of sums and counts.
    Avg(Type),
    Extreme {
        ty: Type,
        max: bool,
    },
    /// Of an enum, whose order the host does not know.
    ExtremeLabel {
        labels: Labels,
        max: bool,
    },
    /// Of values, or of their sums. `ty` is `float64` or `numeric`.
    Variance {
        ty: Type,
        spread: Spread,
    },
    /// Of values of this type, or of arrays of them.
    CountDistinct(Type),
    /// Of values, or of arrays of values and of their counts.
    Top {
        item: Type,
        limit: usize,
    },
    BitOr(Type),
    /// With the type of the items.
    Union(Type),
    /// Plain `first` and `last`.
    Arrival {
        ty: Type,
        last: bool,
    },
    /// `first` and `last` by another column.
    Ranked {
        ty: Type,
        by: Type,
        last: bool,
    },
    /// Of values, or of sketches.
    Distinct {
        sketches: bool,
    },
    Quantile {
        rank: f64,
        sketches: bool,
    },
}

impl Kernel {
    /// The suffix and type of the column that people read, then of its companions.
    pub fn outputs(&self) -> Vec<(&'static str, Type)> {
        let total = |ty, integers| match ty {
            Type::Int16 | Type::Int32 | Type::Int64 => integers,
            Type::Float32 => Type::Float64,
            other => other,
        };
        match *self {
            Self::Count => vec![("", Type::Int64)],
            Self::Sum { ty: Type::Int64, widen: true } => vec![("", Type::Numeric)],
            Self::Sum { ty, .. } => vec![("", total(ty, Type::Int64))],
            Self::Avg(ty) => {
                let ty = total(ty, Type::Numeric);
                vec![("", ty), ("_sum", ty), ("_count", Type::Int64)]
            }
            Self::Extreme { ty, .. } | Self::BitOr(ty) | Self::Arrival { ty, .. } => vec![("", ty)],
            Self::ExtremeLabel { .. } => vec![("", Type::Text)],
            Self::Variance { ty, .. } => vec![("", ty), ("_count", Type::Int64), ("_sum", ty), ("_squares", ty)],
            Self::CountDistinct(item) => vec![("", Type::Int64), ("_values", item.array())],
            Self::Top { item, .. } => {
                vec![("", item.array()), ("_values", item.array()), ("_counts", Type::Int64.array())]
            }
            Self::Union(item) => vec![("", item.array())],
            Self::Ranked { ty, by, last } => vec![("", ty), (if last { "_last_by" } else { "_first_by" }, by)],
            Self::Distinct { .. } => vec![("", Type::Int64), ("_sketch", Type::Bytes)],
            Self::Quantile { .. } => vec![("", Type::Float64), ("_sketch", Type::Bytes)],
        }
    }

    /// The first of the outputs that merging reads. Those before it follow from the others.
    pub fn state_start(&self) -> usize {
        usize::from(self.rule() == Merge::Plugin && !matches!(self, Self::Ranked { .. }))
    }

    /// How two results combine.
    pub fn rule(&self) -> Merge {
        match *self {
            Self::Count | Self::Sum { .. } => Merge::Sum,
            Self::Extreme { max: false, .. } | Self::ExtremeLabel { max: false, .. } => Merge::Min,
            Self::Extreme { max: true, .. } | Self::ExtremeLabel { max: true, .. } => Merge::Max,
            Self::BitOr(_) => Merge::BitOr,
            Self::Union(_) => Merge::Union,
            Self::Arrival { last: false, .. } => Merge::First,
            Self::Arrival { last: true, .. } => Merge::Last,
            Self::Avg(_)
            | Self::Ranked { .. }
            | Self::Distinct { .. }
            | Self::Quantile { .. }
            | Self::Variance { .. }
            | Self::CountDistinct(_)
            | Self::Top { .. } => Merge::Plugin,
        }
    }

    /// The kernel that takes this one's stored state as its input.
    pub fn over_state(&self) -> Self {
        match *self {
            Self::Count | Self::Sum { .. } => Self::Sum { ty: self.outputs()[0].1, widen: false },
            Self::Avg(_) => Self::Avg(self.outputs()[0].1),
            Self::Distinct { .. } => Self::Distinct { sketches: true },
            Self::Quantile { rank, .. } => Self::Quantile { rank, sketches: true },
            _ => self.clone(),
        }
    }
}
