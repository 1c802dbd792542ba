//! A plugin's life.

use serde_json::json;

use super::{Site, TOML, VILLAIN, each, ignoring};
use crate::support::plugins::filter;

#[test]
fn versions_are_numbered_immutable_and_deleted_only_when_unused() {
    let site = Site::new();
    let api = &site.api;
    for (kind, version) in [(2, 2), (3, 3), (2, 2), (1, 1)] {
        assert_eq!(api.upload("plugins/gate", &ignoring(kind)).expect(200)["version"], version);
    }
    assert_eq!(api.get("plugins/gate/versions/2").body, ignoring(2));
    let plugin = json!({ "name": "gate", "active": 1, "previous": null, "latest": 3, "used_by": ["events"], "has_standard_name": false });
    assert_eq!(api.get("plugins").expect(200)["items"], json!([plugin]));
    api.post("plugins/gate/rollback").problem(409, "no other version");

    let pinning = json!({
        "source": { "table": "events", "cursor": "id" },
        "steps": [{ "plugin": "gate", "version": 2 }],
        "outputs": { "copy": { "table": "metrics.copy" } },
    });
    api.json("PUT", "pipelines/pinning", &pinning).expect(201);
    api.delete("plugins/gate/versions/1").problem(409, "pipeline `events` uses it");
    api.delete("plugins/gate/versions/2").problem(409, "pipeline `pinning` uses it");
    api.delete("plugins/gate").problem(409, "uses it");
    api.delete("plugins/gate/versions/3").expect(204);
    api.upload("plugins/gate", &ignoring(3)).expect(200);
    assert_eq!(each(&api.get("plugins/gate/versions").expect(200)["items"], "version"), json!([4, 2, 1]));

    for path in ["pipelines/pinning", "pipelines/events", "plugins/gate"] {
        api.delete(path).expect(204);
    }
    assert_eq!(site.db.value("SELECT count(*) FROM millrace.plugin_code"), "0");
}

#[test]
fn an_activation_that_would_break_a_pipeline_is_refused() {
    let site = Site::loaded();
    let refusal = site.api.upload("plugins/gate?activate=true", &filter("colour", "ne", 1));
    refusal.problem(422, "version 2 is stored, but was not activated");
    site.api.post("plugins/gate/activate?version=2").problem(422, "colour");
    site.api.post("reset?activate=gate@2&wait=true").problem(422, "colour");
    site.insert(3);
    assert_eq!(each(&site.run()["plugins"], "version"), json!([1]));
    assert_eq!(site.totals(), ["0|11", "2|11"]);
}

#[test]
fn a_version_that_cannot_read_the_stored_state_takes_a_reset() {
    let site = Site::loaded();
    let (api, mut newer) = (&site.api, VILLAIN.to_vec());
    let format = newer.windows(5).position(|bytes| bytes == b"sum-1").unwrap();
    newer[format + 4] = b'2';
    api.upload("plugins/adder?activate=true", VILLAIN).expect(200);
    let output = json!({ "table": "metrics.sum", "steps": [{ "plugin": "adder", "with": { "act": "sum" } }] });
    let pipeline = json!({ "source": { "table": "events", "cursor": "id" }, "outputs": { "sum": output } });
    api.json("PUT", "pipelines/sum", &pipeline).expect(201);
    api.post("pipelines/sum/runs?wait=true").expect(200);

    api.upload("plugins/adder?activate=true", &newer).problem(422, "cannot read the state");
    api.post("pipelines/sum/runs?reset=true&activate=adder@2&wait=true").expect(200);
    assert_eq!(api.get("plugins/adder").expect(200)["active"], 2);
    api.post("plugins/adder/rollback").problem(422, "format `sum-2`");
    site.insert(1);
    api.post("pipelines/sum/runs?wait=true").expect(200);
    assert!(site.db.value("TABLE metrics.sum").ends_with("496"));
}

#[test]
fn a_diff_changes_nothing_and_a_reset_writes_it() {
    let site = Site::loaded();
    let api = &site.api;
    api.upload("plugins/gate", &ignoring(2)).expect(200);
    let diff = api.post("plugins/gate/diff?samples=1").expect(200);
    assert_eq!(each(&diff["tables"], "table"), json!(["metrics.kept", "metrics.totals"]));
    assert_eq!([each(&diff["tables"], "added"), each(&diff["tables"], "removed")], [json!([10, 1]), json!([10, 1])]);
    let added = json!({ "change": "added", "before": null, "after": { "kind": "1", "n": "10" } });
    assert!(diff["tables"][1]["samples"].as_array().unwrap().contains(&added), "{diff}");
    assert_eq!(site.totals(), ["0|10", "2|10"]);
    assert_eq!(api.get("pipelines/events").expect(200)["stale"], false);

    api.post("plugins/gate/activate").expect(200);
    assert_eq!(api.get("pipelines/events").expect(200)["stale"], true);
    assert_eq!(each(&api.post("verify").expect(200)["tables"], "added"), json!([10, 1]));
    api.post("reset?wait=true").expect(200);
    assert_eq!(site.totals(), ["0|10", "1|10"]);
    assert_eq!(api.get("pipelines/events").expect(200)["stale"], false);
}

#[test]
fn a_reset_whose_version_is_deleted_meanwhile_changes_nothing() {
    let site = Site::loaded();
    site.api.upload("plugins/gate", &ignoring(2)).expect(200);
    let hold = site.hold_writes();
    let reset = site.api.post("reset?activate=gate@2").expect(202);
    site.wait_until_held();
    site.api.delete("plugins/gate/versions/2").expect(204);
    drop(hold);
    assert_eq!(site.ended(&reset)["error"], "version 2 of plugin `gate` has been deleted");
    assert_eq!(site.api.get("plugins/gate").expect(200)["active"], 1);
    assert_eq!(site.totals(), ["0|10", "2|10"]);
}

