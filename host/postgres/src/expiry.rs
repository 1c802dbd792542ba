//! Removes a table's expired rows in small transactions, sparing those that something still needs.
//!
//! Every condition here is an expression over the table itself, which is given no alias.

mod finder;

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Place, Problem, Type, Zone};
use sqlx::{AssertSqlSafe, Connection, PgConnection, postgres::types::Oid};

use self::finder::Finder;
use crate::{
    Database, Doing, Error, Horizon, Result, Session, catalog,
    horizon::is_among,
    query::USERS_SQL,
    source::{Tenant, or_problem},
    sql::{self, TableName},
};

/// Few enough that no lock is held for long.
const ROWS_PER_TRANSACTION: usize = 10_000;

/// How often rows are listed, if some have moved each time.
const MAX_LISTINGS: u32 = 3;

/// The expired rows of one table.
pub struct Expiry {
    database: Database,
    /// With its schema, and quoted where needed.
    pub table: String,
    pub(crate) oid: Oid,
    /// The table and its partitions.
    pub(crate) parts: HashSet<Oid>,
    finder: Finder,
    tenant: Option<String>,
    expired: String,
    /// The condition for rows whose tenant has a cutoff.
    has_cutoff: String,
    /// Each reason to spare a row, with its condition, which is never null.
    holds: Vec<(String, String)>,
}

/// Expressions for whose a row is and when it happened.
#[derive(Clone, Debug)]
pub struct Age {
    pub tenant: Option<String>,
    pub time: String,
    /// The zone of the time's wall clock, if it has none of its own.
    pub zone: Zone,
}

/// How one reader of a table would name the rows that are removed.
pub struct CountedBy {
    pub(crate) tenant: Option<String>,
    /// A timestamptz.
    pub(crate) time: Option<String>,
}

/// What one transaction has removed of one tenant's rows.
#[derive(sqlx::FromRow)]
pub struct Removed {
    /// The index of the reader whose tenant and time these are; none for the table's own count.
    pub reader: Option<i32>,
    pub tenant: Tenant,
    pub newest: Option<DateTime<Utc>>,
    pub rows: i64,
}

