//! Runs an [`Ordered`] plugin: splits each batch into its groups, and writes their `by` columns.

use std::ops::Range;

use crate::{Batch, Column, Error, Field, Input, Ordered, Output, Piece, Result, Rows, Setup, Type, step::Plugin};

/// What an ordered step has declared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grouping {
    by: Vec<GroupColumn>,
    order: Vec<String>,
    not_null: Vec<String>,
    time: Option<String>,
    /// The name of its extension, and the value.
    reach: Option<(&'static str, u64)>,
    one_row_per_group: bool,
}

#[derive(Clone, Debug)]
struct GroupColumn {
    name: String,
    input: Input,
    output: Output,
}

/// What an [`Ordered`] step declares.
impl Setup {
    /// Adds an input column to those in which a group's rows agree. With none, all rows are one group.
    ///
    /// It also becomes the next output column, which is written for you, and part of the key if there is one.
    pub fn group_by(&mut self, name: &str) -> Result<()> {
        let (input, ty) = self.read_any(name)?;
        let output = self.write_any(name, ty);
        self.grouping.by.push(GroupColumn { name: name.into(), input, output });
        Ok(())
    }

    /// Adds an input column to those that order a group's rows, ascending with nulls last. One is needed.
    pub fn order_by(&mut self, name: &str) -> Result<()> {
        self.type_of(name)?;
        self.grouping.order.push(name.into());
        Ok(())
    }

    /// Has the host leave out the rows with a null in an input column.
    pub fn not_null(&mut self, name: &str) -> Result<()> {
        self.type_of(name)?;
        self.grouping.not_null.push(name.into());
        Ok(())
    }

    /// Declares that a group gives at most one row, so that the `group_by` columns alone are the key.
    pub fn one_row_per_group(&mut self) {
        self.grouping.one_row_per_group = true;
    }

    /// Names the output column that holds the time of one of the rows that its row was made from. That time is the
    /// first `order_by` column, a date or a timestamp, and rows without it are left out.
    pub fn time_column(&mut self, name: &str) {
        self.grouping.time = Some(name.into());
    }

    /// Promises that consecutive rows further apart in time than this never affect the same output row, so that the
    /// host need not recompute whole groups. Needs a [`time_column`](Self::time_column).
    pub fn gap_microseconds(&mut self, microseconds: u64) {
        self.grouping.reach = Some(("ordered.gap", microseconds));
    }

    /// Promises instead that each output row has the time of one input row, and depends only on that row and so many
    /// before it. Needs a [`time_column`](Self::time_column).
    pub fn preceding_rows(&mut self, rows: u32) {
        self.grouping.reach = Some(("ordered.preceding", rows.into()));
    }
}

impl Grouping {
    pub fn is_declared(&self) -> bool {
        !self.by.is_empty() || !self.order.is_empty() || !self.not_null.is_empty()
    }

    /// For tests, in place of the host: marks the first row of each run of equal `by` values.
    pub fn starts(&self, batch: &Batch) -> Column {
        let identity = |column: &Column, row| column.identity(column.entry(row), &mut Vec::new()).map(<[u8]>::to_vec);
        let changes = |row: usize| {
            let mut columns = self.by.iter().map(|by| batch.column(by.input));
            row == 0 || columns.any(|column| identity(column, row) != identity(column, row - 1))
        };
        Column::of::<crate::types::Bool>((0..batch.rows).map(changes))
    }
}

/// Puts the grouping into the plan.
fn declare(setup: &mut Setup) -> Result<()> {
    let grouping = &setup.grouping;
    let Some(first) = grouping.order.first() else {
        return Err(Error::settings("an ordered step must call `order_by`"));
    };
    let ty = setup.type_of(first)?;
    if grouping.time.is_some() && !matches!(ty, Type::Date | Type::Timestamp | Type::Timestamptz) {
        return Err(Error::settings(format_args!(
            "column `{first}` is {ty}, but the plugin needs a date or a timestamp"
        )));
    }
    let plan = &mut setup.plan;
    if plan.output.len() == grouping.by.len() {
        return Err(Error::settings("an ordered step must write a column besides those that it groups by"));
    }
    let by: Vec<String> = grouping.by.iter().map(|by| by.name.clone()).collect();
    let mut state = |name: &str, value: String| plan.extensions.push((name.into(), value));
    state("ordered.by", serde_json::to_string(&by)?);
    state("ordered.order", serde_json::to_string(&grouping.order)?);
    state("ordered.not-null", serde_json::to_string(&grouping.not_null)?);
    if let Some(time) = &grouping.time {
        state("ordered.time", time.clone());
    }
    if let Some((name, value)) = grouping.reach {
        state(name, value.to_string());
    }
    if grouping.one_row_per_group || !plan.key.is_empty() {
        plan.key.splice(..0, by);
    }
    Ok(())
}

pub(crate) struct AsOrdered<P> {
    plugin: P,
    by: Vec<GroupColumn>,
    /// The `by` values of the group that an earlier batch left open, as a column of one entry each.
    open: Option<Vec<Column>>,
}

impl<P: Ordered> AsOrdered<P> {
    pub fn open(setup: &mut Setup) -> Result<Self> {
        if setup.extension("host.ordered").is_none() {
            return Err(Error::settings("the plugin is an ordered step, which needs a newer Millrace"));
        }
        let plugin = P::open(setup)?;
        declare(setup)?;
        Ok(Self { plugin, by: setup.grouping.by.clone(), open: None })
    }

    /// Gives the plugin some rows of one group, which has its first row in this batch or else is the open one.
    fn push_rows(&mut self, batch: &Batch, rows: Range<usize>, starts: bool, out: &mut Rows) -> Result<()> {
        if starts || self.open.is_none() {
            self.end_group(out)?;
            self.plugin.begin_group();
            self.open = Some(self.by.iter().map(|by| one_value(batch.column(by.input), rows.start)).collect());
        }
        self.plugin.push(batch, rows, out)?;
        self.write_group(out);
        Ok(())
    }

    fn end_group(&mut self, out: &mut Rows) -> Result<()> {
        if self.open.is_some() {
            self.plugin.end_group(out)?;
            if out.unfinished {
                return Err(Error::other("only an aggregator's `flush` may call `more_to_come`"));
            }
            self.write_group(out);
            self.open = None;
        }
        Ok(())
    }

    /// Gives the rows that the plugin has just written their group's values.
    fn write_group(&self, out: &mut Rows) {
        let rows = out.rows();
        for (by, value) in self.by.iter().zip(self.open.iter().flatten()) {
            let column = out.column_mut(by.output);
            (column.rows()..rows).for_each(|_| column.push_from(value, 0));
        }
    }
}

fn one_value(column: &Column, row: usize) -> Column {
    let mut value = Column::new(column.ty());
    value.push_from(column, column.entry(row));
    value
}

impl<P: Ordered> Plugin for AsOrdered<P> {
    fn push(&mut self, batch: &Batch, output: &[Field]) -> Result<Option<Piece>> {
        let marks = batch.columns.last().filter(|column| column.ty() == Type::Bool);
        let marks = marks.ok_or_else(|| Error::other("the batch does not say where its groups start"))?;
        let starts = |row: usize| marks.bit(marks.entry(row));
        let mut out = Rows::new(output);
        let mut first = 0;
        while first < batch.rows {
            let end = (first + 1..batch.rows).find(|&row| starts(row)).unwrap_or(batch.rows);
            self.push_rows(batch, first..end, starts(first), &mut out)?;
            first = end;
        }
        Ok(Some(Piece::Rows(out)))
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        self.end_group(out)
    }
}
