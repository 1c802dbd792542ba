//! How far each output has consumed its source.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::Serialize;
use sqlx::types::Json;

use super::Checkpoints;
use crate::{
    Error, Result, Transaction,
    source::{Position, Tenant},
};

/// The rebuild that a checkpoint belongs to; `None` for the live tables.
pub type Generation = Option<i64>;

/// A fingerprint of each thing that decides an output's rows, by the name that people know it by.
pub type MadeWith = BTreeMap<String, String>;

/// How far an output has consumed one tenant's rows in one shard.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Checkpoint {
    pub id: i64,
    pub output_id: i64,
    /// Empty if the source has no shards.
    pub shard: String,
    pub tenant: Tenant,
    /// None before the first row.
    pub position: Option<Position>,
    /// Rows after this, up to `position`, that were read are in the ledger as seen.
    pub settled: Option<Position>,
    pub revision: i64,
    /// Whether it stands for every tenant, as where runs recompute.
    pub shared: bool,
    /// A fingerprint of what its digests cover. None before its first row, and empty if those came without digests.
    pub digested: Option<String>,
    pub updated_at: DateTime<Utc>,
    /// Equal for checkpoints whose ledgers would have the same rows read again or passed over.
    pub ledger_digest: i64,
    /// Whether the ledger has rows that may be due to be read again.
    pub has_unfinished: bool,
}

/// Where checkpoints are to stand, as the same fields of a [`Checkpoint`] say.
#[derive(Clone, Copy)]
pub struct Advance {
    pub position: Option<Position>,
    pub settled: Option<Position>,
    pub shared: bool,
}

/// What a checkpoint's first rows were made with, and why a reset would give others.
#[derive(sqlx::FromRow)]
pub struct Provenance {
    #[sqlx(rename = "id")]
    pub checkpoint: i64,
    #[sqlx(json(nullable))]
    pub made_with: Option<MadeWith>,
    /// What has changed for good.
    pub stale: Vec<String>,
    /// What differed at the last look, each as a sentence.
    pub outdated: Vec<String>,
    /// How the rows differ from the source, each as a sentence.
    pub unrepaired: Vec<String>,
}

/// What a checkpoint's ledger holds.
#[derive(Clone, Copy, Debug, Default, Serialize, sqlx::FromRow)]
pub struct LedgerCounts {
    pub waiting: i64,
    /// Of those waiting, how many have waited longer than their join's `wait`.
    pub overdue: i64,
    pub set_aside: i64,
}

