//! What outputs have committed for folders and topics to take, and the messages among it.

use chrono::{DateTime, Utc};

use super::{Deliveries, Generation};
use crate::{Result, Transaction};

/// Messages that are stored together.
#[derive(Clone, Default, sqlx::FromRow)]
pub struct Messages {
    pub content_type: String,
    /// Whether the keys choose the partitions.
    pub keyed: bool,
    pub keys: Vec<Option<Vec<u8>>>,
    /// One for each key.
    pub payloads: Vec<Option<Vec<u8>>>,
}

/// A chunk that is due to be sent. It is the same each time that it is.
#[derive(sqlx::FromRow)]
pub struct DueMessages {
    pub id: i64,
    /// Unlike that of any other chunk, anywhere.
    pub name: String,
    pub epoch: i64,
    /// The scope of the reset that made it, as JSON.
    pub reset: Option<String>,
    pub committed_at: DateTime<Utc>,
    #[sqlx(flatten)]
    pub chunk: Messages,
}

impl Deliveries<'_> {
    /// Waits until no other transaction delivers for the output, or changes what is to be delivered by a reset.
    pub async fn lock(self, tx: &mut Transaction, output: i64) -> Result<()> {
        // The transaction is idle while the storage or the brokers answer.
        tx.run(format!(
            "set local idle_in_transaction_session_timeout = 0;
             select pg_advisory_xact_lock(hashtextextended('millrace/delivery/{output}', 0))"
        ))
        .await
        .map(drop)
    }

    /// Whether any of the outputs has files or chunks that are committed and not yet delivered.
    pub async fn has_undelivered(self, outputs: &[i64]) -> Result<bool> {
        let found = sqlx::query_scalar(
            "select exists (select from millrace.export_files
                            where output_id = any($1) and generation is null and state <> 'published')
                 or exists (select from millrace.export_messages where output_id = any($1) and generation is null)",
        );
        Ok(found.bind(outputs).fetch_one(&mut *self.connection().await?).await?)
    }

    /// Gives an output the live files and the unsent messages of another. Unless the two lay their files out `alike`,
    /// it is no longer known what those hold.
    pub async fn inherit(self, tx: &mut Transaction, from: i64, to: i64, alike: bool) -> Result<()> {
        let moved = sqlx::query(
            "with files as (update millrace.export_files f
                            set output_id = $2, rows = case when $3 then rows end, earliest = case when $3 then earliest end
                            where output_id = $1 and generation is null
                              and not exists (select from millrace.export_files where output_id = $2 and path = f.path))
             update millrace.export_messages set output_id = $2 where output_id = $1 and generation is null",
        );
        Ok(moved.bind(from).bind(to).bind(alike).execute(&mut **tx).await.map(drop)?)
    }

    pub async fn add_messages(
        self,
        tx: &mut Transaction,
        output: i64,
        generation: Generation,
        chunk: &Messages,
    ) -> Result<()> {
        let added = sqlx::query(
            "insert into millrace.export_messages (output_id, generation, epoch, content_type, keyed, keys, payloads)
             select id, $2, epoch, $3, $4, $5, $6 from millrace.outputs where id = $1",
        );
        let added = added.bind(output).bind(generation).bind(&chunk.content_type).bind(chunk.keyed);
        Ok(added.bind(&chunk.keys).bind(&chunk.payloads).execute(&mut **tx).await.map(drop)?)
    }

    /// Takes the next chunks, in order. They are back unless the transaction commits. The caller must hold the lock.
    pub async fn take_messages(self, tx: &mut Transaction, output: i64, limit: u32) -> Result<Vec<DueMessages>> {
        let taken = sqlx::query_as(
            "delete from millrace.export_messages where id = any(array(
                 select id from millrace.export_messages where output_id = $1 and generation is null
                 order by epoch, id limit $2))
             returning id, name::text, epoch, reset::text, committed_at, content_type, keyed, keys, payloads",
        );
        let mut chunks: Vec<DueMessages> = taken.bind(output).bind(i64::from(limit)).fetch_all(&mut **tx).await?;
        chunks.sort_by_key(|chunk| (chunk.epoch, chunk.id));
        Ok(chunks)
    }

    /// Begins an epoch with a rebuild's messages, after all that wait. Gives how many they are. If there are
    /// none, `notice` is sent, since consumers learn of an epoch only from a message.
    pub async fn promote_messages(
        self,
        tx: &mut Transaction,
        output: i64,
        rebuild: i64,
        scope: &serde_json::Value,
        notice: &Messages,
    ) -> Result<u64> {
        let any = sqlx::query_scalar::<_, bool>(
            "select exists (select from millrace.export_messages where output_id = $1 and generation = $2)",
        );
        let any = any.bind(output).bind(rebuild).fetch_one(&mut **tx).await?;
        if !any {
            self.add_messages(tx, output, Some(rebuild), notice).await?;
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
        let promoted = promoted.bind(output).bind(rebuild).bind(scope.to_string()).fetch_one(&mut **tx).await?;
        Ok(if any { promoted as u64 } else { 0 })
    }
}
