//! Drill4J's own routes, with its envelopes and codes.
//!
//! ```text
//! request -> dialect: Drill4J's keys in, its errors out -> the server's guard: key, audit, role -> handler
//! ```

mod deletion;
mod keys;
mod refresh;
mod rules;
mod settings;

use std::{io::Read, sync::Arc};

use axum::{
    Extension, Json, Router,
    body::to_bytes,
    extract::{Request, State},
    http::{HeaderMap, HeaderName, Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{delete, get, post, put},
};
use millrace_postgres::{Database, Transaction};
use millrace_server::{ApiError, Audited, Guard, Role, Server, presented_key};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::Installation;

/// For a body once it is unpacked, and for an error's text.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// Changes to `raw_data` are rare and made by hand.
const WRITING_CONNECTIONS: u32 = 3;

/// What the routes share.
struct Api {
    server: Server,
    installation: Installation,
    writable: OnceCell<Database>,
    /// Bounds the processor time that strangers' keys can take.
    hashing: Arc<Semaphore>,
}

type Shared = Extension<Arc<Api>>;
type Reply = Result<Json<Value>, ApiError>;

impl Installation {
    pub fn routes(&self, server: &Server) -> Router<Server> {
        const RULES: &str = "/api/data-ingest/method-ignore-rules";
        const SETTINGS: &str = "/api/group-settings/{group}";
        const GROUP: &str = "/api/data-management/groups/{group}";
        let routes = [
            ("/api/metrics/refresh", Role::Admin, "refresh", post(refresh::refresh)),
            ("/api/metrics/refresh-status", Role::Admin, "refresh_status", get(refresh::status)),
            (SETTINGS, Role::Admin, "get_group_settings", get(settings::get)),
            (SETTINGS, Role::Admin, "put_group_settings", put(settings::put)),
            (SETTINGS, Role::Admin, "clear_group_settings", delete(settings::clear)),
            (RULES, Role::Operate, "list_ignore_rules", get(rules::list)),
            (RULES, Role::Operate, "add_ignore_rule", post(rules::add)),
            (&format!("{RULES}/{{id}}"), Role::Operate, "delete_ignore_rule", delete(rules::delete)),
            (&format!("{GROUP}/apps/{{app}}/builds/{{build}}"), Role::Admin, "delete_build", delete(deletion::build)),
            (&format!("{GROUP}/tests/sessions/{{id}}"), Role::Admin, "delete_session", delete(deletion::session)),
        ];
        let router = routes.into_iter().fold(Router::new(), |router, (path, role, action, route)| {
            router.route(path, Guard::new(server, role, &format!("drill4j_{action}")).around(route))
        });
        let server = server.clone();
        let installation = self.clone();
        let hashing = Arc::new(Semaphore::new(1));
        let api = Arc::new(Api { server, installation, writable: OnceCell::new(), hashing });
        router.route_layer(middleware::from_fn_with_state(api, dialect)).route_layer(cors())
    }
}

/// Any page may call, as it may the backend. These routes take no cookie, so it gains nothing without a key.
fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_credentials(true)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, HeaderName::from_static("x-api-key")])
        .expose_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
}

impl Api {
    async fn raw(&self) -> millrace_engine::Result<Database> {
        self.installation.raw(self.server.engine()).await
    }

    /// Begins a transaction that may change `raw_data`.
    async fn change_raw(&self) -> millrace_engine::Result<Transaction> {
        let role = millrace_postgres::Role::Store;
        let connect = || async { self.raw().await.map(|raw| raw.sibling(role, WRITING_CONNECTIONS)) };
        Ok(self.writable.get_or_try_init(connect).await?.begin().await?)
    }
}

async fn dialect(State(api): State<Arc<Api>>, mut request: Request, next: Next) -> Response {
    let Some(key) = presented_key(request.headers()).map(str::to_owned) else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    let response = match keys::check(&api, &key).await {
        Err(refusal) => refusal.into_response(),
        Ok(caller) => {
            if let Some(caller) = caller {
                request.extensions_mut().insert(caller);
            }
            request.extensions_mut().insert(api);
            next.run(request).await
        }
    };
    let status = response.status();
    match status.as_u16() {
        ..400 => response,
        400 | 401 | 403 | 405 | 413 | 429 => {
            let (parts, body) = response.into_parts();
            let text = match parts.extensions.get::<Audited>() {
                Some(Audited(detail)) => detail.clone(),
                None if status == StatusCode::METHOD_NOT_ALLOWED => "the route takes another method".to_owned(),
                None => String::from_utf8_lossy(&to_bytes(body, MAX_TEXT_BYTES).await.unwrap_or_default()).into_owned(),
            };
            (status, Json(json!({ "message": text }))).into_response()
        }
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "Internal Server Error").into_response(),
    }
}

fn message(text: &str) -> Reply {
    Ok(Json(json!({ "message": text })))
}

/// Nothing is `{}`.
fn data(value: Option<impl Serialize>) -> Reply {
    Ok(Json(json!({ "data": value.map_or(json!({}), |value| json!(value)) })))
}

/// Reads a JSON body, which Drill4J's clients may have gzipped.
fn parse<T: DeserializeOwned>(headers: &HeaderMap, body: &[u8]) -> Result<T, ApiError> {
    let parsed = match headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
        true => serde_json::from_reader(flate2::read::GzDecoder::new(body).take(MAX_TEXT_BYTES as u64)),
        false => serde_json::from_slice(body),
    };
    parsed.map_err(|error| ApiError::bad_request(format!("the body is not valid: {error}")))
}

fn failed(error: sqlx::Error) -> ApiError {
    ApiError::internal(millrace_postgres::Error::from(error))
}
