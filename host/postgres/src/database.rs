//! Connections to one database.

use std::{
    hash::{BuildHasher, RandomState},
    ops::{Deref, DerefMut},
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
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
                 -- The default method takes a millisecond for each sketch, which is most of the time to load one.
                 select set_config(name, 'lz4', false) from pg_settings
                 where name = 'default_toast_compression' and source = 'default' and 'lz4' = any (enumvals);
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

/// Tells one process from all others, whatever their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct Process(i64);

impl Process {
    pub fn this() -> Self {
        static THIS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()));
        Self((*THIS >> 1) as i64)
    }

    /// The statement by which a backend shows whose it is, in any database.
    pub(crate) fn marking() -> String {
        format!("select pg_advisory_lock_shared({})", Self::this().0)
    }
}

/// A pool of connections, cheap to clone.
#[derive(Clone)]
pub struct Database {
    pool: PgPool,
    /// Leaves room in the pool for short statements, so that long work cannot starve or deadlock them.
    turns: Arc<Semaphore>,
    label: Arc<str>,
    /// Connections that are older are not used again.
    renewed: Arc<Mutex<Option<Instant>>>,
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
        let renewed: Arc<Mutex<Option<Instant>>> = Arc::default();
        let since = renewed.clone();
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(move |connection, _| {
                let settings = AssertSqlSafe(format!("{}; {}", role.settings(), Process::marking()));
                Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
            })
            .before_acquire(move |_, facts| {
                let is_fresh = since.lock().expect("never poisoned").is_none_or(|since| facts.age < since.elapsed());
                Box::pin(std::future::ready(Ok(is_fresh)))
            })
            .connect_lazy_with(options.application_name(role.application_name()).disable_statement_logging());
        let turns = Arc::new(Semaphore::new(((connections - 1) / per_turn) as usize));
        Self { pool, turns, label: label.into(), renewed }
    }

    /// Has each open connection replaced before its next use.
    pub(crate) fn renew_connections(&self) {
        *self.renewed.lock().expect("never poisoned") = Some(Instant::now());
    }

    /// Ends every backend that a process has on this server. No timeout would: a client that is frozen in COPY, or
    /// that holds a session's advisory locks, keeps them through all.
    pub async fn end_backends(&self, process: Process) -> Result<()> {
        let end = sqlx::query(
            "select pg_terminate_backend(pid) from pg_locks
             where locktype = 'advisory' and objsubid = 1 and (classid::bigint << 32 | objid::bigint) = $1",
        );
        Ok(end.bind(process).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// The same for every URL of one database, and for its standbys.
    pub async fn identity(&self) -> Result<(i64, String)> {
        let found = sqlx::query_as("select system_identifier, current_database()::text from pg_control_system()");
        Ok(found.fetch_one(&mut *self.connection().await?).await?)
    }

    /// Fails at once, with the cause, if the server turns connections away. The pool would go on trying.
    pub async fn ping(&self) -> Result<()> {
        if let Some(mut idle) = self.pool.try_acquire()
            && idle.ping().await.is_ok()
        {
            return Ok(());
        }
        self.connect_aside().await?.close().await?;
        Ok(())
    }

    /// It reports a lost connection rather than replace it.
    pub(crate) async fn listener(&self) -> Result<PgListener> {
        let connected = PgListener::connect_with(&self.pool).await;
        let mut listener = connected.map_err(|cause| Error::Connect { database: self.label.to_string(), cause })?;
        listener.eager_reconnect(false);
        Ok(listener)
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
