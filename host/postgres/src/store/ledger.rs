//! Rows that a checkpoint has passed but not finished with.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, TimestampMicrosecondArray};
use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use millrace_codec::{Encoder, Target};
use millrace_model::{Batch, Column, Field, Fields, Type};

use super::Ledger;
use crate::{
    Result, Transaction,
    sink::copy_in,
    source::{Position, Tenant},
};

/// One row in the ledger.
#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: EntryKind,
    pub tenant: Tenant,
    /// A JSON array of the identity's columns as text.
    pub identity: String,
    pub position: Option<Position>,
    pub happened_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug)]
pub enum EntryKind {
    Waiting {
        parent: MissingParent,
        due_at: DateTime<Utc>,
    },
    /// `data` is the row as a JSON object.
    SetAside {
        error: String,
        data: String,
    },
    /// It was read, and the next run's window will cover it again.
    Seen,
    /// It went on to the steps, and must not again if it moves to another shard.
    Counted,
    /// It is to be read again.
    Replay,
    /// An export has the version of it with this hash. `tenant` is the row's own, whichever checkpoint it is under.
    Sent {
        hash: i64,
        tenant: Tenant,
    },
    /// The export no longer has it. This only takes the entry away that says so.
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct MissingParent {
    /// The join's label.
    pub parent: String,
    /// A JSON array of the key's parts as text.
    pub parent_key: String,
}

/// A row in the ledger that is to be read again.
#[derive(Clone, Debug)]
pub struct DueRow {
    /// Its cursor when it was last read.
    pub position: Option<Position>,
    /// The label of the join at which its wait is over.
    pub expired_at: Option<String>,
}

const COLUMNS: [(&str, Type); 12] = [
    ("tenant", Type::Text),
    ("kind", Type::Text),
    ("identity", Type::Text),
    ("position", Type::Int64),
    ("happened_at", Type::Timestamptz),
    ("parent", Type::Text),
    ("parent_key", Type::Text),
    ("due_at", Type::Timestamptz),
    ("error", Type::Text),
    ("data", Type::Text),
    ("hash", Type::Int64),
    ("row_tenant", Type::Text),
];

impl Entry {
    /// What a row is noted as seen under. One that is written anew with another cursor is another row.
    pub fn seen_as(identity: &str, position: Option<Position>) -> String {
        format!("{identity}@{}", position.map_or(0, |position| position.0))
    }

    pub fn fields() -> Fields {
        COLUMNS.into_iter().map(|(name, ty)| Field::new(name, ty)).collect()
    }

    /// Entries in a form that can be spilled to disk until their commit.
    pub fn batch(entries: &[Self]) -> Batch {
        fn text<'a>(entries: &'a [Entry], cell: impl Fn(&'a Entry) -> Option<&'a str>) -> ArrayRef {
            Arc::new(entries.iter().map(cell).collect::<StringArray>())
        }
        let time = |cell: fn(&Self) -> Option<DateTime<Utc>>| -> ArrayRef {
            let micros = entries.iter().map(|entry| Some(cell(entry)?.timestamp_micros()));
            Arc::new(micros.collect::<TimestampMicrosecondArray>().with_data_type(Type::Timestamptz.arrow()))
        };
        let columns = [
            text(entries, |entry| entry.tenant.as_deref()),
            text(entries, |entry| Some(entry.kind.name())),
            text(entries, |entry| Some(&entry.identity)),
            Arc::new(entries.iter().map(|entry| Some(entry.position?.0)).collect::<Int64Array>()),
            time(|entry| entry.happened_at),
            text(entries, |entry| Some(&entry.kind.parent()?.parent)),
            text(entries, |entry| Some(&entry.kind.parent()?.parent_key)),
            time(|entry| if let EntryKind::Waiting { due_at, .. } = entry.kind { Some(due_at) } else { None }),
            text(entries, |entry| if let EntryKind::SetAside { error, .. } = &entry.kind { Some(error) } else { None }),
            text(entries, |entry| if let EntryKind::SetAside { data, .. } = &entry.kind { Some(data) } else { None }),
            Arc::new(entries.iter().map(|entry| Some(entry.kind.sent()?.0)).collect::<Int64Array>()),
            text(entries, |entry| entry.kind.sent()?.1.as_deref()),
        ];
        Batch::new(Self::fields(), columns.into_iter().map(Column::plain).collect(), entries.len())
    }
}

impl EntryKind {
    fn name(&self) -> &'static str {
        match self {
            Self::Waiting { .. } => "waiting",
            Self::SetAside { .. } => "set_aside",
            Self::Seen => "seen",
            Self::Counted => "counted",
            Self::Replay => "replay",
            Self::Sent { .. } => "sent",
            Self::Withdrawn => "withdrawn",
        }
    }

