//! What watched queries last gave.

use std::collections::BTreeMap;

use millrace_model::definition::Watch;

use super::Watches;
use crate::{Database, Error, Result, Transaction, source::Tenant, sql};

/// Each run reads a watch whole.
const MAX_ROWS: usize = 1_000_000;

/// For each tenant, a digest of each of its rows, in order.
pub type WatchedRows = BTreeMap<Tenant, Vec<i64>>;

impl Database {
    pub async fn digests(&self, watch: &Watch) -> Result<WatchedRows> {
        let question = format!(
            "select tenant, array_agg(digest order by digest)
             from (select {}::text as tenant, hashtextextended(\"#row\"::text, 0) as digest from {} as \"#row\" limit {}) found
             group by 1",
            watch.tenant.as_deref().map_or("null".to_owned(), sql::name),
            sql::enclosed(&watch.query),
            MAX_ROWS + 1,
        );
        let found: WatchedRows = self.ask(&question, watch.allow_row_security).await?.into_iter().collect();
        if found.values().map(Vec::len).sum::<usize>() > MAX_ROWS {
            return Err(Error::Data(format!(
                "it gives more than {MAX_ROWS} rows; watch only those that can still change"
            )));
        }
        Ok(found)
    }
}

impl Watches<'_> {
    /// Begins a transaction that no other look at the pipeline's watches overlaps, and forgets all but `current`.
    pub async fn begin(self, pipeline: &str, current: &[String]) -> Result<Transaction> {
        let mut tx = self.store.begin().await?;
        let begun = sqlx::query(
            "with old as (delete from millrace.watches where (project, pipeline) = ($1, $2) and fingerprint <> all($3))
             select pg_advisory_xact_lock(hashtextextended(concat_ws('/', 'millrace', 'watch', $1, $2), 0))",
        );
        begun.bind(self.project()).bind(pipeline).bind(current).execute(&mut *tx).await?;
        Ok(tx)
    }

    pub async fn get(self, tx: &mut Transaction, pipeline: &str, fingerprint: &str) -> Result<WatchedRows> {
        let found = sqlx::query_as(
            "select tenant, digests from millrace.watches where (project, pipeline, fingerprint) = ($1, $2, $3)",
        );
        Ok(found
            .bind(self.project())
            .bind(pipeline)
            .bind(fingerprint)
            .fetch_all(&mut **tx)
            .await?
            .into_iter()
            .collect())
    }

    pub async fn put(
        self,
        tx: &mut Transaction,
        pipeline: &str,
        fingerprint: &str,
        tenant: &Tenant,
        digests: &[i64],
    ) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.watches values ($1, $2, $3, $4, $5)
             on conflict (project, pipeline, fingerprint, tenant) do update set digests = $5",
        );
        Ok(put
            .bind(self.project())
            .bind(pipeline)
            .bind(fingerprint)
            .bind(tenant)
            .bind(digests)
            .execute(&mut **tx)
            .await
            .map(drop)?)
    }
}
