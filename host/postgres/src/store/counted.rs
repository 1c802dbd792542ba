//! The rows of a sharded source that each output has counted, so that one which moves counts once.

use std::time::Duration;

use super::{Generation, Ledger};
use crate::{Result, Transaction};

impl Ledger<'_> {
    /// Those of the rows that any of the outputs has counted, by their index, each with how many outputs have.
    /// Those that they have counted in the shard `except` are left out.
    pub async fn counted(
        self,
        outputs: &[i64],
        generation: Generation,
        except: Option<&str>,
        identities: &[String],
    ) -> Result<Vec<(usize, usize)>> {
        // `limit` keeps the planner to one probe for each row, whatever it believes about a table that grows fast.
        let found = sqlx::query_as(
            "select number - 1, count(*) from unnest($3::text[]) with ordinality asked (identity, number), unnest($1::bigint[]) o (id),
                 lateral (select from millrace.counted c
                          where (c.output_id, c.generation, c.identity) = (o.id, coalesce($2, 0), asked.identity)
                            and ($4::text is null or $4 <> (select shard from millrace.checkpoints where id = checkpoint_id))
                          limit 1) found
             group by 1",
        );
        let found = found.bind(outputs).bind(generation).bind(identities).bind(except);
        let found: Vec<(i64, i64)> = found.fetch_all(&mut *self.connection().await?).await?;
        Ok(found.into_iter().map(|(index, outputs)| (index as usize, outputs as usize)).collect())
    }

    /// Forgets the rows that the outputs counted longer ago than `age`.
    pub async fn forget_counted(self, outputs: &[i64], age: Duration) -> Result<()> {
        let forget = sqlx::query(
            "delete from millrace.counted where ctid = any(array(
                 select n.ctid from millrace.checkpoints c join millrace.counted n on n.checkpoint_id = c.id
                 where c.output_id = any($1) and c.generation is null and n.recorded_at < now() - make_interval(secs => $2)
                 limit 1000000 for update of n skip locked))",
        );
        let forget = forget.bind(outputs).bind(age.as_secs_f64());
        Ok(forget.execute(&mut *self.connection().await?).await.map(drop)?)
    }
}

/// Records the staged entries of kind `counted`, less those that were then set aside, which may yet be replayed.
/// Gives false if another shard has counted one since it was read; the caller must then roll back.
pub(super) async fn add_staged(tx: &mut Transaction, checkpoints: &[i64]) -> Result<bool> {
    let added = sqlx::query_scalar(
        "with staged as (
             select c.output_id, coalesce(c.generation, 0) as generation, c.id, e.happened_at, e.identity
             from pg_temp.millrace_entries e
             join millrace.checkpoints c on c.id = any($1) and array[c.tenant] = array[e.tenant] where e.kind = 'counted'),
         added as (
             insert into millrace.counted (output_id, generation, checkpoint_id, happened_at, identity)
             select * from staged order by identity collate \"C\" on conflict do nothing returning 1)
         select (select count(*) from added) = (select count(*) from staged)",
    );
    let all_new = added.bind(checkpoints).persistent(false).fetch_one(&mut **tx).await?;
    let refused = sqlx::query(
        "delete from millrace.counted n using pg_temp.millrace_entries e, millrace.checkpoints c
         where e.kind = 'set_aside' and c.id = any($1) and array[c.tenant] = array[e.tenant]
           and (n.output_id, n.generation, n.identity, n.checkpoint_id) = (c.output_id, coalesce(c.generation, 0), e.identity, c.id)",
    );
    refused.bind(checkpoints).persistent(false).execute(&mut **tx).await?;
    Ok(all_new)
}
