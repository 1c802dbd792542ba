//! The version of each row that a keyed export has, and how the source's rows differ from those.

use chrono::{DateTime, Utc};
use millrace_model::{Batch, Times, Type, Zone};
use sqlx::AssertSqlSafe;

use super::{Ledger, ledger::stage};
use crate::{Horizon, Result, Transaction, source::Tenant, sql};

const FOUND: &str = "millrace_found";

/// A row that is not as it was sent.
#[derive(Debug, sqlx::FromRow)]
pub struct DifferingRow {
    /// That of its checkpoint.
    pub tenant: Tenant,
    pub row_tenant: Tenant,
    pub identity: String,
    pub happened_at: Option<DateTime<Utc>>,
    /// Whether it was sent and is not found. Otherwise it is found, and was sent otherwise or not at all.
    pub is_missing: bool,
}

impl Ledger<'_> {
    pub async fn forget_sent(self, tx: &mut Transaction, checkpoints: &[i64]) -> Result<()> {
        let delete = sqlx::query("delete from millrace.ledger where checkpoint_id = any($1) and kind = 'sent'");
        Ok(delete.bind(checkpoints).execute(&mut **tx).await.map(drop)?)
    }

    /// Forgets an output's sent rows that are behind `unread`. Gives the tenants of those whose present version is
    /// behind `expired` while an earlier one is not.
    pub async fn expire_sent(
        self,
        tx: &mut Transaction,
        output: i64,
        unread: &Horizon,
        expired: &Horizon,
    ) -> Result<Vec<Tenant>> {
        let is_behind = |column: &str, horizon: &Horizon| {
            let older = |cutoff| format!("{column} < {}", sql::time(cutoff, &Type::Timestamptz, Zone::default()));
            format!("({})", horizon.behind(Some("row_tenant"), older))
        };
        let own = "kind = 'sent' and checkpoint_id in (select id from millrace.checkpoints where output_id = $1 and generation is null)";
        let uncovered = sqlx::query_scalar(AssertSqlSafe(format!(
            "with forgotten as (delete from millrace.ledger where {own} and {})
             select distinct row_tenant from millrace.ledger where {own} and {} and superseded_at is not null and {} is not true",
            is_behind("happened_at", unread),
            is_behind("happened_at", expired),
            is_behind("superseded_at", expired),
        )));
        Ok(uncovered.bind(output).persistent(false).fetch_all(&mut **tx).await?)
    }

    /// Keeps rows that the source has now until the transaction ends. They are entries of the kind that is sent.
    pub async fn stage_found(self, tx: &mut Transaction, entries: &Batch) -> Result<()> {
        stage(tx, FOUND, entries).await
    }

    /// Sets the found rows, which are all those of `times`, against the sent ones. It leaves out the rows that runs
    /// have yet to read or have not finished with.
    pub async fn compare_sent(self, tx: &mut Transaction, checkpoints: &[i64], times: &Times) -> Result<()> {
        stage(tx, FOUND, &super::Entry::batch(&[])).await?;
        let declare = sqlx::query(
            "declare millrace_differing no scroll cursor for
             with own as (select id as checkpoint_id, tenant, position as through from millrace.checkpoints where id = any($1)),
             found as (select * from pg_temp.millrace_found f join own on array[own.tenant] = array[f.tenant]),
             sent as (select * from millrace.ledger where checkpoint_id = any($1) and kind = 'sent'),
             read as (select range_agg(tstzrange(starts, ends)) as times from unnest($2::timestamptz[], $3::timestamptz[]) r (starts, ends))
             select own.tenant, sent.row_tenant, identity, sent.happened_at, found.hash is null as is_missing
             from found full join sent using (checkpoint_id, identity) join own using (checkpoint_id), read
             where found.hash is distinct from sent.hash
               and case when found.hash is null then coalesce(sent.happened_at <@ times, times = '{(,)}')
                        else found.position is null or found.position <= own.through end
               and not exists (select from millrace.ledger l
                               where l.checkpoint_id = own.checkpoint_id and l.kind in ('waiting', 'set_aside', 'replay')
                                 and l.identity = coalesce(sent.identity, found.identity) offset 0)",
        );
        let (starts, ends): (Vec<_>, Vec<_>) = times.ranges().iter().map(|range| (range.from, range.to)).unzip();
        Ok(declare.bind(checkpoints).bind(starts).bind(ends).persistent(false).execute(&mut **tx).await.map(drop)?)
    }

    /// The next of the rows that [`Self::compare_sent`] has found to differ. There are none at the end.
    pub async fn differing_rows(self, tx: &mut Transaction, limit: usize) -> Result<Vec<DifferingRow>> {
        let fetch = sqlx::query_as(AssertSqlSafe(format!("fetch {limit} from millrace_differing")));
        Ok(fetch.persistent(false).fetch_all(&mut **tx).await?)
    }
}

/// Forgets the sent rows that are staged as withdrawn.
pub(super) async fn withdraw_staged(tx: &mut Transaction, checkpoints: &[i64]) -> Result<()> {
    // `limit` keeps the planner to one probe for each row, whatever it believes about the ledger.
    let delete = sqlx::query(
        "delete from millrace.ledger where ctid = any(array(
             select sent.ctid from pg_temp.millrace_entries e
             join millrace.checkpoints c on c.id = any($1) and array[c.tenant] = array[e.tenant], lateral (
                 select ctid from millrace.ledger where checkpoint_id = c.id and kind = 'sent' and identity = e.identity limit 1) sent
             where e.kind = 'withdrawn'))",
    );
    Ok(delete.bind(checkpoints).persistent(false).execute(&mut **tx).await.map(drop)?)
}
