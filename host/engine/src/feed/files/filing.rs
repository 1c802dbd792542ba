//! Moves the files that have been handled, and removes what is no longer needed.

use millrace_connectors::{ConnectorError, inbox::InboxFolder};
use millrace_postgres::store::inbox::{FileOutcome, LoadedFile, StoredFile, StoredInbox};

use super::Inbox;
use crate::{
    error::{Error, Result},
    fault,
    run_log::RunLog,
};

/// Keeps a fault of the storage, which leaves the other files to be done, apart from one of the database.
enum Failure {
    Storage(ConnectorError),
    Other(Error),
}

impl From<ConnectorError> for Failure {
    fn from(error: ConnectorError) -> Self {
        Self::Storage(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<millrace_postgres::Error> for Failure {
    fn from(error: millrace_postgres::Error) -> Self {
        Self::Other(error.into())
    }
}

impl Inbox {
    /// Moves every file that waits for no output, and gives what went wrong. The caller holds the run's lock.
    pub(super) async fn file_away(&self, stored: &StoredInbox, log: &RunLog) -> Result<Vec<ConnectorError>> {
        let mut troubles = Vec::new();
        let mut failed = Vec::new();
        for LoadedFile { file, is_open, .. } in self.cx.store.inboxes().unmoved_files(stored.id).await? {
            // A server that is down would take its time over each file.
            if is_open || failed.iter().filter(|collector| **collector == file.collector).count() >= 3 {
                continue;
            }
            log.doing("moving files");
            match self.move_on(&file, log).await {
                Ok(()) => {}
                Err(Failure::Other(error)) => return Err(error),
                Err(Failure::Storage(error)) => {
                    troubles.push(error);
                    failed.push(file.collector);
                }
            }
        }
        Ok(troubles)
    }

    /// The new path is recorded first, so that a crash at any point is mended by doing it all again.
    async fn move_on(&self, file: &StoredFile, log: &RunLog) -> Result<(), Failure> {
        let store = &self.cx.store;
        let name = &file.name;
        let Some(folder) = self.folder_of(&file.collector) else {
            return Ok(store.inboxes().note_move(file.id, file.kept_as.as_deref(), true).await?);
        };
        let mut kept_as = file.kept_as.clone();
        let found = folder.find(name).await?;
        let is_ours = match &found {
            Some(found) if found.stamp == file.stamp => true,
            // It may only have been touched. One that was moved already is not to be taken for it.
            Some(found) if file.digest.is_some() && found.bytes == file.bytes as u64 && kept_as.is_none() => {
                folder.fetch(found, &self.cx.spill_dir).await?.map(|fetched| fetched.digest) == file.digest
            }
            _ => false,
        };
        if is_ours {
            let path = match kept_as {
                Some(path) => path,
                None => free_path(folder, file).await?,
            };
            store.inboxes().note_move(file.id, Some(&path), false).await?;
            if let Some(note) = file.note.as_ref().filter(|_| file.outcome == FileOutcome::Imperror) {
                folder.write(&format!("{path}.error"), format!("{note}\n")).await?;
            }
            fault::point("inbox.before_move").await?;
            folder.rename(name, &path).await?;
            fault::point("inbox.moved").await?;
            kept_as = Some(path);
        } else if kept_as.is_none() && file.outcome == FileOutcome::Done {
            let name = folder.name(name);
            log.warn(format!("{name} was loaded, but changed or went before it was moved, so `done/` lacks it"));
        }
        if let Some(marker) = self.settings.marker.as_ref().filter(|_| is_ours || found.is_none()) {
            folder.remove(&format!("{name}{marker}")).await?;
        }
        Ok(store.inboxes().note_move(file.id, kept_as.as_deref(), true).await?)
    }

    /// Removes expired files from `done/`, and with `trim` the rows that every output has, unless a rebuild needs
    /// them. For `trim` the caller holds the run's lock. Gives what went wrong with files.
    pub(super) async fn tidy(&self, stored: &StoredInbox, trim: bool) -> Result<Vec<ConnectorError>> {
        let store = &self.cx.store;
        let expired = async || match self.settings.keep_done {
            Some(period) => store.inboxes().expired_files(stored.id, period).await,
            None => Ok(Vec::new()),
        };
        if !trim && expired().await?.is_empty() {
            return Ok(Vec::new());
        }
        let mut locks = store.locks().await?;
        let mut troubles = Vec::new();
        if locks.try_rebuild(std::slice::from_ref(&self.name)).await? {
            if trim {
                store.inboxes().trim_landing(stored).await?;
                fault::point("inbox.trimmed").await?;
            }
            for loaded in expired().await? {
                self.note_loss(&loaded).await?;
                if let Some((folder, path)) = self.folder_of(&loaded.file.collector).zip(loaded.file.kept_as.as_ref())
                    && let Err(error) = folder.remove(path).await
                {
                    troubles.push(error);
                    break;
                }
                fault::point("inbox.cleaned").await?;
                store.inboxes().note_gone(loaded.file.id).await?;
            }
        }
        locks.release().await?;
        Ok(troubles)
    }

    /// Records, as retention does, that the metrics count rows which a rebuild would not find.
    pub(super) async fn note_loss(&self, loaded: &LoadedFile) -> Result<()> {
        for (tenant, newest) in &loaded.newest {
            self.cx.store.history().note_removal(&self.name, tenant, *newest).await?;
        }
        Ok(())
    }
}

/// A file keeps its name, unless an earlier one has that.
async fn free_path(folder: &InboxFolder, file: &StoredFile) -> Result<String, ConnectorError> {
    let StoredFile { outcome, id, name, .. } = file;
    let plain = format!("{outcome}/{name}");
    Ok(if folder.find(&plain).await?.is_none() { plain } else { format!("{outcome}/{id}/{name}") })
}
