//! Connections to one database.

use std::{
    hash::{BuildHasher, RandomState},
    ops::{Deref, DerefMut},
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use millrace_model::Zone;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgListener, PgPoolOptions},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Error, Result, Transaction,
    connect::{Options, Relay, SessionKind},
    sql,
};

/// How long a pool waits, for a server that is starting or for a free connection, before it asks what is wrong.
const POOL_PATIENCE: Duration = Duration::from_secs(10);
const OLDEST_VERSION: u32 = 150_000;
/// One streams rows while the other fetches their parents.
const CONNECTIONS_PER_READ: u32 = 2;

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

    /// The statements that set a session up. The relay hands out no connection that other clients share.
    fn settings(self, server_version: Option<u32>) -> String {
        // A role's time limits are meant for an application's short statements, and would stop the same long one in
        // every run. A pipeline's `timeout` takes their place.
        let time_limits = "set statement_timeout = 0; set idle_in_transaction_session_timeout = 0";
        let has_transaction_timeout = server_version.is_some_and(|version| version >= 170_000);
        let transaction_limit = if has_transaction_timeout { "set transaction_timeout = 0" } else { "" };
        // So the server must notice by itself that a run has ended, or that its machine has vanished. Not every
        // system can tell the first during a statement.
        let liveness = "set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3;
            select set_config('client_connection_check_interval', '500', false) where version() ~* 'linux'";
        let own = match self {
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
                 where name = 'default_toast_compression' and source = 'default' and 'lz4' = any (enumvals)"
            }
            Self::Lock => "set idle_session_timeout = 0; set lock_timeout = 0",
        };
        // Citus is to send staged rows of any size to its workers, and to leave it to Millrace which writes take turns.
        let citus = "set citus.max_intermediate_result_size = -1; set citus.all_modifications_commutative = on";
        [transaction_limit, time_limits, liveness, own, citus, &Process::marking()].join("; ")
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
    permits: Arc<Semaphore>,
    endpoint: Arc<Endpoint>,
    /// Connections that are older are not used again.
    renewed: Arc<Mutex<Option<Instant>>>,
    /// The zone of its reads of users' rows. Default: UTC, as for all else.
    read_zone: Option<Zone>,
}

/// What the pools for one URL share.
struct Endpoint {
    relay: Relay,
    label: String,
    pool_patience: Duration,
    /// Whether the server has loaded Citus.
    has_citus: AtomicBool,
}

impl Database {
    /// Connects once, to fail early and clearly, and checks that the server can be worked with.
    pub async fn connect(url: &str, role: Role, connections: u32) -> Result<Self> {
        let mut options = Options::parse(url).map_err(|invalid| {
            Error::Unsuitable(format!(
                "a database URL is not valid: {invalid}\n  help: write postgres://user:password@host:5432/name, \
                 with special characters in the password percent-encoded"
            ))
        })?;
        // A writer that settled on a standby would fail for as long as that stays up.
        if role != Role::Source && options.hosts.len() > 1 && options.session_kind == SessionKind::Any {
            options.session_kind = SessionKind::ReadWrite;
        }
        let endpoint = Endpoint {
            label: options.label(),
            pool_patience: options.connect_timeout.unwrap_or_default().max(POOL_PATIENCE),
            has_citus: AtomicBool::default(),
            relay: Relay::start(options).map_err(sqlx::Error::Io)?,
        };
        let database = Self::lazy(Arc::new(endpoint), role, connections);
        let mut first = database.connect_aside().await?;
        if first.server_version_num().is_some_and(|version| version < OLDEST_VERSION) {
            return Err(Error::Unsuitable(format!("{} is older than PostgreSQL 15", database.label())));
        }
        let has_citus = sqlx::query_scalar("select current_setting('citus.version', true) is not null");
        database.endpoint.has_citus.store(has_citus.fetch_one(&mut first).await?, Ordering::Relaxed);
        first.close().await?;
        Ok(database)
    }

    /// Another pool for the same database.
    pub fn sibling(&self, role: Role, connections: u32) -> Self {
        Self::lazy(self.endpoint.clone(), role, connections)
    }

    fn lazy(endpoint: Arc<Endpoint>, role: Role, connections: u32) -> Self {
        let per_permit = if role == Role::Source { CONNECTIONS_PER_READ } else { 1 };
        let connections = connections.max(per_permit + 1);
        let renewed: Arc<Mutex<Option<Instant>>> = Arc::default();
        let since = renewed.clone();
        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(endpoint.pool_patience)
            .after_connect(move |connection, _| {
                let settings = AssertSqlSafe(role.settings(connection.server_version_num()));
                Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
            })
            .before_acquire(move |_, facts| {
                let is_fresh = since.lock().expect("never poisoned").is_none_or(|since| facts.age < since.elapsed());
                Box::pin(std::future::ready(Ok(is_fresh)))
            })
            .connect_lazy_with(endpoint.relay.client_options().application_name(role.application_name()));
        let permits = Arc::new(Semaphore::new(((connections - 1) / per_permit) as usize));
        Self { pool, permits, endpoint, renewed, read_zone: None }
    }

