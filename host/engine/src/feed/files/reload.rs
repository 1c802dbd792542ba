//! Lands files again, at the positions that they had and as the definition now says.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use millrace_connectors::inbox::Fetched;
use millrace_postgres::store::inbox::{FileColumn, LoadedFile, StoredFile, StoredInbox};

use super::{Inbox, land::FetchedFile};
use crate::{
    error::{Error, Result},
    fault,
    run_log::RunLog,
};

impl Inbox {
    /// A file that is not there as it was loaded is refused, or with `may_lose` taken to have been cleaned.
    pub(super) async fn reload(
        &self,
        stored: &StoredInbox,
        files: &[LoadedFile],
        may_lose: bool,
        log: &RunLog,
    ) -> Result<()> {
        let store = &self.cx.store;
        for load in files.chunk_by(|a, b| a.file.load_id == b.file.load_id).collect_vec() {
            log.doing("reading `done/` again");
            let fetches = load.iter().map(|loaded| self.fetch_done(&loaded.file)).collect_vec();
            let fetched: Vec<_> = stream::iter(fetches).buffered(self.settings.downloads).try_collect().await?;
            let mut landing = store.inboxes().begin_reload(stored, load[0].file.load_id.unwrap_or_default()).await?;
            let mut lost = Vec::new();
            for (loaded @ LoadedFile { file, starts_at, .. }, fetched) in load.iter().zip(fetched) {
                let Some(fetched) = fetched else {
                    lost.push(loaded);
                    continue;
                };
                let fetched_file = FetchedFile { file: file.clone(), interval: *starts_at, fetched: Arc::new(fetched) };
                // It has been accepted, so nothing that later files have shown is held against it.
                let kept = stored.columns.iter().flatten();
                let mut columns = kept.map(|column| FileColumn::declared(column.field.clone())).collect_vec();
                let why = match self.copy(&mut landing, &mut columns, fetched_file, log).await? {
                    Ok(rows) if rows == file.rows => continue,
                    Ok(rows) => format!("it now gives {rows} row(s), not {}", file.rows),
                    Err(why) => why,
                };
                return Err(Error::Refused(format!(
                    "{} cannot be read as the definition now says: {why}\n  \
                     help: change `files` so that it can; a column that older files lack goes in `optional`",
                    self.show_done(file)
                )));
            }
            for loaded in &lost {
                let what = format!("{} was loaded, and is missing or has changed", self.show_done(&loaded.file));
                if !may_lose {
                    return Err(Error::Refused(format!(
                        "{what}\n  help: put it back, or drop its rows with `millrace run {} --reset --allow-loss`",
                        self.name
                    )));
                }
                log.warn(format!("{what}, so its rows are left out"));
            }
            if self.settings.distinct {
                let through = load.iter().map(|loaded| loaded.file.after + loaded.file.rows).max();
                landing.drop_duplicates(through.unwrap_or_default()).await?;
            }
            if let Some(loaded) = lost.first() {
                self.note_loss(loaded).await?;
            }
            landing.commit_again(&lost.iter().map(|loaded| loaded.file.id).collect_vec()).await?;
            fault::point("inbox.reloaded").await?;
        }
        Ok(())
    }

    /// Gives `None` if it is not there with the content that was loaded.
    async fn fetch_done(&self, file: &StoredFile) -> Result<Option<Fetched>> {
        let Some(folder) = self.folder_of(&file.collector) else { return Ok(None) };
        // A share that is not mounted has lost nothing.
        if folder.is_missing() {
            return Err(Error::Host(format!("there is no folder `{}` to read `done/` from", folder.label)));
        }
        let paths = [file.kept_as.clone(), Some(format!("done/{}", file.name)), Some(file.name.clone())];
        for path in paths.into_iter().flatten().unique().collect_vec() {
            let found = folder.find(&path).await?;
            let Some(found) = found.filter(|found| found.bytes == file.bytes as u64) else { continue };
            let fetched = folder.fetch(&found, &self.cx.spill_dir).await?;
            if let Some(fetched) = fetched.filter(|fetched| Some(&fetched.digest) == file.digest.as_ref()) {
                return Ok(Some(fetched));
            }
        }
        Ok(None)
    }

    pub(super) fn show_done(&self, file: &StoredFile) -> String {
        let usual = || if file.moved { format!("done/{}", file.name) } else { file.name.clone() };
        let path = file.kept_as.clone().unwrap_or_else(usual);
        match self.folder_of(&file.collector) {
            Some(folder) => folder.name(&path),
            None => format!("`{}` of the former collector `{}`", path.escape_debug(), file.collector),
        }
    }
}
