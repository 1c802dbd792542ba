//! The API keys that Drill4J has issued: `<id>_<secret>`, with a bcrypt hash of the secret in `auth.api_key`.

use axum::http::StatusCode;
use millrace_server::{ApiError, Caller, Role};

use super::{Api, failed};
use crate::variables::{KEYS, flag};

#[derive(sqlx::FromRow)]
struct Issued {
    hash: String,
    expired: bool,
    username: String,
    role: String,
    blocked: bool,
}

/// Gives `None` for a key that is not Drill4J's, which is then the server's to judge.
pub(super) async fn check(api: &Api, key: &str) -> Result<Option<Caller>, ApiError> {
    let parts = key.split_once('_').and_then(|(id, secret)| Some((id.parse::<i32>().ok()?, secret.to_owned())));
    let Some((id, secret)) = parts.filter(|_| flag(&api.installation.variables, KEYS) == Ok(true)) else {
        return Ok(None);
    };
    let find = sqlx::query_as(
        "select k.api_key_hash::text as hash, k.expires_at < timezone($2, now()) as expired,
                u.username::text, u.role::text, u.blocked is true as blocked
         from auth.api_key k join auth.user u on u.id = k.user_id where k.id = $1",
    );
    let find = find.bind(id).bind(api.installation.zone.to_string());
    let issued = find.fetch_optional(&mut *api.raw().await?.connection().await?).await.map_err(failed)?;
    let Some(Issued { hash, expired, username, role, blocked }) = issued else { return Ok(None) };

    let permit = api.hashing.clone().acquire_owned().await;
    let matches = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        bcrypt::verify(secret, &hash).unwrap_or(false)
    });
    if !matches.await.map_err(ApiError::internal)? {
        return Ok(None);
    }
    let role = match role.as_str() {
        _ if expired => return Err(ApiError::new(StatusCode::UNAUTHORIZED, "the key has expired")),
        "ADMIN" if !blocked => Role::Admin,
        "USER" if !blocked => Role::Operate,
        _ => return Err(ApiError::new(StatusCode::FORBIDDEN, "the key's user is blocked, or has no role")),
    };
    Ok(Some(Caller { name: format!("Drill4J key {id} of {username}"), role, key: None }))
}
