//! One entry of `columns`: its output columns, and the accumulator behind them.

use std::{borrow::Cow, mem, ops::Range};

use millrace_plugin::{Column, Error, Merge, Output, Result, Rows, Setup, Type};

use crate::{
    accumulator::{self, Accumulator},
    groups::Hits,
};

/// A function, for given types.
#[derive(Clone, Copy, Debug)]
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
    pub fn outputs(self) -> Vec<(&'static str, Type)> {
        let total = |ty, integers| match ty {
            Type::Int16 | Type::Int32 | Type::Int64 => integers,
            Type::Float32 => Type::Float64,
            other => other,
        };
        match self {
            Self::Count => vec![("", Type::Int64)],
            Self::Sum { ty: Type::Int64, widen: true } => vec![("", Type::Numeric)],
            Self::Sum { ty, .. } => vec![("", total(ty, Type::Int64))],
            Self::Avg(ty) => {
                let ty = total(ty, Type::Numeric);
                vec![("", ty), ("_sum", ty), ("_count", Type::Int64)]
            }
            Self::Extreme { ty, .. } | Self::BitOr(ty) | Self::Arrival { ty, .. } => vec![("", ty)],
            Self::Union(item) => vec![("", item.array())],
            Self::Ranked { ty, by, last } => vec![("", ty), (if last { "_last_by" } else { "_first_by" }, by)],
            Self::Distinct { .. } => vec![("", Type::Int64), ("_sketch", Type::Bytes)],
            Self::Quantile { .. } => vec![("", Type::Float64), ("_sketch", Type::Bytes)],
        }
    }

    /// The first of the outputs that merging reads. Those before it follow from the others.
    pub fn state_start(self) -> usize {
        usize::from(!matches!(self, Self::Ranked { .. }))
    }

    fn rule(self) -> Merge {
        match self {
            Self::Count | Self::Sum { .. } => Merge::Sum,
            Self::Extreme { max: false, .. } => Merge::Min,
            Self::Extreme { max: true, .. } => Merge::Max,
            Self::BitOr(_) => Merge::BitOr,
            Self::Union(_) => Merge::Union,
            Self::Arrival { last: false, .. } => Merge::First,
            Self::Arrival { last: true, .. } => Merge::Last,
            Self::Avg(_) | Self::Ranked { .. } | Self::Distinct { .. } | Self::Quantile { .. } => Merge::Plugin,
        }
    }

    /// The kernel that takes this one's stored state as its input.
    fn over_state(self) -> Self {
        match self {
            Self::Avg(_) => Self::Avg(self.outputs()[0].1),
            Self::Distinct { .. } => Self::Distinct { sketches: true },
            Self::Quantile { rank, .. } => Self::Quantile { rank, sketches: true },
            same => same,
        }
    }
}

pub struct Aggregate {
    name: String,
    kernel: Kernel,
    operands: Vec<usize>,
    outputs: Vec<Output>,
    accumulator: Box<dyn Accumulator>,
}

impl Aggregate {
    pub fn declare(setup: &mut Setup, name: &str, kernel: Kernel, operands: Vec<usize>) -> Self {
        let declare = |(suffix, ty)| setup.merged_any(&format!("{name}{suffix}"), ty, kernel.rule());
        let outputs = kernel.outputs().into_iter().map(declare).collect();
        Self { name: name.into(), kernel, operands, outputs, accumulator: accumulator::new(kernel) }
    }

    pub fn merges_itself(&self) -> bool {
        self.kernel.rule() == Merge::Plugin
    }

    pub fn add(&mut self, operands: &[Cow<Column>], hits: &Hits) -> Result<()> {
        let inputs: Vec<&Column> = self.operands.iter().map(|&operand| &*operands[operand]).collect();
        self.accumulator.add(&inputs, hits).map_err(|error| blame(&self.name, error))
    }

    pub fn write(&mut self, groups: Range<usize>, out: &mut Rows) -> Result<()> {
        write(&mut *self.accumulator, groups, &self.outputs, out).map_err(|error| blame(&self.name, error))
    }

    pub fn clear(&mut self) {
        self.accumulator = accumulator::new(self.kernel);
    }

    /// Merging is aggregating: each row is a group, with one value from each side.
    pub fn merge(&self, sides: [&Rows; 2], rows: Range<usize>, out: &mut Rows) -> Result<()> {
        if !self.merges_itself() {
            return Ok(());
        }
        let mut accumulator = accumulator::new(self.kernel.over_state());
        let groups: Vec<u32> = (0..rows.len() as u32).collect();
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let hits = Hits { rows: &rows, groups: &groups, group_count: groups.len() };
        for side in sides {
            let state: Vec<_> = self.outputs[self.kernel.state_start()..].iter().map(|&o| side.column(o)).collect();
            // These rows are not those of a pushed batch, so none can be set aside.
            accumulator.add(&state, &hits).map_err(|error| blame(&self.name, Error::other(error)))?;
        }
        write(&mut *accumulator, 0..groups.len(), &self.outputs, out).map_err(|error| blame(&self.name, error))
    }
}

fn write(accumulator: &mut dyn Accumulator, groups: Range<usize>, outputs: &[Output], out: &mut Rows) -> Result<()> {
    let borrow = |&output| mem::replace(out.column_mut(output), Column::new(Type::Bool));
    let mut columns: Vec<Column> = outputs.iter().map(borrow).collect();
    let written = accumulator.write(groups, &mut columns);
    outputs.iter().zip(columns).for_each(|(&output, column)| *out.column_mut(output) = column);
    written
}

fn blame(name: &str, error: Error) -> Error {
    error.within(format_args!("column `{name}`"))
}
