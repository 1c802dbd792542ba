//! Splits one commit's rows into files. All of this blocks.
//!
//! The rows are first sorted by their folders, so one file is open at a time however many partitions there are.

use std::{fs::File, sync::Arc};

use arrow::{
    array::{Array, AsArray, Int64Array, StringArray, TimestampMicrosecondArray},
    datatypes::{Date32Type, TimestampMicrosecondType},
};
use chrono::{DateTime, TimeDelta, TimeZone, Utc};
use indexmap::IndexSet;
use itertools::Itertools;
use millrace_codec::text;
use millrace_connectors::{
    files::{Draft, FileError, NumericForms},
    hive,
};
use millrace_model::{Batch, Column, Field, Grain, MergeRule, Type, Zone};
use millrace_postgres::source::Tenant;
use millrace_sort::{KeyColumn, Layout, Sorter};

use crate::{
    error::{Error, Result},
    plan::{FileLayout, Partition},
};
use millrace_dataflow::Sorting;

/// The microseconds from the first moment of the year 1 to the last of 9999.
const YEARS: (i64, i64) = (-62_135_596_800_000_000, 253_402_300_799_999_999);

/// A whole file that has no name yet.
pub(crate) struct Written {
    pub file: File,
    /// Empty, or with a slash after each.
    pub folders: String,
    pub rows: u64,
    pub tenant: Tenant,
    pub earliest: Option<DateTime<Utc>>,
}

struct Open {
    draft: Draft,
    folders: String,
    rows: u64,
    tenant: Tenant,
    earliest: Option<DateTime<Utc>>,
}

pub(super) fn failed(sorting: &Sorting, error: FileError) -> Error {
    let Sorting { output, spill_dir, .. } = sorting;
    match error {
        FileError::Io(error) => {
            Error::Host(format!("output `{output}`: cannot keep a file in {}: {error}", spill_dir.display()))
        }
        // Its row is a place in a file that nobody will see.
        FileError::Content { column: Some(column), message, .. } => {
            sorting.refused(format!("column `{column}`: {message}")).into()
        }
        other => sorting.refused(other.to_string()).into(),
    }
}

impl FileLayout {
    /// Gives `done` each file as it is finished, none of them empty.
    pub fn write(
        &self,
        rows: Sorter,
        modified: DateTime<Utc>,
        forms: &NumericForms,
        sorting: &Sorting,
        mut done: impl FnMut(Written) -> Result<()>,
    ) -> Result<()> {
        let failed = |error| failed(sorting, error);
        let mut finish = |Open { draft, folders, rows, tenant, earliest }| {
            done(Written { file: draft.finish().map_err(failed)?, folders, rows, tenant, earliest })
        };
        let Some(rows) = self.by_folder(rows, sorting)? else { return Ok(()) };
        let mut open: Option<Open> = None;
        for batch in sorting.batches(rows)? {
            let batch = batch?;
            let levels = &batch.columns()[batch.columns().len() - self.partitions.len()..];
            let names = |row| levels.iter().map(move |level| level.values.as_string::<i32>().value(level.entry(row)));
            let starts = (0..batch.rows()).filter(|&row| row == 0 || !names(row).eq(names(row - 1)));
            for (start, end) in starts.chain([batch.rows()]).tuple_windows() {
                let rows = batch.slice(start, end - start);
                let folders = names(start).flat_map(|n| [n, "/"]).join("");
                let is_full = |open: &Open| open.draft.bytes() >= self.definition.file_size.0 as u64;
                open.take_if(|open| open.folders != folders || is_full(open)).map(&mut finish).transpose()?;
                let open = match &mut open {
                    Some(open) => open,
                    None => open.insert(self.begin(&rows, folders, forms, sorting)?),
                };
                open.draft.write(&self.contents(&rows, modified)).map_err(failed)?;
                open.rows += rows.rows() as u64;
                open.earliest = open.earliest.into_iter().chain(self.earliest(&rows)).min();
            }
        }
        open.map_or(Ok(()), finish)
    }

    /// The rows in the order of their folders, whose names are their last columns. `None` if there are no rows.
    fn by_folder(&self, rows: Sorter, sorting: &Sorting) -> Result<Option<Sorter>> {
        if self.partitions.is_empty() {
            return Ok(Some(rows));
        }
        let mut sorter = None;
        let mut count = 0;
        for batch in sorting.batches(rows)? {
            let batch = batch?;
            let first = count;
            count += batch.rows() as i64;
            // As the last part of the key, it keeps rows apart and in their order.
            let numbers = Column::plain(Arc::new(Int64Array::from_iter_values(first..count)));
            let mut pairs = batch.pairs().map(|(field, column)| (field.clone(), column.clone())).collect_vec();
            pairs.push((Field::new("#row", Type::Int64), numbers));
            for partition in &self.partitions {
                let names = partition.folders(&batch).map_err(|cause| sorting.refused(cause))?;
                pairs.push((Field::new(format!("#{}", partition.name), Type::Text), names));
            }
            let own = batch.columns().len();
            let batch = Batch::from_pairs(pairs, batch.rows());
            let sorter = sorter.get_or_insert_with(|| {
                let fields = batch.fields().clone();
                let all = batch.columns().len();
                let key = (own + 1..all).chain([own]).map(|index| KeyColumn { index, blank_is_null: false });
                let rules = (0..all).map(|index| (index < own).then_some(MergeRule::Last));
                sorting.sorter(Layout { fields, key: key.collect(), rules: rules.collect(), keyed: true }, None)
            });
            sorting.push(sorter, batch)?;
        }
        Ok(sorter)
    }

