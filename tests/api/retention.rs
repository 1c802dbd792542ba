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