    pub(crate) fn reading_in(&self, read_zone: Option<Zone>) -> Self {
        Self { read_zone, ..self.clone() }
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
        let mut listener = connected.map_err(|cause| self.cannot_connect(cause))?;
        listener.eager_reconnect(false);
        Ok(listener)
    }

    /// Names the database for people, without its password.
    pub fn label(&self) -> &str {
        &self.endpoint.label
    }

    /// A connection for a short piece of work.
    pub async fn connection(&self) -> Result<PoolConnection<Postgres>> {
        loop {
            match self.pool.acquire().await {
                Ok(connection) => return Ok(connection),
                // The pool does not say whether it was busy or the server is down.
                Err(sqlx::Error::PoolTimedOut) => self.connect_aside().await?.close().await?,
                Err(cause) => return Err(self.cannot_connect(cause)),
            }
        }
    }

    /// A connection for long work, once there is room for it.
    pub async fn session(&self) -> Result<Session> {
        let permit = self.permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        self.session_with(Some(permit)).await
    }

    /// Up to so many further connections for a read, out of those that nothing waits for. They leave room for one more read.
    pub(crate) async fn spare_sessions(&self, most: usize) -> Vec<Session> {
        let mut sessions = Vec::new();
        while sessions.len() < most {
            let mut permit = None;
            if sessions.len() % CONNECTIONS_PER_READ as usize == 0 {
                let Ok(mut two) = self.permits.clone().try_acquire_many_owned(2) else { break };
                permit = two.split(1);
            }
            // The read can do without, if the server has no room.
            let Ok(session) = self.session_with(permit).await else { break };
            sessions.push(session);
        }
        sessions
    }

    /// Begins a transaction for long work.
    pub async fn begin(&self) -> Result<Transaction> {
        Transaction::begin(self.session().await?).await
    }

    /// A second connection for work that already has its permit.
    pub(crate) async fn companion(&self) -> Result<Session> {
        self.session_with(None).await
    }

    async fn session_with(&self, permit: Option<OwnedSemaphorePermit>) -> Result<Session> {
        let connection = Some(self.connection().await?);
        let has_citus = self.endpoint.has_citus.load(Ordering::Relaxed);
        Ok(Session { connection, _permit: permit, read_zone: self.read_zone, has_citus })
    }

    pub(crate) async fn connect_aside(&self) -> Result<PgConnection> {
        self.pool.connect_options().connect().await.map_err(|cause| self.cannot_connect(cause))
    }

    fn cannot_connect(&self, cause: sqlx::Error) -> Error {
        Error::Connect { database: self.label().to_owned(), cause }
    }
}

/// A connection that is closed when dropped, which ends its transaction, its COPY and its locks at once.
/// Only [`Session::end`] returns it to the pool.
pub struct Session {
    connection: Option<PoolConnection<Postgres>>,
    _permit: Option<OwnedSemaphorePermit>,
    read_zone: Option<Zone>,
    has_citus: bool,
}

impl Session {
    /// Runs statements that take no parameters, and counts the rows that they changed.
    pub async fn run(&mut self, statements: impl Into<String>) -> Result<u64> {
        Ok(sqlx::raw_sql(AssertSqlSafe(statements.into())).execute(&mut **self).await?.rows_affected())
    }

    /// Runs statements that begin a transaction. That has no time limit, and is in the zone of the session's reads.
    pub(crate) async fn begin(&mut self, statements: &str) -> Result<()> {
        let zone = sql::literal(self.read_zone.map_or("UTC", |zone| zone.0.name()));
        let settings = format!("set local statement_timeout = 0; set local timezone = {zone}");
        if !self.has_citus {
            return self.run(format!("{statements}; {settings}")).await.map(drop);
        }
        // Its workers have none of a session's settings. It passes them the whole message that has a `set local`, so
        // it may do that for just this one.
        self.run(format!("{statements}; set local citus.propagate_set_commands = 'local'")).await?;
        let forms = "set local datestyle = 'ISO, MDY'; set local extra_float_digits = 1";
        self.run(format!("{settings}; {forms}; set local citus.propagate_set_commands = 'none'")).await.map(drop)
    }

    /// Runs the statement that leaves the connection clean, and returns it to the pool.
    pub(crate) async fn end(mut self, statement: &str) -> Result<()> {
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
