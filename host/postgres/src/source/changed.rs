//! The rows that have changed in a range of the cursor.

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use itertools::Itertools;
use sqlx::AssertSqlSafe;
use tokio::sync::mpsc;

use super::{Cursor, Position, Source};
use crate::{Doing, Result, sql};

const ROWS_PER_MESSAGE: usize = 4096;

/// What some changes touched, before and after. Anything may be repeated.
#[derive(Default)]
pub struct Changes {
    /// Each the text of its columns, as PostgreSQL writes them.
    pub identities: Vec<Vec<String>>,
    pub times: Vec<DateTime<Utc>>,
}

/// What could not be told of some changed rows.
#[derive(Default)]
pub struct Untold {
    /// Whether any has no time that says which bucket it was in.
    pub any_time: bool,
}

impl Source {
    /// Sends the times of the rows in a range, whether they meet `where` or not, and their identities if those are wanted.
    pub async fn changed_rows(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Position,
        with_identities: bool,
        sender: mpsc::Sender<Changes>,
    ) -> Result<Untold> {
        let identity =
            self.identity.iter().filter(|_| with_identities).filter_map(|name| Some(self.column(name)?.text_from("s")));
        // A time that is the cursor moves with each change, and leaves no trace of the bucket that it was in.
        let time = self.definition.time.as_ref().filter(|time| **time != cursor.name).map(|time| {
            let time = format!("s.{}", sql::name(time));
            format!("case when isfinite({time}) then {} end", self.instant_of(&time))
        });
        let question = format!(
            "select array[{}]::text[], {} from {} where {} {}",
            identity.format(", "),
            time.as_deref().unwrap_or("null::timestamptz"),
            self.outline,
            cursor.between(after, through),
            if time.is_none() && !with_identities { "limit 1" } else { "" },
        );
        let read: Result<Untold> = async {
            let mut read = self.database.short_read(self.definition.allow_row_security).await?;
            let mut untold = Untold::default();
            loop {
                let query = sqlx::query_as::<_, (Vec<String>, Option<DateTime<Utc>>)>(AssertSqlSafe(question.as_str()));
                let mut pages = query.persistent(false).fetch(read.attempt().await?).try_chunks(ROWS_PER_MESSAGE);
                while let Some(rows) = pages.try_next().await.map_err(|failed| failed.1)? {
                    untold.any_time |= rows.iter().any(|(_, time)| time.is_none());
                    let times = rows.iter().filter_map(|(_, time)| *time).collect();
                    let identities =
                        rows.into_iter().map(|(identity, _)| identity).filter(|_| with_identities).collect();
                    // A receiver that has gone has its own error to report.
                    sender.send(Changes { identities, times }).await.ok();
                }
                drop(pages);
                if read.succeeded().await? {
                    return read.end().await.map(|()| untold);
                }
            }
        }
        .await;
        read.doing(|| format!("reading {}", self.label))
    }
}
