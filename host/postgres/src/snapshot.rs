//! Read-only transactions that see all of a table's rows, or fail.
//!
//! `TRUNCATE` and an `ALTER TABLE` that rewrites are not MVCC-safe: to a snapshot that was taken before they
//! committed, the table looks empty. So a table must be locked before the snapshot is taken. But only `LOCK` locks
//! without taking one, it needs more rights than a query does, and no one can list the tables that functions will
//! read. Instead:
//!
//! ```text
//! lock the tables that are known to need it -> snapshot -> read -> was any table that is now locked rewritten since?
//!   ^-------------------------------- if so, these need it ---------------------------------'
//! ```
//!
//! Row-level security hides rows too. The server is told to fail a statement rather than apply it. It would fail one
//! under a policy that shows every row as well, so a role that has such a policy is held against the catalog instead.

use itertools::Itertools;
use sqlx::{AssertSqlSafe, FromRow, PgConnection, postgres::PgRow};

use crate::{
    Database, Error, Result, Session, SqlColumn,
    catalog::{self, policies},
    sql,
};

/// A read lasts as long as its rows take to process, whatever the server's defaults.
const BEGIN: &str = "begin isolation level repeatable read read only;
    set local idle_in_transaction_session_timeout = 0";

/// How long to wait for a lock while holding others. It is well below `deadlock_timeout`, so that a migration which
/// takes the same locks in another order is never the one to fail.
const BRIEF_WAIT: &str = "set local lock_timeout = '100ms'";

/// The server cannot see a deadlock in which one connection of a read waits for the other, so this ends it.
const LONGEST_WAIT: &str = "set local lock_timeout = '1min'";

const MAX_ATTEMPTS: u32 = 50;

/// The tables, views and indexes that the transaction has locked, with what its snapshot shows of them.
const HELD: &str = "(select distinct relation as oid from pg_locks
                     where pid = pg_backend_pid() and locktype = 'relation' and relation >= 16384) as held
                    left join pg_class c using (oid)";

/// One connection's part of a read.
pub(crate) struct ReadTransaction {
    pub session: Session,
    /// What it was last set to.
    allows_row_security: Option<bool>,
    /// Whether policies were let apply in the hope that they show every row.
    hopes_for_all_rows: bool,
    /// Whether the catalog has left that in doubt, so that the server must decide.
    strict: bool,
}

impl ReadTransaction {
    fn new(session: Session) -> Self {
        Self { session, allows_row_security: None, hopes_for_all_rows: false, strict: false }
    }

