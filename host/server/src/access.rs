//! Who is calling, what they may do, and the record of what they did.

use std::sync::Arc;

use axum::{
    extract::{FromRequestParts, OriginalUri, Request, State},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION, request::Parts},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::MethodRouter,
};
use millrace_engine::store::{AuditedEnd, StoredKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ApiError, Server, connections::ConnectionPermit, keys};

/// How much of a request's address, or of an error, the audit log keeps.
const MAX_AUDITED_CHARS: usize = 1000;

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Looks at everything but keys and the audit log.
    Read,
    /// Also runs, resets, verifies, previews, aborts and pauses.
    Operate,
    /// Also changes plugins, pipelines and keys.
    Admin,
}

millrace_model::shown_by_name!(Role);

impl std::str::FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(text.into()).map_err(|_| "the roles are `read`, `operate` and `admin`")
    }
}

/// Whoever made a request. Extracting it is the one place where requests are authenticated.
///
/// A layer that knows another way to authenticate puts a `Caller` among the request's extensions.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Caller {
    /// As in the audit log.
    pub name: String,
    pub role: Role,
    /// The id of the key, if it is a stored one.
    pub key: Option<i64>,
}

impl FromRequestParts<Server> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        if let Some(caller) = parts.extensions.get::<Self>() {
            return Ok(caller.clone());
        }
        let refuse = |detail| ApiError::new(StatusCode::UNAUTHORIZED, detail);
        let key =
            presented_key(&parts.headers).ok_or_else(|| refuse("send a key as `X-API-KEY` or as a bearer token"))?;
        server.check_key(key).await?.ok_or_else(|| refuse("the key is unknown, or has been revoked"))
    }
}

impl Caller {
    /// The holder of a stored key, or else of `MILLRACE_API_KEY`.
    pub(crate) fn with(key: Option<&StoredKey>) -> Result<Self, ApiError> {
        let Some(key) = key else {
            return Ok(Self { name: "MILLRACE_API_KEY".to_owned(), role: Role::Admin, key: None });
        };
        Ok(Self { name: keys::label(key), role: key.role.parse().map_err(ApiError::internal)?, key: Some(key.id) })
    }

    pub fn require(&self, role: Role) -> Result<(), ApiError> {
        if self.role >= role {
            return Ok(());
        }
        Err(ApiError::new(StatusCode::FORBIDDEN, format!("this needs role `{role}`, and the key has `{}`", self.role)))
    }
}

/// The key in `X-API-KEY`, or else the bearer token.
pub fn presented_key(headers: &HeaderMap) -> Option<&str> {
    let text = |name: &str| str::from_utf8(headers.get(name)?.as_bytes()).ok();
    let bearer =
        || text(AUTHORIZATION.as_str())?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    text("x-api-key").or_else(|| Some(bearer()?.1)).map(str::trim)
}

/// Among a reply's extensions: what the audit log should say came of the request.
#[derive(Clone)]
pub struct Audited(pub String);

/// Among a reply's extensions: the first run that the request started, whose end the audit log then shows.
#[derive(Clone, Copy)]
pub(crate) struct AuditedRun(pub i64);

/// Admits callers with a role, and audits each of their requests that is not a mere read, admitted or not.
#[derive(Clone)]
pub struct Guard {
    server: Server,
    role: Role,
    action: Arc<str>,
}

impl Guard {
    /// `action` names the route's requests in the audit log.
    pub fn new(server: &Server, role: Role, action: &str) -> Self {
        Self { server: server.clone(), role, action: action.into() }
    }

    pub fn around(self, route: MethodRouter<Server>) -> MethodRouter<Server> {
        route.route_layer(middleware::from_fn_with_state(self, admit))
    }
}

async fn admit(State(guard): State<Guard>, request: Request, next: Next) -> Result<Response, ApiError> {
    let Guard { server, role, action } = guard;
    let (mut parts, body) = request.into_parts();
    let caller = Caller::from_request_parts(&mut parts, &server).await?;
    if let Some(permit) = parts.extensions.get::<Arc<ConnectionPermit>>() {
        permit.authenticate();
    }
    let uri = parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| &original.0).to_string();
    let entry = if parts.method.is_safe() { None } else { Some(server.audit(&caller, &action, &uri).await?) };
    let response = match caller.require(role) {
        Err(refusal) => refusal.into_response(),
        Ok(()) if uri.contains("%00") => ApiError::bad_request("the address holds U+0000").into_response(),
        Ok(()) => {
            parts.extensions.insert(caller);
            next.run(Request::from_parts(parts, body)).await
        }
    };
    if let Some(entry) = entry {
        let detail = response.extensions().get::<Audited>().map(|Audited(detail)| storable(detail));
        let run = response.extensions().get::<AuditedRun>().map(|AuditedRun(id)| *id);
        let end = AuditedEnd { status: response.status().as_u16(), detail: detail.as_deref(), run };
        if let Err(error) = server.engine().access().finish_audit(entry, end).await {
            tracing::warn!("the audit log lacks the end of entry {entry}: {error}");
        }
    }
    Ok(response)
}

impl Server {
    /// Whose key this is, unless it is unknown or was revoked.
    pub async fn check_key(&self, key: &str) -> Result<Option<Caller>, ApiError> {
        if self.0.admin_key.as_ref().is_some_and(|admin| admin.matches(keys::hash(key).bytes())) {
            return Caller::with(None).map(Some);
        }
        keys::find(self.engine(), key).await?.map(|stored| Caller::with(Some(&stored))).transpose()
    }

    /// Enters a change in the audit log, which must come before making it, and gives the entry's id.
    pub async fn audit(&self, caller: &Caller, action: &str, target: &str) -> Result<i64, ApiError> {
        let mut connection = self.engine().database().connection().await?;
        let target = storable(target);
        Ok(self.engine().access().audit(&mut connection, &storable(&caller.name), action, &target).await?)
    }
}

fn storable(text: &str) -> String {
    text.chars().filter(|c| *c != '\0').take(MAX_AUDITED_CHARS).collect()
}
