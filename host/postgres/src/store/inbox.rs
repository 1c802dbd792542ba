//! What is kept for a source of files: its columns, its intervals, and the ledger of its files.

mod intervals;
mod landing;

use chrono::{DateTime, Utc};
pub use intervals::{Interval, OpenInterval};
pub use landing::{BOOKKEEPING, Landing, POSITION, can_land, landing_stand_in};
use millrace_model::{Field, Span, definition::MarkUse};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};

use super::Inboxes;
use crate::{Error, Result, SqlColumn, catalog, source::Tenant, sql::TableName};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct StoredInbox {
    pub id: i64,
    pub pipeline: String,
    /// None until the first file with rows.
    #[sqlx(json(nullable))]
    pub columns: Option<Vec<FileColumn>>,
    /// The last position that was given out.
    pub landed: i64,
    /// The outputs that had every closed load at the end of the last run.
    pub readers: Vec<String>,
    /// When a load was last closed, or the outputs were reset.
    pub news_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileColumn {
    #[serde(flatten)]
    pub field: Field,
    /// Whether the type is a guess from the first files.
    pub inferred: bool,
    /// The decimal mark of the files so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark_use: Option<MarkUse>,
    /// Whether the first files had no value to guess from. It is known only until the columns are kept.
    #[serde(skip)]
    pub is_blank: bool,
}

impl FileColumn {
    pub fn declared(field: Field) -> Self {
        Self { field, inferred: false, mark_use: None, is_blank: false }
    }
}

/// What became of a file, as the name of the folder that it goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum FileOutcome {
    #[default]
    Done,
    Imperror,
    Skipped,
}

millrace_model::shown_by_name!(FileOutcome);

/// An entry of the ledger. The migration says what each field is.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct StoredFile {
    pub id: i64,
    pub collector: String,
    pub name: String,
    pub bytes: i64,
    pub stamp: String,
    pub digest: Option<String>,
    pub outcome: FileOutcome,
    pub note: Option<String>,
    pub load_id: Option<i64>,
    pub after: i64,
    pub rows: i64,
    pub kept_as: Option<String>,
    pub moved: bool,
    pub gone: bool,
}

/// A file, with what its load says.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct LoadedFile {
    #[sqlx(flatten)]
    pub file: StoredFile,
    pub starts_at: Option<DateTime<Utc>>,
    /// Whether its outputs have yet to commit.
    pub is_open: bool,
    /// The newest `time` of each tenant in its load.
    #[sqlx(json)]
    pub newest: Vec<(Tenant, DateTime<Utc>)>,
}

#[derive(Clone, Copy, Debug, Default, sqlx::FromRow)]
pub struct FileCounts {
    pub done: i64,
    pub imperror: i64,
    pub skipped: i64,
    /// Of all those, how many have yet to leave the inbox.
    pub unmoved: i64,
}

/// The files of inbox `$1` that meet a condition, in the order in which they were recorded.
macro_rules! files_where {
    ($condition:literal) => {
        sqlx::query_as(concat!(
            "select f.*, l.starts_at, l.id is not null and l.closed_at is null as is_open, coalesce(l.newest, '[]') as newest
             from millrace.files f left join millrace.loads l on l.id = f.load_id
             where f.inbox_id = $1 and ",
            $condition,
            " order by f.id"
        ))
    };
}

