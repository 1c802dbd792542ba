//! A database for one test, and connections to it.

use std::sync::{LazyLock, Mutex, PoisonError};

use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, postgres::PgRow};

use super::{PATIENCE, Server, block_on, wait_for};

/// A database. Each call has a connection of its own, so it outlives restarts; [`Db::session`] keeps one.
#[derive(Clone, Debug)]
pub struct Db {
    pub(super) port: u16,
    pub(super) name: String,
    /// Citus turns TLS on unasked, with a certificate that the tests' own client does not take.
    pub(super) needs_tls: bool,
}

impl Db {
    /// An empty database on the server that tests share. Roles are shared too: name them after [`Db::name`].
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(&[]));
        SHARED.db()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL for the superuser.
    pub fn url(&self) -> String {
        self.url_as("postgres")
    }

    /// The URL for `role` or `role:password`. Every role is trusted, unless [`Server::set_hba`] says otherwise.
    pub fn url_as(&self, role: &str) -> String {
        format!("postgres://{role}@127.0.0.1:{}/{}", self.port, self.name)
    }

    /// The same database on a standby.
    pub fn on(&self, server: &Server) -> Self {
        Self { name: self.name.clone(), ..server.admin() }
    }

    #[track_caller]
    pub fn session(&self) -> Session {
        Session::connect(&format!("{}?sslmode={}", self.url(), if self.needs_tls { "require" } else { "disable" }))
    }

    /// See [`Session::execute`].
    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.session().execute(sql);
    }

    /// See [`Session::rows`].
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.session().rows(sql)
    }

    /// See [`Session::try_rows`].
    #[track_caller]
    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>, String> {
        self.session().try_rows(sql)
    }

    /// See [`Session::value`].
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        self.session().value(sql)
    }

    /// See [`Session::copy_in`].
    #[track_caller]
    pub fn copy_in(&self, sql: &str, bytes: impl AsRef<[u8]>) -> u64 {
        self.session().copy_in(sql, bytes)
    }

    /// See [`Session::wait_until`].
    #[track_caller]
    pub fn wait_until(&self, sql: &str) {
        self.session().wait_until(sql);
    }
}

/// One connection, in UTC. Dropping it rolls back an open transaction.
pub struct Session(Mutex<PgConnection>);

impl Session {
    #[track_caller]
    pub fn connect(url: &str) -> Self {
        match block_on(PgConnection::connect(url)) {
            Ok(connection) => Self(Mutex::new(connection)),
            Err(error) => panic!("cannot connect to {url}: {error}"),
        }
    }

    /// Runs any number of statements; as one transaction, unless they say otherwise.
    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.rows(sql);
    }

    /// Each row as PostgreSQL writes its values, joined by `|`, with `NULL` for a null.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        expect(self.try_rows(sql), sql)
    }

    /// As [`Session::rows`], or the error's message.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>, String> {
        let rows = self.with(async |connection| sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(connection).await)?;
        Ok(rows.iter().map(line).collect())
    }

    /// The only row.
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert!(rows.len() == 1, "expected one row, got {rows:?}\nfrom: {sql}");
        rows.remove(0)
    }

    /// Runs a `COPY … FROM STDIN` and returns the number of rows.
    #[track_caller]
    pub fn copy_in(&self, sql: &str, bytes: impl AsRef<[u8]>) -> u64 {
        let copied = self.with(async |connection| {
            let mut copy = connection.copy_in_raw(sql).await?;
            copy.read_from(bytes.as_ref()).await?;
            copy.finish().await
        });
        expect(copied, sql)
    }

    /// Repeats a query until its first row is `true`. A table or schema that does not exist yet counts as false.
    #[track_caller]
    pub fn wait_until(&self, sql: &str) {
        let mut last = Ok(Vec::new());
        wait_for(sql, || {
            last = self.try_rows(sql);
            match &last {
                Ok(rows) => rows.first().is_some_and(|row| row == "t"),
                Err(error) => !["relation", "schema"].iter().any(|kind| error.contains(&format!("{kind} \""))),
            }
        });
        expect(last, sql);
    }

    fn with<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<T, String> {
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let done = block_on(async { tokio::time::timeout(PATIENCE, work(&mut connection)).await });
        done.map_err(|_| "the statement never finished")?.map_err(|error| error.to_string())
    }
}

fn line(row: &PgRow) -> String {
    let values = (0..row.len()).map(|at| row.get_unchecked::<Option<&str>, _>(at).unwrap_or("NULL"));
    values.collect::<Vec<_>>().join("|")
}

#[track_caller]
fn expect<T>(result: Result<T, String>, sql: &str) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}\nfrom: {sql:.2000}"),
    }
}
