//! Keys that are too long for a B-tree, whose entries end at about 2,700 bytes.
//!
//! A table begins with a plain unique index, which also serves its readers' queries. When the first long key comes
//! to a table that Millrace created, that index gives way to one with a digest of each part that can be long.

use std::time::Duration;

use itertools::Itertools;
use millrace_model::Type;
use sqlx::postgres::types::Oid;

use super::{KeyPart, Table};
use crate::{
    Doing, Result, Transaction,
    catalog::{self, Digest},
    sql::{self, TableName},
};

/// A key of this size fits, with the headers and padding of all its parts.
const SURELY_FITS: usize = 2400;

/// How many times its text a jsonb value can take when it is stored.
const JSONB_GROWTH: usize = 8;

impl Table {
    /// Whether any of some rows, in the format of binary COPY, has a key that the index might refuse.
    pub(super) fn has_long_key(&self, mut rows: &[u8]) -> bool {
        let mut weights = vec![0; self.columns.len()];
        for part in self.key.iter().flatten().filter(|part| self.indexed && part.digest.is_none()) {
            let sql_type = &self.columns[part.column].sql_type;
            weights[part.column] = match Digest::of(sql_type) {
                Some(_) if sql_type.jsonb => JSONB_GROWTH,
                // Items are padded.
                Some(_) if matches!(sql_type.ty, Type::Array(_)) => 2,
                Some(_) => 1,
                None => 0,
            };
        }
        if weights.iter().all(|weight| *weight == 0) {
            return false;
        }
        while let Some((_count, cells)) = rows.split_first_chunk::<2>() {
            rows = cells;
            let mut size = 0;
            for weight in &weights {
                let (length, rest) = rows.split_first_chunk().expect("a row has a cell for each column");
                // A null has the length -1.
                let length = usize::try_from(i32::from_be_bytes(*length)).unwrap_or(0);
                size += length * weight;
                rows = &rest[length..];
            }
            if size > SURELY_FITS {
                return true;
            }
        }
        false
    }

    /// Whether the table's index has digests by now.
    pub(super) async fn takes_long_keys(&self, tx: &mut Transaction) -> Result<bool> {
        Ok(self.key_index(tx).await?.is_some_and(|(_, parts)| parts.iter().any(|part| part.digest.is_some())))
    }

    /// Has the index take keys of any length, if it is Millrace's to change. Readers then wait for the transaction.
    pub(super) async fn allow_long_keys(&self, tx: &mut Transaction) -> Result<()> {
        let Some((index, parts)) = self.key_index(tx).await? else { return Ok(()) };
        if parts.iter().any(|part| part.digest.is_some()) {
            return Ok(());
        }
        let replaceable = sqlx::query_scalar(
            "select indexrelid::regclass::text from pg_index join pg_class c on c.oid = indrelid
             where indexrelid = $1 and not indisreplident and pg_has_role(c.relowner, 'usage')
               and not exists (select from pg_constraint where conindid = indexrelid)
               and (starts_with($2, 'millrace.') or exists (select from millrace.outputs where table_name = $2 and created))",
        );
        let replaceable = replaceable.bind(index).bind(self.shadows.as_ref().unwrap_or(&self.name));
        let Some::<String>(index) = replaceable.fetch_optional(&mut **tx).await? else { return Ok(()) };
        let digested = parts.into_iter().map(|part| {
            let column = &self.columns[part.column];
            let digest = Digest::of(&column.sql_type).filter(|_| Some(part.column) != self.distribution_column());
            KeyPart { digest, ..part }.indexed(sql::name(&column.name))
        });
        let create = format!("create unique index on {} ({}) nulls not distinct", self.name, { digested }.join(", "));
        let replaced = async {
            tx.run(create).await?;
            // Trying again would build the index again, so this waits longer than other changes.
            tx.alter(format!("drop index {index}"), Duration::from_secs(1)).await
        };
        replaced.await.doing(|| format!("making room for long keys in {}", self.name))
    }

    /// The unique index on the key as it is now, which another commit may have replaced.
    async fn key_index(&self, tx: &mut Transaction) -> Result<Option<(Oid, Vec<KeyPart>)>> {
        let (Some(key), Ok(name)) = (&self.key, TableName::parse(&self.name)) else { return Ok(None) };
        let key = key.iter().map(|part| (part.column, self.columns[part.column].name.as_str())).collect_vec();
        let indexes = catalog::relation(tx, &name).await?.map(|relation| relation.indexes).unwrap_or_default();
        Ok(indexes.iter().find_map(|index| Some((index.oid, KeyPart::all_of(index, &key)?))))
    }
}
