//! Trading a key for a cookie, so that the browser never keeps the key.
//!
//! The cookie holds a random token whose hash is stored, so every node knows it. It ends on signing out, after
//! [`LIFETIME`], when its key is revoked, and when `MILLRACE_API_KEY` changes if that was its key.

use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use millrace_engine::store::AuditedEnd;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    ApiError, Caller, Server,
    api::{PREFIX, input::JsonBody},
    presented_key,
};

const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// A page of another origin can send this only with a CORS permission, which is never given.
const PROOF: &str = "x-millrace-console";

#[derive(Deserialize)]
pub struct Credentials {
    key: String,
}

pub async fn sign_in(
    State(server): State<Server>,
    headers: HeaderMap,
    JsonBody(Credentials { key }): JsonBody<Credentials>,
) -> Result<Response, ApiError> {
    require_console(&headers)?;
    let unknown = || ApiError::new(StatusCode::UNAUTHORIZED, "the key is unknown, or has been revoked");
    let caller = server.check_key(key.trim()).await?.ok_or_else(unknown)?;
    let entry = server.audit(&caller, "sign_in", "/console/session").await?;
    let token = hex::encode(rand::random::<[u8; 32]>());
    let [of_stored_key, of_admin_key] = hashes(&server, &token);
    let hash = if caller.key.is_some() { of_stored_key } else { of_admin_key };
    server.engine().access().add_sign_in(&hash, caller.key, LIFETIME).await?;
    let end = AuditedEnd { status: StatusCode::OK.as_u16(), ..AuditedEnd::default() };
    server.engine().access().finish_audit(entry, end).await?;
    Ok((set_cookie(&server, &headers, &token, LIFETIME), Json(caller)).into_response())
}

pub async fn sign_out(State(server): State<Server>, headers: HeaderMap) -> Result<Response, ApiError> {
    require_console(&headers)?;
    if let Some(token) = token(&server, &headers) {
        server.engine().access().remove_sign_in(&hashes(&server, token)).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&server, &headers, "", Duration::ZERO)).into_response())
}

/// Names the caller of an API request that brings a valid cookie and no key.
pub async fn recognise(State(server): State<Server>, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let headers = request.headers();
    let applies = request.uri().path().starts_with(PREFIX) && presented_key(headers).is_none();
    if let Some(hashes) = token(&server, headers).filter(|_| applies).map(|token| hashes(&server, token)) {
        if !request.method().is_safe() {
            require_console(headers)?;
        }
        if let Some(key) = server.engine().access().signed_in(&hashes).await? {
            request.extensions_mut().insert(Caller::with(key.as_ref())?);
        }
    }
    Ok(next.run(request).await)
}

/// `SameSite` alone would trust the other ports and subdomains of this site.
fn require_console(headers: &HeaderMap) -> Result<(), ApiError> {
    if headers.contains_key(PROOF) && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin") {
        return Ok(());
    }
    Err(ApiError::new(StatusCode::FORBIDDEN, "only the console's own pages may use its cookie; send a key instead"))
}

/// What a token is stored as if it stands for a stored key, and if it stands for the present `MILLRACE_API_KEY`.
fn hashes(server: &Server, token: &str) -> [Vec<u8>; 2] {
    const NONE: &[u8] = &[0; 32];
    let admin_key = server.0.admin_key.as_ref().map_or(NONE, |hash| hash.bytes());
    [NONE, admin_key].map(|bound_to| Sha256::new().chain_update(bound_to).chain_update(token).finalize().to_vec())
}

/// Cookies ignore ports, so the name keeps the projects on one host apart.
fn cookie_name(server: &Server) -> String {
    format!("millrace_{}", server.engine().project())
}

fn token<'a>(server: &Server, headers: &'a HeaderMap) -> Option<&'a str> {
    let prefix = format!("{}=", cookie_name(server));
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies.filter_map(|cookie| str::from_utf8(cookie).ok()).find_map(|cookie| cookie.trim().strip_prefix(&prefix))
}

fn set_cookie(server: &Server, request: &HeaderMap, token: &str, lifetime: Duration) -> [(&'static str, String); 2] {
    // The browser knows whether a proxy in front of this server speaks TLS.
    let over_tls = request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let name = cookie_name(server);
    let seconds = lifetime.as_secs();
    let secure = if over_tls { "; Secure" } else { "" };
    [
        ("set-cookie", format!("{name}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")),
        ("cache-control", "no-store".to_owned()),
    ]
}