    fn parent(&self) -> Option<&MissingParent> {
        if let Self::Waiting { parent, .. } = self { Some(parent) } else { None }
    }

    fn sent(&self) -> Option<(i64, &Tenant)> {
        if let Self::Sent { hash, tenant } = self { Some((*hash, tenant)) } else { None }
    }
}

/// Copies entries into a temporary table, which a commit empties.
pub(super) async fn stage(tx: &mut Transaction, table: &str, entries: &Batch) -> Result<()> {
    let columns = COLUMNS.map(|(name, ty)| format!("{name} {}", ty.sql())).join(", ");
    tx.run(format!("create temp table if not exists {table} ({columns}) on commit delete rows")).await?;
    let target = |(name, ty): (&str, Type)| Target {
        name: name.into(),
        ty,
        jsonb: false,
        item_oid: 0,
        max_chars: None,
        not_null: false,
    };
    let mut data = Vec::new();
    Encoder::new(COLUMNS.map(target)).encode(entries, &mut data);
    copy_in(tx, &format!("pg_temp.{table}"), [&data[..]]).await.map(drop)
}

impl Ledger<'_> {
    /// Adds entries, as [`Entry::batch`] gives them, to the ledger of whichever checkpoint has their tenant.
    /// Fails if none has. Of two rows with one identity the later is kept.
    ///
    /// With `moves`, gives false if another shard has counted one of the rows; the caller must then roll back.
    pub async fn add(self, tx: &mut Transaction, checkpoints: &[i64], entries: &Batch, moves: bool) -> Result<bool> {
        stage(tx, "millrace_entries", entries).await?;
        super::sent::withdraw_staged(tx, checkpoints).await?;
        let insert = sqlx::query(
            "insert into millrace.ledger
                 (checkpoint_id, kind, identity, position, happened_at, parent, parent_key, due_at, error, data, hash, row_tenant)
             select distinct on (c.id, e.kind, e.identity)
                    c.id, e.kind, e.identity, e.position, e.happened_at, e.parent, e.parent_key, e.due_at, e.error, e.data::json,
                    e.hash, e.row_tenant
             from pg_temp.millrace_entries e
             left join millrace.checkpoints c on c.id = any($1) and array[c.tenant] = array[e.tenant]
             where e.kind not in ('counted', 'withdrawn')
             order by c.id, e.kind, e.identity, e.position desc
             on conflict (checkpoint_id, kind, identity) do update
             set (position, happened_at, parent, parent_key, due_at, error, data, hash, row_tenant) = (excluded.position,
                 excluded.happened_at, excluded.parent, excluded.parent_key, excluded.due_at, excluded.error, excluded.data,
                 excluded.hash, excluded.row_tenant),
                 superseded_at = greatest(ledger.superseded_at, ledger.happened_at)
             where excluded.position > ledger.position or excluded.hash <> ledger.hash",
        );
        insert.bind(checkpoints).persistent(false).execute(&mut **tx).await?;
        let all_new = !moves || super::counted::add_staged(tx, checkpoints).await?;
        tx.run("truncate pg_temp.millrace_entries").await.map(|_| all_new)
    }

    /// Removes the entries of rows that are being read again, other than that they were seen.
    pub async fn settle(self, tx: &mut Transaction, checkpoints: &[i64], identities: &[String]) -> Result<()> {
        let delete = sqlx::query(
            "delete from millrace.ledger
             where checkpoint_id = any($1) and kind in ('waiting', 'replay', 'set_aside') and identity in (select unnest($2::text[]))",
        );
        Ok(delete.bind(checkpoints).bind(identities).persistent(false).execute(&mut **tx).await.map(drop)?)
    }

    /// Removes the entries of rows that no window will cover again.
    pub async fn forget_seen(self, tx: &mut Transaction, checkpoints: &[i64], through: Option<Position>) -> Result<()> {
        let delete = sqlx::query(
            "delete from millrace.ledger where checkpoint_id = any($1) and kind = 'seen' and position <= $2",
        );
        Ok(delete.bind(checkpoints).bind(through).execute(&mut **tx).await.map(drop)?)
    }

    /// Those of some [`Entry::seen_as`] whose rows were read although the window still covers them.
    pub async fn seen_among(self, checkpoints: &[i64], rows: &[String]) -> Result<hashbrown::HashSet<String>> {
        if rows.is_empty() {
            return Ok(Default::default());
        }
        // `limit` keeps the planner to one probe for each row, whatever it believes about the ledger.
        let found = sqlx::query_scalar::<_, String>(
            "select asked from unnest($2::text[]) asked, lateral (
                 select from millrace.ledger where checkpoint_id = any($1) and kind = 'seen' and identity = asked limit 1) found",
        );
        Ok(found
            .bind(checkpoints)
            .bind(rows)
            .persistent(false)
            .fetch(&mut *self.connection().await?)
            .try_collect()
            .await?)
    }

    /// One page of the parents that rows wait for.
    pub async fn missing_parents(
        self,
        checkpoints: &[i64],
        after: Option<&MissingParent>,
        limit: usize,
    ) -> Result<Vec<MissingParent>> {
        let found = sqlx::query_as(
            "select distinct parent, parent_key from millrace.ledger
             where checkpoint_id = any($1) and kind = $2 and ($3::text is null or (parent, parent_key) > ($3, $4))
             order by 1, 2 limit $5",
        );
        let found = found.bind(checkpoints).bind("waiting");
        let found =
            found.bind(after.map(|after| &after.parent)).bind(after.map(|after| &after.parent_key)).bind(limit as i64);
        Ok(found.persistent(false).fetch_all(&mut *self.connection().await?).await?)
    }

    /// One page of the rows to read again: those whose parent has `arrived`, those to be replayed, and those whose
    /// wait is over at one of the `expiring` joins. Gives each with its identity.
    pub async fn due(
        self,
        checkpoints: &[i64],
        arrived: &[MissingParent],
        expiring: &[String],
        after: &str,
        limit: usize,
    ) -> Result<Vec<(String, DueRow)>> {
        // A full join is never a nested loop, which a ledger that has grown since it was analysed would get.
        let found = sqlx::query_as(
            "select identity, position, case when due_at <= now() then parent end
             from (select * from millrace.ledger
                   where checkpoint_id = any($1) and kind in ('waiting', 'replay') and identity > $5) pending
             full join unnest($2::text[], $3::text[]) with ordinality arrived (parent, parent_key, found) using (parent, parent_key)
             where coalesce(identity, '') <> '' and (kind = 'replay' or parent = any($4) and due_at <= now() or found > 0) is true
             order by identity limit $6",
        );
        let (parents, keys): (Vec<_>, Vec<_>) = arrived.iter().map(|found| (&found.parent, &found.parent_key)).unzip();
        let found = found.bind(checkpoints).bind(parents).bind(keys).bind(expiring).bind(after).bind(limit as i64);
        let found = found.persistent(false).fetch_all(&mut *self.connection().await?).await?;
        Ok(found
            .into_iter()
            .map(|(identity, position, expired_at)| (identity, DueRow { position, expired_at }))
            .collect())
    }

    /// When the rows that checkpoints have yet to load or to try again happened.
    pub async fn pending_times(self, checkpoints: &[i64]) -> Result<Vec<Option<DateTime<Utc>>>> {
        let found = sqlx::query_scalar(
            "select distinct happened_at from millrace.ledger
             where checkpoint_id = any($1) and kind in ('waiting', 'replay')",
        );
        Ok(found.bind(checkpoints).fetch_all(&mut *self.connection().await?).await?)
    }

    /// The rows that checkpoints have yet to load or to try again, each with the parent that it waits for, if any.
    pub async fn pending_rows(self, checkpoints: &[i64]) -> Result<hashbrown::HashMap<String, MissingParent>> {
        let found = sqlx::query_as(
            "select identity, coalesce(parent, ''), coalesce(parent_key, '') from millrace.ledger
             where checkpoint_id = any($1) and kind in ('waiting', 'replay')",
        );
        let found: Vec<(String, String, String)> =
            found.bind(checkpoints).fetch_all(&mut *self.connection().await?).await?;
        Ok(found
            .into_iter()
            .map(|(identity, parent, parent_key)| (identity, MissingParent { parent, parent_key }))
            .collect())
    }

    /// Has waiting rows be due at once, as they are when no join has their parent.
    pub async fn make_due(self, checkpoints: &[i64], identities: &[String]) -> Result<()> {
        let update = sqlx::query(
            "update millrace.ledger set (parent, parent_key) = ('', '')
             where checkpoint_id = any($1) and kind = 'waiting' and identity in (select unnest($2::text[]))",
        );
        Ok(update.bind(checkpoints).bind(identities).execute(&mut *self.connection().await?).await.map(drop)?)
    }

    /// The first rows, by position, that checkpoints have passed but not loaded: each one's identity and position,
    /// and whether it waits for a parent and was not set aside.
    pub async fn unloaded(self, checkpoints: &[i64], limit: usize) -> Result<Vec<(String, Option<Position>, bool)>> {
        let found = sqlx::query_as(
            "select distinct identity, position, kind = 'waiting' from millrace.ledger
             where checkpoint_id = any($1) and kind in ('waiting', 'set_aside', 'replay') order by 2 nulls first limit $2",
        );
        Ok(found.bind(checkpoints).bind(limit as i64).fetch_all(&mut *self.connection().await?).await?)
    }
}
