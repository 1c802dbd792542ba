//! Connections to one database.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const OLDEST_VERSION: u32 = 150_000;

/// What connections are for. It shows as their `application_name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reading a source. These connections cannot write.
    Source,
    /// Writing metrics and state.
    Store,
    /// Holding the locks that keep runs apart.
    Lock,
}

impl Role {
    pub(crate) fn application_name(self) -> &'static str {
        match self {
            Self::Source => "millrace source",
            Self::Store => "millrace store",
            Self::Lock => "millrace lock",
        }
    }

    fn settings(self) -> &'static str {
        match self {
            // Compiling the plan of a plain scan costs more than it saves.
            Self::Source => "set default_transaction_read_only = on; set jit = off; set extra_float_digits = 1",
            // Staging tables are analysed only so that the planner knows their size. Their keys never repeat, so
            // caching lookups by key is pure cost.
            Self::Store => {
                "set default_transaction_isolation = 'read committed'; set jit = off; set temp_buffers = '64MB';
                 set default_statistics_target = 1; set enable_memoize = off; set client_min_messages = warning;
                 set extra_float_digits = 1;
                 -- So that a long statement ends with its run. Not every system can tell.
                 select set_config('client_connection_check_interval', '500', false) where version() ~* 'linux'"
            }
            // The server must notice a machine that has vanished, or its locks would stay for hours.
            Self::Lock => {
                "set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3;
                 set idle_session_timeout = 0; set statement_timeout = 0; set lock_timeout = 0"
            }
        }
    }
}

/// A pool of connections, cheap to clone.
#[derive(Clone)]
pub struct Database {
    pool: PgPool,
    /// Leaves room in the pool for short statements, so that long work cannot starve or deadlock them.
    turns: Arc<Semaphore>,
    label: Arc<str>,
}

impl Database {
    /// Connects once, to fail early and clearly, and checks that the server can be worked with.
    pub async fn connect(url: &str, role: Role, connections: u32) -> Result<Self> {
        // PgBouncer turns away a client that asks for float digits as it connects; `Role::settings` asks later.
        let database = Self::lazy(parse_url(url)?.extra_float_digits(None), role, connections);
        let mut first = database.connect_aside().await?;
        if first.server_version_num().is_some_and(|version| version < OLDEST_VERSION) {
            return Err(Error::Unsuitable(format!("{} is older than PostgreSQL 15", database.label)));
        }
        let mut second = database.connect_aside().await?;
        if backend_of(&mut first).await? == backend_of(&mut second).await? {
            return Err(Error::Unsuitable(format!(
                "{} is behind a pooler in transaction mode, such as PgBouncer with `pool_mode = transaction`, \
                 but locks and snapshots need a session\n  help: connect directly, or through a pool in session mode",
                database.label
            )));
        }
        first.close().await?;
        second.close().await?;
        Ok(database)
    }

    /// Another pool for the same database.
    pub fn sibling(&self, role: Role, connections: u32) -> Self {
        Self::lazy((*self.pool.connect_options()).clone(), role, connections)
    }

    fn lazy(options: PgConnectOptions, role: Role, connections: u32) -> Self {
        let place = match options.get_socket() {
            Some(socket) => socket.display().to_string(),
            None => format!("{}:{}", options.get_host(), options.get_port()),
        };
        let user = options.get_username();
        let label = format!("database `{}` at {place} as `{user}`", options.get_database().unwrap_or(user));
        // A read takes two connections: one streams rows while the other fetches their parents.
        let per_turn = if role == Role::Source { 2 } else { 1 };
        let connections = connections.max(per_turn + 1);
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(move |connection, _| {
                Box::pin(async move { sqlx::raw_sql(role.settings()).execute(connection).await.map(drop) })
            })
            .connect_lazy_with(options.application_name(role.application_name()).disable_statement_logging());
        Self { pool, turns: Arc::new(Semaphore::new(((connections - 1) / per_turn) as usize)), label: label.into() }
    }

    /// Names the database for people, without its password.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// A connection for a short piece of work.
    pub async fn connection(&self) -> Result<PoolConnection<Postgres>> {
        loop {
            match self.pool.acquire().await {
                Ok(connection) => return Ok(connection),
                // The pool does not say whether it was busy or the server is down.
                Err(sqlx::Error::PoolTimedOut) => self.connect_aside().await?.close().await?,
                Err(cause) => return Err(Error::Connect { database: self.label.to_string(), cause }),
            }
        }
    }

    /// A connection for long work, once it is that work's turn.
    pub async fn session(&self) -> Result<Session> {
        let turn = self.turns.clone().acquire_owned().await.expect("the semaphore is never closed");
        Ok(Session { connection: Some(self.connection().await?), _turn: Some(turn) })
    }

    /// A second connection for work that already has its turn.
    pub(crate) async fn companion(&self) -> Result<Session> {
        Ok(Session { connection: Some(self.connection().await?), _turn: None })
    }

    pub(crate) async fn connect_aside(&self) -> Result<PgConnection> {
        let options = self.pool.connect_options();
        let timed_out = || Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()));
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await.unwrap_or_else(|_| timed_out());
        connected.map_err(|cause| Error::Connect { database: self.label.to_string(), cause })
    }
}

fn parse_url(url: &str) -> Result<PgConnectOptions> {
    let wrong = |cause: &str| {
        Error::Unsuitable(format!(
            "a database URL is not valid: {cause}\n  help: write postgres://user:password@host:5432/name, \
             with special characters in the password percent-encoded"
        ))
    };
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(wrong("it does not begin with postgres://"));
    }
    url.parse().map_err(|error: sqlx::Error| wrong(&error.to_string()))
}

/// Unprepared, since a pooler may refuse prepared statements.
async fn backend_of(connection: &mut PgConnection) -> Result<i32> {
    Ok(sqlx::Row::try_get(&sqlx::raw_sql("select pg_backend_pid()").fetch_one(connection).await?, 0)?)
}

/// A connection that is closed when dropped, which ends its transaction, its COPY and its locks at once.
/// Only [`Session::end`] returns it to the pool.
pub struct Session {
    connection: Option<PoolConnection<Postgres>>,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Session {
    /// Runs statements that take no parameters, and counts the rows that they changed.
    pub async fn run(&mut self, statements: impl Into<String>) -> Result<u64> {
        Ok(sqlx::raw_sql(AssertSqlSafe(statements.into())).execute(&mut **self).await?.rows_affected())
    }

    /// Runs the statement that leaves the connection clean, such as `commit`, and returns it to the pool.
    pub async fn end(mut self, statement: &str) -> Result<()> {
        self.run(statement).await?;
        self.connection.take();
        Ok(())
    }
}

impl Deref for Session {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.connection.as_ref().expect("present until the session ends")
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut PgConnection {
        self.connection.as_mut().expect("present until the session ends")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.connection.take().map(PoolConnection::detach));
    }
}
