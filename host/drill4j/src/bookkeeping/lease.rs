//! Drill4J's lock: a row of `metrics.etl_runs` for each group, which is free when it has no owner or has expired.
//!
//! All runs of Millrace, in any process, own it under one name, since the engine keeps those apart itself. Each also
//! holds a shared advisory lock, by which the last to end knows that it is the last. After a kill the rows expire, or
//! the next run gives them back.

use std::time::Duration;

use millrace_model::Zone;
use millrace_postgres::{Connection, Database, Result, Session};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{Tables, WRITING, no_context};

const OWNER: &str = "millrace";
/// As Drill4J's own.
const TERM_SECONDS: i32 = 180;
const RENEWAL: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(500);
const SHARERS: i64 = WRITING + 1;

pub(super) struct Lease {
    session: Session,
    zone: Zone,
    renewing: AbortOnDropHandle<()>,
}

impl Lease {
    /// Waits until it can take all the groups at once, so that it holds none while it waits.
    pub async fn take(database: &Database, groups: &[String], zone: Zone) -> Result<Self> {
        let mut session = database.session().await?;
        let mut announced = false;
        loop {
            session
                .run(format!("begin isolation level read committed; select pg_advisory_xact_lock({WRITING})"))
                .await?;
            if claim(&mut session, groups, zone).await? == groups.len() as u64 {
                break;
            }
            session.run("rollback").await?;
            if !std::mem::replace(&mut announced, true) {
                tracing::warn!("waiting for Drill4J's backend, which holds the lock in metrics.etl_runs");
            }
            sleep(POLL).await;
        }
        session.run(format!("select pg_advisory_lock_shared({SHARERS}); commit")).await?;

        let database = database.clone();
        let groups = groups.to_vec();
        let renewing = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                sleep(RENEWAL).await;
                if let Err(error) = renew(&database, &groups, zone).await {
                    tracing::warn!("Drill4J's lock was not renewed: {error}");
                }
            }
        }));
        Ok(Self { session, zone, renewing })
    }

    pub async fn give_back(self) -> Result<()> {
        drop(self.renewing);
        let mut session = self.session;
        session
            .run(format!("begin; select pg_advisory_xact_lock({WRITING}), pg_advisory_unlock_shared({SHARERS})"))
            .await?;
        let free = sqlx::query(
            "update metrics.etl_runs
             set status = 'IDLE', lock_owner = null, lock_expires_at = null,
                 last_finished_at = timezone($2, now()), updated_at = timezone($2, now())
             where lock_owner = $1 and (select pg_try_advisory_xact_lock($3))",
        );
        free.bind(OWNER).bind(self.zone.to_string()).bind(SHARERS).execute(&mut *session).await?;
        session.run("commit").await.map(drop)
    }
}

async fn renew(database: &Database, groups: &[String], zone: Zone) -> Result<()> {
    let mut tx = database.begin().await?;
    tx.run(format!("select pg_advisory_xact_lock({WRITING})")).await?;
    claim(&mut tx, groups, zone).await?;
    tx.commit().await
}

/// Takes or prolongs the groups that nobody else holds, and counts them.
async fn claim(tx: &mut Connection, groups: &[String], zone: Zone) -> Result<u64> {
    let claim = sqlx::query(
        "insert into metrics.etl_runs as t
             (orchestrator_name, group_id, runs_count, status, last_started_at, lock_owner, lock_expires_at, updated_at)
         select 'metrics', group_id, 1, 'RUNNING', at, $2, at + $4 * interval '1 second', at
         from unnest($1::text[]) group_id, timezone($3, clock_timestamp()) at
         on conflict (orchestrator_name, group_id, app_id, instance_id, build_id, test_session_id, test_definition_id, test_launch_id)
         do update set
             runs_count = t.runs_count + (t.lock_owner is distinct from $2)::int,
             last_started_at = case when t.lock_owner = $2 then t.last_started_at else excluded.last_started_at end,
             status = 'RUNNING', lock_owner = $2, lock_expires_at = excluded.lock_expires_at, updated_at = excluded.updated_at
         where t.lock_owner is null or t.lock_owner = $2 or t.lock_expires_at < excluded.updated_at",
    );
    Ok(claim.bind(groups).bind(OWNER).bind(zone.to_string()).bind(TERM_SECONDS).execute(tx).await?.rows_affected())
}

/// Whether the backend holds the group. Default: any group.
pub(crate) async fn is_locked(database: &Database, group: Option<&str>, zone: Zone) -> Result<bool> {
    let mut connection = database.connection().await?;
    if !Tables::find(&mut connection).await?.etl_runs {
        return Ok(false);
    }
    let locked = sqlx::query_scalar(concat!(
        "select exists (select from metrics.etl_runs t
                        where orchestrator_name = 'metrics' and group_id = coalesce($1, group_id)
                          and lock_owner <> $2 and lock_expires_at >= timezone($3, now()) and ",
        no_context!(),
        ")"
    ));
    Ok(locked.bind(group).bind(OWNER).bind(zone.to_string()).fetch_one(&mut *connection).await?)
}
