//! Where a pipeline is said to stand after runs that cover only some of its rows, or change none.

use super::{Site, by_tenant};

const LAST_RUN: &str = "SELECT run_id, state FROM millrace.last_runs WHERE pipeline = 'events'";

#[test]
fn only_a_run_over_all_rows_ends_a_lag_or_anothers_failure() {
    let site = by_tenant("");
    site.insert(3);
    site.run();
    let caught_up_at = || site.api.get("pipelines/events").expect(200)["caught_up_at"].take();
    let (before, parts) = (caught_up_at(), ["tenant=0", "reset=true&tenant=0", "reset=true&from=2020-01-01"]);
    let run = |query: &str| site.api.post(&format!("pipelines/events/runs?wait=true&{query}"));
    site.db.execute("ALTER TABLE metrics.kept ADD CONSTRAINT few CHECK (kind <> 2 OR id <= 3)");
    site.insert(3);
    run("").problem(422, "few");
    for part in parts {
        run(part).expect(200);
        assert_eq!((caught_up_at(), site.db.value(LAST_RUN)), (before.clone(), "2|error".to_owned()), "{part}");
    }

    run("tenant=2").problem(422, "few");
    site.db.execute("ALTER TABLE metrics.kept DROP CONSTRAINT few");
    run("tenant=2").expect(200);
    assert_eq!(site.db.value(LAST_RUN), "7|complete");
    site.run();
    assert_ne!(caught_up_at(), before);
}

#[test]
fn a_refused_reset_is_no_failure_and_a_comparison_hides_none() {
    let site = Site::loaded();
    site.api.post("reset?wait=true&from=2020-01-01").problem(409, "combines rows of any time");
    assert_eq!(site.db.value(LAST_RUN), "1|complete");

    site.db.execute("ALTER TABLE metrics.kept ADD CHECK (id <= 30)");
    site.insert(3);
    let failed = site.api.post("pipelines/events/runs?wait=true").expect(422);
    site.api.post("verify").expect(200);
    assert_eq!(site.api.get("pipelines/events").expect(200)["last_run"]["id"], failed["runs"][0]);
    let figures = site.api.get("/metrics").text();
    assert!(
        figures.contains("millrace_rows_written_total{project=\"api\",pipeline=\"events\",output=\"kept\"} 20\n"),
        "{figures}"
    );
}

#[test]
fn a_disabled_pipeline_has_no_lag() {
    let site = by_tenant(
        "[pipelines.off]\nenabled = false\nsource = { table = 'events', cursor = 'id' }\noutputs.copy.table = 'copy'",
    );
    let figures = site.api.get("/metrics").text();
    let lags: Vec<_> = figures.lines().filter(|line| line.starts_with("millrace_lag_seconds")).collect();
    assert!(lags.len() == 1 && lags[0].contains("events"), "{figures}");
}

#[test]
fn a_failure_stays_with_its_tenant_through_resets_of_others_and_of_past_days() {
    let site = by_tenant("");
    let status = || site.api.get("pipelines/events").expect(200);
    assert_eq!(status()["freshness"], "not_loaded");
    site.insert(3);
    site.run();
    site.api.post("reset?wait=true&from=2020-01-02&to=2020-01-03&column=id").problem(409, "a column can be rebuilt");
    assert_eq!(status()["freshness"], "unscheduled");

    site.db.execute("ALTER TABLE metrics.kept ADD CONSTRAINT few CHECK (kind <> 2 OR id <= 3)");
    site.insert(3);
    site.api.post("pipelines/events/runs?wait=true").problem(422, "few");
    for part in ["from=2020-01-01&to=2020-01-02", "tenant=0"] {
        site.api.post(&format!("reset?wait=true&{part}")).expect(200);
        let status = status();
        assert_eq!([&status["freshness"], &status["last_run"]["state"]], ["failing", "error"], "{part}");
        let checkpoints = status["outputs"][0]["checkpoints"].as_array().unwrap();
        let failing: Vec<_> = checkpoints.iter().filter(|it| it["error"].is_string()).map(|it| &it["tenant"]).collect();
        assert_eq!(failing, ["2"]);
    }
}

#[test]
fn a_pipeline_is_behind_while_it_is_paused_or_its_run_is_late() {
    let site = by_tenant("schedule = '@yearly'");
    let freshness = || site.api.get("pipelines/events").expect(200)["freshness"].take();
    site.insert(3);
    site.run();
    assert_eq!(freshness(), "fresh");
    assert_eq!(site.api.post("pipelines/events/pause").expect(200)["freshness"], "behind");
    assert_eq!(site.api.post("pipelines/events/resume").expect(200)["freshness"], "fresh");
    site.db.execute("UPDATE millrace.last_runs SET caught_up_at = now() - interval '2 years'");
    assert_eq!(freshness(), "behind");
}
