//! Values from requests, checked before any reaches the database.

use std::time::Duration;

use axum::{
    Json,
    extract::{FromRequest, Request},
    http::StatusCode,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ApiError;

/// How long a client may take to send one.
const BODY_TIME: Duration = Duration::from_secs(30);

/// A JSON body in which no text holds U+0000, since PostgreSQL cannot store that.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let body = tokio::time::timeout(BODY_TIME, Json::<Value>::from_request(request, state)).await;
        let body = body.map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))?;
        let Json(value) = body.map_err(|rejection| ApiError::new(rejection.status(), rejection.body_text()))?;
        if holds_nul(&value) {
            return Err(ApiError::bad_request("the body holds U+0000"));
        }
        serde_json::from_value(value).map(Self).map_err(ApiError::bad_request)
    }
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(members) => members.iter().any(|(name, value)| name.contains('\0') || holds_nul(value)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
