//! What each output has counted, as sums over ranges of its source rows.

use super::{Digests, Generation};
use crate::{Result, Transaction, source::Tenant};

/// Hashes are added modulo this, so that the sum of two fits a `bigint`.
pub const HASH_MODULUS: i64 = 1 << 62;

/// One tenant's rows whose ages are in a range. An age is the microseconds of a row's `time`, or else its position.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Digest {
    pub tenant: Tenant,
    pub starts: i64,
    /// The first age past it.
    pub ends: i64,
    pub earliest: i64,
    pub latest: i64,
    pub least_position: i64,
    pub rows: i64,
    pub hash: i64,
    /// If not, `hash` says nothing, and `rows` is a lower bound.
    pub is_exact: bool,
}

/// Whose digests.
#[derive(Clone, Copy)]
pub struct DigestSet<'a> {
    pub output: i64,
    pub shard: &'a str,
    pub generation: Generation,
}

/// Spelt so that the index serves it.
const OF_SET: &str = "output_id = $1 and shard = $2 and (generation = $3 or generation is null and $3::bigint is null)";

impl Digests<'_> {
    pub async fn list(self, set: DigestSet<'_>) -> Result<Vec<Digest>> {
        let found = sqlx::query_as(sqlx::AssertSqlSafe(format!("select * from millrace.digests where {OF_SET}")));
        let found = found.bind(set.output).bind(set.shard).bind(set.generation);
        Ok(found.fetch_all(&mut *self.connection().await?).await?)
    }

    /// How many there are, and how many rows they cover.
    pub async fn size(self, tx: &mut Transaction, set: DigestSet<'_>) -> Result<(i64, i64)> {
        let size = format!("select count(*), coalesce(sum(rows), 0)::bigint from millrace.digests where {OF_SET}");
        let size = sqlx::query_as(sqlx::AssertSqlSafe(size)).bind(set.output).bind(set.shard).bind(set.generation);
        Ok(size.fetch_one(&mut **tx).await?)
    }

    /// Each is added to the one that starts where it does, if there is one.
    pub async fn add(self, tx: &mut Transaction, set: DigestSet<'_>, digests: &[Digest]) -> Result<()> {
        if digests.is_empty() {
            return Ok(());
        }
        let column = |of: fn(&Digest) -> i64| digests.iter().map(of).collect::<Vec<_>>();
        sqlx::query(
            "insert into millrace.digests as d
                 (output_id, shard, generation, tenant, starts, ends, earliest, latest, least_position, rows, hash, is_exact)
             select $1, $2, $3, * from unnest($4::text[], $5::int8[], $6::int8[], $7::int8[], $8::int8[], $9::int8[],
                                              $10::int8[], $11::int8[], $12::bool[])
             on conflict (output_id, generation, shard, tenant, starts) do update
             set ends = greatest(d.ends, excluded.ends), earliest = least(d.earliest, excluded.earliest),
                 latest = greatest(d.latest, excluded.latest), least_position = least(d.least_position, excluded.least_position),
                 rows = d.rows + excluded.rows, hash = (d.hash + excluded.hash) % $13, is_exact = d.is_exact and excluded.is_exact",
        )
        .bind(set.output)
        .bind(set.shard)
        .bind(set.generation)
        .bind(digests.iter().map(|digest| &digest.tenant).collect::<Vec<_>>())
        .bind(column(|digest| digest.starts))
        .bind(column(|digest| digest.ends))
        .bind(column(|digest| digest.earliest))
        .bind(column(|digest| digest.latest))
        .bind(column(|digest| digest.least_position))
        .bind(column(|digest| digest.rows))
        .bind(column(|digest| digest.hash))
        .bind(digests.iter().map(|digest| digest.is_exact).collect::<Vec<_>>())
        .bind(HASH_MODULUS)
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    pub async fn remove(self, tx: &mut Transaction, set: DigestSet<'_>, digests: &[Digest]) -> Result<()> {
        if digests.is_empty() {
            return Ok(());
        }
        let remove = format!(
            "delete from millrace.digests where {OF_SET} and (array[tenant], starts) in
                 (select array[tenant], starts from unnest($4::text[], $5::int8[]) gone (tenant, starts))"
        );
        let (tenants, starts): (Vec<_>, Vec<_>) = digests.iter().map(|it| (&it.tenant, it.starts)).unzip();
        let remove = sqlx::query(sqlx::AssertSqlSafe(remove)).bind(set.output).bind(set.shard).bind(set.generation);
        Ok(remove.bind(tenants).bind(starts).persistent(false).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes and gives those of some tenants.
    pub async fn take(self, tx: &mut Transaction, set: DigestSet<'_>, tenants: &[Tenant]) -> Result<Vec<Digest>> {
        let take = format!(
            "delete from millrace.digests where {OF_SET} and array[tenant] in (select array[it] from unnest($4::text[]) it)
             returning *"
        );
        let take = sqlx::query_as(sqlx::AssertSqlSafe(take)).bind(set.output).bind(set.shard).bind(set.generation);
        Ok(take.bind(tenants).persistent(false).fetch_all(&mut **tx).await?)
    }

    /// Has the next check recompute all that an output has counted.
    pub async fn distrust(self, tx: &mut Transaction, output: i64) -> Result<()> {
        let update =
            sqlx::query("update millrace.digests set is_exact = false where output_id = $1 and generation is null");
        Ok(update.bind(output).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes those of the shards that are not listed, for one tenant or all.
    pub async fn keep_shards(
        self,
        tx: &mut Transaction,
        output: i64,
        listed: &[String],
        tenant: Option<&Tenant>,
    ) -> Result<()> {
        let remove = sqlx::query(
            "delete from millrace.digests
             where output_id = $1 and generation is null and shard <> all($2) and (not $3 or tenant is not distinct from $4)",
        );
        let remove = remove.bind(output).bind(listed).bind(tenant.is_some()).bind(tenant.and_then(Option::as_deref));
        Ok(remove.execute(&mut **tx).await.map(drop)?)
    }
}
