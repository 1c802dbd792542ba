//! Events that wait to be sent. Those of runs are added by a trigger, with the run's end.

use std::time::Duration;

use millrace_model::definition::{EventKind, History};
use serde_json::{Map, Value};

use super::Outbox;
use crate::{Process, Result};

/// The right to send one destination its events, until [`Outbox::release`] or its time is up.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct DestinationLease {
    pub id: i64,
    pub name: String,
    /// Whether it is the `on_success` of the pipeline with that name.
    pub is_hook: bool,
    /// How many tries in a row have failed.
    pub failures: i32,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Unsent {
    pub id: i64,
    pub event_id: String,
    pub run_id: Option<i64>,
    /// The event; for a run, what its record lacks.
    #[sqlx(json)]
    pub facts: Map<String, Value>,
}

impl Outbox<'_> {
    /// Has events kept for a destination from now on.
    pub async fn put_destination(self, name: &str, events: &[EventKind]) -> Result<()> {
        let put = sqlx::query(
            "insert into millrace.destinations as d (project, name, is_hook, events) values ($1, $2, false, $3)
             on conflict (project, name, is_hook) do update set events = $3 where d.events <> $3",
        );
        let events: Vec<String> = events.iter().map(EventKind::to_string).collect();
        put.bind(self.project()).bind(name).bind(events).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// The names of the destinations that are not `known`. With `remove`, they and their events go.
    pub async fn other_destinations(self, known: &[String], remove: bool) -> Result<Vec<String>> {
        let found = sqlx::query_scalar(
            "with other as (select id, name from millrace.destinations where project = $1 and not is_hook and name <> all ($2)),
                  gone as (delete from millrace.destinations where $3 and id in (select id from other))
             select name from other order by name",
        );
        Ok(found.bind(self.project()).bind(known).bind(remove).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Queues an event for each destination that wants its kind.
    pub async fn raise(self, kind: EventKind, event: &Value) -> Result<()> {
        let raise = sqlx::query(
            "insert into millrace.outbox (destination_id, facts)
             select id, $3::json from millrace.destinations where project = $1 and $2 = any (events)",
        );
        let raise = raise.bind(self.project()).bind(kind.to_string()).bind(event.to_string());
        raise.execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// Raises a chain's `started`, unless it has started and not finished.
    pub async fn start_chain(self, name: &str) -> Result<()> {
        let start = sqlx::query(
            "with chain as (insert into millrace.chains (project, name) values ($1, $2) on conflict do nothing returning *)
             insert into millrace.outbox (destination_id, facts)
             select d.id, json_build_object('type', 'started', 'chain', chain.name, 'start', started_at)
             from chain join millrace.destinations d using (project) where 'chain' = any (events)",
        );
        start.bind(self.project()).bind(name).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// Raises a chain's `finished`. It is complete if the work that ends it `succeeded`, and so did the last run of
    /// each pipeline in it.
    pub async fn finish_chain(self, name: &str, succeeded: bool) -> Result<()> {
        let finish = sqlx::query(
            "with chain as (delete from millrace.chains where (project, name) = ($1, $2) returning *),
                  member as (select r.id, r.state, r.rows_read, r.bytes_read, r.id = max(r.id) over (partition by r.pipeline) as is_last
                             from millrace.runs r, chain c where (r.project, r.chain) = ($1, $2) and r.started_at >= c.started_at)
             insert into millrace.outbox (destination_id, facts)
             select d.id, (
                 select json_build_object(
                     'type', 'finished', 'chain', chain.name,
                     'state', case when $3 and bool_and(state = 'complete' or not is_last) is not false then 'complete' else 'error' end,
                     'runs', count(*), 'rows', coalesce(sum(rows_read), 0), 'size', coalesce(sum(bytes_read), 0),
                     'start', chain.started_at, 'stop', now(), 'duration', extract(epoch from now() - chain.started_at))
                 from member)
             from chain join millrace.destinations d using (project) where 'chain' = any (events)",
        );
        finish.bind(self.project()).bind(name).bind(succeeded).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// Leases each hook and `known` destination that is due and has events.
    pub async fn lease_destinations(self, known: &[String], lease: Duration) -> Result<Vec<DestinationLease>> {
        let taken = sqlx::query_as(
            "update millrace.destinations set due_at = now() + make_interval(secs => $3), process = $4 where id in (
                 select id from millrace.destinations d
                 where project = $1 and due_at <= now() and (is_hook or name = any ($2))
                   and exists (select from millrace.outbox where destination_id = d.id and due_at <= now())
                 for no key update skip locked)
             returning id, name, is_hook, failures",
        );
        let taken = taken.bind(self.project()).bind(known).bind(lease.as_secs_f64()).bind(Process::this());
        Ok(taken.fetch_all(&mut *self.connection().await?).await?)
    }

    /// The oldest events that are due.
    pub async fn unsent(self, lease: &DestinationLease, most: u32) -> Result<Vec<Unsent>> {
        let found = sqlx::query_as(
            "select id, event_id::text, run_id, facts from millrace.outbox
             where destination_id = $1 and due_at <= now() order by id limit $2",
        );
        Ok(found.bind(lease.id).bind(i64::from(most)).fetch_all(&mut *self.connection().await?).await?)
    }

    /// Forgets the events that were `sent`, and puts off each that was `refused` for as long again as it has waited,
    /// up to an hour. A failure puts off the whole destination.
    pub async fn release(
        self,
        lease: &DestinationLease,
        sent: &[i64],
        refused: &[i64],
        failure: Option<(&str, Duration)>,
    ) -> Result<()> {
        let end = sqlx::query(
            "with sent as (delete from millrace.outbox where destination_id = $1 and id = any ($2)),
                  refused as (update millrace.outbox set due_at = now() + least(now() - created_at + '1s', '1h')
                              where destination_id = $1 and id = any ($3))
             update millrace.destinations
             set due_at = now() + make_interval(secs => $5), error = $4, failures = case when $4 is null then 0 else failures + 1 end,
                 process = null
             where id = $1 and process = $6",
        );
        let (error, pause) = failure.unzip();
        let end = end.bind(lease.id).bind(sent).bind(refused).bind(error).bind(pause.unwrap_or_default().as_secs_f64());
        end.bind(Process::this()).execute(&mut *self.connection().await?).await?;
        Ok(())
    }

    /// Drops the events that are past the limits, and gives how many each destination lost.
    pub async fn prune(self, limits: &History) -> Result<Vec<(String, i64)>> {
        let pruned = sqlx::query_as(
            "with gone as (
                 delete from millrace.outbox where (destination_id, id) in (
                     select destination_id, id from (
                         select destination_id, o.id, created_at, row_number() over (partition by d.id order by o.id desc) as newness
                         from millrace.outbox o join millrace.destinations d on d.id = destination_id where project = $1) ranked
                     where newness > $3 or created_at < now() - make_interval(secs => $2))
                 returning destination_id)
             update millrace.destinations set dropped = dropped + lost.count
             from (select destination_id, count(*) from gone group by 1) lost where id = destination_id
             returning name, lost.count",
        );
        let pruned = pruned.bind(self.project()).bind(limits.keep.0.as_secs_f64()).bind(i64::from(limits.unsent));
        Ok(pruned.fetch_all(&mut *self.connection().await?).await?)
    }
}
