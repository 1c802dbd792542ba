//! Records one commit's rows for a folder or a topic, in the transaction of its checkpoints.

use std::sync::Arc;

use arrow::array::BooleanArray;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use millrace_connectors::folder::{self, ExportFolder};
use millrace_model::{Batch, Column, MergeRule};
use millrace_postgres::{Session, store::NewFile};
use millrace_sort::{Layout, Sorter};
use tokio::sync::mpsc;

use super::{Pass, groups::Member};
use crate::{
    Error, Result, blocking,
    export::{
        Export, Outlet, PARALLEL_FILES,
        files::{Workshop, Written},
    },
    fault,
    plan::{FileLayout, with_deleted},
};

const FILES_PER_STATEMENT: usize = 1024;

impl Pass {
    /// Gives how many rows there are. Nothing is seen before the commit, and [`crate::Engine::deliver`].
    pub(super) async fn export(
        &self,
        tx: &mut Session,
        member: &Member,
        export: &Export,
        (mut rows, changed): (Sorter, Option<Sorter>),
    ) -> Result<u64> {
        if export.plan.deletes {
            rows = self.mark_deleted(tx, member, export, (rows, changed)).await?;
        }
        let layout = match &export.outlet {
            Outlet::Folder(layout, folder) => return self.stage(tx, member, (export, layout, folder), rows).await,
            Outlet::Topic(layout, _) => layout.clone(),
        };
        let (plan, workshop, (send, mut parcels)) = (export.plan.clone(), self.workshop(member.sink.output), channel());
        let storing = async {
            let mut count = 0;
            while let Some(parcel) = parcels.recv().await {
                self.engine.store().add_parcel(tx, (member.sink.id, self.generation), &parcel).await?;
                count += parcel.keys.len() as u64;
            }
            Ok(count)
        };
        Ok(tokio::try_join!(blocking(move || layout.write(rows, &plan, &workshop, send)), storing)?.1)
    }

    pub(crate) fn workshop(&self, output: usize) -> Workshop {
        let tuning = self.engine.tuning();
        Workshop {
            output: self.plan.outputs[output].name.clone(),
            batch_rows: tuning.load_rows,
            sort_memory: tuning.sort_memory.0,
            spill_dir: self.engine.0.spill_dir.as_path().into(),
        }
    }

    async fn stage(
        &self,
        tx: &mut Session,
        member: &Member,
        (export, layout, folder): (&Export, &Arc<FileLayout>, &ExportFolder),
        rows: Sorter,
    ) -> Result<u64> {
        let (store, workshop, (send, mut written)) =
            (self.engine.store(), self.workshop(member.sink.output), channel());
        let (staging, extension) = (&store.begin_staging(tx, member.sink.id).await?, &layout.extension());
        let upload = |(number, written): (usize, Written)| async move {
            let (Written { file, folders, rows, tenant, earliest }, stem) =
                (written, folder::stem(&staging.name, number));
            folder.stage(&stem, file).await.map_err(|error| export.failed(error))?;
            fault::point("export.staged").await?;
            Ok::<_, Error>(NewFile { path: format!("{folders}{stem}.{extension}"), rows, tenant, earliest })
        };
        let storing = async {
            let written = stream::poll_fn(|context| written.poll_recv(context)).enumerate();
            let mut staged = written.map(upload).buffer_unordered(PARALLEL_FILES).boxed();
            let (mut files, mut count) = (Vec::new(), 0);
            loop {
                let file = staged.try_next().await?;
                let ended = file.is_none();
                count += file.as_ref().map_or(0, |file| file.rows);
                files.extend(file);
                if ended || files.len() == FILES_PER_STATEMENT {
                    store.add_files(tx, (member.sink.id, self.generation), staging, std::mem::take(&mut files)).await?;
                }
                if ended {
                    folder.flush(&[]).await.map_err(|error| export.failed(error))?;
                    return Ok(count);
                }
            }
        };
        let (layout, at) = (layout.clone(), staging.at);
        Ok(tokio::try_join!(blocking(move || layout.write(rows, at, &workshop, send)), storing)?.1)
    }

    /// The rows with a last column that is false, and a row in which it is true for each source row that has changed
    /// and now gives none.
    async fn mark_deleted(
        &self,
        tx: &mut Session,
        member: &Member,
        export: &Export,
        (rows, changed): (Sorter, Option<Sorter>),
    ) -> Result<Sorter> {
        let (own, workshop, (mut send, mut told)) =
            (export.plan.rows.clone(), self.workshop(member.sink.output), channel());
        let found_by = self.plan.storage(member.sink.output).found_by.clone();
        let is_first = member.checkpoints.iter().all(|checkpoint| checkpoint.position.is_none());
        let marking = move || {
            let fields = with_deleted(&own.fields, true);
            let marked = |columns: Vec<Column>, rows: usize, deleted: bool| {
                let mark = Column::dictionary(Arc::new(BooleanArray::from(vec![deleted])), vec![0; rows]);
                Batch::new(fields.clone(), columns.into_iter().chain([mark]).collect(), rows)
            };
            let rules = own.rules.iter().copied().chain([Some(MergeRule::Last)]).collect();
            let mut all = workshop.sorter(Layout { fields: fields.clone(), rules, ..own.clone() });
            for changed in changed.map(|changed| workshop.batches(changed)).transpose()?.into_iter().flatten() {
                let changed = changed?;
                let columns = own.fields.iter().map(|field| {
                    let found = found_by.iter().position(|(_, stored)| *stored == field.name);
                    found.map_or_else(|| Column::nulls(&field.ty, changed.rows()), |at| changed.columns()[at].clone())
                });
                if !is_first {
                    workshop.push(&mut all, marked(columns.collect(), changed.rows(), true))?;
                }
                send(changed)?;
            }
            // They come last, so they win.
            for rows in workshop.batches(rows)? {
                let rows = rows?;
                workshop.push(&mut all, marked(rows.columns().to_vec(), rows.rows(), false))?;
            }
            Ok(all)
        };
        let settling = async {
            while let Some(changed) = told.recv().await {
                let identities: Vec<String> =
                    (0..changed.rows()).map(|row| self.plan.identity_of(&changed, row)).try_collect()?;
                self.engine.store().settle_entries(tx, &member.ids(), &identities).await?;
            }
            Ok::<_, Error>(())
        };
        Ok(tokio::try_join!(blocking(marking), settling)?.0)
    }
}

/// From a blocking thread, which is a little ahead of the receiver and stops when that goes.
fn channel<T>() -> (impl FnMut(T) -> Result<()>, mpsc::Receiver<T>) {
    let (sender, receiver) = mpsc::channel(2);
    (move |item| sender.blocking_send(item).map_err(|_| Error::Aborted), receiver)
}
