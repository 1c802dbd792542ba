//! Compares a folder with a rebuild. Its files are read as a reader would read them, into a table that stands in for
//! it, and the rebuild writes a table as for any output. Both go with the rebuild.

use std::{collections::HashSet, path::Path, sync::Arc};

use arrow::array::AsArray;
use itertools::Itertools;
use millrace_codec::{Target as ColumnTarget, conform, text};
use millrace_connectors::{
    files::{self, Limits, ReadOptions},
    folder::ExportFolder,
    hive,
};
use millrace_model::{Batch, Column, Field, MergeRule};
use millrace_postgres::{
    Session,
    sink::{Fit, Load, Shape, Table},
    store::StoredRebuild,
};
use millrace_sort::{Layout, Sorter};

use super::{
    aside::{Aside, TablePair},
    exports::exports,
};
use crate::{
    Engine, Error, Result, blocking,
    claim::{Sink, Target},
    export::{Export, Outlet, files::Workshop},
    pass::Pass,
    plan::{FileLayout, with_deleted},
};

/// Gives the sink that a folder's rebuild writes. Creates its pair of tables, unless that is among `pairs`.
pub(super) async fn stand_in(
    tx: &mut Session,
    rebuild: &StoredRebuild,
    (pass, sink): (&Pass, &Sink),
    pairs: &mut Vec<TablePair>,
) -> Result<Sink> {
    let writing = |pair: &TablePair| Sink { target: Target::Table(Arc::new(pair.rebuilt.clone())), ..sink.clone() };
    if let Some(pair) = pairs.iter().find(|pair| pair.name == sink.name()) {
        return Ok(writing(pair));
    }
    let mut tables = Vec::new();
    for side in ["_read", "_rebuilt"] {
        let mut name = rebuild.table(pairs.len());
        name.table.push_str(side);
        let (shape, mut problems) = (Shape { name, ..pass.plan.storage(sink.output).shape.clone() }, Vec::new());
        shape.create(tx).await?;
        match shape.fit(tx, &pass.plan.place(sink.output), &mut problems).await? {
            Some(Fit::Fits(table)) => tables.push(table),
            _ => return Err(Error::Definition(problems)),
        }
    }
    let (live, rebuilt) = tables.into_iter().collect_tuple().expect("one for each side");
    let pair =
        TablePair { name: sink.name().to_owned(), live, rebuilt, extent: pass.scope.extent(&pass.plan, sink.output) };
    let sink = writing(&pair);
    pairs.push(pair);
    Ok(sink)
}

impl Engine {
    /// Fills the tables that stand in for folders. The caller must have fenced the live runs.
    pub(super) async fn read_back(&self, live: &[Pass], aside: &Aside) -> Result<()> {
        for (pass, sink, export) in exports(live).into_iter().unique_by(|(_, sink, _)| sink.id).collect_vec() {
            let Outlet::Folder(layout, folder) = &export.outlet else { continue };
            let pair = aside.tables.iter().find(|pair| pair.name == sink.name()).expect("each folder has a pair");
            pass.journal.doing("reading files");
            self.deliver(sink, Some(&pass.journal)).await?;
            let outside = self.store().files_outside(sink.id, &pair.extent).await?.into_iter().collect();
            let workshop = Arc::new(pass.workshop(sink.output));
            let rows = combined((export, layout, folder), &outside, &workshop).await?;
            self.fill(&pair.live, rows, workshop).await?;
        }
        Ok(())
    }

    async fn fill(&self, table: &Table, rows: Sorter, workshop: Arc<Workshop>) -> Result<()> {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
        let (encoding, targets) = (table.clone(), table.targets());
        let encoding = blocking(move || {
            for rows in workshop.batches(rows)? {
                let rows = present(&rows?, &targets).map_err(|cause| workshop.refused(cause))?;
                sender.blocking_send(encoding.encode(&rows)).map_err(|_| Error::Aborted)?;
            }
            Ok::<_, Error>(())
        });
        let mut tx = self.store().begin().await?;
        let loading = async {
            let mut load = Load::begin(table, &mut tx).await?;
            while let Some(encoded) = receiver.recv().await {
                if encoded.rows() > 0 {
                    load.write(encoded).await?;
                }
            }
            Ok(load.finish().await?)
        };
        tokio::try_join!(encoding, loading)?;
        Ok(tx.end("commit").await?)
    }
}

/// The rows that are not marked as deleted, without that mark.
fn present(rows: &Batch, targets: &[ColumnTarget]) -> Result<Batch, String> {
    let deleted = rows.columns().get(targets.len());
    let gone = |row| deleted.is_some_and(|it| !it.is_null(row) && it.values.as_boolean().value(it.entry(row)));
    let own = rows.pairs().take(targets.len()).map(|(field, column)| (field.clone(), column.clone()));
    conform(&Batch::from_pairs(own, rows.rows()).filter(|row| !gone(row)), targets).map_err(|error| error.to_string())
}

/// The rows of all the files that readers see, combined by their rules in the order of their commits.
async fn combined(
    (export, layout, folder): (&Export, &Arc<FileLayout>, &ExportFolder),
    skipped: &HashSet<String>,
    workshop: &Arc<Workshop>,
) -> Result<Sorter> {
    let (own, deletes) = (&export.plan.rows, export.plan.deletes);
    // A plugin's columns are exported only where each key is written once.
    let rules = own.rules.iter().map(|rule| rule.map(|it| if it == MergeRule::Plugin { MergeRule::Last } else { it }));
    let rules = rules.chain(deletes.then_some(Some(MergeRule::Last))).collect();
    let fields = with_deleted(&own.fields, deletes);
    let mut rows = workshop.sorter(Layout { fields: fields.clone(), rules, ..own.clone() });
    for path in folder.published().await.map_err(|error| export.failed(error))? {
        if skipped.contains(&path) {
            continue;
        }
        let copy = || {
            std::fs::create_dir_all(&workshop.spill_dir)?;
            let copy = tempfile::NamedTempFile::new_in(&workshop.spill_dir)?;
            Ok((copy.reopen()?, copy))
        };
        let (file, copy) = copy().map_err(|error: std::io::Error| workshop.failed(error.into()))?;
        folder.fetch(&path, file).await.map_err(|error| export.failed(error))?;
        let (layout, fields, workshop, label) =
            (layout.clone(), fields.clone(), workshop.clone(), export.plan.label.clone());
        rows = blocking(move || {
            let damaged = |cause: String| Error::Data { at: format!("{label}: `{}`", path.escape_debug()), cause };
            for batch in read(copy.path(), &path, &layout, &fields).map_err(damaged)? {
                workshop.push(&mut rows, batch.map_err(damaged)?)?;
            }
            Ok::<_, Error>(rows)
        })
        .await?;
    }
    Ok(rows)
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