impl Inboxes<'_> {
    pub async fn get(self, pipeline: &str) -> Result<Option<StoredInbox>> {
        let found = sqlx::query_as("select * from millrace.inboxes where (project, pipeline) = ($1, $2)");
        Ok(found.bind(self.project()).bind(pipeline).fetch_optional(&mut *self.connection().await?).await?)
    }

    /// The pipeline's inbox, which is added if it has none.
    pub async fn open(self, pipeline: &str) -> Result<StoredInbox> {
        if let Some(inbox) = self.get(pipeline).await? {
            return Ok(inbox);
        }
        let add =
            sqlx::query("insert into millrace.inboxes (project, pipeline) values ($1, $2) on conflict do nothing");
        add.bind(self.project()).bind(pipeline).execute(&mut *self.connection().await?).await?;
        self.get(pipeline).await?.ok_or(Error::Fenced)
    }

    /// Records a file that is not loaded.
    pub async fn reject(self, inbox: i64, file: &StoredFile) -> Result<()> {
        record(&mut *self.connection().await?, inbox, file).await
    }

    /// The file that was loaded under the same name: the one with this digest, or else the latest.
    pub async fn loaded_as(self, inbox: i64, file: &StoredFile, digest: &str) -> Result<Option<LoadedFile>> {
        let found = files_where!(
            "f.id = (select id from millrace.files where (inbox_id, collector, name, outcome) = ($1, $2, $3, 'done')
                     order by digest = $4 desc, id desc limit 1)"
        );
        let found = found.bind(inbox).bind(&file.collector).bind(&file.name).bind(digest);
        Ok(found.fetch_optional(&mut *self.connection().await?).await?)
    }

    /// The columns of a table, or none if it is not there.
    pub async fn fields_of(self, table: &str) -> Result<Vec<Field>> {
        let Ok(name) = TableName::parse(table) else { return Ok(Vec::new()) };
        let relation = catalog::relation(&mut *self.connection().await?, &name).await?;
        Ok(relation.iter().flat_map(|relation| &relation.columns).map(SqlColumn::field).collect())
    }

    pub async fn unmoved_files(self, inbox: i64) -> Result<Vec<LoadedFile>> {
        Ok(files_where!("not f.moved").bind(inbox).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The files whose rows count, of the loads that are open or else of those that are closed.
    pub async fn loaded_files(self, inbox: i64, open: bool) -> Result<Vec<LoadedFile>> {
        let found = files_where!("f.outcome = 'done' and not f.gone and (l.closed_at is null) = $2");
        Ok(found.bind(inbox).bind(open).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Whether the table lacks the rows of any file that could be read again.
    pub async fn is_trimmed(self, inbox: i64) -> Result<bool> {
        let found = sqlx::query_scalar(
            "select exists (select from millrace.loads l join millrace.files f on f.load_id = l.id
                            where l.inbox_id = $1 and l.trimmed and not f.gone)",
        );
        Ok(found.bind(inbox).fetch_one(&mut *self.connection().await?).await?)
    }

    /// The files in `done/` whose loads closed longer ago than `period`.
    pub async fn expired_files(self, inbox: i64, period: Span) -> Result<Vec<LoadedFile>> {
        let found = files_where!(
            "f.outcome = 'done' and not f.gone and f.moved and l.trimmed
             and f.recorded_at <= now() - make_interval(secs => $2) and l.closed_at <= now() - make_interval(secs => $2)"
        );
        Ok(found.bind(inbox).bind(period.0.as_secs_f64()).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The latest files that went to `imperror/` and have not been loaded since, newest first.
    pub async fn refused_files(self, inbox: i64, limit: i64) -> Result<Vec<StoredFile>> {
        let found = sqlx::query_as(
            "select * from millrace.files f where inbox_id = $1 and outcome = 'imperror' and not exists (
                 select from millrace.files later
                 where (later.inbox_id, later.collector, later.name, later.outcome) = ($1, f.collector, f.name, 'done')
                   and later.id > f.id)
             order by id desc limit $2",
        );
        Ok(found.bind(inbox).bind(limit).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn file_counts(self, inbox: i64) -> Result<FileCounts> {
        let found = sqlx::query_as(
            "select count(*) filter (where outcome = 'done') as done, count(*) filter (where outcome = 'imperror') as imperror,
                    count(*) filter (where outcome = 'skipped') as skipped, count(*) filter (where not moved) as unmoved
             from millrace.files where inbox_id = $1",
        );
        Ok(found.bind(inbox).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Says where a file is to be moved, or has been. An earlier file that had that path has lost it.
    pub async fn note_move(self, file: i64, kept_as: Option<&str>, moved: bool) -> Result<()> {
        let update = sqlx::query(
            "with displaced as (
                 update millrace.files f set kept_as = null from millrace.files new
                 where new.id = $1 and f.id <> $1 and f.outcome = 'done'
                   and (f.inbox_id, f.collector, f.name, f.kept_as) = (new.inbox_id, new.collector, new.name, $2))
             update millrace.files set kept_as = $2, moved = $3 where id = $1",
        );
        Ok(update.bind(file).bind(kept_as).bind(moved).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn note_gone(self, file: i64) -> Result<()> {
        let update = sqlx::query("update millrace.files set gone = true where id = $1");
        Ok(update.bind(file).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Records that the files which have gone count no more, now that a reset has dropped their rows.
    pub async fn note_dropped(self, inbox: i64) -> Result<()> {
        let update = sqlx::query("update millrace.files set rows = 0 where inbox_id = $1 and gone and rows > 0");
        Ok(update.bind(inbox).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Has the pipelines that come after the inbox's own run again.
    pub async fn note_news(self, inbox: i64) -> Result<()> {
        let update = sqlx::query("update millrace.inboxes set news_at = clock_timestamp() where id = $1");
        Ok(update.bind(inbox).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// The last position of the closed loads.
    pub async fn closed_through(self, inbox: i64) -> Result<Option<i64>> {
        let found =
            sqlx::query_scalar("select max(through) from millrace.loads where inbox_id = $1 and closed_at is not null");
        Ok(found.bind(inbox).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Whether the pipeline has rows that wait for a parent, or are to be replayed.
    pub async fn has_rows_to_retry(self, pipeline: &str) -> Result<bool> {
        let found = sqlx::query_scalar(
            "select exists (select from millrace.outputs o
                 join millrace.checkpoints c on c.output_id = o.id and c.generation is null
                 join millrace.ledger l on l.checkpoint_id = c.id and l.kind in ('waiting', 'replay')
                 where (o.project, o.pipeline) = ($1, $2))",
        );
        Ok(found.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?)
    }
}

/// Fails with [`Error::Fenced`] if another run has loaded the same file.
async fn record(connection: &mut PgConnection, inbox: i64, file: &StoredFile) -> Result<()> {
    let done = sqlx::query(
        "insert into millrace.files (inbox_id, collector, name, bytes, stamp, digest, outcome, note, load_id, after, rows)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) on conflict do nothing",
    )
    .bind(inbox)
    .bind(&file.collector)
    .bind(&file.name)
    .bind(file.bytes)
    .bind(&file.stamp)
    .bind(&file.digest)
    .bind(file.outcome)
    .bind(file.note.as_ref().map(|note| note.replace('\0', "\\0")))
    .bind(file.load_id)
    .bind(file.after)
    .bind(file.rows)
    .execute(connection)
    .await?;
    if done.rows_affected() == 1 { Ok(()) } else { Err(Error::Fenced) }
}

type Columns = Option<Json<Vec<FileColumn>>>;

/// Whether a column is one that the landing table adds. Steps and outputs get those only by `computed`.
pub fn is_bookkeeping(source: &millrace_model::definition::Source, column: &str) -> bool {
    source.files.is_some() && BOOKKEEPING.iter().any(|(name, _)| *name == column)
}