    fn begin(&self, rows: &Batch, folders: String, forms: &NumericForms, sorting: &Sorting) -> Result<Open> {
        let draft = Draft::new(&sorting.spill_dir, self.format(), self.definition.gzip, self.fields.clone(), forms);
        let tenant = self.tenant.and_then(|column| text::cell(&rows.fields()[column].ty, &rows.columns()[column], 0));
        Ok(Open { draft: draft.map_err(|error| failed(sorting, error))?, folders, rows: 0, tenant, earliest: None })
    }

    fn contents(&self, rows: &Batch, modified: DateTime<Utc>) -> Batch {
        let stamp = self.definition.last_modified.then(|| {
            let stamp = TimestampMicrosecondArray::from(vec![modified.timestamp_micros()]);
            Column::dictionary(Arc::new(stamp.with_data_type(Type::Timestamptz.arrow())), vec![0; rows.rows()])
        });
        let columns = self.kept.iter().map(|&column| rows.columns()[column].clone()).chain(stamp);
        Batch::new(self.fields.clone(), columns.collect(), rows.rows())
    }

    fn earliest(&self, rows: &Batch) -> Option<DateTime<Utc>> {
        let (index, time) = self.time?;
        let ty = &rows.fields()[index].ty;
        let column = &rows.columns()[index];
        let least = (0..rows.rows()).filter_map(|row| micros(ty, column, row)).min()?;
        Some(instant(least, ty, time.zone))
    }
}

impl Partition {
    /// The name of each row's folder.
    fn folders(&self, batch: &Batch) -> Result<Column, String> {
        let ty = &batch.fields()[self.column].ty;
        let column = batch.columns()[self.column].compact();
        let entries = Column::plain(column.values.clone());
        let mut values = IndexSet::new();
        // Rows that follow each other are mostly in one bucket.
        let mut last = None;
        let mut number = |entry: usize| match (self.bucket, self.bucket.and_then(|_| micros(ty, &entries, entry))) {
            (Some(bucket), Some(micros)) => {
                let start = bucket.floor(instant(micros, ty, bucket.zone));
                let number = match last {
                    Some((known, number)) if known == start => number,
                    _ => values.insert_full(Some(show(start, ty, bucket.grain(), bucket.zone))).0,
                };
                last = Some((start, number));
                number
            }
            _ => values.insert_full(text::cell(ty, &entries, entry)).0,
        };
        let numbers = (0..entries.rows()).map(|entry| number(entry) as u32).collect_vec();
        let names: Result<Vec<_>, _> =
            values.iter().map(|value| hive::folder_name(&self.name, value.as_deref())).collect();
        let names = names.map_err(|cause| format!("column `{}`: {cause}", self.name))?;
        let keys = (0..batch.rows()).map(|row| numbers[column.entry(row)]).collect_vec();
        Ok(Column::dictionary(Arc::new(StringArray::from(names)), keys))
    }
}

/// A timestamp or date as its clock shows it. What is outside [`YEARS`], such as `infinity`, counts as their end.
fn micros(ty: &Type, column: &Column, row: usize) -> Option<i64> {
    let values = &column.values;
    let entry = column.entry(row);
    let micros = values.is_valid(entry).then(|| match ty {
        Type::Date => i64::from(values.as_primitive::<Date32Type>().value(entry)).saturating_mul(86_400_000_000),
        _ => values.as_primitive::<TimestampMicrosecondType>().value(entry),
    });
    Some(micros?.clamp(YEARS.0, YEARS.1))
}

/// As PostgreSQL does, takes the later of a repeated hour, and moves a skipped one forward.
fn instant(micros: i64, ty: &Type, zone: Zone) -> DateTime<Utc> {
    let shown = DateTime::from_timestamp_micros(micros).expect("within the years that chrono has");
    if *ty == Type::Timestamptz {
        return shown;
    }
    let wall = |hours| zone.0.from_local_datetime(&(shown.naive_utc() + TimeDelta::hours(hours))).latest();
    (0..=24).find_map(wall).map_or(shown, |instant| instant.to_utc())
}

/// A bucket by its start: a date, or for less than a day a timestamp of the column's kind.
fn show(start: DateTime<Utc>, ty: &Type, grain: Option<Grain>, zone: Zone) -> String {
    match ty {
        _ if grain >= Some(Grain::Day) => start.with_timezone(&zone.0).format("%F").to_string(),
        Type::Timestamptz => start.format("%F %T+00").to_string(),
        _ => start.with_timezone(&zone.0).format("%F %T").to_string(),
    }
}
