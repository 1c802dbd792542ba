//! What PostgreSQL's counters and catalog tell about changes to a source, at no cost to its rows.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::{Cursor, Origin, Position, Source};
use crate::{Result, Role, sql};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hints {
    /// Differs once another table or database has taken the source's place.
    pub identity: String,
    /// None where rows can change without a trace, as in a view or on a standby.
    pub rows: Option<Counters>,
    /// For each join.
    pub parents: Vec<Option<Counters>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::FromRow)]
pub struct Counters {
    pub inserted: i64,
    pub updated: i64,
    pub deleted: i64,
    /// Changes with rewrites, partitions, columns and the labels of enums.
    pub layout: String,
}

/// Words in SQL by which it may give another value for the same row.
const UNSTEADY: [&str; 10] = [
    "select",
    "table",
    "now",
    "today",
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
    "age",
];

impl Source {
    pub async fn hints(&self) -> Result<Hints> {
        let mut connection = self.database.connection().await?;
        let identity = sqlx::query_scalar(
            "select concat_ws('/', oid, datname, $1::oid) from pg_database where datname = current_database()",
        );
        let identity: String =
            identity.bind(self.relation.as_ref().map(|it| it.oid)).fetch_one(&mut *connection).await?;
        let server = sqlx::query_scalar::<_, i64>("select system_identifier from pg_control_system()");
        let identity = format!("{}/{identity}", server.fetch_one(&mut *connection).await.unwrap_or_default());
        let rows = match self.definition.allow_row_security || !self.is_steady(&mut connection).await? {
            true => None,
            false => self.origin.counters(&mut connection).await?,
        };
        let mut parents = Vec::new();
        for join in &self.joins {
            let counters = join.parent.counters(&mut connection).await?;
            parents.push(counters.filter(|_| !join.definition.allow_row_security));
        }
        Ok(Hints { identity, rows, parents })
    }

    /// Whether `where` and `computed` depend on nothing but the row.
    pub async fn has_steady_expressions(&self) -> Result<bool> {
        self.is_steady(&mut *self.database.connection().await?).await
    }

    async fn is_steady(&self, connection: &mut PgConnection) -> Result<bool> {
        let text = self.definition.computed.values().chain(&self.definition.condition).join(" ").to_lowercase();
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        if text.split(|c| !is_in_word(c)).any(|word| UNSTEADY.contains(&word)) {
            return Ok(false);
        }
        let before_brackets = text.rsplit('(').skip(1).map(|before| before.trim_end().trim_end_matches('"'));
        let called = before_brackets.filter_map(|before| before.rsplit(|c| !is_in_word(c)).next()).collect_vec();
        if called.is_empty() {
            return Ok(true);
        }
        let steady = sqlx::query_scalar(
            "select not exists (select from pg_proc where lower(proname) = any($1) and provolatile <> 'i'
                 and (pronamespace <> 'pg_catalog'::regnamespace or provolatile = 'v' or proname ~ '_timestamp$' and pronargs = 0))",
        );
        Ok(steady.bind(called).fetch_one(connection).await?)
    }

    /// Whether a session may have made changes that the counters do not show yet. One reports them up to ten seconds
    /// after it has become idle. Ask this before the counters.
    pub async fn counters_may_lag(&self) -> Result<bool> {
        let mut readers = vec![Role::Source.application_name(), Role::Lock.application_name()];
        readers.extend((!self.may_be_written_by_loads().await?).then(|| Role::Store.application_name()));
        let any = sqlx::query_scalar(
            "select exists (select from pg_stat_activity
                 where datname = current_database() and usesysid is not null and application_name <> all($1)
                   and (state = 'idle' and state_change < clock_timestamp() - interval '11 s') is not true)",
        );
        Ok(any.bind(readers).fetch_one(&mut *self.database.connection().await?).await?)
    }

    /// How many rows lie past a position, and how many of those are up to a second one.
    pub async fn count_past(
        &self,
        cursor: &Cursor,
        after: Option<Position>,
        through: Option<Position>,
    ) -> Result<(i64, i64)> {
        let past = after.map(|after| format!("{} > {}", cursor.column(), cursor.literal(after)));
        self.ask_one(format!(
            "select count(*), count(*) filter (where {}) from {} where {} and {}",
            through.map_or("false".to_owned(), |through| cursor.between(None, through)),
            self.outline,
            self.of_tenants(self.indexed_tenants().await?.as_deref()),
            sql::all(past),
        ))
        .await
    }
}

impl Origin {
    async fn counters(&self, connection: &mut PgConnection) -> Result<Option<Counters>> {
        // Citus counts on its workers.
        let Some(relation) = self.relation.as_ref().filter(|it| it.distribution.is_none()) else { return Ok(None) };
        let found = sqlx::query_as(
            "with recursive family (oid) as (select $1::oid union select inhrelid from pg_inherits join family on inhparent = oid)
             select sum(pg_stat_get_tuples_inserted(oid))::bigint as inserted,
                    sum(pg_stat_get_tuples_updated(oid))::bigint as updated,
                    sum(pg_stat_get_tuples_deleted(oid))::bigint as deleted, md5(concat(
                 string_agg(concat_ws(' ', oid, relfilenode), ',' order by oid),
                 (select string_agg(concat_ws(' ', attnum, attname, atttypid), ',' order by attnum)
                  from pg_attribute where attrelid = $1 and attnum > 0),
                 (select sum(hashtext(concat(oid, enumlabel))) from pg_enum))) as layout
             from family join pg_class using (oid)
             having every(relkind in ('r', 'p', 'm')) and not pg_is_in_recovery() and current_setting('track_counts')::bool",
        );
        Ok(found.bind(relation.oid).fetch_optional(connection).await?)
    }
}
