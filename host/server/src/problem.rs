//! Errors, as RFC 9457 problems.

use std::{fmt::Display, panic::AssertUnwindSafe};

use axum::{
    Extension, Json,
    body::to_bytes,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures::FutureExt;
use millrace_engine::{DatabaseError, Error, store::Run};
use millrace_model::Problem;
use millrace_sandbox::CompileError;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Audited, api::PREFIX};

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// An error, as in RFC 9457.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Problem)]
pub struct ApiError {
    /// Always `about:blank`: the status tells the kinds apart.
    #[serde(rename = "type")]
    kind: String,
    title: String,
    pub status: u16,
    /// The cause, for a person, often with a line of help.
    pub detail: String,
    /// Each mistake, if a definition is at fault.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schema(value_type = Vec<Mistake>)]
    pub errors: Box<[Mistake]>,
    /// The ids of the runs that failed.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schema(value_type = Vec<i64>)]
    pub runs: Box<[i64]>,
}

/// Something wrong with a definition, or worth knowing about it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Mistake {
    /// Such as `pipelines.orders.steps.0`.
    pub place: String,
    pub message: String,
    pub help: Option<String>,
}

impl From<Problem> for Mistake {
    fn from(problem: Problem) -> Self {
        Self { place: problem.place.to_string(), message: problem.message, help: problem.help }
    }
}

impl ApiError {
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        Self {
            kind: "about:blank".to_owned(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: status.as_u16(),
            detail: detail.to_string(),
            errors: Box::default(),
            runs: Box::default(),
        }
    }

    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn internal(detail: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    /// The failure of some runs.
    pub(crate) fn of_runs(error: Error, runs: &[Run]) -> Self {
        Self { runs: runs.iter().map(|run| run.id).collect(), ..error.into() }
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) | Error::Superseded | Error::Aborted => StatusCode::CONFLICT,
            Error::Host(_) | Error::Undelivered(_) | Error::Compile { cause: CompileError::Host(_), .. } => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            Error::Outage(_) | Error::Overtaken => StatusCode::SERVICE_UNAVAILABLE,
            Error::Database(error) if error.is_transient() || matches!(error, DatabaseError::Connect { .. }) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Error::Database(error @ DatabaseError::Sql { .. }) if !error.is_data() && !error.is_refusal() => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            // The definitions, their plugins or the rows that they read.
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        let mut problem = Self::new(status, &error);
        if let Error::Definition(problems) = error {
            problem.errors = problems.into_iter().map(Mistake::from).collect();
        }
        problem
    }
}

impl From<DatabaseError> for ApiError {
    fn from(error: DatabaseError) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = self.status();
        if status.is_server_error() {
            tracing::error!("a request failed: {}", self.detail);
        }
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        let audited = Extension(Audited(self.detail.clone()));
        (status, advice, audited, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response()
    }
}

/// Makes a problem of every other error under the API's prefix: the router's, the extractors' and a panic.
pub(crate) async fn only_problems(request: Request, next: Next) -> Response {
    if !request.uri().path().starts_with(PREFIX) {
        return next.run(request).await;
    }
    let route = format!("{} {}", request.method(), request.uri().path());
    let response = AssertUnwindSafe(next.run(request)).catch_unwind().await;
    let mut response =
        response.unwrap_or_else(|_| ApiError::internal("a bug in Millrace; see its log").into_response());
    let status = response.status();
    if status >= StatusCode::BAD_REQUEST
        && response.headers().get(header::CONTENT_TYPE).is_none_or(|it| it != MEDIA_TYPE)
    {
        let text = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
        let detail = match String::from_utf8_lossy(&text) {
            text if text.is_empty() => format!("there is no route `{route}`; {PREFIX}/openapi.json lists them"),
            text => in_plain_words(&text),
        };
        response = ApiError::new(status, detail).into_response();
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// The extractors speak of Rust's types.
fn in_plain_words(rejection: &str) -> String {
    if let Some(value) = rejection.strip_prefix("Invalid URL: Cannot parse").and_then(|rest| rest.split('`').nth(1)) {
        return format!("the address has `{value}` where an id or a version, which is a whole number, belongs");
    }
    let Some(cause) = rejection.strip_prefix("Failed to deserialize query string: ") else {
        return rejection.to_owned();
    };
    let plain = [
        ("invalid digit found in string", "it must be a whole number that is not negative"),
        ("cannot parse integer from empty string", "it must be a whole number"),
        ("number too large to fit in target type", "the number is too large"),
        ("provided string was not", "it must be"),
        ("unknown variant", "unknown value"),
    ];
    plain.into_iter().fold(format!("a parameter is wrong: {cause}"), |text, (rust, words)| text.replace(rust, words))
}
