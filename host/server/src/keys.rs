//! Making API keys, and recognising them. Only a key's hash is ever stored.

use millrace_engine::Engine;
use millrace_engine::{
    Error, Result,
    store::{NewKey, StoredKey},
};
use millrace_postgres::Connection;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::Role;

const MAX_NAME_CHARS: usize = 100;

/// The shortest `MILLRACE_API_KEY`. Wrong guesses are not slowed, so length is all that protects a key.
pub const MIN_KEY_CHARS: usize = 16;

pub(crate) struct Hash([u8; 32]);

pub(crate) fn hash(key: &str) -> Hash {
    Hash(Sha256::digest(key).into())
}

impl Hash {
    /// In constant time.
    pub(crate) fn matches(&self, other: &[u8]) -> bool {
        self.0.as_slice().ct_eq(other).into()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Gives the stored form and the key itself, which cannot be had again.
pub async fn create(
    engine: &Engine,
    tx: &mut Connection,
    name: &str,
    role: Role,
    by: &str,
) -> Result<(StoredKey, String)> {
    if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        let message = format!("a key's name must have 1 to {MAX_NAME_CHARS} characters, and no control character");
        return Err(Error::Definition(vec![millrace_model::Place::default().at("name").problem(message)]));
    }
    let prefix = format!("mr_{}", hex::encode(rand::random::<[u8; 6]>()));
    let key = format!("{prefix}_{}", hex::encode(rand::random::<[u8; 24]>()));
    let role = role.to_string();
    let hash = hash(&key);
    Ok((
        engine.access().add_key(tx, &NewKey { name, role: &role, prefix: &prefix, hash: hash.bytes(), by }).await?,
        key,
    ))
}

/// Makes an admin key if the project has never had any key. Of servers that start together, one does.
pub async fn create_first(engine: &Engine) -> Result<Option<String>> {
    const BY: &str = "millrace serve";
    let mut tx = engine.access().begin_exclusive().await?;
    if !engine.access().keys().await?.is_empty() {
        return Ok(None);
    }
    let (stored, key) = create(engine, &mut tx, "first", Role::Admin, BY).await?;
    engine.access().audit(&mut tx, BY, "create_key", &label(&stored)).await?;
    tx.commit().await?;
    Ok(Some(key))
}

/// Names a key in the audit log, and wherever else it says who did something.
pub fn label(key: &StoredKey) -> String {
    format!("{} (key {})", key.name, key.id)
}

/// The stored form of a key, if it is one and has not been revoked.
pub(crate) async fn find(engine: &Engine, key: &str) -> Result<Option<StoredKey>> {
    let Some((prefix, _)) = key.rsplit_once('_').filter(|_| !key.contains('\0')) else { return Ok(None) };
    Ok(engine.access().valid_key(prefix).await?.filter(|stored| hash(key).matches(&stored.hash)))
}