impl Expiry {
    /// Gives `None` if the table does not suit; `problems` then says why.
    pub async fn describe(
        database: &Database,
        table: &str,
        age: &Age,
        keep: Option<&str>,
        horizon: &Horizon,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Self>> {
        let mut connection = database.connection().await?;
        let Ok(name) = TableName::parse(table).map_err(|wrong| problems.push(place.problem(wrong))) else {
            return Ok(None);
        };
        let Some(relation) = catalog::relation(&mut connection, &name).await?.filter(|found| found.is_table) else {
            problems.push(place.problem(format!("there is no table `{table}` to remove rows from")));
            return Ok(None);
        };
        let finder = Finder::of(&relation);
        let table = relation.name;
        if matches!(finder, Finder::Place) && relation.distribution.is_some_and(|it| it.is_replicated) {
            let problem =
                place.problem(format!("the copies that Citus has of a row of `{table}` cannot be found together"));
            problems.push(problem.help("give the table a primary key"));
            return Ok(None);
        }
        let keep = keep.map(sql::enclosed);
        let trial = format!(
            "select {}, {} from {table} where {}",
            age.time,
            age.tenant.as_deref().unwrap_or("null"),
            keep.as_deref().unwrap_or("true")
        );
        let Some(columns) = or_problem(catalog::query_columns(&mut connection, &trial).await, place, problems)? else {
            return Ok(None);
        };
        let ty = &columns[0].sql_type.ty;
        if !matches!(ty, Type::Timestamp | Type::Timestamptz | Type::Date) {
            problems.push(place.problem(format!("{} is {}, not a timestamp or date", age.time, ty.sql())));
            return Ok(None);
        }
        let older = |cutoff| format!("{} < {}", age.time, sql::time(cutoff, ty, age.zone));
        let kept = keep.map(|keep| ("they meet the `keep` condition".to_owned(), format!("{keep} is true")));
        Ok(Some(Self {
            database: database.clone(),
            oid: relation.oid,
            finder,
            parts: with_children(&mut connection, &[relation.oid]).await?,
            expired: horizon.behind(age.tenant.as_deref(), older),
            has_cutoff: horizon.behind(age.tenant.as_deref(), |_| "true".to_owned()),
            tenant: age.tenant.clone(),
            holds: kept.into_iter().chain(references(&mut connection, relation.oid).await?).collect(),
            table,
        }))
    }

    pub(crate) fn hold(&mut self, reason: String, condition: String) {
        self.holds.push((reason, condition));
    }

    pub fn hold_all(&mut self, reason: String) {
        // Citus cannot select a `ctid` under a condition that is a constant.
        self.hold(reason, "(select true)".to_owned());
    }

    /// Holds the rows for which another pipeline, that removes rows from the same table, has a period that goes on.
    pub fn hold_unexpired(&mut self, reason: String, other: &Self) {
        self.hold(reason, format!("({}) is true and ({}) is not true", other.has_cutoff, other.expired));
    }

    /// Holds the rows of some tenants, or all rows if they have none.
    pub fn hold_tenants(&mut self, reason: String, tenants: &[Tenant]) {
        match &self.tenant {
            _ if tenants.is_empty() => {}
            Some(tenant) => self.hold(reason, format!("({}) is true", is_among(tenant, tenants))),
            None => self.hold_all(reason),
        }
    }

    /// How many rows of each tenant have expired.
    pub async fn expired(&self) -> Result<BTreeMap<Tenant, u64>> {
        self.count(&self.expired).await
    }

    /// How many of those nothing holds.
    pub async fn removable(&self) -> Result<BTreeMap<Tenant, u64>> {
        self.count(&self.free()).await
    }

    /// How many of those each reason holds. A row may have several.
    pub async fn held(&self) -> Result<Vec<(&str, BTreeMap<Tenant, u64>)>> {
        let mut held = Vec::new();
        for (reason, condition) in &self.holds {
            held.push((reason.as_str(), self.count(&format!("{} and {condition}", self.expired)).await?));
        }
        Ok(held)
    }

    /// Lists the rows to remove in one scan, and keeps no snapshot open afterwards.
    pub async fn begin(&self, writable: &Database, readers: &[CountedBy]) -> Result<Removal> {
        let table = &self.table;
        let free = self.free();
        let own = CountedBy { tenant: self.tenant.clone(), time: None };
        let all = || [&own].into_iter().chain(readers).enumerate();
        let returned = all().map(|(number, CountedBy { tenant, time })| {
            let [tenant, time] = [tenant, time].map(|part| part.as_deref().unwrap_or("null"));
            format!("{tenant}::text as tenant{number}, {time}::timestamptz as time{number}")
        });
        let counted = all().map(|(number, _)| {
            format!(
                "select nullif({number}, 0) - 1 as reader, tenant{number} as tenant, count(*) as rows,
                        max(time{number}) filter (where isfinite(time{number})) as newest from \"#gone\" group by 2"
            )
        });
        let mut session = writable.session().await?;
        // A row that a policy hides may be all that holds another. A role that the table's own policies apply to can
        // delete only under them.
        let secured =
            sqlx::query_scalar("select row_security_active($1)").bind(self.oid).fetch_one(&mut *session).await?;
        if secured && !catalog::policies::admit_deletes(&mut session, self.oid).await? {
            return Err(Error::Unsuitable(format!(
                "row-level security lets this role delete no row of table `{table}`\n  help: give it a policy for delete"
            )));
        }
        let mut removal = Removal {
            session,
            table: table.clone(),
            finder: self.finder.clone(),
            free,
            returned: { returned }.join(", "),
            counted: { counted }.join(" union all "),
            row_security: secured,
            listings: 0,
            has_missed: false,
        };
        removal.list().await?;
        Ok(removal)
    }

    fn free(&self) -> String {
        sql::all([self.expired.clone()].into_iter().chain(self.holds.iter().map(|(_, held)| format!("not ({held})"))))
    }

    async fn count(&self, condition: &str) -> Result<BTreeMap<Tenant, u64>> {
        let tenant = self.tenant.as_deref().unwrap_or("null");
        let question = format!("select {tenant}::text, count(*) from {} where {condition} group by 1", self.table);
        let mut connection = self.database.connection().await?;
        let found = sqlx::query_as(AssertSqlSafe(question)).persistent(false).fetch_all(&mut *connection).await;
        let found: Vec<(Tenant, i64)> = found.doing(|| format!("counting the expired rows of {}", self.table))?;
        Ok(found.into_iter().map(|(tenant, rows)| (tenant, rows as u64)).collect())
    }
}

/// A removal in progress. Dropping it undoes the transaction that is open, and no other.
pub struct Removal {
    session: Session,
    table: String,
    finder: Finder,
    /// The condition for rows to remove.
    free: String,
    /// What each deleted row gives, and the query that sums that up.
    returned: String,
    counted: String,
    row_security: bool,
    listings: u32,
    /// Whether a listed row was not found again.
    has_missed: bool,
}

impl Removal {
    async fn list(&mut self) -> Result<()> {
        let Self { table, free, row_security, .. } = &*self;
        let listing = format!(
            "set local cursor_tuple_fraction = 1; set local row_security = {row_security};
             close all; declare millrace_expired no scroll cursor with hold for {}; commit",
            self.finder.listing(table, free)
        );
        self.listings += 1;
        self.has_missed = false;
        self.session.begin("begin").await?;
        self.session.run(listing).await.map(drop).doing(|| format!("listing the expired rows of {}", self.table))
    }

