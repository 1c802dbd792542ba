//! Pipelines that come or change by API.

use std::thread;

use serde_json::{Value, json};

use super::{Site, TOML, each, ignoring, unserved};
use crate::support::Service;

fn copy(change: impl FnOnce(&mut Value)) -> Value {
    let mut pipeline =
        json!({ "source": { "table": "events", "cursor": "id" }, "outputs": { "copy": { "table": "metrics.copy" } } });
    change(&mut pipeline);
    pipeline
}

#[test]
fn a_definition_gets_the_checks_of_a_file() {
    let site = Site::loaded();
    let put = |pipeline| site.api.json("PUT", "pipelines/copy", &pipeline);
    let problem = put(copy(|it| it["source"]["cursor"] = json!("idd"))).problem(422, "`id`");
    assert_eq!(each(&problem["errors"], "place"), json!(["pipelines.copy.source.cursor"]));
    put(copy(|it| it["shedule"] = json!("* * * * *"))).problem(422, "schedule");
    put(copy(|it| it["after"] = json!(["evnts"]))).problem(422, "there is no pipeline `evnts`");
    put(copy(|it| it["steps"] = json!([{ "plugin": "gait" }]))).problem(422, "there is no plugin `gait`");
    put(copy(|it| it["source"]["database"] = json!(format!("{}_gone", site.db.url())))).problem(422, "cannot connect");
    site.api.get("pipelines/copy").expect(404);

    put(copy(|it| it["after"] = json!(["events"]))).expect(201);
    let mut events = site.api.get("pipelines/events").expect(200)["definition"].take();
    site.api.json("PUT", "pipelines/events", &events).expect(200);
    site.api.delete("pipelines/events").problem(409, "pipeline `copy` runs after");
    events["after"] = json!(["copy"]);
    site.api.json("PUT", "pipelines/events", &events).problem(422, "wait for each other");

    (events["after"], events["source"]["cursor"]) = (json!([]), json!("at"));
    site.api.json("PUT", "pipelines/events", &events).problem(422, "--reset");
    site.api.json("PUT", "pipelines/events?before_reset=true", &events).expect(200);
}

#[test]
fn a_new_schedule_undoes_no_edit_that_overtakes_it() {
    let site = Site::new();
    let definition = || site.api.get("pipelines/events").expect(200)["definition"].take();
    let (mut edited, schedule) = (definition(), json!({ "schedule": "0 0 1 1 *" }));
    edited["timeout"] = json!("1h");
    thread::scope(|scope| {
        // Both requests read the old definition, and then queue to write.
        let holder = site.db.session();
        holder.execute("BEGIN; LOCK millrace.pipelines IN SHARE MODE");
        for (queued, path, body) in [(1, "pipelines/events", &edited), (2, "pipelines/events/schedule", &schedule)] {
            let api = &site.api;
            scope.spawn(move || api.json("PUT", path, body).expect(200));
            site.db.wait_until(&format!(
                "SELECT count(*) = {queued} FROM pg_stat_activity
                 WHERE datname = current_database() AND wait_event_type = 'Lock'"
            ));
        }
    });
    let after = definition();
    assert_eq!(after["timeout"], "1h");
    assert!(after["schedule"].to_string().contains("0 0 1 1 *"), "{after}");
}

#[test]
fn a_restart_undoes_no_change_and_a_conflict_is_an_error() {
    let mut site = Site::loaded();
    let mut events = site.api.get("pipelines/events").expect(200)["definition"].take();
    events["timeout"] = json!("1h");
    site.api.json("PUT", "pipelines/events", &events).expect(200);
    site.api.json("PUT", "pipelines/copy", &copy(|_| ())).expect(201);
    site.api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200);
    site.api.post("pipelines/events/pause").expect(200);
    site.api.process.terminate().success();

    site.api = Service::start(&site.project);
    let pipelines = site.api.get("pipelines").expect(200)["items"].take();
    assert_eq!([each(&pipelines, "paused"), each(&pipelines, "in_file")], [json!([true, false]), json!([true, false])]);
    assert_eq!(pipelines[0]["definition"], events);
    assert_eq!(site.api.get("plugins/gate").expect(200)["active"], 2);
    assert_eq!(site.api.post("pipelines/events/resume").expect(200)["paused"], false);
    site.api.delete("pipelines/events").expect(204);
    site.api.process.terminate().success();

    site.api = Service::start(&site.project);
    site.api.get("pipelines/events").expect(404);
    site.project.write("gate.wasm", ignoring(3));
    let refusal = site.project.millrace(&["serve", "--listen", "127.0.0.1:0"]).failure(2);
    refusal.says("plugin `gate` was changed both in this file and by API");
}

