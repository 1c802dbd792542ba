//! A replication slot, which keeps the log from its position on, and the publication of the same name.

use sqlx::PgConnection;

use crate::{Database, Doing, Result, Session, source::Position, sql};

/// Ends what [`Slot::take`] began.
pub(super) const RELEASE: &str = "reset lock_timeout; select pg_advisory_unlock_all()";
/// The table is on this server alone, so Citus is to keep its publication from the workers.
pub(super) const BEGIN_PUBLISHING: &str = "begin read write; set local citus.enable_ddl_propagation = off";

pub struct Slot {
    database: Database,
    pub name: String,
}

#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct SlotState {
    /// It no longer has the changes before this. None while it is being created.
    pub confirmed: Option<Position>,
    /// Whether the server has removed log that it needs.
    pub lost: bool,
    /// How much log the server keeps for it.
    pub held_bytes: i64,
    /// How much more may be written before it is lost, if the server sets a limit.
    pub spare_bytes: Option<i64>,
    /// How far the log is on disk.
    pub flushed: Position,
}

impl Slot {
    pub fn new(database: &Database, name: String) -> Self {
        Self { database: database.clone(), name }
    }

    /// Gives `None` if there is no such slot.
    pub async fn state(&self) -> Result<Option<SlotState>> {
        let found = sqlx::query_as(
            "select (confirmed_flush_lsn - '0/0')::bigint as confirmed, wal_status is not distinct from 'lost' as lost,
                    coalesce(greatest(pg_current_wal_lsn() - restart_lsn, 0), 0)::bigint as held_bytes,
                    safe_wal_size as spare_bytes, (pg_current_wal_flush_lsn() - '0/0')::bigint as flushed
             from pg_replication_slots where slot_name = $1",
        );
        let found = found.bind(&self.name).fetch_optional(&mut *self.database.connection().await?).await;
        found.doing(|| format!("looking at replication slot `{}`", self.name))
    }

    /// Lets the server remove the log before a position. That cannot be undone.
    pub async fn advance(&self, to: Position) -> Result<()> {
        let mut session = self.take().await?;
        let advance = sqlx::query(
            "select pg_replication_slot_advance(slot_name, '0/0'::pg_lsn + $2::numeric) is null
             from pg_replication_slots where slot_name = $1 and confirmed_flush_lsn - '0/0' < $2",
        );
        let advanced = advance.bind(&self.name).bind(to).execute(&mut *session).await;
        advanced.doing(|| format!("advancing replication slot `{}`", self.name))?;
        session.end(RELEASE).await
    }

    /// Drops the slot and the publication, if they are there. Gives false if the publication stays, because it is
    /// another role's.
    pub async fn remove(&self) -> Result<bool> {
        let mut session = self.take().await?;
        self.drop_in(&mut session).await.doing(|| format!("dropping replication slot `{}`", self.name))?;
        let ours = sqlx::query_scalar("select pg_has_role(pubowner, 'usage') from pg_publication where pubname = $1");
        let ours: Option<bool> = ours.bind(&self.name).fetch_optional(&mut *session).await?;
        if ours == Some(true) {
            session.run(format!("{BEGIN_PUBLISHING}; drop publication {}; commit", sql::name(&self.name))).await?;
        }
        session.end(RELEASE).await?;
        Ok(ours != Some(false))
    }

    pub(super) async fn drop_in(&self, taken: &mut PgConnection) -> Result<()> {
        let drop_it =
            sqlx::query("select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1");
        Ok(drop_it.bind(&self.name).execute(taken).await.map(drop)?)
    }

    /// A connection that has the slot to itself. The server would refuse a second user, so they queue on a lock.
    pub(super) async fn take(&self) -> Result<Session> {
        let mut session = self.database.session().await?;
        let lock =
            format!("set lock_timeout = 0; select pg_advisory_lock(hashtextextended({}, 0))", sql::literal(&self.name));
        session.run(lock).await?;
        Ok(session)
    }
}
