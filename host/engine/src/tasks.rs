//! Running tasks under a lease, and showing them.

use millrace_postgres::store::{Lease, StoredTask, TaskFilter};
use serde::Serialize;

use crate::{Engine, Result};

#[derive(Clone, Debug, Serialize)]
pub struct TaskStatus {
    #[serde(flatten)]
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
        let describe = |task: StoredTask| TaskStatus {
            checkpoint: task.position.zip(task.cursor_type.as_ref()).map(|(position, ty)| position.show(ty)),
            task,
        };
        Ok(self.store().tasks(filter).await?.into_iter().map(describe).collect())
    }
}
