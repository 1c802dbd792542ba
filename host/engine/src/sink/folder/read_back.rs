//! Reads a folder's files as a reader would, into a table that stands in for it in a comparison.

use std::{path::Path, sync::Arc};

use arrow::array::AsArray;
use itertools::Itertools;
use millrace_codec::{Target as ColumnTarget, conform, text};
use millrace_connectors::{
    files::{self, Limits, ReadOptions},
    folder::ExportFolder,
    hive,
};
use millrace_model::{Batch, Column, Field, MergeRule};
use millrace_postgres::sink::Table;
use millrace_sort::Layout;

use super::write::failed;
use crate::{
    error::{Error, Result},
    plan::{FileLayout, with_deleted},
    sink::{export::Base, table},
    waiting::blocking,
};

/// The rows that are not marked as deleted, without that mark.
fn present(rows: &Batch, targets: &[ColumnTarget]) -> Result<Batch, String> {
    let deleted = rows.columns().get(targets.len());
    let gone = |row| deleted.is_some_and(|it| !it.is_null(row) && it.values.as_boolean().value(it.entry(row)));
    let own = rows.pairs().take(targets.len()).map(|(field, column)| (field.clone(), column.clone()));
    conform(&Batch::from_pairs(own, rows.rows()).filter(|row| !gone(row)), targets).map_err(|error| error.to_string())
}

/// Combines the files' rows by their rules, in the order of `paths`, which is that of their commits.
pub(super) async fn load(
    base: &Base,
    layout: &Arc<FileLayout>,
    folder: &ExportFolder,
    paths: Vec<String>,
    table: &Table,
) -> Result<()> {
    let own = &base.plan.rows;
    let sorting = &base.sorting;
    // A plugin's columns are exported only where each key is written once.
    let rules = own.rules.iter().map(|rule| rule.map(|it| if it == MergeRule::Plugin { MergeRule::Last } else { it }));
    let rules = rules.chain(base.plan.deletes.then_some(Some(MergeRule::Last))).collect();
    let fields = with_deleted(&own.fields, base.plan.deletes);
    let mut rows = sorting.sorter(Layout { fields: fields.clone(), rules, ..own.clone() }, None);
    for path in paths {
        let copy = || {
            std::fs::create_dir_all(&sorting.spill_dir)?;
            let copy = tempfile::NamedTempFile::new_in(&sorting.spill_dir)?;
            Ok((copy.reopen()?, copy))
        };
        let (file, copy) = copy().map_err(|error: std::io::Error| failed(sorting, error.into()))?;
        folder.fetch(&path, file).await.map_err(|error| base.failed(error))?;
        let at = format!("{}: `{}`", base.plan.label, path.escape_debug());
        let layout = layout.clone();
        let fields = fields.clone();
        let sorting = sorting.clone();
        rows = blocking(move || {
            let damaged = |cause: String| Error::Data { at: at.clone(), cause };
            for batch in read(copy.path(), &path, &layout, &fields).map_err(damaged)? {
                sorting.push(&mut rows, batch.map_err(damaged)?)?;
            }
            Ok::<_, Error>(rows)
        })
        .await?;
    }
    let targets = table.targets();
    let refusing = sorting.clone();
    let prepare = move |rows| Ok(present(&rows, &targets).map_err(|cause| refusing.refused(cause))?);
    table::fill(&base.cx, table, sorting, rows, prepare).await
}

/// A file's rows in the given fields, each taken from the file or else from its `path`, or else null.
fn read<'a>(
    copy: &Path,
    path: &str,
    layout: &FileLayout,
    fields: &'a Arc<[Field]>,
) -> Result<impl Iterator<Item = Result<Batch, String>> + use<'a>, String> {
    let format = files::format_of(Path::new(path)).map_err(|error| error.to_string())?;
    // They guard against strangers' files, and these are as large as the output made them.
    let limits =
        Limits { max_line_bytes: 1 << 30, max_file_bytes: 1 << 50, max_decompressed_bytes: 1 << 50, max_columns: 4096 };
    let options = ReadOptions {
        format: Some(format),
        fields: layout.fields.to_vec(),
        allow_missing: true,
        limits,
        ..ReadOptions::default()
    };
    let named = path.rsplit('/').skip(1).filter_map(hive::value_of).collect_vec();
    let constant = |field: &Field| {
        let value = named.iter().find(|(name, _)| *name == field.name).and_then(|(_, value)| value.as_deref());
        text::parse(&field.ty, [value]).map_err(|error| format!("the folder of `{}`: {}", field.name, error.message))
    };
    let constants: Vec<_> = fields.iter().map(constant).try_collect()?;
    let batches = files::read(copy, &options).map_err(|error| error.to_string())?;
    Ok(batches.map(move |batch| {
        let batch = batch.map_err(|error| error.to_string())?;
        let columns = fields.iter().zip(&constants).map(|(field, constant)| match batch.get(&field.name) {
            Some((_, column)) => column.clone(),
            None => Column::dictionary(constant.clone(), vec![0; batch.rows()]),
        });
        Ok(Batch::new(fields.clone(), columns.collect(), batch.rows()))
    }))
}
