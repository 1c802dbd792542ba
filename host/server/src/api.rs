//! The routes under `/api/v1`, each with the role that it needs, and the document that describes them.
//!
//! The types in these modules are a public format, kept apart from the engine's. Commands print them too.

pub mod access;
pub mod difference;
mod document;
pub mod explain;
mod freshness;
mod health;
pub mod history;
mod inbox;
pub mod input;
mod metrics;
mod outputs;
pub mod page;
mod periods;
mod pipelines;
pub mod plugins;
pub mod retention;
pub mod rows;
pub mod runs;
mod schedules;
mod series;
pub mod status;
pub mod tasks;
mod throughput;
mod timing;
mod work;

use axum::{Router, body::Bytes, http::header::CONTENT_TYPE, routing::get};
use utoipa::openapi::security::SecurityRequirement;
use utoipa_axum::{
    router::{OpenApiRouter, UtoipaMethodRouter},
    routes,
};

use crate::{ApiError, Guard, Role, Server};

pub const PREFIX: &str = "/api/v1";

type Result<T, E = ApiError> = std::result::Result<T, E>;

pub(crate) fn router(server: &Server) -> Router<Server> {
    use Role::{Admin, Operate, Read};
    let guarded = [
        (Read, routes!(pipelines::list_pipelines)),
        (Read, routes!(pipelines::get_pipeline)),
        (Admin, routes!(pipelines::put_pipeline)),
        (Admin, routes!(pipelines::delete_pipeline)),
        (Operate, routes!(pipelines::pause_pipeline)),
        (Operate, routes!(pipelines::resume_pipeline)),
        (Read, routes!(outputs::get_output)),
        (Read, routes!(rows::list_output_rows)),
        (Read, routes!(explain::explain_row)),
        (Read, routes!(series::get_series)),
        (Read, routes!(rows::list_set_aside_rows)),
        (Operate, routes!(rows::replay_set_aside_rows)),
        (Read, routes!(schedules::preview_schedule)),
        (Admin, routes!(timing::put_schedule)),
        (Read, routes!(retention::list_retention_settings)),
        (Read, routes!(periods::list_periods_in_force)),
        (Admin, routes!(retention::put_retention_setting)),
        (Admin, routes!(retention::preview_retention_setting)),
        (Admin, routes!(retention::delete_retention_setting)),
        (Operate, routes!(retention::run_retention)),
        (Read, routes!(throughput::get_throughput)),
        (Read, routes!(tasks::list_nodes)),
        (Read, routes!(tasks::list_shares)),
        (Read, routes!(tasks::list_tasks)),
        (Operate, routes!(work::start_run)),
        (Operate, routes!(work::reset)),
        (Operate, routes!(work::drop_reset)),
        (Operate, routes!(work::verify)),
        (Operate, routes!(work::diff_plugin)),
        (Read, routes!(history::list_runs)),
        (Read, routes!(history::get_run)),
        (Operate, routes!(history::abort_run)),
        (Read, routes!(history::list_repairs)),
        (Read, routes!(history::list_plugin_logs)),
        (Read, routes!(plugins::list_plugins)),
        (Read, routes!(plugins::get_plugin)),
        (Admin, routes!(plugins::upload_plugin)),
        (Admin, routes!(plugins::delete_plugin)),
        (Read, routes!(plugins::list_plugin_versions)),
        (Read, routes!(plugins::download_plugin_version)),
        (Admin, routes!(plugins::delete_plugin_version)),
        (Admin, routes!(plugins::activate_plugin)),
        (Admin, routes!(plugins::roll_back_plugin)),
        (Read, routes!(access::get_caller)),
        (Admin, routes!(access::list_keys)),
        (Admin, routes!(access::create_key)),
        (Admin, routes!(access::revoke_key)),
        (Admin, routes!(access::list_audit_log)),
    ];
    let guarded = guarded.into_iter().map(|(role, route)| guard(server, role, route));
    let api = OpenApiRouter::with_openapi(document::outline()).routes(routes!(health::healthz));
    let api =
        api.routes(routes!(health::readyz)).nest(PREFIX, guarded.fold(OpenApiRouter::new(), OpenApiRouter::routes));
    let api = api.routes(guard(server, Read, routes!(metrics::metrics)));
    let (router, document) = api.split_for_parts();
    let document = Bytes::from(document::finish(&document).to_string());
    let document = get(move || std::future::ready(([(CONTENT_TYPE, "application/json")], document.clone())));
    router.route(&format!("{PREFIX}/openapi.json"), document)
}

/// Has one operation need a role, and the document say so.
fn guard(server: &Server, role: Role, route: UtoipaMethodRouter<Server>) -> UtoipaMethodRouter<Server> {
    let (schemas, mut paths, route) = route;
    let operations = paths.paths.values_mut().flat_map(|it| [&mut it.get, &mut it.put, &mut it.post, &mut it.delete]);
    let operation = operations.flatten().next().expect("a route has one operation");
    operation.security = Some(document::SCHEMES.map(|name| SecurityRequirement::new(name, [role.to_string()])).into());
    let guard = Guard::new(server, role, operation.operation_id.as_deref().unwrap_or_default());
    (schemas, paths, guard.around(route))
}
