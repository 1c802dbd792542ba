//! A folder of files. They are staged unseen, recorded with their checkpoint, and then published.

mod read_back;
mod write;

use std::{collections::HashSet, path::Path, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use millrace_codec::Target;
use millrace_connectors::{
    files::NumericForms,
    folder::{self, ExportFolder, OWNER_FILE},
};
use millrace_model::{Place, Tenant};
use millrace_postgres::{
    Horizon, Transaction,
    sink::{Extent, Table},
    store::{Generation, NewFile, StoredPipeline},
};
use millrace_sort::Layout;
use write::Written;

use super::{
    export::{self, Base, Contents, Export},
    protocol::{Commit, Earliest, Promoted, Sink},
};
use crate::{
    context::Context,
    error::{Error, Result},
    fault,
    plan::FileLayout,
    run_log::RunLog,
    waiting::{blocking, from_blocking},
};

/// How many files are moved at once.
const PARALLEL_FILES: usize = 8;
/// How many one transaction delivers, and so the most that are moved again after a crash.
const FILES_PER_TRANSACTION: u32 = 256;
const FILES_PER_STATEMENT: usize = 1024;

/// Shards start together, and a read of the owner's file fails while another writes it.
#[derive(Default)]
struct OwnerLock(tokio::sync::Mutex<()>);

pub(super) struct FolderSink {
    base: Base,
    layout: Arc<FileLayout>,
    folder: ExportFolder,
}

impl FolderSink {
    pub fn open(base: Base, layout: &Arc<FileLayout>) -> Result<Self> {
        let wrong = |error: &dyn ToString| Error::Definition(vec![place_of(&base.place).problem(error.to_string())]);
        let folder = ExportFolder::open(&location(&base.cx, layout, &base.place)?).map_err(|error| wrong(&error))?;
        Ok(Self { base, layout: layout.clone(), folder })
    }

    async fn published(&self) -> Result<Vec<String>> {
        self.folder.published().await.map_err(|error| self.base.failed(error))
    }

    /// The planned forms, but for those that differ in the files which the new ones will be read with.
    /// Those are the live files, or those of a `generation` that is to replace them all.
    async fn numeric_forms(
        &self,
        tx: &mut Transaction,
        output: i64,
        generation: Generation,
        log: &RunLog,
    ) -> Result<NumericForms> {
        let mut forms = self.layout.numeric_forms.clone();
        if forms.is_empty() {
            return Ok(forms);
        }
        let failed = |error| self.base.failed(error);
        let Some(newest) = self.base.cx.store.export_files().newest(tx, output, generation).await? else {
            return Ok(forms);
        };
        let mut found = self.folder.numeric_forms(&newest).await.map_err(failed)?;
        if found.is_none()
            && generation.is_none()
            && let Some(remaining) = self.published().await?.last()
        {
            found = self.folder.numeric_forms(remaining).await.map_err(failed)?;
        }
        for (name, kept) in found.into_iter().flatten() {
            if let Some(planned) = forms.get_mut(&name).filter(|planned| **planned != kept) {
                let label = self.name();
                log.warn(format!(
                    "{label} has `{name}` as {kept}, so new files do too; `--reset` writes it as {planned}"
                ));
                *planned = kept;
            }
        }
        Ok(forms)
    }
}

/// Whether it is a local folder that is not there yet.
pub(super) fn is_missing(cx: &Context, layout: &FileLayout, output: &Place) -> Result<bool> {
    location(cx, layout, output).map(|location| !location.contains("://") && !Path::new(&location).exists())
}

/// A URL, or an absolute path.
fn location(cx: &Context, layout: &FileLayout, output: &Place) -> Result<String> {
    let place = place_of(output);
    match cx.databases.expand(&layout.definition.folder, &place)?.trim() {
        "" => Err(Error::Definition(vec![place.problem("`folder` is empty")])),
        url if url.contains("://") => Ok(url.to_owned()),
        path => Ok(cx.dir.join(path).to_string_lossy().into_owned()),
    }
}

fn place_of(output: &Place) -> Place {
    output.at("files").at("folder")
}

#[async_trait]
impl Sink for FolderSink {
    fn name(&self) -> &str {
        &self.base.plan.label
    }

    fn columns(&self) -> Vec<Target> {
        self.base.columns()
    }

    fn layout(&self) -> Layout {
        self.base.plan.rows.clone()
    }

    async fn check_ownership(&self, output: i64) -> Result<()> {
        let label = self.name();
        match self.owner().await? {
            Some(owner) if owner == self.base.owner => Ok(()),
            Some(other) => Err(Error::Refused(format!(
                "{label} has been taken over by output `{}`\n  help: give each output a folder of its own",
                other.escape_debug()
            ))),
            None if self.base.cx.store.export_files().count(output).await?.0 > 0
                && self.published().await?.is_empty() =>
            {
                Err(Error::Refused(format!(
                    "{label} has none of the files that were written to it\n  help: every node must see the same \
                     folder, so mount it; if the files are gone, `--reset` writes them again"
                )))
            }
            None => self.take_over().await,
        }
    }

    /// Delivers what earlier runs committed, and sweeps what they only staged.
    async fn resume(&self, output: i64, log: &RunLog) -> Result<()> {
        self.check_ownership(output).await?;
        self.deliver(output, log).await?;
        let staged = self.folder.staged().await.map_err(|error| self.base.failed(error))?;
        if staged.is_empty() {
            return Ok(());
        }
        let commits = staged.iter().filter_map(|stem| folder::commit_of(stem)).unique().map(str::to_owned);
        let (ended, recorded) =
            self.base.cx.store.export_files().ended_stagings(output, &commits.collect_vec()).await?;
        let ended: HashSet<&str> = ended.iter().map(String::as_str).collect();
        let recorded: HashSet<&str> = recorded.iter().map(|path| folder::stem_of(path)).collect();
        for stem in &staged {
            if folder::commit_of(stem).is_some_and(|commit| ended.contains(commit)) && !recorded.contains(&**stem) {
                self.folder.discard(stem).await.map_err(|error| self.base.failed(error))?;
            }
        }
        Ok(())
    }

    async fn write(&self, tx: &mut Transaction, commit: Commit) -> Result<u64> {
        let store = &self.base.cx.store;
        let output = commit.output;
        let generation = commit.generation;
        let forms =
            self.numeric_forms(tx, output, generation.filter(|_| commit.replaces_all), &commit.log.clone()).await?;
        let rows = self.base.marked_rows(commit).await?;
        let staging = &store.export_files().begin_staging(tx, output).await?;
        let extension = &self.layout.extension();
        let upload = |(number, written): (usize, Written)| async move {
            let Written { file, folders, rows, tenant, earliest } = written;
            let stem = folder::stem(&staging.name, number);
            self.folder.stage(&stem, file).await.map_err(|error| self.base.failed(error))?;
            fault::point("export.staged").await?;
            Ok::<_, Error>(NewFile { path: format!("{folders}{stem}.{extension}"), rows, tenant, earliest })
        };
        let (send, mut written) = from_blocking();
        let storing = async {
            let written = stream::poll_fn(|context| written.poll_recv(context)).enumerate();
            let mut staged =
                written.map(upload).buffer_unordered(PARALLEL_FILES).try_chunks(FILES_PER_STATEMENT).boxed();
            let mut count = 0;
            while let Some(files) = staged.try_next().await.map_err(|failed| failed.1)? {
                count += files.iter().map(|file| file.rows).sum::<u64>();
                store.export_files().add(tx, output, generation, staging, files).await?;
            }
            self.folder.flush(&[]).await.map_err(|error| self.base.failed(error))?;
            Ok(count)
        };
        let layout = self.layout.clone();
        let sorting = self.base.sorting.clone();
        let at = staging.at;
        Ok(tokio::try_join!(blocking(move || layout.write(rows, at, &forms, &sorting, send)), storing)?.1)
    }

    async fn deliver(&self, output: i64, log: &RunLog) -> Result<()> {
        export::deliver(self, output, log).await
    }

    async fn earliest(&self, output: i64, extent: &Extent, _: &Horizon) -> Result<Vec<Earliest>> {
        Ok(self.base.cx.store.export_files().earliest(output, extent).await?)
    }

    async fn mixes_tenants(&self, output: i64) -> Result<bool> {
        let store = &self.base.cx.store;
        let registered = store.outputs().list().await?;
        let is_relaid =
            registered.iter().any(|it| it.id == output && it.registration.state_format != self.layout.signature);
        Ok(is_relaid || store.export_files().count(output).await?.1 > 0)
    }

    async fn promote(
        &self,
        tx: &mut Transaction,
        output: i64,
        rebuild: i64,
        extent: &Extent,
    ) -> Result<Option<Promoted>> {
        if !extent.region.is_whole() {
            self.check_separable(output).await?;
        }
        let store = &self.base.cx.store;
        store.deliveries().lock(tx, output).await?;
        let (added, removed) = store.export_files().promote(tx, output, rebuild, extent).await?;
        Ok(Some(Promoted { added, removed }))
    }

    async fn read_back(&self, output: i64, table: &Table, extent: &Extent, log: &RunLog) -> Result<()> {
        log.doing("reading files");
        self.deliver(output, log).await?;
        let outside: HashSet<String> =
            self.base.cx.store.export_files().outside(output, extent).await?.into_iter().collect();
        let mut paths = self.published().await?;
        paths.retain(|path| !outside.contains(path));
        read_back::load(&self.base, &self.layout, &self.folder, paths, table).await
    }
}

#[async_trait]
impl Export for FolderSink {
    fn base(&self) -> &Base {
        &self.base
    }

    fn describe_contents(&self) -> (&'static str, &'static str) {
        ("files", "replaces them")
    }

    async fn owner(&self) -> Result<Option<String>> {
        let lock = self.base.cx.cache::<OwnerLock>();
        let _turn = lock.0.lock().await;
        self.folder.owner().await.map_err(|error| self.base.failed(error))
    }

    async fn contents(&self, defined: &[StoredPipeline]) -> Result<Contents> {
        let owner = self.owner().await?;
        let has_left = |(project, pipeline, output): (&str, &str, &str)| {
            let mut named = defined.iter().filter(|it| it.name == pipeline);
            project == self.base.cx.store.project()
                && !named.any(|it| it.definition.outputs.get(output).is_some_and(|output| output.files.is_some()))
        };
        let other = owner.as_ref().filter(|owner| **owner != self.base.owner);
        if let Some(other) = other.filter(|other| !other.split('/').collect_tuple().is_some_and(has_left)) {
            return Err(Error::Refused(format!(
                "{} belongs to output `{}`\n  help: give each output a folder of its own; if that one no longer \
                 writes there, delete `{OWNER_FILE}` in the folder",
                self.name(),
                other.escape_debug()
            )));
        }
        let files = self.published().await?;
        Ok(Contents { is_blank: owner.is_none() && files.is_empty(), files })
    }

    async fn take_over(&self) -> Result<()> {
        if self.owner().await?.as_ref() == Some(&self.base.owner) {
            return Ok(());
        }
        let lock = self.base.cx.cache::<OwnerLock>();
        let _turn = lock.0.lock().await;
        self.folder.set_owner(&self.base.owner).await.map_err(|error| self.base.failed(error))
    }

    async fn check_separable(&self, output: i64) -> Result<()> {
        match self.base.cx.store.export_files().count(output).await? {
            (_, 0) => Ok(()),
            (_, found) => Err(Error::Refused(format!(
                "{} has {found} adopted file(s), which may hold any tenant and time\n  help: reset all of it",
                self.name()
            ))),
        }
    }

    /// Removes or else publishes some files, so that readers never see a row twice.
    async fn deliver_some(&self, tx: &mut Transaction, output: i64, log: &RunLog) -> Result<bool> {
        let store = &self.base.cx.store;
        let folder = &self.folder;
        let failed = |error| self.base.failed(error);
        let due = store.export_files().due(tx, output, FILES_PER_TRANSACTION).await?;
        let removing = due.retired.iter().map(|path| async move {
            folder.remove(path).await.map_err(failed)?;
            fault::point("export.removed").await
        });
        stream::iter(removing.collect_vec()).buffer_unordered(PARALLEL_FILES).try_collect::<()>().await?;
        for path in due.retired.iter().unique_by(|path| path.rsplit_once('/').map(|(folders, _)| folders)).collect_vec()
        {
            folder.tidy(path).await;
        }

        let publishing = due.staged.iter().map(|path| async move {
            let found = folder.publish(path).await.map_err(failed)?;
            fault::point("export.published").await.map(|()| found)
        });
        let found: Vec<bool> = stream::iter(publishing.collect_vec()).buffered(PARALLEL_FILES).try_collect().await?;
        // Something may have taken it away just after a run that then crashed had published it, so this is no error.
        if let Some(missing) = found.iter().position(|found| !found) {
            let stem = folder::stem_of(&due.staged[missing]);
            log.warn(format!("{}: the committed file {stem} is neither staged nor published", self.name()));
            store.checkpoints().mark_stale(tx, &[output], &[None], self.name()).await?;
        }
        let moved = if due.retired.is_empty() { &due.staged } else { &due.retired };
        if !moved.is_empty() {
            folder.flush(moved).await.map_err(failed)?;
            store.export_files().settle(tx, output, &due).await?;
        }
        Ok(!moved.is_empty())
    }

    async fn expire(&self, output: i64, horizon: &Horizon, dry_run: bool, log: &RunLog) -> Result<Vec<(Tenant, i64)>> {
        let expired = self.base.cx.store.export_files().expire(output, horizon, dry_run).await?;
        if !dry_run && !expired.is_empty() {
            self.resume(output, log).await?;
        }
        Ok(expired)
    }
}
