//! Ignore rules. One that would fail its group's runs is refused on entry.

use axum::{Extension, body::Bytes, extract::Path, http::HeaderMap};
use millrace_engine::{Candidates, CheckOptions};
use millrace_server::ApiError;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Api, Reply, Shared, data, failed, message, parse};

#[derive(Serialize, Deserialize, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
struct Rule {
    #[serde(skip_deserializing)]
    id: i32,
    group_id: String,
    app_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name_pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    classname_pattern: Option<String>,
}

pub(super) async fn list(Extension(api): Shared) -> Reply {
    let list = sqlx::query_as::<_, Rule>(
        "select id, coalesce(group_id, '') as group_id, coalesce(app_id, '') as app_id, name_pattern, classname_pattern
         from raw_data.method_ignore_rules order by id",
    );
    data(Some(list.fetch_all(&mut *api.raw().await?.connection().await?).await.map_err(failed)?))
}

pub(super) async fn add(Extension(api): Shared, headers: HeaderMap, body: Bytes) -> Reply {
    let Rule { group_id, app_id, name_pattern, classname_pattern, .. } = parse(&headers, &body)?;
    let fields = [
        ("groupId", Some(&group_id)),
        ("appId", Some(&app_id)),
        ("namePattern", name_pattern.as_ref()),
        ("classnamePattern", classname_pattern.as_ref()),
    ];
    for (field, text) in fields {
        if text.is_some_and(|text| text.is_empty() || text.contains('\0')) {
            return Err(ApiError::bad_request(format!("`{field}` must not be empty or hold U+0000")));
        }
    }
    if name_pattern.is_none() && classname_pattern.is_none() {
        return Err(ApiError::bad_request("give `namePattern`, `classnamePattern` or both"));
    }
    for (field, pattern) in [("namePattern", &name_pattern), ("classnamePattern", &classname_pattern)] {
        if let Some(pattern) = pattern {
            try_pattern(&api, field, pattern).await?;
        }
    }
    let add = sqlx::query(
        "insert into raw_data.method_ignore_rules (group_id, app_id, name_pattern, classname_pattern) values ($1, $2, $3, $4)",
    );
    let mut tx = api.change_raw().await?;
    add.bind(group_id)
        .bind(app_id)
        .bind(name_pattern)
        .bind(classname_pattern)
        .execute(&mut *tx)
        .await
        .map_err(failed)?;
    tx.commit().await?;
    message("Method ignore rule saved")
}

/// Asks the plugin that will be given the pattern, by examining a pipeline that is never stored or run.
async fn try_pattern(api: &Api, field: &str, pattern: &str) -> Result<(), ApiError> {
    let trial = json!({
        "source": { "query": "select ''::text as name", "mode": "full" },
        "steps": [{ "plugin": "ignore-rules", "with": { "rules": [{ "column": "name", "matches": pattern }] } }],
        "outputs": { "trial": { "table": "millrace.never_created" } },
    });
    let pipelines = [(field.to_owned(), serde_json::from_value(trial).map_err(ApiError::internal)?)].into();
    let findings =
        api.server.engine().definitions().check(&pipelines, &Candidates::new(), CheckOptions::default()).await?;
    findings.errors.first().map_or(Ok(()), |problem| {
        Err(ApiError::bad_request(format!("`{field}` is not a pattern that can be honoured: {}", problem.message)))
    })
}

pub(super) async fn delete(Extension(api): Shared, Path(id): Path<i32>) -> Reply {
    let delete = sqlx::query("delete from raw_data.method_ignore_rules where id = $1");
    let mut tx = api.change_raw().await?;
    delete.bind(id).execute(&mut *tx).await.map_err(failed)?;
    tx.commit().await?;
    message("Method ignore rule deleted")
}
