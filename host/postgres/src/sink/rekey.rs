//! Readies a table for rows with another key.

use super::{Shape, Table};
use crate::{Doing, Result, Transaction, catalog::policies::Command};

impl Table {
    /// Removes all rows, since none of them stands for a row of the new key, and counts them. In a table that Millrace
    /// has `created`, the new key's index takes the place of those that it made before; readers then wait for the commit.
    pub async fn change_key(&self, tx: &mut Transaction, shape: &Shape, created: bool) -> Result<u64> {
        let changed: Result<u64> = async {
            self.need_policy(Command::Delete)?;
            self.lock(tx).await?;
            let removed = tx.run(format!("delete from {}", self.name)).await?;
            if created && !self.indexed {
                let former = sqlx::query_scalar(
                    "select string_agg(indexrelid::regclass::text, ', ') from pg_index
                     where indrelid = $1 and indnullsnotdistinct
                       and not exists (select from pg_constraint where conindid = indexrelid)",
                );
                let former: Option<String> = former.bind(self.oid).fetch_one(&mut **tx).await?;
                if let Some(former) = former {
                    tx.alter(format!("drop index {former}"), super::BRIEFLY).await?;
                }
                shape.create_index(tx, &shape.name, shape.own_key()).await?;
            }
            Ok(removed)
        }
        .await;
        changed.doing(|| format!("changing the key of {}", self.name))
    }
}
