//! Tenants' periods, and retention among the runs.

use serde_json::json;

use super::{by_tenant, each};

const RETAIN: &str = "pipelines/events/retention/runs";

#[test]
fn retention_is_a_run_that_says_what_went_and_what_holds_the_rest() {
    let site = by_tenant("");
    let (api, age) = (&site.api, "UPDATE events SET at = now() - interval '9 days'");
    site.insert(6);
    site.db.execute(age);
    site.run();
    site.insert(3);
    site.db.execute(age);
    assert_eq!(api.post(RETAIN).expect(200), json!({ "run": null, "tables": [] }));

    let saved = api.json("PUT", "pipelines/events/retention?tenant=2", &json!({ "raw": "1d" })).expect(200);
    let warnings = each(&saved["warnings"], "message").to_string();
    assert!(
        warnings.contains("less time than metrics for tenant `2`") && warnings.contains("no schedule"),
        "{warnings}"
    );

    let planned = api.post(&format!("{RETAIN}?dry_run=true")).expect(200);
    assert_eq!([each(&planned["tables"], "removed"), each(&planned["tables"], "held")], [json!([2]), json!([1])]);
    assert_eq!(api.get(&format!("runs/{}", planned["run"])).expect(200)["kind"], "count");
    assert_eq!(api.post(&format!("{RETAIN}?tenant=0")).expect(200)["tables"], json!([]));
    assert_eq!(site.db.value("SELECT count(*) FROM events"), "9");
    let done = api.post(RETAIN).expect(200);
    assert_eq!(done["tables"], planned["tables"]);
    assert_eq!(site.db.value("SELECT count(*) FROM events"), "7");

    let run = api.get(&format!("runs/{}", done["run"])).expect(200);
    let stage = ["stage", "output", "rows"].map(|member| each(&run["stages"], member));
    assert_eq!(stage, [json!(["remove"]), json!(["public.events"]), json!([2])]);
    assert!(run["log"].to_string().contains("1 row(s) stay, because pipeline `events` has yet to read them"), "{run}");
    assert_eq!(api.get("pipelines/events").expect(200)["last_run"]["id"], 1);
}

#[test]
fn a_failed_retention_is_made_up_for_only_by_one_that_covers_it() {
    let site = by_tenant("retention = { metrics = '1d', statements = ['delete from nowhere'] }");
    site.insert(3);
    site.run();
    let retain = |options: &str| site.api.post(&format!("{RETAIN}?{options}"));
    let failed = || site.api.get("pipelines/events").expect(200)["failed_retention"]["id"].clone();
    let complete = |options| {
        site.db.execute("CREATE TABLE nowhere ()");
        retain(options).expect(200);
        site.db.execute("DROP TABLE nowhere");
    };

    retain("tenant=1");
    ["tenant=2", "dry_run=true"].into_iter().for_each(complete);
    assert_eq!(failed(), 2);
    complete("tenant=1");
    assert_eq!(failed(), json!(null));

    retain("");
    retain("");
    site.db.execute("UPDATE millrace.runs SET state = 'aborted' WHERE id = 7");
    complete("tenant=1");
    assert_eq!(failed(), 6);
    complete("");
    assert_eq!(failed(), json!(null));
}

#[test]
fn scheduled_retention_that_fails_shows_until_it_succeeds() {
    let site =
        by_tenant("retention = { metrics = '1d', schedule = '* * * * * ?', statements = ['delete from nowhere'] }");
    site.insert(3);
    site.run();
    site.db.wait_until("SELECT count(*) > 0 FROM millrace.runs WHERE (trigger, state) = ('schedule', 'error')");
    site.project
        .millrace(&["runs", "--kind", "retention", "--json"])
        .success()
        .says("nowhere")
        .never_says("incremental");
    assert_eq!(site.db.value("SELECT state FROM millrace.last_runs"), "complete");
    site.project.millrace(&["status"]).success().says("retention run").says("nowhere");
    let failed = || site.api.get("pipelines/events").expect(200)["failed_retention"].clone();
    assert_eq!(failed()["kind"], "retention");

    site.db.execute("CREATE TABLE nowhere ()");
    site.db.wait_until(
        "SELECT state = 'complete' FROM millrace.runs WHERE kind = 'retention' AND finished_at IS NOT NULL ORDER BY id DESC",
    );
    assert_eq!(failed(), json!(null));
}

#[test]
fn a_raw_row_stays_for_the_longest_period_that_any_pipeline_has_for_it() {
    let site = by_tenant(
        "retention.raw = '5d'
         [pipelines.twin]
         source = { table = 'events', cursor = 'id', time = 'at', tenant = 'kind' }
         outputs.copy.table = 'copy'",
    );
    site.insert(9);
    site.db.execute("UPDATE events SET at = now() - interval '10 days'");
    site.project.millrace(&["run"]).success();
    site.api.json("PUT", "pipelines/twin/retention?tenant=2", &json!({ "raw": "400 Days" })).expect(200);
    let audited = site.api.get("audit?search=RETENTION+setting").expect(200);
    assert_eq!(each(&audited["items"], "detail"), json!(["raw rows: 400 days; metrics: the default"]));

    let origins = |pipeline: &str| {
        let periods = site.api.get(&format!("pipelines/{pipeline}/retention/periods")).expect(200);
        assert_eq!(each(&periods["items"], "tenant"), json!([null, "2"]));
        assert_eq!(periods["items"][0]["raw"]["length"], "5days");
        each(&each(&periods["items"], "raw"), "origin")
    };
    assert_eq!([origins("events"), origins("twin")], [json!(["default", "other"]), json!(["other", "setting"])]);
    let report = site.api.post(RETAIN).expect(200).to_string();
    assert!(report.contains("pipeline `twin` keeps them for longer"), "{report}");
    assert_eq!(site.db.rows("SELECT kind, count(*) FROM events GROUP BY 1"), ["2|3"]);

    // Without its own period, the other pipeline's would remove them.
    let preview = site.api.json("POST", "pipelines/twin/retention/preview?tenant=2", &json!({})).expect(200);
    assert_eq!(each(&preview["tables"], "removed"), json!([3]));
}

#[test]
fn a_setting_is_previewed_and_one_that_cannot_be_meant_is_refused() {
    let site = by_tenant("");
    site.insert(9);
    site.db.execute("UPDATE events SET at = now() - interval '1 hour' WHERE id < 7");
    site.run();
    let send = |method, route: &str, raw: &str| {
        site.api.json(method, &format!("pipelines/events/retention{route}"), &json!({ "raw": raw }))
    };
    let preview = send("POST", "/preview?tenant=2", "6m").expect(200);
    assert_eq!(each(&preview["tables"], "removed"), json!([2]));
    assert_eq!(each(&preview["warnings"], "message"), json!(["the raw period is less than an hour"]));
    assert_eq!(send("POST", "/preview?tenant=2", "6M").expect(200)["raw"], "6months");
    assert_eq!(site.db.value("SELECT (SELECT count(*) FROM events), count(*) FROM millrace.retention_settings"), "9|0");

    send("PUT", "?tenant=2", "0").problem(400, "is zero");
    send("PUT", "?tenant=2%20", "400d").problem(409, "write it as `2`");
    let warnings = send("PUT", "?tenant=22", "400d").expect(200)["warnings"].to_string();
    assert!(warnings.contains("no rows of tenant `22`"), "{warnings}");
}
