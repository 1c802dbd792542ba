//! A folder that collectors deliver to: listing it, fetching a file, and moving that on.

mod pattern;

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
    time::SystemTime,
};

use futures::TryStreamExt;
use opendal::{ErrorKind, Metadata, Operator};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

pub use self::pattern::{Matched, Pattern, split};
use crate::{
    ConnectorError,
    storage::{self, LocationError},
};

type Result<T> = std::result::Result<T, ConnectorError>;

/// Its errors name the folder or the file.
#[derive(Clone)]
pub struct InboxFolder {
    /// None for a local folder that is not there, which opening would create.
    operator: Option<Operator>,
    /// Names it for people.
    pub label: String,
    pub kind: Kind,
}

/// What a listing says about whether a file is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Files grow in place, and their times are this machine's.
    Local,
    /// Files grow in place, and their times are another clock's.
    Server,
    /// An object appears only when it is whole.
    Bucket,
}

/// A file as it was when it was listed.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    /// Changes when the file does.
    pub stamp: String,
}

/// A private copy of a file, which goes when this is dropped or the process dies.
pub struct Fetched {
    pub file: File,
    /// SHA-256, in hex.
    pub digest: String,
}

impl InboxFolder {
    /// Does not connect yet. A relative path starts from `base`.
    pub fn open(location: &str, base: &Path) -> std::result::Result<Self, LocationError> {
        if location.contains("://") {
            let operator = storage::open(location)?;
            let kind = if operator.info().capability().rename { Kind::Server } else { Kind::Bucket };
            return Ok(Self { operator: Some(operator), label: storage::label(location), kind });
        }
        let path = base.join(location);
        let operator = path.is_dir().then(|| storage::open(&path.to_string_lossy())).transpose()?;
        Ok(Self { operator, label: if location.is_empty() { "." } else { location }.to_owned(), kind: Kind::Local })
    }

    pub fn is_missing(&self) -> bool {
        self.operator.is_none()
    }

    /// Names one of its files for people.
    pub fn name(&self, path: &str) -> String {
        format!("`{}/{}`", self.label.trim_end_matches('/'), path.escape_debug())
    }

    /// Its plain files, and not those of folders in it.
    pub async fn list(&self) -> Result<Vec<Entry>> {
        let Some(operator) = self.operator.clone() else { return Ok(Vec::new()) };
        // On a task of its own, since the SFTP client panics at a name that is not UTF-8.
        let listing = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move { operator.list("/").await }));
        let listed = match listing.await {
            Ok(listed) => listed.map_err(ConnectorError::from),
            Err(_) => Err(ConnectorError::lasting("a name there is not UTF-8")),
        };
        let listed = listed.map_err(|error| error.of(&format!("cannot list `{}`", self.label)))?;
        let files = listed.iter().filter(|entry| entry.metadata().is_file());
        Ok(files.map(|entry| Entry::of(entry.name(), entry.metadata())).collect())
    }

    pub async fn find(&self, path: &str) -> Result<Option<Entry>> {
        let Some(operator) = &self.operator else { return Ok(None) };
        match operator.stat(path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(Entry::of(path, &found.map_err(self.failed("find", path))?))),
        }
    }

    /// Whether a text file ends as a whole line does, in UTF-8 or UTF-16.
    pub async fn ends_a_line(&self, entry: &Entry) -> bool {
        let Some((operator, last)) = self.operator.as_ref().zip(entry.bytes.checked_sub(1)) else { return false };
        let end = operator.read_with(&entry.name).range(last..entry.bytes).await;
        end.is_ok_and(|end| matches!(end.to_vec()[..], [b'\n' | b'\r' | 0]))
    }

    /// Copies a file into `spool`. Gives `None` if it has changed or gone since it was listed.
    pub async fn fetch(&self, entry: &Entry, spool: &Path) -> Result<Option<Fetched>> {
        let copied = self.copy(entry, spool).await;
        let unchanged = self.find(&entry.name).await?.is_some_and(|now| now.stamp == entry.stamp);
        // OpenDAL trims such a name, or replaces its bytes, and so lists a file that it cannot find.
        if !unchanged && self.list().await?.iter().any(|now| (&now.name, &now.stamp) == (&entry.name, &entry.stamp)) {
            let error = ConnectorError::lasting("its name has a space at one end, or is not UTF-8; rename it");
            return Err(error.of(&format!("cannot read {}", self.name(&entry.name))));
        }
        unchanged.then_some(copied).transpose()
    }

    async fn copy(&self, entry: &Entry, spool: &Path) -> Result<Fetched> {
        let no_room = |error: io::Error| {
            ConnectorError::lasting(format!("cannot copy {} to `{}`: {error}", self.name(&entry.name), spool.display()))
        };
        let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(spool).map_err(no_room)?);
        if entry.bytes > 0 {
            let unreadable = self.failed("read", &entry.name);
            let reader = self.operator()?.reader(&entry.name).await.map_err(&unreadable)?;
            let mut pieces = reader.into_stream(0..entry.bytes).await.map_err(&unreadable)?;
            while let Some(mut piece) = pieces.try_next().await.map_err(&unreadable)? {
                file.write_all_buf(&mut piece).await.map_err(no_room)?;
            }
        }
        file.flush().await.map_err(no_room)?;
        let file = file.into_std().await;
        let digested = tokio::task::spawn_blocking(|| Ok(Fetched { digest: digest(&file, u64::MAX)?, file }));
        digested.await.unwrap_or_else(|failure| Err(io::Error::other(failure))).map_err(no_room)
    }

    /// In a bucket this copies and then removes, so a crash can leave both. Doing it again mends that.
    pub async fn rename(&self, from: &str, to: &str) -> Result<()> {
        let operator = self.operator()?;
        let failed = self.failed("move", from);
        if self.kind != Kind::Bucket {
            return operator.rename(from, to).await.map_err(failed);
        }
        operator.copy(from, to).await.map_err(&failed)?;
        operator.delete(from).await.map_err(failed)
    }

    pub async fn write(&self, path: &str, text: String) -> Result<()> {
        self.operator()?.write(path, text).await.map(drop).map_err(self.failed("write", path))
    }

    /// A file that is not there is no error.
    pub async fn remove(&self, path: &str) -> Result<()> {
        self.operator()?.delete(path).await.map_err(self.failed("remove", path))
    }

    fn operator(&self) -> Result<&Operator> {
        self.operator.as_ref().ok_or_else(|| ConnectorError::lasting(format!("there is no folder `{}`", self.label)))
    }

    fn failed(&self, verb: &str, path: &str) -> impl Fn(opendal::Error) -> ConnectorError + use<> {
        let what = format!("cannot {verb} {}", self.name(path));
        move |error| ConnectorError::from(error).of(&what)
    }
}

impl Entry {
    fn of(name: &str, metadata: &Metadata) -> Self {
        let bytes = metadata.content_length();
        let modified = metadata.last_modified().map(SystemTime::from);
        // A bucket gives times more exactly in a listing than for one object, so its tag is used instead.
        let version = match (metadata.etag(), modified) {
            (Some(tag), _) => tag.trim_matches('"').to_owned(),
            (None, time) => time
                .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
                .unwrap_or_default()
                .as_nanos()
                .to_string(),
        };
        Self { name: name.to_owned(), bytes, modified, stamp: format!("{bytes} {version}") }
    }
}

/// The SHA-256 of a file's first bytes, in hex. It blocks.
pub fn digest(mut file: &File, bytes: u64) -> io::Result<String> {
    file.rewind()?;
    let mut start = file.take(bytes);
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 256 << 10];
    loop {
        match start.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}
