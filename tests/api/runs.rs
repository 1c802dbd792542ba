//! Starting, listing and stopping runs.

use serde_json::json;

use super::{Site, by_tenant, each};

#[test]
fn runs_outlive_their_requests_are_bounded_and_can_be_aborted() {
    let site = Site::loaded();
    site.insert(3);
    let hold = site.hold_writes();
    let reply = site.api.post("pipelines/events/runs");
    let first = reply.expect(202);
    assert_eq!(reply.headers["location"], format!("/api/v1/runs/{}", first["id"]).as_str());
    site.wait_until_held();
    let waiting: Vec<_> = (1..16).map(|_| site.api.post("pipelines/events/runs").expect(202)).collect();
    site.api.post("pipelines/events/runs").problem(429, "16 requested runs");

    let abort = format!("runs/{}/abort", first["id"]);
    site.api.post(&abort).expect(202);
    assert_eq!(site.ended(&first)["state"], "aborted");
    site.api.post(&abort).problem(409, "has ended already");
    drop(hold);
    for run in &waiting {
        assert_eq!(site.ended(run)["state"], "complete");
    }
    assert_eq!(site.totals(), ["0|11", "2|11"]);
}

#[test]
fn stopping_aborts_the_runs_and_records_that() {
    let mut site = Site::loaded();
    site.insert(3);
    let _hold = site.hold_writes();
    let client = site.api.clone();
    let waiter = std::thread::spawn(move || client.post("pipelines/events/runs?wait=true"));
    site.wait_until_held();
    site.api.process.terminate().success().says("stopped");
    assert_eq!(waiter.join().unwrap().problem(409, "aborted")["runs"], json!([2]));
    assert_eq!(site.db.rows("SELECT state FROM millrace.runs ORDER BY id"), ["complete", "aborted"]);
}

#[test]
fn runs_are_filtered_and_paged() {
    let site = Site::loaded();
    site.api.post("pipelines/events/runs?reset=true&wait=true").expect(200);
    site.api.post("reset?wait=true&from=2020-01-01").problem(409, "combines rows of any time");
    site.run();
    let ids = |query: &str| each(&site.api.get(&format!("runs?{query}")).expect(200)["items"], "id");
    assert_eq!(ids("kind=reset"), json!([3, 2]));
    assert_eq!(ids("state=error&pipeline=events"), json!([3]));
    assert_eq!([ids("pipeline=other"), ids("until=2020-01-01")], [json!([]), json!([])]);
    assert_eq!(site.api.get("runs?limit=3&since=2020-01-01T00:00:00%2B01:00").expect(200)["next"], 2);
    assert_eq!(ids("cursor=2"), json!([1]));
    let first = site.api.get("runs/1").expect(200);
    assert_eq!([&first["trigger"], &first["call"]], ["api", "POST /api/v1/pipelines/events/runs?wait=true"]);
    assert_eq!(each(&first["outputs"], "rows_ignored"), json!([10, 10]));
}

#[test]
fn a_schedule_is_previewed_in_its_zone() {
    let path = "schedules/preview?cron=0+0+9+*+*+%3F&zone=Europe/Berlin&after=2027-03-27&count=2";
    let times = json!(["2027-03-27T09:00:00+01:00", "2027-03-28T09:00:00+02:00"]);
    assert_eq!(Site::new().api.get(path).expect(200)["times"], times);
}

#[test]
fn a_scope_that_a_follower_refuses_is_refused_before_anything_is_written() {
    let site = by_tenant(
        "[pipelines.copy]\nafter = ['events']\nsource = { table = 'metrics.kept', mode = 'full' }\noutputs.all.table = 'copy'",
    );
    site.insert(3);
    site.run();
    site.db.execute("DELETE FROM metrics.kept");
    site.api.post("reset?from=2020-01-01").problem(409, "pipeline `copy` does not say when its rows happened");
    assert_eq!(site.db.value("SELECT count(*) FROM metrics.kept"), "0");
}

#[test]
fn a_tenant_that_was_never_seen_does_not_pass_in_silence() {
    let site = by_tenant("");
    site.insert(3);
    site.run();
    assert_eq!(site.api.post("verify?tenant=2").expect(200)["log"], json!([]));
    let unknown = "no rows of tenant `22` were found; check its spelling";
    assert_eq!(site.api.post("verify?tenant=22").expect(404)["detail"], unknown);
    for request in ["reset?tenant=22&wait=true", "pipelines/events/runs?tenant=22&wait=true"] {
        assert_eq!(site.api.post(request).expect(200)["log"], json!([unknown]));
    }
}

#[test]
fn a_run_of_no_tenant_does_not_hide_a_failure() {
    let site = by_tenant("");
    site.insert(3);
    site.run();
    site.db.execute("alter table metrics.kept add check (false) not valid");
    site.insert(3);
    site.project.millrace(&["run"]).failure(1);
    site.project.millrace(&["run", "--tenant", "22"]).success();
    assert_eq!(site.api.get("pipelines/events").expect(200)["last_run"]["state"], "error");
}