impl Checkpoints<'_> {
    /// Those of every shard.
    pub async fn of(self, outputs: &[i64], generation: Generation) -> Result<Vec<Checkpoint>> {
        self.find_checkpoints(outputs, None, generation).await
    }

    pub async fn of_shard(self, outputs: &[i64], shard: &str, generation: Generation) -> Result<Vec<Checkpoint>> {
        self.find_checkpoints(outputs, Some(shard), generation).await
    }

    async fn find_checkpoints(
        self,
        outputs: &[i64],
        shard: Option<&str>,
        generation: Generation,
    ) -> Result<Vec<Checkpoint>> {
        let found = sqlx::query_as(
            "select c.id, c.output_id, c.shard, c.tenant, c.position, c.settled, c.revision, c.shared, c.digested, c.updated_at,
                    c.ledger_digest, c.unfinished_rows > 0 as has_unfinished
             from millrace.checkpoints c
             where c.output_id = any($1) and c.generation is not distinct from $2 and c.shard = coalesce($3, c.shard)
             order by c.id",
        );
        Ok(found.bind(outputs).bind(generation).bind(shard).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The furthest that any output of a pipeline has read in a shard, live or in a rebuild.
    pub async fn furthest(self, pipeline: &str, shard: &str) -> Result<Option<Position>> {
        let found = sqlx::query_scalar(
            "select max(position) from millrace.checkpoints c join millrace.outputs o on o.id = c.output_id
             where (o.project, o.pipeline, c.shard) = ($1, $2, $3)",
        );
        Ok(found.bind(self.project()).bind(pipeline).bind(shard).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Records why an output's rows of some tenants differ from the source; the null tenant stands for all.
    pub async fn mark_unrepaired(self, tx: &mut Transaction, output: i64, tenants: &[Tenant], why: &str) -> Result<()> {
        let mark = sqlx::query(
            "update millrace.checkpoints set unrepaired = unrepaired || $3
             where output_id = $1 and generation is null and $3 <> all(unrepaired)
               and (tenant is null and shared or tenant = any($2) or array_position($2, null) is not null)",
        );
        Ok(mark.bind(output).bind(tenants).bind(why).execute(&mut **tx).await.map(drop)?)
    }

    /// Puts an output where another stands, with its ledger and its seals, but without its digests. Fails with
    /// [`Error::Fenced`] if the other has committed since `from` was read.
    pub async fn copy(self, tx: &mut Transaction, from: &[Checkpoint], output: i64) -> Result<()> {
        let copy = sqlx::query_scalar::<_, i64>(
            "with old as (select c.* from millrace.checkpoints c join unnest($1::int8[], $2::int8[]) known (id, revision)
                          using (id, revision) for update of c),
             new as (insert into millrace.checkpoints (output_id, shard, tenant, position, settled, revision, digested, unrepaired)
                     select $3, shard, tenant, position, settled, 1, 'mixed', unrepaired from old returning *),
             pair as (select old.id as old, new.id as new from old
                      join new on new.shard = old.shard and array[new.tenant] = array[old.tenant]),
             ledger as (insert into millrace.ledger
                        select (json_populate_record(l, json_build_object('checkpoint_id', pair.new))).*
                        from millrace.ledger l join pair on l.checkpoint_id = pair.old),
             counted as (insert into millrace.counted (output_id, generation, checkpoint_id, happened_at, identity)
                         select $3, 0, pair.new, happened_at, identity from millrace.counted join pair on checkpoint_id = pair.old),
             seals as (insert into millrace.seals select $3, tenant, starts, ends from millrace.seals
                       where output_id in (select output_id from old))
             select count(*) from new",
        );
        let (ids, revisions): (Vec<_>, Vec<_>) = from.iter().map(|it| (it.id, it.revision)).unzip();
        let copied = copy.bind(ids).bind(revisions).bind(output).fetch_one(&mut **tx).await?;
        if copied == from.len() as i64 { Ok(()) } else { Err(Error::Fenced) }
    }

    /// Whether any output has a checkpoint for a tenant.
    pub async fn knows_tenant(self, tenant: &Tenant) -> Result<bool> {
        let known = sqlx::query_scalar(
            "select exists (select from millrace.checkpoints c join millrace.outputs o on o.id = c.output_id
                            where o.project = $1 and c.tenant is not distinct from $2)",
        );
        Ok(known.bind(self.project()).bind(tenant).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Adds the checkpoints that are not there yet.
    pub async fn add(self, shard: &str, generation: Generation, new: &[(i64, Tenant, Option<Position>)]) -> Result<()> {
        let (outputs, tenants, positions): (Vec<_>, Vec<_>, Vec<_>) = itertools::multiunzip(new.iter().cloned());
        sqlx::query(
            "insert into millrace.checkpoints (generation, shard, output_id, tenant, position, settled, digested)
             select $1, $5, *, (select '' from millrace.outputs where id = output and awaits_digests and $1::bigint is null)
             from unnest($2::bigint[], $3::text[], $4::bigint[], $4::bigint[]) new (output, tenant, position, settled)
             order by output, tenant on conflict do nothing",
        )
        .bind(generation)
        .bind(outputs)
        .bind(tenants)
        .bind(positions)
        .bind(shard)
        .execute(&mut *self.connection().await?)
        .await?;
        Ok(())
    }

    /// Moves checkpoints on, or fails with [`Error::Fenced`] if another commit came first; the caller must then
    /// roll back. The position alone would not fence, since retrying waiting rows leaves it as it was.
    pub async fn advance(self, tx: &mut Transaction, from: &[Checkpoint], to: Advance) -> Result<()> {
        let done = sqlx::query(
            "update millrace.checkpoints c set position = $3, settled = $4, shared = $5, revision = c.revision + 1, updated_at = now()
             from unnest($1::bigint[], $2::bigint[]) began (id, revision)
             where (c.id, c.revision) = (began.id, began.revision)",
        )
        .bind(from.iter().map(|checkpoint| checkpoint.id).collect::<Vec<_>>())
        .bind(from.iter().map(|checkpoint| checkpoint.revision).collect::<Vec<_>>())
        .bind(to.position)
        .bind(to.settled)
        .bind(to.shared)
        .execute(&mut **tx)
        .await?;
        if done.rows_affected() == from.len() as u64 { Ok(()) } else { Err(Error::Fenced) }
    }

    /// Notes what the digests of checkpoints' new rows cover. With `replace`, that goes for all their rows.
    pub async fn note_digested(
        self,
        tx: &mut Transaction,
        checkpoints: &[i64],
        basis: &str,
        replace: bool,
    ) -> Result<()> {
        let note = sqlx::query(
            "update millrace.checkpoints set digested = case when $3 or digested is null then $2 else 'mixed' end
             where id = any($1) and digested is distinct from $2 and ($3 or digested is distinct from '')",
        );
        Ok(note.bind(checkpoints).bind(basis).bind(replace).execute(&mut **tx).await.map(drop)?)
    }

    /// Notes that all of their rows that can be made again are as if made with this.
    pub async fn clear_stale(self, tx: &mut Transaction, made: &[(i64, MadeWith)]) -> Result<()> {
        let clear = sqlx::query(
            "update millrace.checkpoints set (made_with, stale, outdated, unrepaired) = (pair -> 1, '{}', '{}', '{}')
             from jsonb_array_elements($1) pair where id = (pair ->> 0)::bigint",
        );
        Ok(clear.bind(Json(made)).execute(&mut **tx).await.map(drop)?)
    }

    /// Notes what checkpoints' new rows were made with. Whatever differs from their first rows is stale for good.
    pub async fn note_made_with(self, tx: &mut Transaction, made: &[(i64, MadeWith)]) -> Result<()> {
        sqlx::query(
            "update millrace.checkpoints c set made_with = coalesce(c.made_with, new.made_with), stale = array(
                 select unnest(c.stale) union
                 select key from jsonb_each(coalesce(c.made_with, new.made_with)) was
                 full join jsonb_each(new.made_with) now using (key) where was.value is distinct from now.value)
             from (select (pair ->> 0)::bigint as id, pair -> 1 as made_with from jsonb_array_elements($1) pair) new
             where c.id = new.id and c.made_with is distinct from new.made_with",
        )
        .bind(Json(made))
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// For each of the checkpoints that has rows.
    pub async fn provenance(self, checkpoints: &[i64]) -> Result<Vec<Provenance>> {
        let found = sqlx::query_as(
            "select id, made_with, stale, outdated, unrepaired from millrace.checkpoints
             where id = any($1) and (made_with is not null or unrepaired <> '{}')",
        );
        Ok(found.bind(checkpoints).fetch_all(&mut *self.connection().await?).await?)
    }

    pub async fn put_outdated(self, outdated: &[(i64, BTreeSet<String>)]) -> Result<()> {
        // A commit that holds a checkpoint is of a run, which looks again when it ends.
        let put = sqlx::query(
            "with new as (select (pair ->> 0)::bigint as id, array(select jsonb_array_elements_text(pair -> 1)) as outdated
                          from jsonb_array_elements($1) pair),
                  changed as (select id, new.outdated from millrace.checkpoints c join new using (id)
                              where c.outdated <> new.outdated for update of c skip locked)
             update millrace.checkpoints c set outdated = changed.outdated from changed where c.id = changed.id",
        );
        Ok(put.bind(Json(outdated)).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    pub async fn ledger_counts(self, checkpoints: &[i64]) -> Result<BTreeMap<i64, LedgerCounts>> {
        let found = sqlx::query_as(
            "select checkpoint_id, count(*) filter (where kind = 'waiting'),
                    count(*) filter (where kind = 'waiting' and due_at <= now()), count(*) filter (where kind <> 'waiting')
             from millrace.ledger where checkpoint_id = any($1) and kind in ('waiting', 'set_aside', 'replay') group by 1",
        );
        let found: Vec<(i64, i64, i64, i64)> =
            found.bind(checkpoints).fetch_all(&mut *self.connection().await?).await?;
        Ok(found
            .into_iter()
            .map(|(id, waiting, overdue, set_aside)| (id, LedgerCounts { waiting, overdue, set_aside }))
            .collect())
    }

    /// Puts checkpoints at zero, which is behind every slot, so that none is taken for a position in a new one.
    pub async fn strand(self, checkpoints: &[i64]) -> Result<()> {
        let update =
            sqlx::query("update millrace.checkpoints set position = 0 where id = any($1) and position is not null");
        Ok(update.bind(checkpoints).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// Marks the rows of some tenants stale until they are rebuilt; the null tenant stands for all. A rebuild that is
    /// under way is marked too, since it may have read what has changed.
    pub async fn mark_stale(
        self,
        tx: &mut Transaction,
        outputs: &[i64],
        tenants: &[Tenant],
        cause: &str,
    ) -> Result<()> {
        if outputs.is_empty() || tenants.is_empty() {
            return Ok(());
        }
        let marked = sqlx::query(
            "update millrace.checkpoints set stale = stale || $3
             where output_id = any($1) and $3 <> all(stale) and (made_with is not null or generation is not null)
               and (tenant = any($2) or array_position($2, null) is not null)",
        );
        Ok(marked.bind(outputs).bind(tenants).bind(cause).execute(&mut **tx).await.map(drop)?)
    }
}