    /// Deletes some rows, which [`Self::commit`] makes final. Gives `None` when there are no more.
    pub async fn next(&mut self) -> Result<Option<Vec<Removed>>> {
        let listed: Vec<Vec<String>> = loop {
            let fetch =
                sqlx::query_scalar(AssertSqlSafe(format!("fetch {ROWS_PER_TRANSACTION} from millrace_expired")));
            let listed = fetch.persistent(false).fetch_all(&mut *self.session).await?;
            if !listed.is_empty() {
                break listed;
            } else if !self.has_missed || self.listings == MAX_LISTINGS {
                return Ok(None);
            }
            self.list().await?;
        };
        let Self { table, free, returned, counted, row_security, .. } = &*self;
        let begin = format!("begin; set local row_security = {row_security}; {}", self.finder.settings());
        // The conditions are asked again, since a row may have changed or gained a child since it was listed.
        let delete = format!(
            "with \"#gone\" as (delete from {table} where {} and {free} returning {returned}) {counted}",
            self.finder.finding(&listed)
        );
        self.session.begin(&begin).await?;
        let removed = sqlx::query_as(AssertSqlSafe(delete)).persistent(false).fetch_all(&mut *self.session).await;
        let removed: Vec<Removed> = removed.doing(|| format!("deleting from {}", self.table))?;
        let rows: i64 = removed.iter().filter(|it| it.reader.is_none()).map(|it| it.rows).sum();
        self.has_missed |= matches!(self.finder, Finder::Place) && rows < listed.len() as i64;
        Ok(Some(removed))
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.session.run("commit").await.map(drop)
    }
}

impl Database {
    /// Runs a user's statement for one tenant, and counts the rows that it changed. A dry run undoes them.
    pub async fn run_for_tenant(
        &self,
        statement: &str,
        tenant: &Tenant,
        cutoff: DateTime<Utc>,
        dry_run: bool,
    ) -> Result<u64> {
        let mut tx = self.begin().await?;
        tx.run(format!("set local {USERS_SQL}")).await?;
        let query = sqlx::query(AssertSqlSafe(statement)).persistent(false).bind(tenant).bind(cutoff);
        let rows = query.execute(&mut *tx).await?.rows_affected();
        if dry_run { tx.rollback().await } else { tx.commit().await }.map(|()| rows)
    }
}

/// The tables that reading `from` can scan, through any views. They are told by the locks that planning takes, since
/// the plan itself does not name those of Citus.
pub(crate) async fn tables_behind(connection: &mut PgConnection, from: &str) -> Result<HashSet<Oid>> {
    let mut tx = connection.begin().await?;
    sqlx::query(AssertSqlSafe(format!("explain select * from {from}"))).persistent(false).execute(&mut *tx).await?;
    let locked =
        sqlx::query_scalar("select relation from pg_locks where pid = pg_backend_pid() and locktype = 'relation'");
    let locked: Vec<Oid> = locked.fetch_all(&mut *tx).await?;
    tx.rollback().await?;
    with_children(connection, &locked).await
}

async fn with_children(connection: &mut PgConnection, tables: &[Oid]) -> Result<HashSet<Oid>> {
    let family = sqlx::query_scalar(
        "with recursive family (oid) as (select unnest($1::oid[]) union select inhrelid from pg_inherits join family on inhparent = oid)
         table family",
    );
    Ok(family.bind(tables).fetch_all(connection).await?.into_iter().collect())
}

/// Holds for the rows that foreign keys refer to. Deleting one would fail, or cascade to rows that may be unread.
async fn references(connection: &mut PgConnection, table: Oid) -> Result<Vec<(String, String)>> {
    let found = sqlx::query_as(
        r##"select format('rows of table `%I.%I` refer to them', cn.nspname, c.relname),
                  format('exists (select from %I.%I as "#child" where %s)', cn.nspname, c.relname, (
                      select string_agg(format('"#child".%I = %I.%I.%I', ca.attname, pn.nspname, p.relname, pa.attname), ' and ')
                      from unnest(conkey, confkey) part (child, parent)
                      join pg_attribute ca on (ca.attrelid, ca.attnum) = (conrelid, part.child)
                      join pg_attribute pa on (pa.attrelid, pa.attnum) = (confrelid, part.parent)))
           from pg_constraint
           join pg_class c on c.oid = conrelid join pg_namespace cn on cn.oid = c.relnamespace
           join pg_class p on p.oid = confrelid join pg_namespace pn on pn.oid = p.relnamespace
           where contype = 'f' and confrelid = $1 and not (c.relispartition and conparentid <> 0)"##,
    );
    Ok(found.bind(table).fetch_all(connection).await?)
}