    pub async fn allow_row_security(&mut self, allowed: bool) -> Result<()> {
        if self.allows_row_security.replace(allowed) == Some(allowed) {
            return Ok(());
        }
        if allowed || self.strict {
            return self.session.run(format!("set local row_security = {allowed}")).await.map(drop);
        }
        let set = format!(
            "select set_config('row_security', exists (
                 select from pg_policy own where row_security_active(own.polrelid) and {} = 'true')::text, true)::bool",
            policies::admitted("own.polrelid", "current_user", 'r')
        );
        let applied: bool = sqlx::query_scalar(AssertSqlSafe(set)).fetch_one(&mut *self.session).await?;
        self.hopes_for_all_rows |= applied;
        Ok(())
    }

    /// Marks the point that [`Self::recover`] goes back to. From then on a standby that must cancel the read ends the
    /// connection instead.
    pub async fn set_savepoint(&mut self) -> Result<()> {
        self.session.run("savepoint locked").await.map(drop)
    }

    /// Goes on, in the same snapshot, after a statement has failed.
    pub async fn recover(&mut self) -> Result<()> {
        let allowed = self.allows_row_security.take();
        self.session.run("rollback to savepoint locked").await?;
        self.allow_row_security(allowed == Some(true)).await
    }

    /// Fails if what it has read cannot be trusted.
    pub async fn confirm(&mut self) -> Result<()> {
        if let Some(table) = self.table_with_hidden_rows().await? {
            return Err(Error::Unsuitable(format!(
                "row-level security may hide rows of table `{table}`, which a function reads\n  \
                 help: read as a role with BYPASSRLS, or set `allow_row_security = true` if that is meant"
            )));
        }
        if self.missed_a_rewrite().await? { Err(Error::Altered) } else { Ok(()) }
    }

    /// A table that it has read, and whose policies may hide rows from this role or from the owner of a view.
    async fn table_with_hidden_rows(&mut self) -> Result<Option<String>> {
        if !self.hopes_for_all_rows {
            return Ok(None);
        }
        let question = format!(
            "with read as (select c.* from {HELD})
             select t.oid::regclass::text from read t, pg_roles r
             where t.relrowsecurity and (r.rolname = current_user or r.oid in (select relowner from read where relkind = 'v'))
               and not (r.rolsuper or r.rolbypassrls or pg_has_role(r.oid, t.relowner, 'usage') and not t.relforcerowsecurity)
               and {} is distinct from 'true'",
            policies::admitted("t.oid", "r.oid", 'r')
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_optional(&mut *self.session).await?)
    }

    /// Whether a table that it has read was rewritten, created, or parted from a child after the snapshot. The
    /// catalog's tables show the snapshot, and its functions show the present.
    async fn missed_a_rewrite(&mut self) -> Result<bool> {
        let question = format!(
            "select exists (select from {HELD} where case
                 when c.relkind is null then pg_get_indexdef(held.oid) is null
                 when c.relkind in ('r', 'm') and c.relfilenode <> pg_relation_filenode(c.oid) then true
                 when c.relhassubclass and c.relkind in ('r', 'p') then exists (
                     select from pg_inherits where inhparent = c.oid and not inhdetachpending
                        and (pg_table_is_visible(inhrelid) is null
                             or pg_partition_root(inhrelid) is distinct from pg_partition_root(inhparent))) end)"
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_one(&mut *self.session).await?)
    }

    /// What it has locked that `LOCK` may take too. That covers a view's tables and a table's children by itself.
    async fn lockable(&mut self) -> Result<Vec<String>> {
        let question = format!(
            "with allowed as (
                 select held.oid, c.relkind from {HELD}
                 where coalesce(c.relkind in ('r', 'p', 'v'), pg_get_indexdef(held.oid) is null)
                   and has_table_privilege(held.oid, 'select'))
             select oid::regclass::text from allowed
             where oid not in (select inhrelid from pg_inherits where inhparent in (select oid from allowed))
             order by relkind <> 'v', oid"
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_all(&mut *self.session).await?)
    }
}

/// Something that a long read will read, and that is locked before it begins.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    /// The index of the connection that reads it.
    pub connection: usize,
    /// What follows `from`.
    pub from: &'a str,
    /// The columns that it is expected to have.
    pub columns: &'a [SqlColumn],
    pub allow_row_security: bool,
}

/// A way to take locks.
#[derive(Clone)]
enum Step<'a> {
    /// By `LOCK`, which takes no snapshot.
    Lock { connection: usize, table: String },
    /// By a query of no rows.
    Plan(Input<'a>),
}

/// The attempts of one or more connections to come by a snapshot that they can trust.
struct Attempts<'a> {
    transactions: Vec<ReadTransaction>,
    /// Only the first may wait for long. One that had to give up becomes the first.
    steps: Vec<Step<'a>>,
    made: u32,
}

impl<'a> Attempts<'a> {
    fn new(sessions: Vec<Session>, inputs: Vec<Input<'a>>) -> Self {
        let transactions = sessions.into_iter().map(ReadTransaction::new);
        Self { transactions: transactions.collect(), steps: inputs.into_iter().map(Step::Plan).collect(), made: 0 }
    }