#[test]
fn passwords_are_in_no_reply_log_or_table() {
    let (db, project) = unserved(TOML);
    let url = db.url_as("postgres:hunter2");
    project.write("millrace.toml", TOML.replace("source = {", &format!("source = {{ database = '{url}',")));
    project.env("SECRET", "hunter2").env("MILLRACE_LOG", "trace");
    let mut api = Service::start(&project);
    let put = |url: &str| api.json("PUT", "pipelines/copy", &copy(|it| it["source"]["database"] = json!(url)));
    let replies = [
        put(&url),
        put(&db.url_as("nobody:${SECRET}")),
        put(&db.url_as("postgres:${SECRET}")),
        api.post("pipelines/events/runs?wait=true"),
        api.get("pipelines"),
        api.get("audit"),
    ];
    replies[0].problem(422, "${NAME}");
    assert_eq!(replies.each_ref().map(|reply| reply.status), [422, 422, 201, 200, 200, 200]);
    assert!(replies.iter().all(|reply| !reply.text().contains("hunter2")));
    api.process.terminate().success().never_says("hunter2").never_says(Service::KEY);
    assert_eq!(db.value("SELECT count(*) FROM millrace.pipelines p WHERE p::text ~ 'hunter2'"), "0");
}

#[test]
fn output_rows_are_paged_in_key_order() {
    let site = Site::new();
    let rows = |query: &str| site.api.get(&format!("pipelines/events/outputs/totals/rows?{query}")).expect(200);
    assert_eq!(rows("")["items"], json!([]));
    site.db.execute("INSERT INTO events (kind, n) VALUES (10, 5), (9, NULL)");
    site.run();
    site.db.execute("INSERT INTO events (kind, n) VALUES (2, 7)");
    site.run();
    let items = json!([["2", "7"], ["9", null]]);
    let page = rows("limit=2");
    assert_eq!(
        ["table", "columns", "items", "next"].map(|member| page[member].clone()),
        [json!("metrics.totals"), json!(["kind", "n"]), items, json!(2)]
    );
    assert_eq!(rows("cursor=2")["items"], json!([["10", "5"]]));
}

#[test]
fn set_aside_rows_are_listed_and_replayed() {
    let site = Site::new();
    site.db.execute(
        "CREATE SCHEMA metrics; CREATE TABLE metrics.copy (id bigint, kind bigint NOT NULL, n bigint NOT NULL)",
    );
    site.db.execute("INSERT INTO events (kind, n) VALUES (0, 1), (0, NULL)");
    let pipeline = copy(|it| {
        (it["on_error"], it["outputs"]["copy"]["columns"]) = (json!("set_aside"), json!(["id", "kind", "n"]))
    });
    site.api.json("PUT", "pipelines/copy", &pipeline).expect(201);
    site.api.post("pipelines/copy/runs?wait=true").expect(200);
    assert_eq!(each(&site.api.get("pipelines/copy/set-aside").expect(200)["items"], "identity"), json!([r#"["2"]"#]));

    site.db.execute("UPDATE events SET n = 4 WHERE id = 2");
    assert_eq!(site.api.post("pipelines/copy/set-aside/replay").expect(200)["replaying"], 1);
    site.api.post("pipelines/copy/runs?wait=true").expect(200);
    assert_eq!(site.db.rows("SELECT id, n FROM metrics.copy ORDER BY id"), ["1|1", "2|4"]);
}
