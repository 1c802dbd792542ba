//! A folder that one output writes. A file is staged where readers do not look, and published when that is safe.
//!
//! ```text
//! _millrace/owner                              the output that writes here
//! _millrace/staged/millrace-COMMIT-0           no extension, under a folder that Hive and Spark skip
//! day=2027-01-31/millrace-COMMIT-0.parquet     the same file, published
//! ```
//!
//! Every call may be repeated. Files that Millrace did not name are never listed or touched.

use std::{collections::BTreeSet, fs::File, io, path::Path};

use futures::TryStreamExt;
use opendal::{ErrorKind, Operator};
use tokio::io::AsyncWriteExt;

use crate::{
    ConnectorError,
    files::{NumericForms, forms_in},
    hive, storage,
    upload::upload,
};

type Result<T> = std::result::Result<T, ConnectorError>;

/// Names the output that writes the folder.
pub const OWNER_FILE: &str = "_millrace/owner";
const STAGED: &str = "_millrace/staged/";
const PREFIX: &str = "millrace-";

/// Its errors do not name it, since the caller knows better what to call it.
pub struct ExportFolder(Operator);

/// The name of one of a commit's files, without its extension. `commit` has no dot or slash.
pub fn stem(commit: &str, number: usize) -> String {
    format!("{PREFIX}{commit}-{number:05}")
}

/// The stem of a file's path. Stems sort in the order of their commits' names.
pub fn stem_of(path: &str) -> &str {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// The commit that a stem was made for.
pub fn commit_of(stem: &str) -> Option<&str> {
    let (commit, number) = stem.strip_prefix(PREFIX)?.rsplit_once('-')?;
    (commit.starts_with(|c: char| c.is_ascii_digit()) && number.parse::<usize>().is_ok()).then_some(commit)
}

impl ExportFolder {
    /// Takes what [`storage::open`] does. A folder on this machine is created if it is missing.
    pub fn open(location: &str) -> std::result::Result<Self, storage::LocationError> {
        storage::open(location).map(Self)
    }

    pub async fn owner(&self) -> Result<Option<String>> {
        let owner = unless_missing(self.0.read(OWNER_FILE).await)?;
        // A crash can leave the file empty.
        Ok(owner.map(|owner| String::from_utf8_lossy(&owner.to_vec()).trim().to_owned()).filter(|it| !it.is_empty()))
    }

    pub async fn set_owner(&self, owner: &str) -> Result<()> {
        Ok(self.0.write(OWNER_FILE, format!("{owner}\n")).await.map(drop)?)
    }

    /// Returns once the storage has all of `file`.
    pub async fn stage(&self, stem: &str, file: File) -> Result<()> {
        upload(&self.0, &format!("{STAGED}{stem}"), file).await
    }

    /// The stems of all that is staged, whole or not.
    pub async fn staged(&self) -> Result<Vec<String>> {
        let entries = unless_missing(self.0.list(STAGED).await)?.unwrap_or_default();
        Ok(entries.iter().map(|entry| entry.name().to_owned()).filter(|name| commit_of(name).is_some()).collect())
    }

    /// The run of another shard may be discarding it too.
    pub async fn discard(&self, stem: &str) -> Result<()> {
        unless_missing(self.0.delete(&format!("{STAGED}{stem}")).await).map(drop)
    }

    /// Shows the staged file with `path`'s stem to readers, whole and at once. Gives false if it is in neither place.
    pub async fn publish(&self, path: &str) -> Result<bool> {
        let staged = format!("{STAGED}{}", stem_of(path));
        // Asked first, since services disagree about what they answer to moving a file that is not there.
        if !self.0.exists(&staged).await? {
            return Ok(self.0.exists(path).await?);
        }
        if self.has_folders() {
            self.0.rename(&staged, path).await?;
        } else {
            self.0.copy(&staged, path).await?;
            self.0.delete(&staged).await?;
        }
        Ok(true)
    }

    /// Removes a file, staged or published.
    pub async fn remove(&self, path: &str) -> Result<()> {
        self.discard(stem_of(path)).await?;
        Ok(self.0.delete(path).await?)
    }

    /// Removes the folders of a file that has been removed, as far as they are empty.
    pub async fn tidy(&self, path: &str) {
        for (end, _) in path.rmatch_indices('/').filter(|_| self.has_folders()) {
            if self.0.delete(&path[..=end]).await.is_err() {
                return;
            }
        }
    }

    /// Makes what has been staged, and done to `paths`, outlast a power cut. A server sees to that itself.
    pub async fn flush(&self, paths: &[String]) -> Result<()> {
        let info = self.0.info();
        if info.scheme() != opendal::services::FS_SCHEME {
            return Ok(());
        }
        let folders = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
        let folders: BTreeSet<&Path> = folders.chain(Path::new(STAGED).ancestors()).collect();
        for folder in folders {
            match tokio::fs::File::open(Path::new(&info.root()).join(folder)).await {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                folder => folder?.sync_all().await?,
            }
        }
        Ok(())
    }

    /// The path of each file of Millrace's that readers see, oldest commit first. A folder within this one that has an
    /// owner of its own is left out.
    pub async fn published(&self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        let mut others = Vec::new();
        let Some(mut entries) = unless_missing(self.0.lister_with("").recursive(true).await)? else { return Ok(paths) };
        while let Some(entry) = entries.try_next().await? {
            let in_partitions = entry.path().rsplit('/').skip(1).all(|folder| hive::value_of(folder).is_some());
            if in_partitions && commit_of(stem_of(entry.path())).is_some() {
                paths.push(entry.path().to_owned());
            }
            others.extend(entry.path().strip_suffix(OWNER_FILE).filter(|it| it.ends_with('/')).map(str::to_owned));
        }
        paths.retain(|path| !others.iter().any(|other| path.starts_with(other)));
        paths.sort_by(|one, other| stem_of(one).cmp(stem_of(other)));
        Ok(paths)
    }

    /// Copies a published file into `to`.
    pub async fn fetch(&self, path: &str, to: File) -> Result<()> {
        let mut to = tokio::fs::File::from_std(to);
        let mut chunks = self.0.reader(path).await?.into_bytes_stream(..).await?;
        while let Some(chunk) = chunks.try_next().await? {
            to.write_all(&chunk).await?;
        }
        Ok(to.flush().await?)
    }

    /// How a Parquet file, staged or published, stores numbers. Gives `None` if it is in neither place.
    pub async fn numeric_forms(&self, path: &str) -> Result<Option<NumericForms>> {
        // In this order, so that a file which is being published is not missed.
        for place in [&format!("{STAGED}{}", stem_of(path)), path] {
            if let Some(footer) = unless_missing(self.parquet_footer(place).await)? {
                return forms_in(&footer).map(Some).map_err(|error| ConnectorError::lasting(error).of(path));
            }
        }
        Ok(None)
    }

    /// A Parquet file ends in its footer, the footer's length, and a mark of four bytes.
    async fn parquet_footer(&self, path: &str) -> opendal::Result<Vec<u8>> {
        let end = self.0.stat(path).await?.content_length().saturating_sub(8);
        let tail = self.0.read_with(path).range(end..).await?.to_vec();
        let length = tail.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        Ok(self.0.read_with(path).range(end.saturating_sub(length.into())..end).await?.to_vec())
    }

    /// An object store has only keys, which cannot be renamed.
    fn has_folders(&self) -> bool {
        self.0.info().capability().rename
    }
}

fn unless_missing<T>(result: opendal::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}