    /// Begins every transaction anew, and takes all the steps.
    async fn begin(&mut self) -> Result<()> {
        'attempt: loop {
            if self.made == MAX_ATTEMPTS {
                return Err(Error::Altered);
            }
            for transaction in &mut self.transactions {
                let ending = if self.made == 0 { "" } else { "rollback;" };
                transaction.session.begin(&format!("{ending} {BEGIN}")).await?;
                transaction.allows_row_security = None;
                transaction.hopes_for_all_rows = false;
            }
            self.made += 1;
            let first_query = self.steps.iter().position(|step| matches!(step, Step::Plan(_)));
            for index in 0..self.steps.len() {
                if index == 1 {
                    self.run_on_all(BRIEF_WAIT).await?;
                }
                if first_query == Some(index) {
                    self.share_snapshot().await?;
                }
                let step = self.steps[index].clone();
                match self.take(&step).await {
                    Ok(()) => continue,
                    Err(error) if error.is_contention() => self.steps[..=index].rotate_right(1),
                    // The table has gone, or a view's owner may not lock it.
                    Err(error) if error.is_refusal() && matches!(step, Step::Lock { .. }) => {
                        self.steps.remove(index);
                    }
                    Err(error) => return Err(error),
                }
                continue 'attempt;
            }
            if self.steps.len() > 1 {
                let alone = self.transactions.len() == 1;
                self.run_on_all(if alone { "set local lock_timeout to default" } else { LONGEST_WAIT }).await?;
            }
            return Ok(());
        }
    }

    async fn take(&mut self, step: &Step<'_>) -> Result<()> {
        match step {
            Step::Lock { connection, table } => {
                let session = &mut self.transactions[*connection].session;
                session.run(format!("lock table {table} in access share mode")).await.map(drop)
            }
            Step::Plan(input) => {
                let transaction = &mut self.transactions[input.connection];
                transaction.allow_row_security(input.allow_row_security).await?;
                let query = format!("select * from {}", input.from);
                let found = catalog::result_columns(&mut transaction.session, &query).await?;
                let found = found.iter().map(SqlColumn::field).collect_vec();
                // The bytes of one type may pass for another's.
                let as_expected = input.columns.iter().all(|column| found.contains(&column.field()));
                if as_expected { Ok(()) } else { Err(Error::Altered) }
            }
        }
    }

    async fn share_snapshot(&mut self) -> Result<()> {
        let [first, others @ ..] = &mut self.transactions[..] else { return Ok(()) };
        for other in others {
            let id: String = sqlx::query_scalar("select pg_export_snapshot()").fetch_one(&mut *first.session).await?;
            other.session.run(format!("set transaction snapshot {}", sql::literal(&id))).await?;
        }
        Ok(())
    }

    async fn run_on_all(&mut self, statement: &str) -> Result<()> {
        for transaction in &mut self.transactions {
            transaction.session.run(statement).await?;
        }
        Ok(())
    }

    /// Whether all that was locked so far shows whole. If not, the next attempt is made in another way.
    async fn succeeded(&mut self) -> Result<bool> {
        let mut succeeded = true;
        for (connection, transaction) in self.transactions.iter_mut().enumerate() {
            if transaction.table_with_hidden_rows().await?.is_some() {
                succeeded = false;
                transaction.strict = true;
            }
            if transaction.missed_a_rewrite().await? {
                succeeded = false;
                let tables = transaction.lockable().await?;
                self.steps.retain(|step| !matches!(step, Step::Lock { connection: other, .. } if *other == connection));
                self.steps.splice(..0, tables.into_iter().map(|table| Step::Lock { connection, table }));
            }
        }
        Ok(succeeded)
    }
}

/// Gives a transaction for each session. They share a snapshot, in which the inputs are whole and locked.
///
/// Functions may read further tables, so nothing that is read counts before [`ReadTransaction::confirm`].
pub(crate) async fn begin_long_read(sessions: Vec<Session>, inputs: Vec<Input<'_>>) -> Result<Vec<ReadTransaction>> {
    let mut attempts = Attempts::new(sessions, inputs);
    loop {
        attempts.begin().await?;
        if attempts.succeeded().await? {
            return Ok(attempts.transactions);
        }
    }
}

/// A read that is cheap to repeat: ask on [`Self::attempt`] until [`Self::succeeded`].
pub(crate) struct ShortRead {
    attempts: Attempts<'static>,
    allow_row_security: bool,
}

impl ShortRead {
    pub async fn attempt(&mut self) -> Result<&mut PgConnection> {
        self.attempts.begin().await?;
        let transaction = &mut self.attempts.transactions[0];
        transaction.allow_row_security(self.allow_row_security).await?;
        Ok(&mut *transaction.session)
    }

    /// Whether the last attempt's answer can be trusted.
    pub async fn succeeded(&mut self) -> Result<bool> {
        self.attempts.succeeded().await
    }

    pub async fn end(mut self) -> Result<()> {
        self.attempts.transactions.remove(0).session.end("rollback").await
    }
}

impl Database {
    pub(crate) async fn short_read(&self, allow_row_security: bool) -> Result<ShortRead> {
        Ok(ShortRead { attempts: Attempts::new(vec![self.companion().await?], Vec::new()), allow_row_security })
    }

    /// Answers a question about users' rows.
    pub(crate) async fn ask<T>(&self, question: &str, allow_row_security: bool) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let mut read = self.short_read(allow_row_security).await?;
        loop {
            let query = sqlx::query_as(AssertSqlSafe(question)).persistent(false);
            let answer = query.fetch_all(read.attempt().await?).await?;
            if read.succeeded().await? {
                return read.end().await.map(|()| answer);
            }
        }
    }
}
