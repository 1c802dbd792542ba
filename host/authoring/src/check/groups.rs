//! A case's rows as an ordered step is given them, the places where a pipeline may cut them, and what must hold of
//! the result.

use std::{collections::HashSet, ops::Range, sync::Arc};

use anyhow::{Context, Result, ensure};
use arrow::{
    array::{AsArray, BooleanArray},
    datatypes::{Date32Type, TimestampMicrosecondType},
};
use itertools::Itertools;
use millrace_model::{Batch, Column, Field, Grouping, Reach, STARTS_GROUP, StepPlan, Type};
use millrace_sort::{KeyColumn, Layout};

use crate::case::show_row;

const MICROSECONDS_A_DAY: i128 = 86_400_000_000;

/// Rows by group and in order. Those that tie keep the order of the case, which stands for the source's cursor.
pub(crate) struct Groups {
    grouping: Grouping,
    rows: Batch,
    /// For each row, its number in the case.
    origins: Vec<u32>,
    starts: Vec<bool>,
}

/// Rows that are pushed and then flushed.
pub(super) struct Piece {
    pub rows: Range<usize>,
    /// The first row whose results count, if those before it are only there to precede it.
    counts_from: Option<usize>,
}

impl Groups {
    pub fn new(input: &Batch, grouping: &Grouping) -> Result<Self> {
        let groups = keys(input, &grouping.by)?;
        let places = keys(input, &grouping.order)?;
        let needed = input.select(&grouping.not_null).context("the plan names a column that the input lacks")?;
        let sorted: Vec<usize> = (0..input.rows())
            .filter(|&row| needed.columns().iter().all(|column| !column.is_null(row)))
            .sorted_by_key(|&row| (&groups[row], &places[row]))
            .collect();
        let starts = (0..sorted.len()).map(|at| at == 0 || groups[sorted[at]] != groups[sorted[at - 1]]).collect();
        let origins: Vec<u32> = sorted.into_iter().map(|row| row as u32).collect();
        Ok(Self { grouping: grouping.clone(), rows: input.take(origins.clone()), origins, starts })
    }

    /// The rows with the column that marks where groups start, which they also do at the start of the range.
    pub fn marked(&self, rows: Range<usize>) -> Batch {
        let marks: Vec<bool> = rows.clone().map(|row| row == rows.start || self.starts[row]).collect();
        let marks = (Field::new(STARTS_GROUP, Type::Bool), Column::plain(Arc::new(BooleanArray::from(marks))));
        self.rows.slice(rows.start, rows.len()).with_columns(&Batch::from_pairs([marks], rows.len()))
    }

    pub fn all(&self) -> Range<usize> {
        0..self.rows.rows()
    }

    pub(super) fn origin(&self, row: usize) -> usize {
        self.origins[row] as usize
    }

    /// Pieces of at least `least_rows` rows, but for the last, that hold whole groups.
    pub(super) fn cut_between(&self, least_rows: usize) -> Vec<Piece> {
        let ranges = self.cut_where(least_rows, |row| self.starts[row]);
        ranges.into_iter().map(|rows| Piece { rows, counts_from: None }).collect()
    }

    /// Pieces that each lie within a group, which is cut where the plan allows it and `least_rows` have passed.
    pub(super) fn cut_within(&self, least_rows: usize) -> Vec<Piece> {
        let distance = |row: usize| self.time(row) - self.time(row - 1);
        let ranges = self.cut_where(least_rows, |row| match self.grouping.reach {
            Reach::Group => false,
            Reach::Gap { microseconds } => distance(row) > microseconds.into(),
            // The results of the leading rows are told by their time, so no cut parts rows that share one.
            Reach::Preceding { .. } => distance(row) > 0,
        });
        let mut cuts: Vec<usize> = self.all().filter(|&row| self.starts[row]).collect();
        cuts.extend(ranges.iter().flat_map(|rows| [rows.start, rows.end]));

        let mut group_start = 0;
        let piece = |(start, end): (usize, usize)| {
            if self.starts[start] {
                group_start = start;
            }
            match self.grouping.reach {
                Reach::Preceding { rows } if start > group_start => {
                    Piece { rows: start.saturating_sub(rows as usize).max(group_start)..end, counts_from: Some(start) }
                }
                _ => Piece { rows: start..end, counts_from: None },
            }
        };
        cuts.into_iter().sorted().dedup().tuple_windows().map(piece).collect()
    }

    /// Leaves out what the rows that only precede a piece have yielded.
    pub(super) fn counted(&self, piece: &Piece, made: &Batch) -> Batch {
        let column = self.grouping.time.as_ref().and_then(|name| made.get(name));
        match piece.counts_from.zip(column) {
            Some((first, (field, times))) => made.filter(|row| microseconds(field, times, row) >= self.time(first)),
            None => made.clone(),
        }
    }

    /// Checks what a pipeline relies on: that each row belongs to a group and a time of the input, and has its own key.
    pub(super) fn check(&self, plan: &StepPlan, made: &Batch) -> Result<()> {
        let Grouping { by, order, time, .. } = &self.grouping;
        let given = [by.as_slice(), &order[..usize::from(time.is_some())]].concat();
        let given: HashSet<_> = keys(&self.rows, &given)?.into_iter().collect();
        let placing = [by.as_slice(), time.as_slice()].concat();
        for (row, place) in keys(made, &placing)?.iter().enumerate() {
            ensure!(
                given.contains(place),
                "the plugin made {}, but no input row has its `{}`\n  help: copy these from a row of the group",
                show_row(made, row),
                placing.join("` and `")
            );
        }
        let mut seen = HashSet::new();
        for (row, key) in keys(made, &plan.key)?.into_iter().enumerate() {
            ensure!(
                plan.key.is_empty() || seen.insert(key),
                "the plugin made {}, which has the key of an earlier row\n  help: an ordered step's rows are never \
                 merged; add a column to the key, or declare none",
                show_row(made, row)
            );
        }
        Ok(())
    }

    fn cut_where(&self, least_rows: usize, may_cut_before: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let end = self.rows.rows();
        let mut ranges = Vec::new();
        let mut start = 0;
        while start < end {
            let cut = (start + least_rows..end).find(|&row| may_cut_before(row)).unwrap_or(end);
            ranges.push(start..cut);
            start = cut;
        }
        ranges
    }

    /// Only for a plan that states a time.
    fn time(&self, row: usize) -> i128 {
        let (field, column) = self.rows.get(&self.grouping.order[0]).expect("the sandbox has checked the plan");
        microseconds(field, column, row)
    }
}

fn microseconds(field: &Field, column: &Column, row: usize) -> i128 {
    let entry = column.entry(row);
    match field.ty {
        Type::Date => i128::from(column.values.as_primitive::<Date32Type>().value(entry)) * MICROSECONDS_A_DAY,
        _ => column.values.as_primitive::<TimestampMicrosecondType>().value(entry).into(),
    }
}

/// For each row, bytes that compare as its values of the named columns do.
fn keys(batch: &Batch, names: &[String]) -> Result<Vec<Vec<u8>>> {
    let columns = batch.select(names).context("the plan names a column that the rows lack")?;
    let layout = Layout {
        fields: columns.fields().clone(),
        key: (0..names.len()).map(|index| KeyColumn { index, blank_is_null: false }).collect(),
        rules: vec![None; names.len()],
        keyed: true,
    };
    (0..batch.rows()).map(|row| Ok(layout.key_of(&columns, row)?)).collect()
}
