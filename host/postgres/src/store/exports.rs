//! What outputs have committed for folders and topics to take, and the messages among it.

use chrono::{DateTime, Utc};
use sqlx::PgConnection;

use super::{Generation, Store};
use crate::{Result, Session};

/// Messages that are stored together.
#[derive(Clone, Default, sqlx::FromRow)]
pub struct Parcel {
    pub content_type: String,
    /// Whether the keys choose the partitions.
    pub keyed: bool,
    pub keys: Vec<Option<Vec<u8>>>,
    /// One for each key.
    pub payloads: Vec<Option<Vec<u8>>>,
}

/// A parcel that is due to be sent. It is the same each time that it is.
#[derive(sqlx::FromRow)]
pub struct DueParcel {
    pub id: i64,
    /// Unlike that of any other parcel, anywhere.
    pub name: String,
    pub epoch: i64,
    /// The scope of the reset that made it, as JSON.
    pub reset: Option<String>,
    pub committed_at: DateTime<Utc>,
    #[sqlx(flatten)]
    pub parcel: Parcel,
}

impl Store {
    /// Waits until no other transaction delivers for the output, or changes what is to be delivered by a reset.
    pub async fn take_delivery_turn(&self, tx: &mut Session, output: i64) -> Result<()> {
        // The transaction is idle while the storage or the brokers answer.
        tx.run(format!(
            "set local idle_in_transaction_session_timeout = 0;
             select pg_advisory_xact_lock(hashtextextended('millrace/delivery/{output}', 0))"
        ))
        .await
        .map(drop)
    }

    /// Whether any of the outputs has files or parcels that are committed and not yet delivered.
    pub async fn has_undelivered(&self, outputs: &[i64]) -> Result<bool> {
        let found = sqlx::query_scalar(
            "select exists (select from millrace.export_files
                            where output_id = any($1) and generation is null and state <> 'published')
                 or exists (select from millrace.export_messages where output_id = any($1) and generation is null)",
        );
        Ok(found.bind(outputs).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Gives an output the live files and the unsent messages of another. Unless the two lay their files out `alike`,
    /// it is no longer known what those hold.
    pub async fn inherit_exports(&self, tx: &mut PgConnection, (from, to): (i64, i64), alike: bool) -> Result<()> {
        let moved = sqlx::query(
            "with files as (update millrace.export_files f
                            set output_id = $2, rows = case when $3 then rows end, earliest = case when $3 then earliest end
                            where output_id = $1 and generation is null
                              and not exists (select from millrace.export_files where output_id = $2 and path = f.path))
             update millrace.export_messages set output_id = $2 where output_id = $1 and generation is null",
        );
        Ok(moved.bind(from).bind(to).bind(alike).execute(tx).await.map(drop)?)
    }

    pub async fn add_parcel(
        &self,
        tx: &mut PgConnection,
        (output, generation): (i64, Generation),
        parcel: &Parcel,
    ) -> Result<()> {
        let added = sqlx::query(
            "insert into millrace.export_messages (output_id, generation, epoch, content_type, keyed, keys, payloads)
             select id, $2, epoch, $3, $4, $5, $6 from millrace.outputs where id = $1",
        );
        let added = added.bind(output).bind(generation).bind(&parcel.content_type).bind(parcel.keyed);
        Ok(added.bind(&parcel.keys).bind(&parcel.payloads).execute(tx).await.map(drop)?)
    }

    /// Takes the next parcels, in order. They are back unless the transaction commits. The caller must have the turn.
    pub async fn take_parcels(&self, tx: &mut PgConnection, output: i64, limit: u32) -> Result<Vec<DueParcel>> {
        let taken = sqlx::query_as(
            "delete from millrace.export_messages where id = any(array(
                 select id from millrace.export_messages where output_id = $1 and generation is null
                 order by epoch, id limit $2))
             returning id, name::text, epoch, reset::text, committed_at, content_type, keyed, keys, payloads",
        );
        let mut parcels: Vec<DueParcel> = taken.bind(output).bind(i64::from(limit)).fetch_all(tx).await?;
        parcels.sort_by_key(|parcel| (parcel.epoch, parcel.id));
        Ok(parcels)
    }

    /// Begins an epoch with a rebuild's messages, after all that wait. Gives how many they are. If there are
    /// none, `notice` is sent, since consumers learn of an epoch only from a message.
    pub async fn promote_parcels(
        &self,
        tx: &mut PgConnection,
        (output, rebuild): (i64, i64),
        scope: &serde_json::Value,
        notice: &Parcel,
    ) -> Result<u64> {
        let any = sqlx::query_scalar::<_, bool>(
            "select exists (select from millrace.export_messages where output_id = $1 and generation = $2)",
        );
        let any = any.bind(output).bind(rebuild).fetch_one(&mut *tx).await?;
        if !any {
            self.add_parcel(tx, (output, Some(rebuild)), notice).await?;
        }
        let promoted = sqlx::query_scalar::<_, i64>(
            "with begun as (update millrace.outputs
                            set epoch = greatest(epoch + 1, extract(epoch from clock_timestamp()) * 1e6)
                            where id = $1 returning epoch),
                  new as (update millrace.export_messages
                          set generation = null, epoch = begun.epoch, reset = $3::json, committed_at = clock_timestamp()
                          from begun where output_id = $1 and generation = $2 returning cardinality(keys) as messages)
             select coalesce(sum(messages), 0)::bigint from new",
        );
        let promoted = promoted.bind(output).bind(rebuild).bind(scope.to_string()).fetch_one(tx).await?;
        Ok(if any { promoted as u64 } else { 0 })
    }
}
