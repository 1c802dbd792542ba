//! Running tasks under a lease, and showing them.

use millrace_postgres::store::{Lease, StoredTask, TaskFilter};

use crate::{Engine, Result, status::show_position};

#[derive(Clone, Debug)]
pub struct TaskStatus {
    pub task: StoredTask,
    /// The cursor's value at the lowest of its checkpoints, as PostgreSQL writes it.
    pub checkpoint: Option<String>,
}

impl Engine {
    /// The same engine, whose runs can commit only while `lease` lasts, however they retry.
    pub fn under(&self, lease: Lease) -> Self {
        Self(self.0.clone(), self.store().under(lease))
    }

    pub async fn tasks(&self, filter: &TaskFilter) -> Result<Vec<TaskStatus>> {
        let pipelines = self.store().pipelines().await?;
        let describe = |task: StoredTask| {
            let pipeline = pipelines.iter().find(|pipeline| pipeline.name == task.placement.pipeline);
            let shown =
                pipeline.and_then(|it| show_position(&it.definition, task.position?, task.cursor_type.as_ref()));
            TaskStatus { checkpoint: shown, task }
        };
        Ok(self.store().tasks(filter).await?.into_iter().map(describe).collect())
    }
}
