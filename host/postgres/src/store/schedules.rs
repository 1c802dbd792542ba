//! What schedulers share: how far each schedule has been served, and how each pipeline last did.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{RunState, Store};
use crate::Result;

/// Where a project's pipelines stood at one moment.
#[derive(Clone, Debug, Default, sqlx::FromRow)]
pub struct Standings {
    /// The database's clock, which is the one that all servers go by.
    pub now: DateTime<Utc>,
    #[sqlx(json)]
    pub pipelines: HashMap<String, Standing>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Standing {
    /// Whether an incremental run is under way, in any process.
    pub is_running: bool,
    pub last: Option<LastRun>,
    pub marks: HashMap<Task, Mark>,
}

/// A pipeline's latest incremental run or reset that has ended.
#[derive(Clone, Debug, Deserialize)]
pub struct LastRun {
    pub state: RunState,
    pub started_at: DateTime<Utc>,
    pub finished_at: DateTime<Utc>,
    /// All that was committed in the source before this has been read.
    pub caught_up_at: Option<DateTime<Utc>>,
}

/// Something that is done for a pipeline from time to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Task {
    Run,
    Retention,
    RebuildStale,
}

/// How far a schedule has been served.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Mark {
    pub schedule: String,
    pub at: DateTime<Utc>,
    pub state: MarkState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum MarkState {
    /// The schedule was first seen then.
    Armed,
    Started,
    /// What started was cut short by its server, and is due again.
    Owed,
}

impl Store {
    pub async fn standings(&self) -> Result<Standings> {
        let found = sqlx::query_as(
            "select clock_timestamp() as now, coalesce(jsonb_object_agg(p.name, jsonb_build_object(
                 'is_running', p.name in (select pipeline from millrace.runs
                                          where project = $1 and finished_at is null and kind = 'incremental'),
                 'last', (select to_jsonb(l) - 'error' from millrace.last_runs l where (l.project, l.pipeline) = ($1, p.name)),
                 'marks', (select coalesce(jsonb_object_agg(task, m), '{}') from millrace.schedule_marks m
                           where (m.project, m.pipeline) = ($1, p.name)))), '{}') as pipelines
             from millrace.pipelines p where project = $1 and not removed",
        );
        Ok(found.bind(self.project()).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Moves a mark, unless another process has moved it from `from` first. Gives whether it did.
    pub async fn move_mark(&self, pipeline: &str, task: Task, from: Option<DateTime<Utc>>, to: &Mark) -> Result<bool> {
        let moved = sqlx::query(
            "insert into millrace.schedule_marks as m
             select project, name, $3, $4, $5, $6 from millrace.pipelines where (project, name) = ($1, $2)
             on conflict (project, pipeline, task) do update set (schedule, at, state) = ($4, $5, $6) where m.at = $7",
        );
        let moved = moved.bind(self.project()).bind(pipeline).bind(task);
        let moved = moved.bind(&to.schedule).bind(to.at).bind(to.state).bind(from);
        Ok(moved.execute(&mut *self.connection().await?).await?.rows_affected() == 1)
    }

    /// Records that a pipeline had nothing to read so many seconds ago.
    pub async fn note_caught_up(&self, pipeline: &str, seconds_ago: f64) -> Result<()> {
        let note = sqlx::query(
            "update millrace.last_runs set caught_up_at = greatest(caught_up_at, now() - make_interval(secs => $3))
             where (project, pipeline) = ($1, $2)",
        );
        note.bind(self.project()).bind(pipeline).bind(seconds_ago).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// A time before which all that was committed in the pipeline's source has been read.
    pub async fn caught_up_at(&self, pipeline: &str) -> Result<Option<DateTime<Utc>>> {
        let found =
            sqlx::query_scalar("select max(caught_up_at) from millrace.last_runs where (project, pipeline) = ($1, $2)");
        Ok(found.bind(self.project()).bind(pipeline).fetch_one(&mut *self.connection().await?).await?)
    }
}