#[test]
fn deleting_what_replaced_a_standard_plugin_brings_that_back() {
    let rules = "{ plugin = 'ignore-rules', with.rules = [{ column = 'name', matches = '0' }] }";
    let toml = TOML
        .replace("{ plugin = \"gate\" }", rules)
        .replace("time = \"at\" }\nsteps", "computed.name = 'kind::text' }\nsteps");
    let site = Site::with(&toml);
    site.api.upload("plugins/ignore-rules?activate=true", &ignoring(2)).expect(200);
    site.insert(3);
    site.run();
    site.api.delete("plugins/ignore-rules").expect(204);
    site.insert(3);
    site.run();
    assert_eq!(site.totals(), ["0|1", "1|2", "2|1"]);
}

#[test]
fn logs_hold_only_what_that_plugin_printed() {
    let site = Site::loaded();
    site.api.upload("plugins/noisy?activate=true", VILLAIN).expect(200);
    let pipeline = json!({
        "source": { "table": "events", "cursor": "id" },
        "steps": [{ "plugin": "gate" }, { "plugin": "noisy", "with": { "act": "flood" } }],
        "outputs": { "copy": { "table": "metrics.copy" } },
    });
    site.api.json("PUT", "pipelines/loud", &pipeline).expect(201);
    let run = site.api.post("pipelines/loud/runs?wait=true").expect(200);
    let logs = site.api.get("plugins/noisy/logs").expect(200);
    assert_eq!((each(&logs["items"], "run"), each(&logs["items"], "version")), (json!([run["id"]]), json!([1])));
    assert_eq!(site.api.get("plugins/gate/logs").expect(200)["items"], json!([]));
    site.project.millrace(&["plugin", "logs", "noisy"]).success().says("of `loud`").says("the rest is not kept");
}

#[test]
fn a_panic_is_logged_once_however_often_its_rows_are_tried() {
    let site = Site::loaded();
    site.api.upload("plugins/rash?activate=true", VILLAIN).expect(200);
    let pipeline = json!({
        "source": { "table": "events", "cursor": "id" },
        "steps": [{ "plugin": "rash", "with": { "act": "panic" } }],
        "outputs": { "copy": { "table": "metrics.copy" } },
    });
    site.api.json("PUT", "pipelines/doomed", &pipeline).expect(201);
    site.api.post("pipelines/doomed/runs?wait=true").problem(422, "no such luck");
    let lines = site.api.get("plugins/rash/logs").expect(200)["items"][0]["lines"].take();
    assert!(lines[0].as_str().unwrap().ends_with(" times]") && lines[1].is_null(), "{lines}");
}

#[test]
fn a_swap_is_stale_by_name_and_a_rollback_mends_that_only_if_no_rows_came_between() {
    let site = Site::loaded();
    let causes = || site.api.get("pipelines/events").expect(200)["outputs"][0]["checkpoints"][0]["stale"].take();
    let stale = json!(["plugin `gate` changed"]);
    for (rows, after_rollback) in [(0, json!([])), (3, stale.clone())] {
        site.api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200);
        assert_eq!(causes(), stale);
        site.insert(rows);
        site.run();
        site.api.post("plugins/gate/rollback").expect(200);
        assert_eq!(causes(), after_rollback);
    }
}

#[test]
fn a_build_that_was_pushed_is_no_change_of_the_file() {
    let site = Site::new();
    let active = || site.api.get("plugins/gate").expect(200)["active"].clone();
    site.project.write("gate.wasm", ignoring(2));
    site.project.millrace(&["check"]).success().says("plugin `gate` has changed");
    site.project.millrace(&["verify"]).says("plugin `gate` is not in force as the file has it");
    assert_eq!(active(), 1);

    site.api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200);
    site.api.post("plugins/gate/rollback").expect(200);
    site.project.millrace(&["run"]).success().says("was changed by API, and that holds");
    assert_eq!(active(), 1);
    site.project.millrace(&["apply", "--force"]).success();
    assert_eq!(active(), 2);
}

#[test]
fn a_rollback_that_names_its_version_leads_to_no_other() {
    let site = Site::loaded();
    for kind in [2, 0] {
        site.api.upload("plugins/gate?activate=true", &ignoring(kind)).expect(200);
    }
    assert_eq!(site.api.post("plugins/gate/rollback?version=2").expect(200)["version"], 2);
    for again in ["plugins/gate/rollback?version=2", "reset?activate=gate@previous:2"] {
        site.api.post(again).problem(409, "would activate version 1, not 2");
    }
    site.api.post("reset?activate=gate@previous:1&wait=true").expect(200);
    assert_eq!(site.api.get("plugins/gate").expect(200)["active"], 1);
}

#[test]
fn the_audit_log_shows_that_an_activation_failed_after_its_reply() {
    let site = Site::loaded();
    site.api.upload("plugins/gate", &filter("missing", "ne", 1)).expect(200);
    let run = site.ended(&site.api.post("reset?activate=gate@2").expect(202));
    let failures = site.api.get("audit?failed=true").expect(200)["items"].take();
    assert_eq!(each(&failures, "run"), json!([run["id"]]));
    assert_eq!([&failures[0]["run_state"], &failures[0]["run_error"]], [&run["state"], &run["error"]]);
}
