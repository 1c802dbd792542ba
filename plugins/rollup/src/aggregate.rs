//! One aggregate of `columns`: its output columns, and the accumulator behind them.

use std::{borrow::Cow, mem, ops::Range};

use millrace_plugin::{Column, Error, Merge, Output, Result, Rows, Setup, Type};

use crate::{
    accumulator::{self, Accumulator},
    column_type::SourceType,
    groups::Hits,
    kernel::Kernel,
    operand::truths,
};

pub struct Aggregate {
    definition: Definition,
    outputs: Vec<Output>,
    accumulator: Box<dyn Accumulator>,
}

pub struct Definition {
    pub name: String,
    pub kernel: Kernel,
    pub operands: Vec<usize>,
    /// The operand that says which rows count.
    pub filter: Option<usize>,
    pub source_type: SourceType,
    /// That of its argument.
    pub scale: Option<u32>,
    /// Whether a derived column reads it. The plugin must then merge it, since `merge` sees no other columns.
    pub is_read: bool,
}

impl Definition {
    pub fn merges_itself(&self) -> bool {
        self.is_read || self.kernel.rule() == Merge::Plugin || matches!(self.kernel, Kernel::ExtremeLabel { .. })
    }
}

impl Aggregate {
    pub fn declare(setup: &mut Setup, definition: Definition) -> Self {
        let Definition { name, kernel, source_type, scale, .. } = &definition;
        let rule = if definition.merges_itself() { Merge::Plugin } else { kernel.rule() };
        if rule != kernel.rule() {
            setup.set_property(name, "merge", kernel.rule().name());
        }
        source_type.declare(setup, name);
        let mut outputs = Vec::new();
        for (suffix, ty) in kernel.outputs() {
            let column = format!("{name}{suffix}");
            let factors = match suffix {
                "_squares" => 2,
                _ => u32::from(suffix == "_sum" || kernel.rule() == Merge::Sum),
            };
            if factors > 0 {
                let scale = scale.filter(|_| ty == Type::Numeric).map(|scale| (scale * factors).to_string());
                setup.set_property(
                    &column,
                    "scale",
                    scale.as_deref().unwrap_or(if ty.is_integer() { "0" } else { "any" }),
                );
            }
            outputs.push(setup.merged_any(&column, ty, rule));
        }
        Self { accumulator: accumulator::new(kernel), definition, outputs }
    }

    pub fn merges_itself(&self) -> bool {
        self.definition.merges_itself()
    }

    /// The column that people read.
    pub fn result(&self) -> Output {
        self.outputs[0]
    }

    pub fn add(&mut self, operands: &[Cow<Column>], hits: &Hits) -> Result<()> {
        let inputs: Vec<&Column> = self.definition.operands.iter().map(|&operand| &*operands[operand]).collect();
        let added = match self.definition.filter {
            None => self.accumulator.add(&inputs, hits),
            Some(filter) => {
                let kept = truths(&operands[filter]);
                let pairs = hits.rows.iter().zip(hits.groups).filter(|(row, _)| kept[**row as usize]);
                let (rows, groups): (Vec<u32>, Vec<u32>) = pairs.unzip();
                self.accumulator.add(&inputs, &Hits { rows: &rows, groups: &groups, group_count: hits.group_count })
            }
        };
        added.map_err(|error| blame(&self.definition.name, error))
    }

    pub fn write(&mut self, groups: Range<usize>, out: &mut Rows) -> Result<()> {
        write(&mut *self.accumulator, groups, &self.outputs, out).map_err(|error| blame(&self.definition.name, error))
    }

    pub fn clear(&mut self) {
        self.accumulator = accumulator::new(&self.definition.kernel);
    }

    /// Merging is aggregating: each row is a group, with one value from each side.
    pub fn merge(&self, sides: [&Rows; 2], rows: Range<usize>, out: &mut Rows) -> Result<()> {
        if !self.merges_itself() {
            return Ok(());
        }
        let mut accumulator = accumulator::new(&self.definition.kernel.over_state());
        let groups: Vec<u32> = (0..rows.len() as u32).collect();
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let hits = Hits { rows: &rows, groups: &groups, group_count: groups.len() };
        for side in sides {
            let state: Vec<_> =
                self.outputs[self.definition.kernel.state_start()..].iter().map(|&o| side.column(o)).collect();
            // These rows are not those of a pushed batch, so none can be set aside.
            accumulator.add(&state, &hits).map_err(|error| blame(&self.definition.name, Error::other(error)))?;
        }
        write(&mut *accumulator, 0..groups.len(), &self.outputs, out)
            .map_err(|error| blame(&self.definition.name, error))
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
