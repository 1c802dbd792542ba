//! Makes commits that could meet in a key take turns. Row locks would not do, since an absent key has no row.

use super::Table;
use crate::{Result, Transaction, catalog, source::Tenant};

/// The first half of the advisory lock on a table. The second is its oid.
const TABLE_LOCKS: i32 = 0x6d72_7462;
/// The same for one tenant's rows, with a hash of the tenant in the low 16 bits.
const TENANT_LOCKS: i32 = 0x6d74_0000;
/// A commit of more tenants locks the table, since the server has room for only so many locks.
const MAX_LOCKED_TENANTS: usize = 32;

/// Whose rows a commit has.
pub struct Tenants {
    /// The stored column that has the tenant.
    pub column: String,
    pub names: Vec<Tenant>,
}

impl Table {
    /// Keeps other commits from the table until the transaction ends.
    pub async fn lock(&self, tx: &mut Transaction) -> Result<()> {
        self.lock_for(tx, None).await
    }

    /// Lets the commits of other tenants go on, where they can have no key or unique value in common with these.
    pub(super) async fn lock_for(&self, tx: &mut Transaction, tenants: Option<&Tenants>) -> Result<()> {
        let oid = self.oid.0 as i32;
        let lock = match tenants.filter(|tenants| self.keeps_apart(tenants)) {
            // In one order, so that no two commits wait for each other. Null and `''` may be one key.
            Some(tenants) => sqlx::query(
                "select pg_advisory_xact_lock(key, $2) from (
                     select distinct $3 + (hashtext(coalesce(name, '')) & 65535) as key
                     from pg_advisory_xact_lock_shared($1, $2), unnest($4::text[]) name order by 1) keys",
            )
            .bind(TABLE_LOCKS)
            .bind(oid)
            .bind(TENANT_LOCKS)
            .bind(&tenants.names),
            None => sqlx::query("select pg_advisory_xact_lock($1, $2)").bind(TABLE_LOCKS).bind(oid),
        };
        lock.execute(&mut **tx).await?;
        if self.chunked_by.is_some() {
            tx.run(catalog::DECOMPRESS_FREELY).await?;
        }
        Ok(())
    }

    fn keeps_apart(&self, tenants: &Tenants) -> bool {
        let mut key = self.key.iter().flatten().map(|part| &self.columns[part.column]);
        key.any(|column| column.name == tenants.column && column.sql_type.has_one_spelling())
            && self.indexed
            && self.contested.is_empty()
            && (1..=MAX_LOCKED_TENANTS).contains(&tenants.names.len())
    }
}
