//! Keys, roles and the audit log.

use serde_json::json;

use super::{Site, TOML, each, ignoring, unserved};
use crate::support::Service;

const ROLES: [&str; 3] = ["read", "operate", "admin"];

#[test]
fn every_documented_route_needs_a_key_and_its_role() {
    let Site { api, project: _project, .. } = Site::new();
    let (nobody, stranger) = (api.with_headers(&[]), api.with_headers(&[("x-api-key", "mr_000000000000_00")]));
    let clients = ROLES.map(|role| api.with_role(role));
    let document = nobody.get("openapi.json").expect(200);
    let (mut open, mut guarded) = (Vec::new(), 0);
    for (template, operations) in document["paths"].as_object().unwrap() {
        let path = template.split('/').map(|part| if part.starts_with('{') { "999" } else { part });
        let path = path.collect::<Vec<_>>().join("/");
        for (method, operation) in operations.as_object().unwrap() {
            let method = method.to_uppercase();
            let Some(role) = operation["security"][0]["key"][0].as_str() else {
                open.push(path.clone());
                nobody.send(&method, &path, None).expect(200);
                continue;
            };
            guarded += 1;
            let is_definition = ["PUT", "DELETE"].contains(&&*method) && template.matches('/').count() == 4;
            let is_admins = ["/keys", "/audit", "/activate", "/rollback"].iter().any(|part| path.contains(part));
            assert!(role == "admin" || !(is_definition || is_admins), "{method} {path} is open to `{role}`");
            assert!(role != "read" || method == "GET", "{method} {path} is open to `read`");

            assert_eq!(nobody.send(&method, &path, None).headers["www-authenticate"], "Bearer");
            nobody.send(&method, &path, None).problem(401, "X-API-KEY");
            stranger.send(&method, &path, None).problem(401, "unknown");
            let least = ROLES.iter().position(|it| *it == role).unwrap();
            for client in &clients[..least] {
                client.send(&method, &path, None).problem(403, &format!("needs role `{role}`"));
            }
            let admitted = clients[least].send(&method, &path, None);
            assert!(![401, 403].contains(&admitted.status) && admitted.status < 500, "{admitted}");
        }
    }
    assert_eq!(open, ["/healthz", "/readyz"]);
    assert!(guarded >= 32);
}

#[test]
fn an_operator_cannot_activate_by_way_of_a_reset() {
    let site = Site::loaded();
    site.api.upload("plugins/gate", &ignoring(2)).expect(200);
    let operator = site.api.with_role("operate");
    operator.post("reset?activate=gate@2").problem(403, "admin");
    operator.post("pipelines/events/runs?reset=true&activate=gate@2").problem(403, "admin");
    assert_eq!(site.api.get("plugins/gate").expect(200)["active"], 1);
}

#[test]
fn the_first_key_is_printed_once_and_stored_only_as_a_hash() {
    let (db, project) = unserved(TOML);
    let start = || Service::of(project.spawn(&["serve", "--listen", "127.0.0.1:0"]));
    let mut first = start();
    let key = first.process.stdout().split_whitespace().last().unwrap().to_owned();
    first.get("me").problem(401, "unknown");
    first.with_headers(&[("x-api-key", "")]).get("me").problem(401, "unknown");
    assert!(!first.process.terminate().success().stderr.contains(&key));

    let second = start();
    assert_eq!(second.process.stdout(), "");
    let bearer = second.with_headers(&[("authorization", &format!("bearer {key}"))]);
    assert_eq!(bearer.get("me").expect(200)["role"], "admin");
    let (prefix, secret) = key.rsplit_once('_').unwrap();
    second.with_headers(&[("x-api-key", &format!("{prefix}_{}", "0".repeat(secret.len())))]).get("me").expect(401);
    assert!(!bearer.get("keys").text().contains(secret));
    assert_eq!(db.value(&format!("SELECT hash = sha256('{key}') AND k::text !~ '{secret}' FROM millrace.keys k")), "t");
}

#[test]
fn keys_are_revoked_at_once_by_api_and_by_command() {
    let Site { api, project, .. } = Site::new();
    let key = project.millrace(&["keys", "create", "Grafana", "--role", "operate"]).success().stdout;
    let (by_command, by_api) = (api.with_headers(&[("x-api-key", key.trim())]), api.with_role("read"));
    assert_eq!(by_command.get("me").expect(200), json!({ "name": "Grafana (key 1)", "role": "operate", "key": 1 }));
    api.delete("keys/1").expect(200);
    by_command.get("me").problem(401, "revoked");
    by_api.get("me").expect(200);
    project.millrace(&["keys", "revoke", "2"]).success();
    by_api.get("me").problem(401, "revoked");

    project.millrace(&["keys", "list"]).success().says("Grafana").never_says(key.trim());
    project.millrace(&["keys", "revoke", "3"]).failure(2).says("there is no key 3");
    project.millrace(&["keys", "create", " "]).failure(2).says("name");
    let actions = each(&api.get("audit").expect(200)["items"], "action");
    assert_eq!(actions, json!(["revoke_key", "revoke_key", "create_key", "create_key", "add_pipeline", "add_plugin"]));
}

#[test]
fn changes_and_refused_attempts_are_audited_but_reads_are_not() {
    let Site { api, project: _project, .. } = Site::new();
    let reader = api.with_role("read");
    api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200);
    reader.post("pipelines/events/pause").expect(403);
    reader.get("pipelines").expect(200);
    api.with_headers(&[]).post("reset").expect(401);

    let page = api.get("audit?limit=2").expect(200);
    assert_eq!(each(&page["items"], "action"), json!(["pause_pipeline", "upload_plugin"]));
    assert_eq!(each(&page["items"], "actor"), json!(["read (key 1)", "MILLRACE_API_KEY"]));
    assert_eq!(each(&page["items"], "status"), json!([403, 200]));
    assert_eq!(page["items"][1]["target"], "/api/v1/plugins/gate?activate=true");
    assert!(page["items"][1]["detail"].as_str().unwrap().starts_with("version 2, digest "));
    let rest = api.get(&format!("audit?cursor={}", page["next"])).expect(200);
    assert_eq!(each(&rest["items"], "action"), json!(["create_key", "add_pipeline", "add_plugin"]));
    assert!(rest["next"].is_null());
}
