//! The web console: files that the binary embeds, and signing in. All else that it does goes through the API.

mod sign_in;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use sha2::{Digest, Sha256};
pub(crate) use sign_in::recognise;

use crate::Server;

/// Allows only this server's own files, and no way for a script to turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embedded {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "index.html" "icon.svg" "base.css" "parts.css" "tables.css" "pages.css"
    "actions.js" "api.js" "app.js" "dialog.js" "dom.js" "format.js" "parts.js" "plot.js" "reset.js" "view.js"
    "pages/audit.js" "pages/diagram.js" "pages/difference.js" "pages/overview.js" "pages/pipeline.js" "pages/plugin.js"
    "pages/plugins.js" "pages/retention.js" "pages/rows.js" "pages/run.js" "pages/runs.js" "pages/schedule.js"
    "pages/nodes.js" "pages/sign-in.js" "pages/chart.js" "pages/explain.js" "pages/health.js" "pages/history.js"
    "pages/output.js" "pages/periods.js" "pages/set-aside.js" "pages/swap.js"
    "vendor/uplot/uPlot.esm.js" "vendor/uplot/uPlot.min.css" "vendor/uplot/LICENSE"
];

pub(crate) fn router() -> Router<Server> {
    let router = Router::new().route("/console/session", post(sign_in::sign_in).delete(sign_in::sign_out));
    FILES.iter().fold(router, |router, &(name, text)| {
        let path = if name == "index.html" { "/".to_owned() } else { format!("/console/{name}") };
        let tag = format!("\"{}\"", hex::encode(&Sha256::digest(text)[..12]));
        router.route(&path, get(move |request: HeaderMap| std::future::ready(file(name, text, &tag, &request))))
    })
}

fn file(name: &str, text: &'static str, tag: &str, request: &HeaderMap) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "text/plain; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        // Asked for again each time, so that an upgrade never mixes old modules with new.
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, tag),
    ];
    match request.get(header::IF_NONE_MATCH).is_some_and(|held| held == tag) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    }
}
